//! Turns the tests on, and compiles the C++ half of the `cxx` group.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cfg=test");
    #[cfg(feature = "cxx")]
    landingpad_build::Build::new()
        .file("cxx/tests.cpp")
        .file("cxx/cleanup.c")
        .flag("-std=c++17")
        .flag("-Wall")
        .compile("tests");
}
