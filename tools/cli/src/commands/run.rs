//! `landingpad run`

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::board::Board;
use crate::machine::qemu::Qemu;
use crate::program::Spec;
use crate::session;

/// Boot a program in QEMU, and exit with its status
#[derive(clap::Args)]
#[command(after_help = "Examples:
  landingpad run --selftest
  landingpad run --board rpi4 --timeout 60
  landingpad run --append 'verbose count=3' -- -m 4G -cpu max

The status is the program's: 101 after an uncaught panic, 134 after an abort or a CPU fault.
It is 124 on a timeout, and 125 when the build, the tool or the board failed.")]
pub struct Args {
    #[command(flatten)]
    program: Spec,

    /// The board: a name from `landingpad boards`, or a .toml file [default: virt]
    #[arg(long)]
    board: Option<PathBuf>,

    /// Give QEMU this device tree
    #[arg(long, value_name = "FILE")]
    dtb: Option<PathBuf>,

    /// The boot arguments
    #[arg(
        long,
        value_name = "ARGS",
        allow_hyphen_values = true,
        default_value = "",
        hide_default_value = true
    )]
    append: String,

    /// Stop the program after this many seconds
    #[arg(long, value_name = "S", value_parser = seconds)]
    timeout: Option<Duration>,

    /// Further arguments for QEMU
    #[arg(last = true, value_name = "QEMU ARGS")]
    qemu_args: Vec<OsString>,
}

/// Parses a number of seconds.
pub fn seconds(text: &str) -> Result<Duration> {
    let duration = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .context("it must be a number of seconds above zero")
}

/// Runs the command.
pub fn run(args: Args) -> Result<u8> {
    let board = Board::load(args.board.as_deref().unwrap_or("virt".as_ref()))?;
    let mut machine = Qemu::new(&board, args.dtb.as_deref(), &args.qemu_args)?;
    let mut program = args.program.build()?;
    if args.board.is_some() {
        program.set_board(&board);
    }
    session::run(&mut machine, &program, &args.append, args.timeout)
}
