//! Events: lines that a running program sends to the host, in the midst of its output.
//!
//! A line is [`MARK`], the version, a space, the words, ` *`, a checksum of the words in two
//! hexadecimal digits, and a line end. A plain terminal shows `landingpad/1 exit 0 *46`.
//!
//! From the event [`BOOT`] on, the stream has escapes too: [`ESCAPE`] and one byte that is no letter.

use core::fmt::{self, Write};

/// Starts every event. Terminals ignore its first byte, the ASCII record separator.
pub const MARK: &str = "\x1elandingpad/";
/// The version that follows the mark.
pub const VERSION: &str = "1";
/// The words of the first event. A runtime whose stream has no escapes says only `boot`.
pub const BOOT: &str = "boot 2";

/// The first byte of [`MARK`], and of every escape in either direction.
pub const ESCAPE: u8 = MARK.as_bytes()[0];
/// After [`ESCAPE`]: that byte was data. Terminals ignore this one too.
pub const LITERAL: u8 = 0x1f;
/// Set in the byte after [`ESCAPE`], whose other bits then count the [input](crate::input) taken.
pub const TAKEN: u8 = 0x80;
/// After [`ESCAPE`]: what follows is standard error, up to [`OUTPUT`] or an event.
pub const ERRORS: u8 = 0x0e;
/// After [`ESCAPE`]: what follows is standard output again.
pub const OUTPUT: u8 = 0x0f;

/// One step of CRC-8 with the polynomial 7. It is bitwise because every image carries it.
pub(crate) fn checksum(sum: u8, byte: u8) -> u8 {
    (0..8).fold(sum ^ byte, |sum, _| (sum << 1) ^ ((sum >> 7) * 7))
}

/// Gives `put` the bytes of an event, without its line end. Control characters in `words` become
/// spaces.
pub fn send(mut put: impl FnMut(u8), words: fmt::Arguments<'_>) {
    struct Summing<Put>(Put, u8);

    impl<Put: FnMut(u8)> Write for Summing<Put> {
        #[inline(never)]
        fn write_str(&mut self, text: &str) -> fmt::Result {
            for byte in text.bytes().map(|byte| byte.max(b' ')) {
                self.1 = checksum(self.1, byte);
                self.0(byte);
            }
            Ok(())
        }

        fn write_char(&mut self, character: char) -> fmt::Result {
            write_char(self, character)
        }
    }

    put(ESCAPE);
    let mut out = Summing(put, 0);
    let _ = out.write_str("landingpad/1 ");
    out.1 = 0;
    let _ = out.write_fmt(words);
    let sum = u64::from(out.1);
    let _ = write!(out, " *{sum:02x}");
}

/// Writes an event, ending in `\n`.
#[cfg(any(feature = "alloc", test))]
pub fn write(out: &mut dyn Write, words: fmt::Arguments<'_>) -> fmt::Result {
    let mut line = alloc::vec::Vec::new();
    send(|byte| line.push(byte), words);
    writeln!(out, "{}", alloc::string::String::from_utf8_lossy(&line))
}

/// What [`Write::write_char`] does by default, for writers to share: each would have a copy.
#[inline(never)]
pub fn write_char(out: &mut dyn Write, character: char) -> fmt::Result {
    out.write_str(character.encode_utf8(&mut [0; 4]))
}
