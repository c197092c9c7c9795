//! Reads a GUID partition table (UEFI Specification, 5.3).

use std::io::{Read, Seek, SeekFrom};

use crc::{CRC_32_ISO_HDLC, Crc};

use crate::mbr::Partition;
use crate::{Error, SECTOR, put, u32_at};

const CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

/// The type of an EFI system partition, C12A7328-F81F-11D2-BA4B-00A0C93EC93B, as it is stored.
const SYSTEM: [u8; 16] = *b"\x28\x73\x2a\xc1\x1f\xf8\xd2\x11\xba\x4b\x00\xa0\xc9\x3e\xc9\x3b";
/// Sixty-four times the usual room for entries.
const MAX_TABLE: u64 = 1 << 20;

fn u64_at(bytes: &[u8], at: usize) -> u64 {
    u64::from(u32_at(bytes, at)) | u64::from(u32_at(bytes, at + 4)) << 32
}

/// The partitions of an `image` of `size` bytes, with EFI system partitions first.
pub fn partitions(image: &mut (impl Read + Seek), size: u64) -> Result<Vec<Partition>, Error> {
    let mut read = |sector: u64, length: u64| {
        let start = sector.saturating_mul(SECTOR as u64);
        let needed = start.saturating_add(length);
        if needed > size {
            return Err(Error::CutOff { size, needed });
        }
        let mut bytes = vec![0; length as usize];
        image.seek(SeekFrom::Start(start))?;
        image.read_exact(&mut bytes)?;
        Ok(bytes)
    };
    let mut header = read(1, SECTOR as u64)?;
    let (length, checksum) = (u32_at(&header, 12) as usize, u32_at(&header, 16));
    put(&mut header, 16, &[0; 4]);
    if !header.starts_with(b"EFI PART")
        || !(92..=SECTOR).contains(&length)
        || CRC.checksum(&header[..length]) != checksum
    {
        return Err(Error::DamagedTable(
            "its header is missing or fails its checksum",
        ));
    }
    let [count, stride] = [80, 84].map(|at| u64::from(u32_at(&header, at)));
    if stride < 128 || count * stride > MAX_TABLE {
        return Err(Error::DamagedTable("its entries are too small or too many"));
    }
    let table = read(u64_at(&header, 72), count * stride)?;
    if CRC.checksum(&table) != u32_at(&header, 88) {
        return Err(Error::DamagedTable("its entries fail their checksum"));
    }
    let entries = table.chunks(stride as usize);
    let mut entries: Vec<_> = entries.filter(|entry| entry[..16] != [0; 16]).collect();
    entries.sort_by_key(|entry| entry[..16] != SYSTEM);
    let partition = |entry: &[u8]| {
        let (first, last) = (u64_at(entry, 32), u64_at(entry, 40));
        let end = u32::try_from(last).ok()?.checked_add(1)?;
        let start = u32::try_from(first).ok().filter(|&start| start < end)?;
        Some(Partition {
            kind: Partition::GPT,
            start,
            sectors: end - start,
        })
    };
    let found: Option<_> = entries.into_iter().map(partition).collect();
    found.ok_or(Error::DamagedTable(
        "a partition ends before it starts, or past 2 TiB",
    ))
}
