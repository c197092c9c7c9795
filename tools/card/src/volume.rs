//! The shape of a FAT32 volume, and the sectors at its start that state it.

use crate::mbr::{HEADS, Partition, SECTORS_PER_TRACK, SIGNATURE};
use crate::{Error, SECTOR, put, u16_at, u32_at};

/// Clusters are numbered from 2.
pub const FIRST_CLUSTER: u32 = 2;
/// The bits of a FAT entry that count. With all of them set, it ends a chain.
pub const END_OF_CHAIN: u32 = 0x0FFF_FFFF;
/// "Fixed disk", in the boot sector and again in the FAT's first entry.
pub const MEDIA: u8 = 0xF8;
pub const LABEL: [u8; 11] = *b"LANDINGPAD ";

/// Drivers tell FAT32 from FAT16 by the number of clusters alone.
const MIN_CLUSTERS: u32 = 65_525;
/// Keeps the FAT in memory under 64 MiB, and is enough for a 512 GiB card as shops format them.
const MAX_CLUSTERS: u32 = 1 << 24;
const INFO_SECTOR: u16 = 1;
const BACKUP_SECTOR: u16 = 6;

/// Offsets in the boot sector.
mod at {
    pub const SECTOR_SIZE: usize = 11;
    pub const CLUSTER_SECTORS: usize = 13;
    pub const RESERVED_SECTORS: usize = 14;
    pub const FATS: usize = 16;
    pub const MEDIA: usize = 21;
    pub const FAT16_SECTORS: usize = 22;
    pub const SECTORS_PER_TRACK: usize = 24;
    pub const HEADS: usize = 26;
    pub const HIDDEN_SECTORS: usize = 28;
    pub const SECTORS: usize = 32;
    pub const FAT_SECTORS: usize = 36;
    pub const ROOT_CLUSTER: usize = 44;
    pub const INFO_SECTOR: usize = 48;
    pub const BACKUP_SECTOR: usize = 50;
    pub const DRIVE: usize = 64;
    pub const HAS_ID: usize = 66;
    pub const ID: usize = 67;
    pub const LABEL: usize = 71;
    pub const TYPE: usize = 82;
    pub const CODE: usize = 90;
}

/// Where things are in a volume. Offsets count from the start of the image.
#[derive(Clone, Copy, Debug)]
pub struct Volume {
    pub partition: Partition,
    pub root_cluster: u32,
    pub fats: u8,
    sectors: u32,
    cluster_sectors: u8,
    reserved_sectors: u16,
    fat_sectors: u32,
}

impl Volume {
    /// The volume from the offset `start` to the end of an image of `size` bytes, at most 32 GiB.
    /// `None` if that is too little for FAT32.
    pub fn for_image(start: u64, size: u64) -> Option<Self> {
        let size = size.checked_sub(start)?;
        let [start, sectors] = [start, size].map(|bytes| (bytes / SECTOR as u64) as u32);
        // Some Pi 3 boot ROMs are known to work only with 1 or 4 sectors in a cluster.
        let cluster_sectors = if size <= 256 << 20 { 1 } else { 4 };
        let entries = sectors / u32::from(cluster_sectors) + FIRST_CLUSTER;
        let volume = Self {
            partition: Partition {
                kind: Partition::FAT32,
                start,
                sectors,
            },
            root_cluster: FIRST_CLUSTER,
            fats: 2,
            sectors,
            cluster_sectors,
            reserved_sectors: 32,
            // Rounded so that clusters line up with the card's 4 KiB pages.
            fat_sectors: (entries * 4).div_ceil(SECTOR as u32).next_multiple_of(8),
        };
        (volume.clusters() >= MIN_CLUSTERS).then_some(volume)
    }

    /// Reads and checks the boot sector of `partition`.
    pub fn parse(partition: Partition, sector: &[u8; SECTOR]) -> Result<Self, Error> {
        let volume = Self {
            partition,
            root_cluster: u32_at(sector, at::ROOT_CLUSTER),
            fats: sector[at::FATS],
            sectors: u32_at(sector, at::SECTORS),
            cluster_sectors: sector[at::CLUSTER_SECTORS],
            reserved_sectors: u16_at(sector, at::RESERVED_SECTORS),
            fat_sectors: u32_at(sector, at::FAT_SECTORS),
        };
        let is_fat32 = sector.ends_with(&SIGNATURE)
            && usize::from(u16_at(sector, at::SECTOR_SIZE)) == SECTOR
            && u16_at(sector, at::FAT16_SECTORS) == 0
            && volume.cluster_sectors.is_power_of_two()
            && volume.fats != 0
            && volume.clusters() >= MIN_CLUSTERS;
        if !is_fat32 {
            return Err(Error::NotFat32);
        }
        let fault = if volume.sectors > partition.sectors {
            "it is larger than its partition".into()
        } else if volume.clusters() > MAX_CLUSTERS {
            format!("it claims more than {MAX_CLUSTERS} clusters")
        } else if volume.fat_size() < u64::from(volume.clusters() + FIRST_CLUSTER) * 4 {
            "its FAT is too small for its clusters".into()
        } else {
            return Ok(volume);
        };
        Err(Error::Damaged(fault))
    }

