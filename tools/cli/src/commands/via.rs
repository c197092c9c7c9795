//! `landingpad run CARD --via FIRMWARE`: the part of `run` that is about a card.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::build::{Spec, c};
use crate::card::firmware;
use crate::image::Program;
use crate::machine::options::given;
use crate::machine::qemu::via::Via;
use crate::machine::{Machine, Options};

/// The flags for it.
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// PROGRAM is a card image: boot it through this firmware, and leave the file unchanged
    #[arg(long, value_enum, conflicts_with_all = ["append", "card", "coverage", "files", "gdb"])]
    via: Option<Via>,

    /// For --via: this build of the firmware, in place of Debian's
    #[arg(long, value_name = "FILE", requires = "via")]
    firmware: Option<PathBuf>,
}

impl Args {
    /// The program on the card, if `spec` is to name one.
    pub fn program(&self, spec: &mut Spec) -> Result<Option<Program>> {
        spec.is_card = self.via.is_some();
        match &spec.paths[..] {
            _ if !spec.is_card => Ok(None),
            [card] if !card.is_dir() && !c::is_input(card) => spec.build().map(Some),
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
