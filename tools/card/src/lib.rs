//! Writes SD card images, of an MBR with one FAT32 partition, and reads those with a GPT too.
//!
//! This is not a general FAT library. It lays a volume out once, in the form that every Pi's boot
//! ROM and EEPROM is known to read: each file in one piece, a long name for every entry, small
//! clusters, and the end of the partition left free. Nothing depends on the time or the host, so the
//! same files, added in the same order, give the same bytes.
//!
//! ```
//! use landingpad_card::{Card, Contents};
//!
//! let mut contents = Contents::default();
//! contents.add("config.txt", b"arm_64bit=1\n".to_vec())?;
//! let mut image = std::io::Cursor::new(Vec::new());
//! contents.write(&mut image)?;
//!
//! let mut card = Card::open(image)?;
//! assert_eq!(card.read("CONFIG.TXT")?, b"arm_64bit=1\n");
//! # Ok::<(), landingpad_card::Error>(())
//! ```

#![forbid(unsafe_code)]

mod contents;
mod directory;
mod error;
mod gpt;
mod layout;
mod mbr;
mod read;
mod volume;
mod write;

pub use contents::{Contents, MAX_CONTENTS};
pub use error::Error;
pub use layout::Layout;
pub use mbr::Partition;
pub use read::{Card, File, partitions};

/// The size of a sector, in bytes.
pub const SECTOR: usize = 512;

/// How many folders deep a file may be.
const MAX_DEPTH: usize = 32;

/// How many files and folders a card may hold.
pub const MAX_ENTRIES: usize = 65_536;

/// Stores `value` at `at`.
fn put(bytes: &mut [u8], at: usize, value: &[u8]) {
    bytes[at..at + value.len()].copy_from_slice(value);
}

fn u16_at(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes([bytes[at], bytes[at + 1]])
}

fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from(u16_at(bytes, at)) | u32::from(u16_at(bytes, at + 2)) << 16
}
