//! The command line. Each subcommand has a module with its `Args` and a `run`.

mod bench;
mod boards;
mod build;
mod completions;
mod console;
mod doctor;
mod flash;
mod image;
mod include_dir;
mod init;
mod inspect;
mod new;
mod profile;
mod refusals;
mod run;
mod runner;
mod symbolize;
mod test;
mod upgrade;
mod via;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::host::status;
use crate::sdk::sources;

/// Build, run and flash bare-metal AArch64 and RISC-V programs on which panics and exceptions unwind
#[derive(Parser)]
#[command(
    name = "landingpad",
    version,
    after_help = "Examples:
  landingpad run --selftest            Boot the self-test kernel in QEMU
  landingpad test                      Run any crate's own tests on bare metal
  landingpad new demo                  Start a crate for `cargo run` and `cargo test`
  landingpad run hello.cpp             Run C++, exceptions and all
  landingpad image -o card.img         Make an SD card image for the Raspberry Pi"
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    New(new::Args),
    Init(init::Args),
    Upgrade(upgrade::Args),
    Build(build::Args),
    Run(run::Args),
    Test(test::Args),
    Profile(profile::Args),
    Console(console::Args),
    Image(image::Args),
    Flash(flash::Args),
    Inspect(inspect::Args),
    Symbolize(symbolize::Args),
    Doctor(doctor::Args),
    Boards(boards::Args),
    IncludeDir(include_dir::Args),
    Runner(runner::Args),
    Refusals(refusals::Args),
    Bench(bench::Args),
    Completions(completions::Args),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match Cli::try_parse() {
        Ok(cli) => status::report(dispatch(cli.command)),
        Err(error) => ExitCode::from(refuse(&error)),
    }
}

/// Prints a complaint about usage, or the help that was asked for, and returns the status.
fn refuse(error: &clap::Error) -> u8 {
    let _ = error.print();
    // clap's own status for bad usage, 2, could be taken for the program's.
    if error.use_stderr() {
        status::FAILED
    } else {
        0
    }
}

fn dispatch(command: Command) -> anyhow::Result<u8> {
    // Cargo starts the runner only after a build. A command that builds reports what is wrong here.
    if !matches!(command, Command::Runner(_)) {
        _ = sources::restore(".".as_ref());
    }
    match command {
        Command::New(args) => new::run(args),
        Command::Init(args) => init::run(args),
        Command::Upgrade(args) => upgrade::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Build(args) => build::run(args),
        Command::Run(args) => run::run(args),
        Command::Test(args) => test::run(args),
        Command::Profile(args) => profile::run(args),
        Command::Console(args) => console::run(args),
        Command::Image(args) => image::run(args),
        Command::Flash(args) => flash::run(args),
        Command::IncludeDir(args) => include_dir::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Symbolize(args) => symbolize::run(args),
        Command::Runner(args) => runner::run(args),
        Command::Refusals(args) => refusals::run(args),
        Command::Boards(args) => boards::run(args),
        Command::Bench(args) => bench::run(args),
    }
}
