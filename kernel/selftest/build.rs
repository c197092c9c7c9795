//! Compiles the C++ half of the `cxx` tests.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "cxx")]
    landingpad_build::Build::new()
        .file("cxx/tests.cpp")
        .file("cxx/cleanup.c")
        .flag("-std=c++17")
        .flag("-Wall")
        .compile("tests");
}
