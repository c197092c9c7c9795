//! `landingpad completions`

use std::io::{self, Write};

use anyhow::Result;
use clap::CommandFactory;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(landingpad completions bash)
  landingpad completions fish > ~/.config/fish/completions/landingpad.fish")]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

/// Runs the command.
pub fn run(args: Args) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut super::Cli::command(),
        "landingpad",
        &mut script,
    );
    io::stdout().write_all(&script)?;
    Ok(0)
}
