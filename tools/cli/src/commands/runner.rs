//! `landingpad runner`

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result};
use clap::Parser;

use super::run::seconds;
use crate::build::rustc::hosted::UNDER_TEST;
use crate::host::{cache, sniff, status};
use crate::machine::options::given;
use crate::run::environment::{self, Surroundings};
use crate::run::files::grant::Grant;
use crate::run::{files, libtest, session};
use crate::{link, machine};

/// The variable that says how long a test may take.
pub const TEST_TIMEOUT: &str = "LANDINGPAD_TEST_TIMEOUT";
/// The variable that says how long any other program may take.
const RUN_TIMEOUT: &str = "LANDINGPAD_RUN_TIMEOUT";

/// Be Cargo's runner, for `cargo run` and `cargo test`
#[derive(clap::Args)]
#[command(
    after_help = "Example, in .cargo/config.toml (`landingpad new` writes it):
  [target.aarch64-unknown-none]
  runner = [\"landingpad\", \"runner\"]

Environment:
  LANDINGPAD_BOARD         The board, as for `run --board`
  LANDINGPAD_PORT          The serial port, as for `run --port`
  LANDINGPAD_POWER_CYCLE   The command that restarts that board, as for `run --power-cycle`
  LANDINGPAD_STRICT        1 to check silicon's rules, as `run --strict` does
  LANDINGPAD_COVERAGE      The whole path of an LCOV file, to which each run adds its lines
  LANDINGPAD_FILES         The folder of a program that is no test, as for `run --files`
  LANDINGPAD_ALLOW         Further folders that it or a test may read, with colons between them
  LANDINGPAD_QEMU_ARGS     Further arguments for QEMU, quoted as for a shell
  LANDINGPAD_RUN_TIMEOUT   The seconds that a program may take [default: no limit]
  LANDINGPAD_TEST_TIMEOUT  The seconds that a test may take [default: 60; 600 under `landingpad test`]"
)]
pub struct Args {
    /// A further folder that the program may read
    #[arg(long, value_name = "DIR")]
    allow: Vec<PathBuf>,

    /// The ELF, and then the program's arguments, or libtest's
    #[arg(
        value_name = "ELF [ARGS]",
        required = true,
        trailing_var_arg = true,
        allow_hyphen_values = true
    )]
    words: Vec<String>,
}

/// Runs the command.
pub fn run(args: Args) -> Result<u8> {
    #[expect(unsafe_code, reason = "it changes the environment")]
    // SAFETY: The command has only read its arguments so far.
    unsafe {
        environment::leave_to_the_test();
    }
    let (elf, arguments) = args.words.split_first().expect("one is required");
    // Cargo gives us an ELF, and reads our status. CTest gives us an Image, and takes any status for
    // the program's own, which would satisfy `WILL_FAIL` or `SKIP_RETURN_CODE`.
    let is_elf = sniff::open(elf.as_ref()).is_ok_and(|(_, head)| head.starts_with(b"\x7fELF"));
    match status::of(boot(elf, arguments, &args.allow, !is_elf)) {
        status if is_elf || status::is_verdict(status) => Ok(status),
        status => status::die(status),
    }
}

