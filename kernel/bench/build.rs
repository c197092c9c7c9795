//! Compiles the C++ half of `throws`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "cxx")]
    {
        let mut build = landingpad_build::Build::new();
        build.file("cxx/paths.cpp").flag("-std=c++23").flag("-Wall");
        if cfg!(feature = "large") {
            build.file("cxx/crowd.cpp");
        }
        build.compile("paths");
    }
}
