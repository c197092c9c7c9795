//! `landingpad boards`: lists the built-in boards.

use std::io::{self, Write};

use anyhow::Result;

use crate::board::Board;

/// List the boards that --board takes
#[derive(clap::Args)]
#[command(after_help = "--board also takes the path of a board file of your own, ending in .toml.")]
pub struct Args {}

/// Runs the command.
pub fn run(_: Args) -> Result<u8> {
    let mut table = String::new();
    let mut row = |[name, qemu, description]: [&str; 3]| {
        table += &format!("{name:16} {qemu:12} {description}\n");
    };
    row(["BOARD", "QEMU", "DESCRIPTION"]);
    for board in Board::built_in() {
        let qemu = board.qemu.as_ref().map_or("-", |qemu| &qemu.machine);
        row([&board.name, qemu, &board.description]);
    }
    io::stdout().write_all(table.as_bytes())?;
    Ok(0)
}
