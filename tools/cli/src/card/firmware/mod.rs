//! The Raspberry Pi's boot firmware and device trees, which this project may not carry.
//!
//! Every source ends up as a folder laid out like a boot partition. `firmware/manifest.toml` names
//! the two that are downloaded; they are fetched once into the cache, and need no network after it.

mod debian;
mod folder;
mod release;

use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::Deserialize;

pub use folder::{FIRMWARE_LICENCE, Firmware, ORIGIN, TREE_LICENCE};

use crate::board::{Board, Tree};
use crate::host::cache;

/// The variable that chooses the source for every command.
pub const SOURCE_VARIABLE: &str = "LANDINGPAD_FIRMWARE";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    format: u32,
    debian: debian::Packages,
    raspberrypi: release::Release,
}

impl Manifest {
    fn built_in() -> Self {
        let text = include_str!("../../../sdk/firmware/manifest.toml");
        let manifest: Self = toml::from_str(text).expect("the firmware manifest is valid");
        assert_eq!(manifest.format, 1, "the firmware manifest's format");
        manifest
    }
}

/// Where firmware comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// Debian's packages, through the host's apt mirror.
    Debian,
    /// The pinned release of the vendor's repository.
    RaspberryPi,
    /// A folder of the user's.
    Folder(PathBuf),
}

impl From<OsString> for Source {
    fn from(word: OsString) -> Self {
        match word.to_str() {
            Some("debian") => Self::Debian,
            Some("raspberrypi") => Self::RaspberryPi,
            _ => Self::Folder(word.into()),
        }
    }
}

impl Source {
    /// The source that the environment names, or else the default for this host.
    pub fn usual() -> Self {
        let os = fs::read_to_string("/etc/os-release").unwrap_or_default();
        match env::var_os(SOURCE_VARIABLE).filter(|word| !word.is_empty()) {
            Some(word) => word.into(),
            None if os.lines().any(|line| line == "ID=debian") => Self::Debian,
            None => Self::RaspberryPi,
        }
    }

    /// The commands that [`open`](Self::open) would run to download it, or `None` if it is at hand.
    pub fn download_needs(&self) -> Result<Option<&'static [&'static str]>> {
        let manifest = Manifest::built_in();
        let (name, tools) = match self {
            Self::Folder(_) => return Ok(None),
            Self::Debian => (manifest.debian.name_in_cache(), debian::Packages::TOOLS),
            Self::RaspberryPi => (
                manifest.raspberrypi.name_in_cache(),
                release::Release::TOOLS,
            ),
        };
        Ok((!cache::dir()?.join(name).exists()).then_some(tools))
    }

    /// Opens the firmware, downloading it first if the cache does not have it.
    ///
    /// Any number of threads and processes may ask at once; one of them downloads.
    pub fn open(&self) -> Result<Firmware> {
        let manifest = Manifest::built_in();
        let downloaded = match self {
            Self::Folder(path) => return Firmware::in_folder(path),
            Self::Debian => manifest.debian.open(&cache::dir()?),
            Self::RaspberryPi => manifest.raspberrypi.open(&cache::dir()?),
        };
        downloaded.with_context(|| {
            format!(
                "cannot get the Raspberry Pi firmware (to use a copy that you have, set \
                 {SOURCE_VARIABLE} to its boot folder)"
            )
        })
    }
}

/// The path of a Raspberry Pi's device tree, by either the firmware's or mainline's name for it.
pub fn tree(name: &str) -> Result<PathBuf> {
    let cards = Board::built_in().into_iter().filter_map(|board| board.card);
    let model = cards
        .flat_map(|card| card.models)
        .find(|model| model.tree_names().any(|known| known == name));
    let firmware = Source::usual().open()?;
    let name = match &model {
        Some(model) => firmware.tree_name(model)?,
        None => name,
    };
    firmware.checked_path(name)
}

/// The path of a bootloader for QEMU, by its name in the manifest.
pub fn bootloader(name: &str) -> Result<PathBuf> {
    let path = Manifest::built_in().debian.bootloader(&cache::dir()?, name);
    path.context("cannot get Debian's firmware (to use a file that you have, pass --firmware)")
}

impl Tree {
    /// The path of the tree, which is downloaded first if need be.
    pub fn path(&self, isa: &landingpad_isa::Isa) -> Result<PathBuf> {
        match self {
            Self::Firmware(name) => tree(name),
            Self::Debian(name) => {
                let trees = Manifest::built_in().debian.open_trees(&cache::dir()?, isa);
                let trees = trees.context(
                    "cannot get Debian's device trees (to use a tree that you have, pass --dtb)",
                )?;
                trees.checked_path(name)
            }
            Self::File(path) => Ok(path.clone()),
        }
    }
}
