//! Chooses the files of a card.

use anyhow::{Context, Result};
use landingpad_card::Contents;
use landingpad_isa::Isa;
use landingpad_linker::Header;
use landingpad_wire::arguments;

use super::config::{self, CommandLine, ConfigLine};
use super::{COMMAND_LINE, CONFIG, Extras, INITRD, KERNEL, TREE, extlinux};
use crate::board::Card;
use crate::card::firmware::{FIRMWARE_LICENCE, Firmware, ORIGIN, TREE_LICENCE};
use crate::image::outputs::Kind;

/// The runtime is linked into every program, and its licence asks for this notice.
const OWN_LICENCE: (&str, &str) = (
    "LICENCE.landingpad",
    include_str!("../../../sdk/LICENSE-MIT"),
);

/// A card image, which has that notice.
pub const CARD: Kind = Kind {
    name: "card image",
    is_ours: |file, _| {
        landingpad_card::Card::open(file).is_ok_and(|card| card.file(OWN_LICENCE.0).is_some())
    },
};

/// Everything that decides a card's contents, but for the program.
pub struct Recipe<'a> {
    /// The Pis to serve, and where their boot files and trees come from, if there are any.
    pub pis: Option<(&'a [&'a Card], &'a Firmware)>,
    /// The program's boot arguments.
    pub command_line: &'a CommandLine,
    /// Lines for the end of `config.txt`.
    pub config: &'a [ConfigLine],
    /// The user's files. One with the name of a firmware file or a tree takes its place.
    pub extras: &'a Extras,
}

impl Recipe<'_> {
    /// The contents of the card, with the program that `build` makes.
    ///
    /// That is slow, so it is called only after everything else has been found in order.
    pub fn contents(&self, build: impl FnOnce() -> Result<Vec<u8>>) -> Result<Contents> {
        let mut contents = Contents::default();
        if let Some((boards, firmware)) = self.pis {
            let pis = Pis {
                boards,
                firmware,
                config: self.config,
                extras: self.extras,
            };
            pis.add_to(&mut contents)?;
        }
        self.extras.add_to(&mut contents)?;
        for overlay in self.config.iter().filter_map(ConfigLine::overlay) {
            if !contents.has(&overlay) {
                eprintln!("warning: config.txt asks for {overlay}, which is not on the card");
            }
        }
        let image = build()?;
        let isa = Isa::of_file(&image).context("the program is no Image")?;
        let marker = arguments::marker(Header::read(&image)?.version);
        let bootargs = self.command_line.behind(marker);
        let for_u_boot = extlinux::file(&bootargs, contents.has(TREE), contents.has(INITRD));
        for (name, bytes) in [
            (COMMAND_LINE, (bootargs + "\n").into()),
            (extlinux::PATHS[0], for_u_boot.into()),
            (isa.uefi.file, crate::build::uefi::application(isa, None)?),
            (OWN_LICENCE.0, OWN_LICENCE.1.into()),
        ] {
            if self.extras.source_of(name).is_none() {
                contents.add(name, bytes)?;
            }
        }
        contents
            .add(KERNEL, image)
            .context("cannot add the program")?;
        Ok(contents)
    }
}

/// The Pis' share of a [`Recipe`].
struct Pis<'a> {
    boards: &'a [&'a Card],
    firmware: &'a Firmware,
    config: &'a [ConfigLine],
    extras: &'a Extras,
}

impl Pis<'_> {
    fn add_to(&self, contents: &mut Contents) -> Result<()> {
        // These come first, so that the boot ROM has the least to search through.
        for name in self.boards.iter().flat_map(|board| &board.boot_files) {
            self.copy(name, name, contents)?;
        }
        contents.add(CONFIG, self.config_file()?.into())?;
        self.add_trees(contents)?;
        self.add_notices(contents)
    }

    /// Whether `board` gets mainline Linux's trees and not the vendor's.
    fn is_mainline(&self, board: &Card) -> bool {
        let mut names = board
            .models
            .iter()
            .flat_map(|model| self.firmware.tree_name(model));
        names.any(|name| board.models.iter().all(|model| model.tree != name))
    }

    fn config_file(&self) -> Result<String> {
        let mut sections = Vec::new();
        for board in self.boards {
            // This is how Debian boots the same firmware with the same trees.
            let mainline = self.is_mainline(board).then_some("upstream_kernel=1");
            let lines = board
                .config
                .iter()
                .map(String::as_str)
                .chain(mainline)
                .map(|line| {
                    line.parse()
                        .with_context(|| format!("the board's config line {line:?}"))
                });
            let lines = lines.collect::<Result<Vec<_>>>()?;
            for model in &board.models {
                let section = (&*model.filter, lines.clone());
                if !sections.contains(&section) {
                    sections.push(section);
                }
            }
        }
        let mut last = Vec::new();
        for (name, line) in [
            (TREE, format!("device_tree={TREE}")),
            (INITRD, format!("initramfs {INITRD} followkernel")),
        ] {
            if self.extras.source_of(name).is_some() {
                last.push(line.parse()?);
            }
        }
        last.extend_from_slice(self.config);
        Ok(config::file(&sections, &last))
    }

    fn add_trees(&self, contents: &mut Contents) -> Result<()> {
        for board in self.boards {
            // With `upstream_kernel` the firmware tries mainline's name, and then the vendor's.
            let copies = if self.is_mainline(board) { 2 } else { 1 };
            for model in &board.models {
                let names = || model.tree_names().take(copies);
                // A copy under the other name could win over the user's own tree.
                if names().any(|name| self.extras.source_of(name).is_some()) {
                    continue;
                }
                let source = self.firmware.tree_name(model)?;
                for name in names() {
                    self.copy(source, name, contents)?;
                }
            }
        }
        // The firmware loads some unasked: for a HAT, and `bcm2712d0` on a Pi 5 with D0 silicon.
        self.firmware
            .overlays()?
            .iter()
            .try_for_each(|name| self.copy(name, name, contents))
    }

    fn add_notices(&self, contents: &mut Contents) -> Result<()> {
        if self.boards.iter().any(|board| !board.boot_files.is_empty()) {
            self.copy(FIRMWARE_LICENCE, FIRMWARE_LICENCE, contents)
                .context("the boot files may be copied only with their licence")?;
        }
        for name in [TREE_LICENCE, ORIGIN]
            .into_iter()
            .filter(|name| self.firmware.has(name))
        {
            self.copy(name, name, contents)?;
        }
        Ok(())
    }

    /// Copies the firmware's `source` to `name`, unless another board or the user supplies that.
    fn copy(&self, source: &str, name: &str, contents: &mut Contents) -> Result<()> {
        if !contents.has(name) && self.extras.source_of(name).is_none() {
            contents.add(name, self.firmware.read(source)?)?;
        }
        Ok(())
    }
}
