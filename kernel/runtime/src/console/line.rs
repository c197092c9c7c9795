//! Reading a line as a person types it.

use alloc::string::String;
use alloc::vec::Vec;
use core::slice;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use embedded_io::{Read, Write};

use super::Console;

const BACKSPACE: u8 = 0x08;
const DELETE: u8 = 0x7f;

/// Waits for a line, with echo and backspace, and returns it without its end.
///
/// A line ends at `\r`, `\n` or `\r\n`. Bytes that are not UTF-8 become U+FFFD.
pub fn read_line() -> String {
    static AFTER_RETURN: AtomicBool = AtomicBool::new(false);
    let mut line = Vec::<u8>::new();
    loop {
        let mut byte = 0;
        let Ok(_) = Console.read(slice::from_mut(&mut byte));
        let after_return = AFTER_RETURN.swap(byte == b'\r', Relaxed);
        let echo: &[u8] = match byte {
            b'\n' if after_return => b"",
            b'\r' | b'\n' => break,
            BACKSPACE | DELETE if line.is_empty() => b"",
            BACKSPACE | DELETE => {
                // A character's later bytes are 0b10xx_xxxx.
                while line.pop().is_some_and(|byte| byte >> 6 == 0b10) {}
                b"\x08 \x08"
            }
            _ => {
                line.push(byte);
                slice::from_ref(&byte)
            }
        };
        let Ok(()) = Console.write_all(echo);
    }
    crate::println!();
    String::from_utf8_lossy(&line).into_owned()
}
