//! The parts of reports.

use core::fmt::{self, Display, Formatter};
use core::ops::Range;

/// Bytes that are usually UTF-8.
pub struct Lossy<'a>(pub &'a [u8]);

impl Display for Lossy<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0
            .utf8_chunks()
            .try_for_each(|chunk| match chunk.invalid() {
                [] => f.write_str(chunk.valid()),
                _ => write!(f, "{}\u{fffd}", chunk.valid()),
            })
    }
}

/// A count of bytes.
pub struct Bytes(pub usize);

impl Display for Bytes {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} byte{}", self.0, if self.0 == 1 { "" } else { "s" })
    }
}

/// Says where `address` is, counted from an `object` that has `bytes`.
pub fn position(address: usize, object: impl Display, bytes: Range<usize>) -> impl Display {
    fmt::from_fn(move |f| {
        let (byte, size) = (
            address.wrapping_sub(bytes.start) as isize,
            Bytes(bytes.len()),
        );
        write!(
            f,
            "that reaches byte {byte} of {object} of {size} at {:#x}",
            bytes.start
        )
    })
}

/// An integer of any of C's types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    /// Whether it is below zero.
    pub is_negative: bool,
    /// How far from zero it is.
    pub magnitude: u128,
}

impl Integer {
    /// The value in the low `width` of `bits`. The width is from 1 to 128.
    pub fn new(bits: u128, width: u32, is_signed: bool) -> Self {
        let (top, unused) = (bits << (128 - width), 128 - width);
        let signed = top as i128 >> unused;
        Self {
            is_negative: is_signed && signed < 0,
            magnitude: if is_signed {
                signed.unsigned_abs()
            } else {
                top >> unused
            },
        }
    }
}

impl Display for Integer {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            if self.is_negative { "-" } else { "" },
            self.magnitude
        )
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::string::ToString;

    use super::*;

    #[test]
    fn an_integer_is_shown_as_its_type_holds_it() {
        let shown = |bits, width, is_signed| Integer::new(bits, width, is_signed).to_string();
        assert_eq!(shown(0x8000_0000, 32, true), i32::MIN.to_string());
        assert_eq!(shown(u64::MAX.into(), 32, false), u32::MAX.to_string());
        assert_eq!(shown(0x17f, 8, true), "127");
        assert_eq!(shown(1 << 127, 128, true), i128::MIN.to_string());
        assert_eq!(shown(u128::MAX, 128, false), u128::MAX.to_string());
    }

    #[test]
    fn a_position_counts_from_the_start_and_a_name_need_not_be_utf_8() {
        let text = position(0xfe, Lossy(b"caf\xc3\xa9\xff"), 0x100..0x101).to_string();
        assert_eq!(
            text,
            "that reaches byte -2 of caf\u{e9}\u{fffd} of 1 byte at 0x100"
        );
    }
}
