//! The first bytes of an image: Linux's header, then ours.
//!
//! | Offset | Bytes | Field |
//! | --- | --- | --- |
//! | 0x00 | 64 | the Image header of arm64 or RISC-V |
//! | 0x40 | 8 | [`MAGIC`] |
//! | 0x48 | 4 | [`VERSION`] |
//! | 0x4c | 1 | [`Unwinder`] |
//! | 0x4d | 3 | the early console's kind (0: none), register shift and access width |
//! | 0x50 | 8 | the early console's address |
//! | 0x58 | 24 | the ELF note that ends in the build id |

use core::fmt;
use core::ops::Range;

use landingpad_platform::UartKind;

/// Marks an arm64 Image.
pub const ARM64_MAGIC: u32 = u32::from_le_bytes(landingpad_isa::AARCH64.image_magic);
/// Little-endian, 4 KiB pages, and any aligned base will do.
pub const ARM64_FLAGS: u64 = 0xa;
/// Marks a Landing Pad image.
pub const MAGIC: u64 = u64::from_le_bytes(*b"LANDPAD\0");
/// The version of the fields that follow [`MAGIC`]. Version 1 has the same fields, and a runtime that
/// knows only the first marker of the boot arguments.
pub const VERSION: u32 = 2;
/// Where the build id lies.
pub const BUILD_ID: Range<usize> = 0x68..HEADER_SIZE;
/// The size of both headers together.
pub const HEADER_SIZE: usize = 0x70;

/// Who implements `_Unwind_*` in an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwinder {
    /// The precomputed table.
    Table = 1,
    /// The `unwinding` crate.
    Dwarf = 2,
    /// GCC's `libgcc_eh.a`.
    Libgcc = 3,
}

/// The UART on which an image says that it cannot use the device tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EarlyUart {
    /// Its register set.
    pub kind: UartKind,
    /// Its physical address.
    pub base: u64,
}

impl EarlyUart {
    /// Records this UART in an image's header.
    pub fn write(&self, header: &mut [u8; HEADER_SIZE]) {
        let (shift, width) = self.kind.layout();
        header[0x4d..0x50].copy_from_slice(&[self.kind.number(), shift, width]);
        header[0x50..0x58].copy_from_slice(&self.base.to_le_bytes());
    }

    /// The UART that an image's header records.
    #[inline]
    pub fn read(header: &[u8; HEADER_SIZE]) -> Option<Self> {
        let mut kind = *UartKind::ALL.get(usize::from(header[0x4d]).wrapping_sub(1))?;
        if let UartKind::Ns16550 { shift, width } = &mut kind {
            (*shift, *width) = (header[0x4e], header[0x4f]);
        }
        let base = u64::from_le_bytes(field(header, 0x50));
        Some(Self { kind, base })
    }
}

/// What the header of a Landing Pad image says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// From 1 to [`VERSION`].
    pub version: u32,
    /// The RAM that the image takes from its first byte, with bss, stacks and page tables.
    pub memory_size: u64,
    /// Its unwinder.
    pub unwinder: Unwinder,
    /// Its early console, if it was built for a board.
    pub early_uart: Option<EarlyUart>,
    /// The id that its ELF and its backtraces carry too.
    pub build_id: [u8; 8],
}

impl Header {
    /// Reads the header at the start of `image`.
    pub fn read(image: &[u8]) -> Result<Self, HeaderError> {
        let header = image.first_chunk().ok_or(HeaderError::NotAnImage)?;
        if !(landingpad_isa::ALL.iter()).any(|isa| isa.image_magic == field(header, 0x38)) {
            return Err(HeaderError::NotAnImage);
        }
        if u64::from_le_bytes(field(header, 0x40)) != MAGIC {
            return Err(HeaderError::Foreign);
        }
        let version = u32::from_le_bytes(field(header, 0x48));
        if !(1..=VERSION).contains(&version) {
            return Err(HeaderError::Version(version));
        }
        Ok(Self {
            version,
            memory_size: u64::from_le_bytes(field(header, 0x10)),
            unwinder: match header[0x4c] {
                1 => Unwinder::Table,
                2 => Unwinder::Dwarf,
                3 => Unwinder::Libgcc,
                other => return Err(HeaderError::Unwinder(other)),
            },
            early_uart: EarlyUart::read(header),
            build_id: field(header, BUILD_ID.start),
        })
    }
}

fn field<const N: usize>(header: &[u8; HEADER_SIZE], offset: usize) -> [u8; N] {
    core::array::from_fn(|index| header[offset + index])
}

/// Why some bytes are not the header of an image that this release knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeaderError {
    /// There is no Image header.
    NotAnImage,
    /// It is an Image, but not one of ours.
    Foreign,
    /// It has this version, which is not from 1 to [`VERSION`].
    Version(u32),
    /// It names this unwinder, which does not exist.
    Unwinder(u8),
}

impl fmt::Display for HeaderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAnImage => write!(f, "not an arm64 or RISC-V Image"),
            Self::Foreign => write!(f, "an Image, but not built on Landing Pad"),
            Self::Version(version) => {
                write!(
                    f,
                    "an image of format {version}; this release reads formats 1 to {VERSION}"
                )
            }
            Self::Unwinder(code) => write!(f, "an image with the unknown unwinder {code}"),
        }
    }
}

impl core::error::Error for HeaderError {}

#[cfg(test)]
mod tests {
    use super::*;

    /// Format 1, spelled out, so that a change to the constants cannot go unnoticed.
    fn version_1() -> [u8; HEADER_SIZE] {
        let mut bytes = [0; HEADER_SIZE];
        bytes[0x12] = 0x20;
        bytes[0x38..0x3c].copy_from_slice(b"ARMd");
        bytes[0x40..0x58]
            .copy_from_slice(b"LANDPAD\0\x01\0\0\0\x02\x03\x02\x04\0\x10\0\0\x01\0\0\0");
        bytes[0x68..].copy_from_slice(b"build id");
        bytes
    }

    const UART: EarlyUart = EarlyUart {
        kind: UartKind::Ns16550 { shift: 2, width: 4 },
        base: 0x1_0000_1000,
    };

    #[test]
    fn version_1_is_read() {
        let expected = Header {
            version: 1,
            memory_size: 0x20_0000,
            unwinder: Unwinder::Dwarf,
            early_uart: Some(UART),
            build_id: *b"build id",
        };
        assert_eq!(Header::read(&version_1()), Ok(expected));
    }

    #[test]
    fn early_uart_is_written_where_version_1_has_it() {
        let mut bytes = version_1();
        bytes[0x4d..0x58].fill(0);
        assert_eq!(EarlyUart::read(&bytes), None);
        UART.write(&mut bytes);
        assert_eq!(bytes, version_1());
    }

    #[test]
    fn other_files_are_refused_with_the_reason() {
        let with = |offset: usize, byte| {
            let mut bytes = version_1();
            bytes[offset] = byte;
            Header::read(&bytes)
        };
        assert_eq!(
            Header::read(&version_1()[..0x6f]),
            Err(HeaderError::NotAnImage)
        );
        assert_eq!(with(0x38, 0), Err(HeaderError::NotAnImage));
        assert_eq!(with(0x40, 0), Err(HeaderError::Foreign));
        assert_eq!(with(0x48, 3), Err(HeaderError::Version(3)));
        assert_eq!(with(0x4c, 9), Err(HeaderError::Unwinder(9)));
    }
}
