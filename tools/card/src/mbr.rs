//! The partition table in the first sector.

use crate::{SECTOR, put, u32_at};

/// What comes before this is free for boot code.
pub(crate) const DISK_ID: usize = 440;
const TABLE: usize = 446;
const ENTRY: usize = 16;
const ACTIVE: u8 = 0x80;

/// The last two bytes of a partition table or a boot sector.
pub(crate) const SIGNATURE: [u8; 2] = [0x55, 0xAA];

/// The geometry that partitioning tools assume of any disk.
pub(crate) const HEADS: u32 = 255;
pub(crate) const SECTORS_PER_TRACK: u32 = 63;

/// One entry of the partition table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partition {
    /// The type byte, or [`GPT`](Self::GPT).
    pub kind: u8,
    /// The first sector.
    pub start: u32,
    /// The length in sectors.
    pub sectors: u32,
}

impl Partition {
    /// The type of FAT32 with linear addressing, which every Pi boots from.
    pub const FAT32: u8 = 0x0C;
    /// The type of the entry that stands for a GPT, and here of each partition in that.
    pub const GPT: u8 = 0xEE;

    /// Whether a Pi's boot ROM takes a partition of this type for FAT32.
    pub fn is_bootable_type(&self) -> bool {
        [0x0B, Self::FAT32].contains(&self.kind)
    }

    /// The offset of the partition in the image.
    pub fn offset(&self) -> u64 {
        u64::from(self.start) * SECTOR as u64
    }

    /// The size of the partition in bytes.
    pub fn size(&self) -> u64 {
        u64::from(self.sectors) * SECTOR as u64
    }

    /// The first sector of a disk that has only this partition.
    pub(crate) fn table(&self, disk_id: u32) -> [u8; SECTOR] {
        let mut sector = [0; SECTOR];
        put(&mut sector, DISK_ID, &disk_id.to_le_bytes());
        sector[TABLE] = ACTIVE;
        put(&mut sector, TABLE + 1, &chs(self.start));
        sector[TABLE + 4] = self.kind;
        put(&mut sector, TABLE + 5, &chs(self.start + self.sectors - 1));
        put(&mut sector, TABLE + 8, &self.start.to_le_bytes());
        put(&mut sector, TABLE + 12, &self.sectors.to_le_bytes());
        put(&mut sector, SECTOR - 2, &SIGNATURE);
        sector
    }
}

/// The cylinder, head and sector of a sector. Past 1024 cylinders (7.8 GiB) they stay at their highest.
fn chs(sector: u32) -> [u8; 3] {
    let sector = sector.min(1024 * HEADS * SECTORS_PER_TRACK - 1);
    let (track, in_track) = (sector / SECTORS_PER_TRACK, sector % SECTORS_PER_TRACK + 1);
    let (cylinder, head) = (track / HEADS, track % HEADS);
    [head, in_track | (cylinder >> 8) << 6, cylinder].map(|field| field as u8)
}

/// The entries of the table in `sector`, if that is one.
pub fn partitions(sector: &[u8; SECTOR]) -> Vec<Partition> {
    let entries = sector[TABLE..SECTOR - 2].chunks(ENTRY);
    // A volume with no partition table ends its first sector the same way, but has code here.
    let is_table = sector.ends_with(&SIGNATURE) && entries.clone().all(|e| e[0] & !ACTIVE == 0);
    entries
        .map(|entry| Partition {
            kind: entry[4],
            start: u32_at(entry, 8),
            sectors: u32_at(entry, 12),
        })
        .filter(|partition| is_table && partition.kind != 0 && partition.sectors != 0)
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn chs_addresses_are_those_of_fdisk() {
        assert_eq!(super::chs(2048), [0x20, 0x21, 0x00]);
        assert_eq!(super::chs(1024 * 255 * 63 - 1), [0xFE, 0xFF, 0xFF]);
    }
}
