//! What goes on a card: one program, and the files by which a Pi's firmware, U-Boot and UEFI start it.
//!
//! No emulator reads a card as a Pi's firmware does, so that part follows the vendor's documentation.
//! The container itself, MBR and FAT32, is the `landingpad-card` crate's business.

mod config;
pub mod extlinux;
mod extras;
mod raw;
mod recipe;

pub use config::{CommandLine, ConfigLine, setting, settings};
pub use extras::Extras;
pub use landingpad_platform::uefi::card::{COMMAND_LINE, INITRD, KERNEL, TREE};
pub use raw::Raw;
pub use recipe::{CARD, Recipe};

/// The settings of a Pi's firmware.
pub const CONFIG: &str = "config.txt";
