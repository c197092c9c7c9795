//! Our plugin for QEMU, which is built from `tools/plugin` when it is first needed.

use std::ffi::OsString;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use landingpad_isa::Isa;

use super::option_value;
use super::{numbers, version};
use crate::build::rustc::select;
use crate::host::cache;
use crate::host::process::output_of;
use crate::sdk;

/// The releases that have versions 4 to 6 of the interface for plugins.
const RELEASES: Range<[u32; 2]> = [9, 2]..[11, 1];
/// The folders of the crates that it is made of.
const SOURCES: [&str; 5] = [
    "tools/plugin",
    "tools/profile/src",
    "tools/rules/src",
    "kernel/lib/isa",
    "kernel/lib/platform/src",
];
/// The settings for `--strict`.
pub const STRICT: &str = "mode=strict";
const FILE: &str = "plugin.so";

/// QEMU's arguments that load the plugin with `settings`, such as `mode=strict`.
pub fn arguments(isa: &Isa, settings: &str) -> Result<[OsString; 2]> {
    check(isa)?;
    let file = option_value(&built().context("cannot build the plugin for QEMU")?)?;
    Ok(["-plugin".into(), format!("file={file},{settings}").into()])
}

/// Fails unless the installed QEMU can load the plugin.
pub fn check(isa: &Isa) -> Result<()> {
    let program = isa.tools.qemu;
    let needs = format!(
        "--strict and `profile` need QEMU 9.2 to 11.0, built with plugins (Debian 13 and Ubuntu 25.04: {})",
        isa.tools.qemu_package
    );
    let version = version(program).context(needs.clone())?;
    ensure!(
        numbers(&version).ge(RELEASES.start) && numbers(&version).lt(RELEASES.end),
        "{needs}, and {program} is version {version}"
    );
    // It refuses the option before it gets to the next, and otherwise ends before it loads anything.
    let tried = output_of(Command::new(program).args(["-plugin", "none", "--version"]));
    ensure!(tried.is_ok(), "{needs}, and {program} has no plugins");
    Ok(())
}

fn built() -> Result<PathBuf> {
    let (root, name) = (sdk::root()?, format!("plugin-{}", sdk::key(&SOURCES)?));
    Ok(cache::entry(&name, |folder| build(&root, &folder.join(FILE)))?.join(FILE))
}

fn build(root: &Path, to: &Path) -> Result<()> {
    eprintln!("landingpad: building the plugin for QEMU, once");
    let tools = select::supported()?.0.join("bin");
    // A Cargo that runs us has settings for the board, and this is for the host.
    let mut cargo = Command::new(tools.join("cargo"));
    cargo
        .current_dir(root)
        .env("RUSTC", tools.join("rustc"))
        .env("RUSTC_WRAPPER", "")
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .args(["rustc", "--package=landingpad-plugin", "--release"])
        .args(["--crate-type=cdylib", "--target=host-tuple"])
        .args([
            "--target-dir=target/plugin",
            "--message-format=json-render-diagnostics",
        ])
        .args(["--", "-Cstrip=debuginfo"]);
    if cfg!(target_os = "macos") {
        cargo.arg("-Clink-arg=-Wl,-undefined,dynamic_lookup");
    }
    let library = output_of(&mut cargo)?.lines().rev().find_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        message["filenames"][0].as_str().map(PathBuf::from)
    });
    fs::copy(library.context("Cargo made no library")?, to)?;
    Ok(())
}
