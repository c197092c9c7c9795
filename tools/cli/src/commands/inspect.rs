//! `landingpad inspect`: describes a device tree, a program or a card image.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use crate::inspect::{CardReport, ProgramReport, TreeReport};
use crate::program::Program;

/// The largest device tree. Every other kind of file shows what it is well within this.
const HEAD_SIZE: u64 = 2 << 20;

/// Show what the kernel would discover in a device tree, or what an Image, ELF or card image holds
#[derive(clap::Args)]
#[command(after_help = "Examples:
  landingpad inspect board.dtb
  landingpad inspect Image --json
  landingpad inspect card.img")]
pub struct Args {
    /// The file; its contents decide what it is taken for
    file: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Runs the command.
pub fn run(args: Args) -> Result<u8> {
    let path = &args.file;
    let context = || format!("cannot inspect {}", path.display());
    let (file, head) = open(path).with_context(context)?;
    let holds =
        |at: usize, magic: &[u8]| head.get(at..).is_some_and(|rest| rest.starts_with(magic));
    let text = if holds(0, b"\xd0\x0d\xfe\xed") {
        args.show(TreeReport::of(&head).with_context(context)?)
    } else if holds(0, b"\x7fELF") {
        args.show(ProgramReport::of("elf", &Program::read(path)?.image)?)
    } else if holds(0x38, b"ARM\x64") {
        landingpad_linker::Header::read(&head).with_context(context)?;
        args.show(ProgramReport::of("image", &Program::read(path)?.image)?)
    } else if holds(510, b"\x55\xaa") {
        args.show(CardReport::of(file).with_context(context)?)
    } else if head.windows(9).any(|window| window == b"/dts-v1/;") {
        bail!(
            "{}: it is device tree source; compile it with `dtc -I dts -O dtb`",
            context()
        )
    } else {
        bail!(
            "{}: it is not a device tree (.dtb), an Image, an ELF file or a card image",
            context()
        )
    };
    io::stdout().write_all(text?.as_bytes())?;
    Ok(0)
}

fn open(path: &Path) -> Result<(File, Vec<u8>)> {
    ensure!(!path.metadata()?.is_dir(), "it is a folder");
    let (file, mut head) = (File::open(path)?, Vec::new());
    (&file).take(HEAD_SIZE).read_to_end(&mut head)?;
    ensure!(!head.is_empty(), "it is empty");
    Ok((file, head))
}

impl Args {
    fn show(&self, report: impl Display + Serialize) -> Result<String> {
        Ok(match self.json {
            true => serde_json::to_string_pretty(&report)? + "\n",
            false => report.to_string(),
        })
    }
}
