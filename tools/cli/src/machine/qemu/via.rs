//! Booting a whole card through the firmware that a board would have: `run --via`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::greeting::Greeting;
use super::{Qemu, option_value};
use crate::board::{Board, Bootloader, Load};

/// The choices of `--via`.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    /// U-Boot, which reads extlinux.conf
    Uboot,
    /// EDK2, which starts the card's UEFI application
    Uefi,
}

impl Via {
    /// How `board` gets this kind of firmware.
    pub fn of(self, board: &Board) -> Result<&Bootloader> {
        let (qemu, name) = (board.qemu.as_ref(), &board.name);
        let (found, table) = match self {
            Self::Uboot => (qemu.and_then(|it| it.uboot.as_ref()), "uboot"),
            Self::Uefi => (qemu.and_then(|it| it.uefi.as_ref()), "uefi"),
        };
        found.with_context(|| {
            format!(
                "QEMU has no such firmware for the board {name}, whose file has no [qemu.{table}]; \
                 leave out --board to boot the card on the generic machine"
            )
        })
    }
}

impl Qemu {
    /// Has each boot start `firmware`, with `card` in the slot, and not the Image that it is given.
    /// What is written to the card is thrown away.
    pub fn boot_via(
        &mut self,
        board: &Board,
        how: &Bootloader,
        firmware: &Path,
        card: &Path,
    ) -> Result<()> {
        let mut args: Vec<OsString> = how.args.iter().map(Into::into).collect();
        let unusable = || format!("cannot use {} as firmware", firmware.display());
        let about = firmware.metadata().with_context(unusable)?;
        ensure!(
            about.is_file() && about.len() > 0,
            "{}: it is empty or no file",
            unusable()
        );
        match how.load {
            Load::Bios => args.extend(["-bios".into(), firmware.into()]),
            Load::Kernel => args.extend(["-kernel".into(), firmware.into()]),
            Load::Flash(mebibytes) => {
                let size = u64::from(mebibytes) << 20;
                ensure!(
                    about.len() <= size,
                    "{}: the flash has {mebibytes} MiB",
                    unusable()
                );
                let chips = ["code", "variables"].map(|name| self.folder.path().join(name));
                fs::write(&chips[0], fs::read(firmware).with_context(unusable)?)?;
                for chip in chips {
                    (File::options().append(true).create(true).open(&chip)?).set_len(size)?;
                    let drive = format!("if=pflash,format=raw,file={}", option_value(&chip)?);
                    args.extend(["-drive".into(), drive.into()]);
                }
            }
        }
        let drive = format!("format=raw,snapshot=on,file={}", option_value(card)?);
        if board.card.is_some() {
            check_sd_size(card.metadata()?.len())
                .with_context(|| format!("cannot use {}", card.display()))?;
            args.extend(["-drive".into(), format!("if=sd,{drive}").into()]);
        } else {
            args.extend(["-drive".into(), format!("if=none,id=card,{drive}").into()]);
            args.extend(["-device", "virtio-blk-device,drive=card"].map(Into::into));
        }
        self.args.splice(self.extra_start..self.extra_start, args);
        (self.greeting, self.has_banner) = (Some(Greeting::default()), false);
        Ok(())
    }
}

/// Fails unless QEMU takes an SD card of `size` bytes.
pub fn check_sd_size(size: u64) -> Result<()> {
    ensure!(
        size.is_power_of_two(),
        "QEMU takes only cards whose size is a power of two, and this has {size} bytes; \
         `truncate -s {}` on it adds the rest",
        size.next_power_of_two()
    );
    Ok(())
}
