//! A built program: its ELF, its Image and its symbols, and the files that they are written to.

mod card;
pub mod outputs;
pub mod raw;
pub mod symbols;
pub mod truncation;
pub mod uefi;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use landingpad_linker::Header;
use landingpad_wire::input::SIGNATURE;
use memchr::memmem;
use object::{Object, ObjectSymbol};

use crate::board::Board;
use crate::host::sniff;
use raw::OtherRelease;

/// Far above any program that a board could load, and keeps a mistyped path from being read whole.
const MAX_FILE_SIZE: u64 = 2 << 30;

/// A program that is ready to boot.
#[derive(Clone, Default)]
pub struct Program {
    /// The ELF, with its symbols. A program that was given as an Image has one if it lay beside it.
    pub elf: Option<Vec<u8>>,
    /// The raw Image.
    pub image: Vec<u8>,
}

impl Program {
    /// The program in `elf`.
    pub fn from_elf(elf: Vec<u8>) -> Result<Self> {
        Ok(Self {
            image: raw::from_elf(&elf)?,
            elf: Some(elf),
        })
    }

    /// Reads an ELF or an Image.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let (file, mut bytes) = sniff::open(path)?;
            let is_elf = bytes.starts_with(b"\x7fELF");
            if !is_elf && let Err(error) = Header::read(&bytes) {
                sniff::refuse(path, &bytes)?;
                ensure!(
                    !sniff::is_card(&bytes),
                    "it is a card image, which `landingpad run CARD --via uboot` or `--via uefi` boots"
                );
                return Err(error).context("it is no ELF file");
            }
            ensure!(
                file.metadata()?.len() <= MAX_FILE_SIZE,
                "it is larger than the limit of 2 GiB"
            );
            file.take(MAX_FILE_SIZE).read_to_end(&mut bytes)?;
            if is_elf {
                truncation::check_elf(&bytes)?;
                return match raw::from_elf(&bytes) {
                    Err(error) if error.is::<OtherRelease>() => {
                        Self::beside(path, &bytes).ok_or(error)
                    }
                    image => Ok(Self {
                        image: image?,
                        elf: Some(bytes),
                    }),
                };
            }
            Self::from_image(&bytes, path)
        };
        read().with_context(|| format!("cannot use {}", path.display()))
    }

    /// The program in `image`, which is or lies in the file at `path`.
    fn from_image(image: &[u8], path: &Path) -> Result<Self> {
        truncation::check(image)?;
        Ok(Self {
            image: uefi::bare(image).into(),
            elf: fs::read(elf_beside(path)).ok(),
        })
    }

    /// The Image that was built with `elf`, if it still lies beside that file, which is at `path`.
    fn beside(path: &Path, elf: &[u8]) -> Option<Self> {
        let file = object::File::parse(elf).ok()?;
        let build_id = object::Object::build_id(&file).ok()??;
        let is_its = |it: &Self| Header::read(&it.image).is_ok_and(|it| it.build_id == build_id);
        let images = ["", "img", "bin"].map(|extension| path.with_extension(extension));
        let images = images.iter().filter(|image| elf_beside(image) == path);
        images
            .filter_map(|image| Self::read(image).ok())
            .find(is_its)
    }

    /// Reads an ELF, or the ELF beside an Image.
    pub fn read_elf(path: &Path) -> Result<Vec<u8>> {
        let elf = match Self::read(path) {
            // Its symbols need no Image.
            Err(error) if error.is::<OtherRelease>() => Some(fs::read(path)?),
            program => program?.elf,
        };
        elf.with_context(|| format!("{} has no ELF beside it", path.display()))
    }

    /// The offset of the symbol `name` in the image, if the linker has kept it.
    pub fn address_of(&self, name: &str) -> Option<u64> {
        let file = object::File::parse(self.elf.as_deref()?).ok()?;
        Some(file.symbol_by_name(name)?.address())
    }

    /// Whether the linker has kept the symbol `name`.
    pub fn has_symbol(&self, name: &str) -> bool {
        self.address_of(name).is_some()
    }

    /// Whether it is a Rust program that has `std`.
    pub fn has_std(&self) -> bool {
        self.has_symbol("__landingpad_start_std")
    }

    /// Records the board's early console in the Image, for reports about a bad device tree.
    pub fn set_board(&mut self, board: &Board) {
        if let Some(console) = &board.early_console {
            raw::set_early_console(&mut self.image, console);
        }
    }
}

/// Whether `path` has an ending that raw Images have.
pub fn is_named_as_image(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it == "img" || it == "bin")
}

/// Where the ELF of the Image at `path` is kept: `Image` has `Image.elf`, `a.img` has `a.elf`.
pub fn elf_beside(path: &Path) -> PathBuf {
    if is_named_as_image(path) {
        path.with_extension("elf")
    } else {
        path.with_added_extension("elf")
    }
}

/// Whether `image` has the runtime's reader, which takes its input framed.
pub fn is_framed(image: &[u8]) -> bool {
    memmem::find(image, SIGNATURE).is_some()
}
