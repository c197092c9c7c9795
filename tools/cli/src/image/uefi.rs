//! The UEFI entry as a PE32+ application, alone or in one file with an Image.
//!
//! | Page | Holds |
//! | --- | --- |
//! | 0 | `MZ`, the PE headers, and with an Image a copy of its header that jumps to it |
//! | From 1 | The entry's code, then its data, each a section |
//! | The rest | The Image, unchanged, as a section of constants |
//!
//! Each byte lies at the same offset in the file as in memory. So a bootloader for Linux starts the
//! Image where it lies, and never runs the entry. The fields are those of Microsoft's "PE Format".

use anyhow::{Context, Result};
use landingpad_isa::Isa;
use landingpad_linker::{HEADER_SIZE, Header};
use object::{Object, ObjectSegment};

const PAGE: usize = 4096;
/// Where the offset of the PE headers is, and its value.
const PE_POINTER: usize = 0x3c;
const PE: usize = 0x80;
const OPTIONAL: usize = PE + 24;
/// The directories up to that of relocations, all empty: the entry relocates itself. A signing tool
/// fills in that of certificates.
const DIRECTORIES: usize = 6;
const SECTIONS: usize = OPTIONAL + 112 + DIRECTORIES * 8;
const SECTION_SIZE: usize = 40;

/// Stands where an Image has its own mark.
const ALONE: &[u8] = b"LANDEFI\0";

/// Each section's name, and what it holds and allows.
const KINDS: [(&[u8], u32); 3] = [
    (b".text", 0x6000_0020),
    (b".data", 0xc000_0040),
    (b".image", 0x4000_0040),
];

/// The application of the `entry`, an ELF file. Without an `image`, it starts the one on its card.
pub fn application(entry: &[u8], image: Option<&[u8]>) -> Result<Vec<u8>> {
    let isa = Isa::of_file(entry).context("the UEFI entry is no ELF file")?;
    let elf = object::File::parse(entry)?;
    let segments = elf.segments().map(|segment| segment.data());
    let (mut file, mut sections) = (vec![0; PAGE], Vec::new());
    for bytes in segments.chain(image.map(Ok)) {
        let start = file.len();
        file.extend_from_slice(bytes?);
        file.resize(file.len().next_multiple_of(PAGE), 0);
        sections.push(start..file.len());
    }
    let size = file.len();
    let mut put = |at: usize, bytes: &[u8]| file[at..][..bytes.len()].copy_from_slice(bytes);
    let word = |value: usize| (value as u32).to_le_bytes();

    put(0, b"MZ");
    put(0x40, ALONE);
    if let Some(image) = image {
        let start = sections[2].start;
        let memory = Header::read(image)?.memory_size + start as u64;
        put(0, &image[..HEADER_SIZE]);
        put(
            0,
            (isa.uefi.lead)(start as u32)
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        put(0x10, &memory.to_le_bytes());
    }
    put(PE_POINTER, &word(PE));
    put(PE, b"PE\0\0");
    let halves = [
        (PE + 4, isa.uefi.machine),
        (PE + 6, sections.len() as u16),
        (PE + 20, (SECTIONS - OPTIONAL) as u16),
        // Executable, with neither line numbers nor debug information.
        (PE + 22, 0x206),
        // PE32+
        (OPTIONAL, 0x20b),
        // An EFI application, which runs no data.
        (OPTIONAL + 68, 10),
        (OPTIONAL + 70, 0x100),
    ];
    for (at, value) in halves {
        put(at, &value.to_le_bytes());
    }
    let words = [
        // The sizes of code and data, the entry point, and the start of code.
        (4, sections[0].len()),
        (8, size - sections[0].end),
        (16, elf.entry() as usize),
        (20, sections[0].start),
        // The alignment in memory and in the file, and the sizes of all and of the headers.
        (32, PAGE),
        (36, PAGE),
        (56, size),
        (60, PAGE),
        (108, DIRECTORIES),
    ];
    for (at, value) in words {
        put(OPTIONAL + at, &word(value));
    }
    for (index, (range, (name, flags))) in sections.iter().zip(KINDS).enumerate() {
        let (at, place) = (SECTIONS + index * SECTION_SIZE, [range.len(), range.start]);
        put(at, name);
        // In memory, and in the file.
        put(at + 8, [place.map(word); 2].as_flattened().as_flattened());
        put(at + 36, &flags.to_le_bytes());
    }
    Ok(file)
}

/// Whether `file` is an Image with the entry in front.
pub fn is_in(file: &[u8]) -> bool {
    start_of_image(file).is_some()
}

/// Whether `file` is the entry with no Image.
pub fn is_alone(file: &[u8]) -> bool {
    file.get(0x40..0x48) == Some(ALONE)
}

/// The Image in `file`, without the entry if it has one.
pub fn bare(file: &[u8]) -> &[u8] {
    start_of_image(file).map_or(file, |start| file.get(start..).unwrap_or_default())
}

fn start_of_image(file: &[u8]) -> Option<usize> {
    let section = file.get(SECTIONS + 2 * SECTION_SIZE..)?;
    let start = u32::from_le_bytes(*section.get(20..)?.first_chunk()?);
    (file.starts_with(b"MZ") && section.starts_with(KINDS[2].0)).then_some(start as usize)
}
