//! `landingpad inspect`: describes a device tree, a program or a card image.

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use crate::host::sniff;
use crate::image::{Program, uefi};
use crate::inspect::{CardReport, ProgramReport, TreeReport};

/// The largest device tree.
const MAX_TREE_SIZE: u64 = 2 << 20;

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
    let (file, head) = sniff::open(path).with_context(context)?;
    sniff::refuse_packed(&head).with_context(context)?;
    let holds =
        |at: usize, magic: &[u8]| head.get(at..).is_some_and(|rest| rest.starts_with(magic));
    let text = if holds(0, b"\xd0\x0d\xfe\xed") {
        let mut tree = head.clone();
        file.take(MAX_TREE_SIZE)
            .read_to_end(&mut tree)
            .with_context(context)?;
        args.show(TreeReport::of(&tree).with_context(context)?)
    } else if holds(0, b"\x7fELF") {
        args.show(ProgramReport::of(
            "elf",
            &Program::read(path)?.image,
            false,
        )?)
    } else if landingpad_isa::Isa::of_file(&head).is_some() {
        landingpad_linker::Header::read(&head).with_context(context)?;
        let image = Program::read(path)?.image;
        args.show(ProgramReport::of("image", &image, uefi::is_in(&head))?)
    } else if sniff::is_card(&head) {
        args.show(CardReport::of(file).with_context(context)?)
    } else {
        sniff::refuse(path, &head).with_context(context)?;
        bail!(
            "{}: it is not a device tree (.dtb), an Image, an ELF file or a card image",
            context()
        )
    };
    io::stdout().write_all(text?.as_bytes())?;
    Ok(0)
}

impl Args {
    fn show(&self, report: impl Display + Serialize) -> Result<String> {
        Ok(match self.json {
            true => serde_json::to_string_pretty(&report)? + "\n",
            false => report.to_string(),
        })
    }
}
