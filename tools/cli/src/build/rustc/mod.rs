//! The recipe that turns a stable Rust toolchain into one for Landing Pad.
//!
//! The prebuilt `core` for the target aborts on panic, and stable Cargo ignores `build-std` in a
//! config file. So Cargo runs the compiler through a [`wrapper`], which adds a [`sysroot`] of our
//! own and the flags below. Nothing that a user puts in `RUSTFLAGS` or a profile displaces them.

pub mod counters;
mod doctests;
mod embedded;
pub mod hosted;
pub(super) mod invocation;
mod on_host;
mod prelude;
pub mod release;
pub mod select;
pub mod sysroot;
pub mod wrapper;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Flags for every crate on the target, `core` included.
pub(super) const CODEGEN_FLAGS: [&str; 5] = [
    "-Cpanic=unwind",
    "-Cforce-unwind-tables=yes",
    "-Crelocation-model=pie",
    // There is one module, so a thread-local is at a fixed distance from the thread pointer.
    "-Ztls-model=local-exec",
    // And any other symbol is at a fixed distance from the code.
    "-Zdirect-access-external-data=yes",
];

/// For builds with heap checks, which follow frame pointers.
pub const FRAME_POINTERS: &str = "-Cforce-frame-pointers=yes";

/// Flags that leave `folder` out of the paths in panic messages, so that an image is the same size
/// whoever builds it. Debug information keeps whole paths.
fn without_prefix(folder: &Path) -> [String; 2] {
    [
        format!("--remap-path-prefix={}=", folder.display()),
        "--remap-path-scope=macro".into(),
    ]
}

/// A flag that ends in a path.
fn joined(start: &str, path: &Path) -> OsString {
    let mut word = OsString::from(start);
    word.push(path);
    word
}

/// Arguments for `rust-lld`. The script is found through the `landingpad-linker` crate.
pub const LINK_ARGS: [&str; 11] = [
    "-Tlandingpad.ld",
    // Name every missing symbol, and not only the first 20.
    "--error-limit=0",
    "-pie",
    "--no-dynamic-linker",
    "--eh-frame-hdr",
    "--build-id=fast",
    "--pack-dyn-relocs=relr",
    "-znorelro",
    "-zmax-page-size=4096",
    // As GNU ld does, keep a section that is reached only through `__start_X` and `__stop_X`.
    "-znostart-stop-gc",
    // Constants may hold addresses, since the image relocates itself before anything is read-only.
    "-znotext",
];

/// A `cargo` command whose target builds follow the recipe.
pub fn cargo() -> Result<Command> {
    let mut cargo = Command::new("cargo");
    cargo.env("RUSTC_WRAPPER", sibling("landingpad-rustc")?);
    Ok(cargo)
}

/// The toolchain's `rust-lld`.
pub fn linker() -> Result<PathBuf> {
    let mut rustc = Command::new("rustc");
    select::for_sdk(&mut rustc)?.current_dir(crate::sdk::root()?);
    let libraries = crate::host::process::output_of(rustc.arg("--print=target-libdir"))?;
    Ok(Path::new(libraries.trim_end()).with_file_name("bin/rust-lld"))
}

/// Fails if the environment names another compiler wrapper, which Cargo would run in place of ours.
pub fn check_wrapper_variable() -> Result<()> {
    for name in ["RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WRAPPER"] {
        let wrapper = env::var_os(name).map(PathBuf::from);
        ensure!(
            wrapper.is_none_or(|path| path.file_stem() == Some("landingpad-rustc".as_ref())),
            "{name} overrides the crate's own wrapper, so unset it for `cargo run` and `cargo test`"
        );
    }
    Ok(())
}

/// The path of another of the executables that are installed together.
pub fn sibling(name: &str) -> Result<PathBuf> {
    let this = env::current_exe().and_then(|path| path.canonicalize());
    let this = this.context("cannot tell where landingpad is installed")?;
    let path = this.with_file_name(format!("{name}{}", env::consts::EXE_SUFFIX));
    ensure!(
        path.exists(),
        "{} is missing; install landingpad-cli with all its executables (in a checkout: `cargo build`)",
        path.display()
    );
    Ok(path)
}
