//! Compiles the C++ links, and makes room for a chain of their largest frames.

fn main() {
    println!("cargo::rustc-link-arg=--defsym=__landingpad_stack_size=48M");
    landingpad_build::Build::new()
        .file("src/links.cpp")
        .flag("-std=c++17")
        .compile("links");
}
