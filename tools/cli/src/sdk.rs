//! The sources of the runtime and of the programs that come with it.

use std::env;
use std::path::{self, PathBuf};

use anyhow::{Context, Result, ensure};

/// The workspace that holds `kernel/`, `linker/` and `firmware/`.
pub fn root() -> Result<PathBuf> {
    let root = env::var_os("LANDINGPAD_SDK")
        .unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/../..").into());
    let root = path::absolute(root).context("LANDINGPAD_SDK is not a usable path")?;
    ensure!(
        root.join("kernel/runtime/Cargo.toml").exists(),
        "{} holds no Landing Pad sources; set LANDINGPAD_SDK to a checkout",
        root.display()
    );
    Ok(root)
}

/// Where the programs of [`root`] are built.
pub fn target_dir() -> Result<PathBuf> {
    Ok(root()?.join("target/kernel"))
}