fn boot(elf: &str, arguments: &[String], allowed: &[PathBuf], is_for_ctest: bool) -> Result<u8> {
    let mut program = libtest::kept::read(elf.as_ref())?;
    let mut options = machine_options()?;
    options.isa = Some(program.isa());
    let is_virt = given(&options.board).is_none_or(|board| board == program.isa().tools.board);
    if is_virt && given(&options.port).is_none() && program.has_std() {
        // Code that was written for a host counts on a host's memory: each thread takes 2 MiB,
        // and tests of locks start a thousand.
        options.qemu_args.splice(..0, ["-m".into(), "3G".into()]);
    }
    if let Some(board) = options.board()? {
        program.set_board(&board);
    }
    let is_under_test = env::var_os(UNDER_TEST).is_some();
    // Cargo keeps a test without a harness in `deps`, and a program for `cargo run` elsewhere.
    let folder = Path::new(elf).parent().unwrap_or(".".as_ref());
    let has_harness = libtest::is_test_binary(&program);
    let is_test = has_harness || is_under_test || is_for_ctest || folder.ends_with("deps");
    let grant = match given(&env::var_os(link::files::VARIABLE)) {
        _ if is_test => Some(Grant::of_test(elf.as_ref(), allowed)?),
        folder => (folder.map(|it| Grant::of_folder(it.as_ref(), allowed))).transpose()?,
    };
    let mut turn = None;
    let mut open = || {
        // cargo-nextest and rustdoc start many of us at once, and a board runs one program at a time.
        if let (Some(port), None) = (given(&options.port), &turn) {
            let name = format!("port-{}.lock", cache::key(port));
            turn = Some(cache::lock(
                &cache::dir()?.join(name),
                "another test on the board",
            )?);
        }
        Ok(files::serve(options.open()?.1, grant.as_ref()))
    };
    let test_timeout =
        || anyhow::Ok(timeout_in(TEST_TIMEOUT)?.unwrap_or(usual_limit(is_under_test)));
    if has_harness {
        return match libtest::Arguments::try_parse_from(arguments) {
            Ok(arguments) => libtest::run(program, elf.as_ref(), &arguments, test_timeout()?, open),
            Err(error) => Ok(super::refuse(&error)),
        };
    }
    let (mut machine, mut bootargs) = (open()?, bootargs(arguments)?);
    if is_test {
        let mut folders = Vec::new();
        if is_for_ctest {
            folders = [allowed, &[".".into(), folder.into()]].concat();
        }
        bootargs = Surroundings::of_test(true, &folders, true).after(&bootargs)?;
    }
    if !is_under_test {
        return session::run(&mut *machine, &program, &bootargs, timeout_in(RUN_TIMEOUT)?);
    }
    // A doctest, or a test without a harness, is a whole program.
    let notice = libtest::slow_notice(elf);
    thread::spawn(move || {
        thread::sleep(libtest::SLOW);
        eprint!("{notice}");
    });
    let status = session::run(&mut *machine, &program, &bootargs, Some(test_timeout()?))?;
    if status == status::TIMED_OUT {
        eprint!("{}", libtest::MORE_TIME);
    }
    Ok(status)
}

/// How long a test may take unless the user says. One that was written for a host is about ten times
/// as slow in an emulator.
fn usual_limit(is_under_test: bool) -> Duration {
    Duration::from_mins(if is_under_test { 10 } else { 1 })
}

fn timeout_in(variable: &str) -> Result<Option<Duration>> {
    let text = env::var(variable).ok().filter(|text| !text.is_empty());
    let timeout = text.map(|text| seconds(&text)).transpose();
    timeout.with_context(|| format!("bad {variable}"))
}

fn machine_options() -> Result<machine::Options> {
    let port = env::var_os("LANDINGPAD_PORT");
    let mut qemu_args = Vec::new();
    if given(&port).is_none() {
        let text = env::var("LANDINGPAD_QEMU_ARGS").unwrap_or_default();
        qemu_args = shlex::split(&text).context("LANDINGPAD_QEMU_ARGS has an open quote")?;
    }
    Ok(machine::Options {
        board: env::var_os("LANDINGPAD_BOARD"),
        port,
        power_cycle: env::var_os("LANDINGPAD_POWER_CYCLE"),
        qemu_args: qemu_args.into_iter().map(Into::into).collect(),
        is_strict: machine::options::is_strict_by_variable()?,
        ..Default::default()
    })
}

/// The line that `landingpad::env::args` splits into `arguments` again.
fn bootargs(arguments: &[String]) -> Result<String> {
    Ok(shlex::try_join(arguments.iter().map(String::as_str))?)
}
