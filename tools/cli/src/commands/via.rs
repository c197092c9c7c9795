//! `landingpad run CARD --via FIRMWARE`: the part of `run` that is about a card.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use landingpad_card::Card;

use crate::card::contents::KERNEL;
use crate::card::firmware;
use crate::host::sniff;
use crate::image::Program;
use crate::machine::options::given;
use crate::machine::qemu::via::Via;
use crate::machine::{Machine, Options};

/// The flags for it.
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// PROGRAM is a card image: boot it through this firmware, and leave the file unchanged
    #[arg(long, value_enum, conflicts_with_all = ["append", "card", "gdb", "selftest", "release", "bin", "example", "features", "all_features", "no_default_features", "profile", "unwinder", "stack_size", "heap_checks", "monitor", "cxx", "cxxflags"])]
    via: Option<Via>,

    /// For --via: this build of the firmware, in place of Debian's
    #[arg(long, value_name = "FILE", requires = "via")]
    firmware: Option<PathBuf>,
}

impl Args {
    /// The program on the card, if `paths` is to name one.
    pub fn program(&self, paths: &[PathBuf]) -> Result<Option<Program>> {
        match (self.via, paths) {
            (None, _) => Ok(None),
            (_, [card]) => read(card)
                .map(Some)
                .with_context(|| format!("cannot use {}", card.display())),
            _ => bail!("--via boots one card image, such as `landingpad image` writes"),
        }
    }

    /// The machine that boots `card`.
    pub fn machine(
        &self,
        card: &Path,
        options: &Options,
        has_screen: bool,
    ) -> Result<Box<dyn Machine>> {
        ensure!(
            given(&options.port).is_none(),
            "--via needs QEMU, and cannot apply to a board (--port or LANDINGPAD_PORT)"
        );
        let (via, board) = (
            self.via.context("--via is not given")?,
            options.emulated_board()?,
        );
        let how = via.of(&board)?;
        let firmware = match (&self.firmware, &how.debian) {
            (Some(file), _) => file.clone(),
            (None, Some(name)) => firmware::bootloader(name)?,
            (None, None) => bail!(
                "the board {} names no firmware; pass --firmware",
                board.name
            ),
        };
        let mut options = options.clone();
        // virtio's screen has no framebuffer that outlasts the firmware.
        if has_screen && via == Via::Uefi && board.card.is_none() {
            (options.qemu_args).extend(["-device", "ramfb"].map(Into::into));
        }
        let mut qemu = options.emulator()?;
        qemu.boot_via(&board, how, &firmware, card)?;
        Ok(Box::new(qemu))
    }
}

/// The card's Image, which is the one that `image` puts there, or else a UEFI application's own.
fn read(path: &Path) -> Result<Program> {
    let (_, head) = sniff::open(path)?;
    sniff::refuse_packed(&head)?;
    ensure!(
        sniff::is_card(&head),
        "it is no card image, which --via needs; `landingpad image` writes one"
    );
    let mut card = Card::open(File::open(path)?)?;
    let applications = landingpad_isa::ALL.map(|isa| isa.uefi.file);
    let mut names = [KERNEL].into_iter().chain(applications);
    let name = names
        .find(|name| card.file(name).is_some())
        .unwrap_or(KERNEL);
    Program::from_image(&card.read(name)?, path).with_context(|| format!("its {name}"))
}
