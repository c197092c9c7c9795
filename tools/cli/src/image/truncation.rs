//! Tells a whole Image from one that is cut short.
//!
//! The header gives the size in memory and not that of the file. But every Image ends in its unwind
//! information, which says how long it is. Bytes behind that, such as a transfer's padding, do no harm.

use anyhow::{Result, ensure};
use landingpad_linker::{Header, Unwinder};
use landingpad_unwind::format::{self, header};
use object::LittleEndian as Le;
use object::elf::FileHeader64;
use object::read::elf::FileHeader;

/// Checks that `image` is a Landing Pad Image, and has all its bytes.
pub fn check(image: &[u8]) -> Result<()> {
    let Header {
        unwinder, build_id, ..
    } = Header::read(image)?;
    let (size, image) = (image.len(), super::uefi::bare(image));
    // Both kinds are aligned to four bytes or more, and are near the end.
    let mut starts = (0..image.len() / 4).rev().map(|index| index * 4);
    let end = match unwinder {
        Unwinder::Table => starts.find_map(|at| end_of_table(image, at, &build_id)),
        Unwinder::Dwarf | Unwinder::Libgcc => starts.find_map(|at| end_of_dwarf(image, at)),
    };
    ensure!(
        end.is_some_and(|end| end <= image.len()),
        "it is cut short: its {size} bytes stop before the end of its unwind tables; build or copy it again"
    );
    Ok(())
}

/// Checks that a 64-bit ELF file reaches the end of its section headers, which linkers put last.
pub fn check_elf(elf: &[u8]) -> Result<()> {
    if let Ok(header) = FileHeader64::<Le>::parse(elf) {
        let size = u64::from(header.e_shnum.get(Le)) * u64::from(header.e_shentsize(Le));
        let end = header.e_shoff(Le).saturating_add(size);
        let has = elf.len() as u64;
        ensure!(
            end <= has,
            "it is cut short: it has {has} of its {end} bytes"
        );
    }
    Ok(())
}

fn word(image: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*image.get(at..)?.first_chunk()?))
}

/// Where the table at `at` ends, if there is one, and not that of an Image that this one embeds.
fn end_of_table(image: &[u8], at: usize, build_id: &[u8]) -> Option<usize> {
    let field = |position: usize| word(image, at + position * 4);
    let ours = field(header::MAGIC)? == format::MAGIC
        && (header::BUILD_ID..header::BUILD_ID_END)
            .map(field)
            .eq(format::pack_build_id(build_id).map(Some));
    let elsewhere = match field(header::VERSION)? {
        1 => 0,
        _ => field(header::ELSEWHERE)?,
    };
    ours.then_some(at + field(header::LENGTH)?.checked_sub(elsewhere)? as usize * 4)
}

/// Where `.eh_frame` ends, if its index is at `at` and its last record is there.
fn end_of_dwarf(image: &[u8], at: usize) -> Option<usize> {
    /// The version of `.eh_frame_hdr`, and the encodings that the linker uses.
    const START: u32 = u32::from_le_bytes([1, 0x1b, 0x03, 0x3b]);
    let relative =
        |base: usize, field| base.checked_add_signed(word(image, field)? as i32 as isize);
    // The first function is the entry code, on the first page. That of an embedded Image is not.
    if word(image, at)? != START || relative(at, at + 12)? >= 4096 {
        return None;
    }
    let mut record = relative(at + 4, at + 4)?;
    loop {
        let length = word(image, record)? as usize;
        record = record.checked_add(4 + length)?;
        if length == 0 {
            return Some(record);
        }
    }
}
