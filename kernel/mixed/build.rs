//! Compiles the C++ half.

fn main() {
    landingpad_build::Build::new()
        .file("src/mixed.cpp")
        .compile("mixed");
}
