//! The serial loader, as a program to put on a card.

use anyhow::Result;

use crate::build::cargo::CargoBuild;
use crate::image::Program;
use crate::link::parts::WATCHDOGS;

/// Builds the loader. It is always optimised, since it must keep up with the line.
pub fn build(isa: &landingpad_isa::Isa) -> Result<Program> {
    let mut build = CargoBuild::in_sdk("landingpad-loader", isa)?;
    build.command.arg("--release");
    build.command.env_remove(super::coverage::VARIABLE);
    // It feeds them itself, with no interrupt.
    build.command.env_remove(WATCHDOGS.variable);
    build.run()
}
