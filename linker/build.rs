//! Puts the script where the linker of every dependent program looks.

fn main() {
    println!("cargo::rerun-if-changed=landingpad.ld");
    let out = std::env::var("OUT_DIR").expect("Cargo sets OUT_DIR");
    std::fs::copy("landingpad.ld", format!("{out}/landingpad.ld")).expect("OUT_DIR is writable");
    println!("cargo::rustc-link-search={out}");
}
