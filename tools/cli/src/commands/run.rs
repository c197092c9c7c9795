//! `landingpad run`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::build::Spec;
use crate::build::coverage::Request;
use crate::image::Program;
use crate::machine;
use crate::machine::options::{given, is_strict_by_variable};
use crate::run::files::grant::Grant;
use crate::run::{coverage, files, gdb, session};

/// Boot a program in QEMU or on a board, and exit with its status
#[derive(clap::Args)]
#[command(after_help = "Examples:
  landingpad run --selftest
  landingpad run --board rpi4 --timeout 60
  landingpad run --append 'verbose count=3' -- -m 4G -cpu max
  landingpad run --board rpi3 --card card.img --screenshot screen.png
  landingpad run card.img --via uefi
  landingpad run --gdb
  landingpad run --release --port /dev/ttyUSB0
  landingpad run --gdb --port /dev/ttyUSB0

The status is the program's: 101 after an uncaught panic, 134 after an abort, a CPU fault or a report of --strict.
It is 124 on a timeout, and 125 when the build, the tool or the board failed.")]
pub struct Args {
    #[command(flatten)]
    program: Spec,

    #[command(flatten)]
    machine: machine::Options,

    #[command(flatten)]
    attachments: machine::attachments::Attachments,

    #[command(flatten)]
    via: super::via::Args,

    /// The boot arguments
    #[arg(
        long,
        value_name = "ARGS",
        allow_hyphen_values = true,
        default_value = "",
        hide_default_value = true
    )]
    append: String,

    /// Let a program that has --files read this folder too; may be repeated
    #[arg(long, value_name = "DIR", requires = "files")]
    allow: Vec<PathBuf>,

    /// Stop the program after this many seconds, and wait no longer for the loader
    #[arg(long, value_name = "S", value_parser = seconds)]
    timeout: Option<Duration>,

    /// Report mistakes with caches, TLBs and barriers, which QEMU otherwise forgives [env: LANDINGPAD_STRICT=1]
    #[arg(long)]
    strict: bool,

    /// Write which lines have run to this LCOV file, and print a table
    #[arg(long, value_name = "FILE", conflicts_with = "gdb")]
    coverage: Option<PathBuf>,

    /// Start the program halted, and print the command that attaches GDB [default port: 1234]
    #[arg(long, value_name = "PORT", num_args = 0..=1, require_equals = true,
        default_missing_value = "1234", value_parser = clap::value_parser!(u16).range(1..))]
    gdb: Option<u16>,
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
pub fn run(mut args: Args) -> Result<u8> {
    args.machine.patience = args.timeout;
    args.machine.is_strict = args.strict || is_strict_by_variable()?;
    args.program.is_for_cable = given(&args.machine.port).is_some();
    if let (Some(port), false) = (args.gdb, args.program.is_for_cable) {
        args.machine.qemu_args.extend(gdb::qemu_args(port));
        // A halted machine is silent for as long as its user likes.
        args.timeout = args.timeout.or(Some(Duration::MAX));
    }
    args.machine.isa = Some(args.program.choose_isa(args.machine.board()?.as_ref()));
    let on_card = args.via.program(&mut args.program)?;
    args.machine.isa = on_card.as_ref().map(Program::isa).or(args.machine.isa);
    let screenshot = (args.attachments).attach(&mut args.machine, args.program.screen)?;
    let has_screen = args.program.screen || screenshot.is_some();
    let request = |file| Request::begin(file, args.attachments.replace);
    let request = args.coverage.as_deref().map(request).transpose()?;
    // GDB over a cable has the line to itself, so there the Image carries the folder.
    args.program.is_served = args.gdb.is_none() || !args.program.is_for_cable;
    let grant = |folder| Grant::of_folder(folder, &args.allow);
    let grant = args.program.files.as_deref().map(grant).transpose()?;
    let build = || {
        let mut program = args.program.build()?;
        if request.is_some() {
            coverage::check(&program)?;
        }
        if let Some(board) = &args.machine.board()? {
            program.set_board(board);
        }
        anyhow::Ok(program)
    };
    if let Some(port) = args.gdb
        && let Some(serial) = args.machine.open_port()?
    {
        return gdb::cable::run(serial, &build()?, &args.append, port, args.timeout);
    }
    let (mut machine, program) = match on_card {
        Some(program) => {
            let card = &args.program.paths[0];
            (args.via.machine(card, &args.machine, has_screen)?, program)
        }
        None => (
            files::serve(args.machine.open()?.1, grant.as_ref()),
            build()?,
        ),
    };
    let invite = |port| {
        let script = gdb::Script::for_qemu(&program, port)?;
        script.invite("QEMU").map(|()| script)
    };
    let _files = args.gdb.map(invite).transpose()?;
    let status = session::run(&mut *machine, &program, &args.append, args.timeout)?;
    screenshot.map(|screenshot| screenshot.save()).transpose()?;
    request
        .map(|it| coverage::report::show(&it.file))
        .transpose()?;
    Ok(status)
}
