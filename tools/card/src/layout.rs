//! The size of a card, and what lies before its partition.

use std::ops::{Range, RangeInclusive};

use crate::mbr::DISK_ID;
use crate::{Error, SECTOR};

/// Half of the smallest would have too few clusters for FAT32, and the largest has as many as
/// clusters of four sectors allow.
const SIZES: RangeInclusive<u64> = 64 << 20..=32 << 30;
/// As on Raspberry Pi OS images: on an erase block of the card.
const USUAL_START: u64 = 4 << 20;
/// Rockchip's bootloaders count on having the first 16 MiB.
const LATER_START: u64 = 16 << 20;

/// Where things go on a card. By default it is the smallest that holds the files.
#[derive(Debug, Default)]
pub struct Layout {
    size: Option<u64>,
    /// Each with its name and its offset.
    pub(crate) raw: Vec<(String, u64, Vec<u8>)>,
}

impl Layout {
    /// Raw bytes must end within this many from the start.
    pub const MAX_RAW: u64 = 256 << 20;

    /// Fixes the size of the image.
    pub fn set_size(&mut self, size: u64) -> Result<(), Error> {
        if !SIZES.contains(&size) || !size.is_multiple_of(1 << 20) {
            return Err(Error::BadSize(size));
        }
        self.size = Some(size);
        Ok(())
    }

    /// Puts `bytes` at `offset`, where a boot ROM looks for them. The partition moves behind them.
    pub fn add_raw(&mut self, name: &str, offset: u64, bytes: Vec<u8>) -> Result<(), Error> {
        let new = offset..offset.saturating_add(bytes.len() as u64);
        let table = ("the partition table", DISK_ID as u64..SECTOR as u64);
        let mut taken = self.ranges().chain([table]);
        let reason = match taken.find(|(_, old)| old.start < new.end && new.start < old.end) {
            _ if new.is_empty() => "is empty".into(),
            _ if new.end > Self::MAX_RAW => "passes the limit of 256 MiB".into(),
            Some((other, old)) => format!("overlaps {other}, at {old:#x?}"),
            None => String::new(),
        };
        drop(taken);
        if !reason.is_empty() {
            return Err(Error::BadPlace(format!("{name}, at {new:#x?}, {reason}")));
        }
        self.raw.push((name.into(), offset, bytes));
        Ok(())
    }

    fn ranges(&self) -> impl Iterator<Item = (&str, Range<u64>)> {
        (self.raw.iter()).map(|(name, at, bytes)| (&**name, *at..at + bytes.len() as u64))
    }

    /// The offset of the partition.
    pub(crate) fn start(&self) -> u64 {
        match self.ranges().map(|(_, range)| range.end).max() {
            Some(end) if end > USUAL_START => end.next_multiple_of(LATER_START),
            _ => USUAL_START,
        }
    }

    /// The sizes to try, in order. Unasked they are powers of two, as QEMU requires of an SD card.
    pub(crate) fn sizes(&self) -> Vec<u64> {
        let usual = || (26..=31).map(|bits| 1 << bits).collect();
        self.size.map_or_else(usual, |size| vec![size])
    }

    /// Why none of those sizes would do.
    pub(crate) fn too_small(&self) -> Error {
        (self.size).map_or(Error::TooLarge, |size| Error::DoesNotFit { size })
    }
}
