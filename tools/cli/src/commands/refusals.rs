//! `landingpad refusals`, which CTest runs after a project's tests.

use anyhow::Result;

use crate::run::files::refusals;

/// Print the note about what the tests were not allowed to read
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {}

/// Runs the command.
pub fn run(_: Args) -> Result<u8> {
    refusals::print_gathered().map(|()| 0)
}
