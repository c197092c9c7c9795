//! Tells dependent build scripts whether C++ is supported, and finds libgcc's unwinder if asked to.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=cxx={}", cfg!(feature = "cxx"));
    #[cfg(feature = "unwinder-libgcc")]
    landingpad_build::search_libraries(&["libgcc_eh.a", "libgcc.a"]);
}
