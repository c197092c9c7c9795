//! The UEFI entry, which is built from `firmware/uefi` when it is first needed.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use landingpad_isa::Isa;

use crate::build::cargo::CargoBuild;
use crate::build::rustc;
use crate::host::cache;
use crate::host::process::output_of;
use crate::image::uefi;
use crate::sdk;

/// What it is made of.
const SOURCES: [&str; 4] = [
    "firmware/uefi",
    "kernel/lib/isa",
    "kernel/lib/platform/src",
    "linker/src",
];
const FILE: &str = "entry.elf";

/// A UEFI application that holds `image`, or with none starts the Image on its card.
pub fn application(isa: &Isa, image: Option<&[u8]>) -> Result<Vec<u8>> {
    let name = format!("uefi-{}-{}", isa.id, sdk::key(&SOURCES)?);
    let folder = cache::entry(&name, |folder| build(isa, &folder.join(FILE)));
    let entry = folder.context("cannot build the UEFI entry")?.join(FILE);
    uefi::application(&fs::read(entry)?, image)
}

fn build(isa: &Isa, to: &Path) -> Result<()> {
    let mut build = CargoBuild::in_sdk("landingpad-uefi", isa)?;
    // Flags that are meant for the user's program would end up in the cache.
    (build.command.arg("--release")).env("CARGO_ENCODED_RUSTFLAGS", "");
    build.with_static_library(|library| {
        let mut link = Command::new(rustc::linker()?);
        link.args([
            "-flavor",
            "gnu",
            "-pie",
            "--no-dynamic-linker",
            "--gc-sections",
        ])
        .args(isa.tools.link_flags)
        .args(["-znorelro", "-zmax-page-size=4096", "--strip-debug", "-T"])
        .arg(sdk::root()?.join("firmware/uefi/uefi.ld"))
        .arg(library)
        .arg("-o")
        .arg(to);
        output_of(&mut link).map(drop)
    })
}
