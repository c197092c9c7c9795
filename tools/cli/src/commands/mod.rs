//! The command line. Each subcommand has a module with its `Args` and a `run`.

mod boards;
mod build;
mod console;
mod doctor;
mod flash;
mod image;
mod inspect;
mod run;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::status;

/// Build, run and flash bare-metal AArch64 programs on which panics and exceptions unwind
#[derive(Parser)]
#[command(name = "landingpad", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Build(build::Args),
    Run(run::Args),
    Console(console::Args),
    Image(image::Args),
    Flash(flash::Args),
    Inspect(inspect::Args),
    Doctor(doctor::Args),
    Boards(boards::Args),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // clap's own status for bad usage, 2, could be taken for the program's.
        Err(error) if error.use_stderr() => {
            let _ = error.print();
            return ExitCode::from(status::FAILED);
        }
        Err(help) => help.exit(),
    };
    status::report(dispatch(cli.command))
}

fn dispatch(command: Command) -> anyhow::Result<u8> {
    match command {
        Command::Build(args) => build::run(args),
        Command::Run(args) => run::run(args),
        Command::Console(args) => console::run(args),
        Command::Image(args) => image::run(args),
        Command::Flash(args) => flash::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Boards(args) => boards::run(args),
    }
}