    pub fn cluster_size(&self) -> usize {
        usize::from(self.cluster_sectors) * SECTOR
    }

    pub fn clusters(&self) -> u32 {
        let end = self.partition.offset() + u64::from(self.sectors) * SECTOR as u64;
        (end.saturating_sub(self.fat_offset(self.fats)) / self.cluster_size() as u64) as u32
    }

    fn fat_size(&self) -> u64 {
        u64::from(self.fat_sectors) * SECTOR as u64
    }

    pub fn fat_offset(&self, copy: u8) -> u64 {
        let reserved = u64::from(self.reserved_sectors) * SECTOR as u64;
        self.partition.offset() + reserved + u64::from(copy) * self.fat_size()
    }

    pub fn cluster_offset(&self, cluster: u32) -> u64 {
        self.fat_offset(self.fats) + u64::from(cluster - FIRST_CLUSTER) * self.cluster_size() as u64
    }

    /// The boot and information sectors and their backups, when the first `used` clusters are taken.
    pub fn header(&self, id: u32, used: u32) -> Vec<u8> {
        let mut boot = [0; SECTOR];
        // A jump to the x86 code, without which Windows does not accept the volume, then a name.
        put(&mut boot, 0, b"\xEB\x58\x90MSWIN4.1");
        put(&mut boot, at::SECTOR_SIZE, &(SECTOR as u16).to_le_bytes());
        boot[at::CLUSTER_SECTORS] = self.cluster_sectors;
        put(
            &mut boot,
            at::RESERVED_SECTORS,
            &self.reserved_sectors.to_le_bytes(),
        );
        boot[at::FATS] = self.fats;
        boot[at::MEDIA] = MEDIA;
        put(
            &mut boot,
            at::SECTORS_PER_TRACK,
            &(SECTORS_PER_TRACK as u16).to_le_bytes(),
        );
        put(&mut boot, at::HEADS, &(HEADS as u16).to_le_bytes());
        put(
            &mut boot,
            at::HIDDEN_SECTORS,
            &self.partition.start.to_le_bytes(),
        );
        put(&mut boot, at::SECTORS, &self.sectors.to_le_bytes());
        put(&mut boot, at::FAT_SECTORS, &self.fat_sectors.to_le_bytes());
        put(
            &mut boot,
            at::ROOT_CLUSTER,
            &self.root_cluster.to_le_bytes(),
        );
        put(&mut boot, at::INFO_SECTOR, &INFO_SECTOR.to_le_bytes());
        put(&mut boot, at::BACKUP_SECTOR, &BACKUP_SECTOR.to_le_bytes());
        boot[at::DRIVE] = 0x80;
        boot[at::HAS_ID] = 0x29;
        put(&mut boot, at::ID, &id.to_le_bytes());
        put(&mut boot, at::LABEL, &LABEL);
        put(&mut boot, at::TYPE, b"FAT32   ");
        // `int 0x18`: a PC that is started with the card in it goes on to its next boot device.
        put(&mut boot, at::CODE, &[0xCD, 0x18]);
        put(&mut boot, SECTOR - 2, &SIGNATURE);

        let mut info = [0; SECTOR];
        put(&mut info, 0, b"RRaA");
        put(&mut info, 484, b"rrAa");
        put(&mut info, 488, &(self.clusters() - used).to_le_bytes());
        put(&mut info, 492, &(FIRST_CLUSTER + used).to_le_bytes());
        put(&mut info, SECTOR - 2, &SIGNATURE);

        let mut header = vec![0; usize::from(self.reserved_sectors) * SECTOR];
        for copy in [0, BACKUP_SECTOR] {
            put(&mut header, usize::from(copy) * SECTOR, &boot);
            put(&mut header, usize::from(copy + INFO_SECTOR) * SECTOR, &info);
        }
        header
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_image_size_gives_a_true_fat32_volume() {
        for size in (26..=35)
            .map(|bits| 1 << bits)
            .chain([261 << 20, 7000 << 20])
        {
            let volume = Volume::for_image(4 << 20, size).unwrap();
            let header = volume.header(1, 1);
            let parsed = Volume::parse(volume.partition, header.first_chunk().unwrap()).unwrap();
            assert_eq!(parsed.cluster_offset(FIRST_CLUSTER) % 4096, 0);
            assert_eq!(
                parsed.cluster_offset(FIRST_CLUSTER + parsed.clusters()),
                size
            );
        }
    }
}
