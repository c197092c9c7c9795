//! Writing bytes and strings to a stream.

use core::ffi::c_int;

use super::{EOF, File};
use crate::exports::errno;
use crate::exports::text::{Text, array};
use crate::system;

impl File {
    /// Writes `parts` in one piece, and returns `success`, or else `EOF`.
    pub fn put(&self, parts: &[&[u8]], success: c_int) -> c_int {
        match self.print(&mut |sink| parts.iter().for_each(|part| sink(part))) {
            true => success,
            false => EOF,
        }
    }

    /// The same, and on the console whichever thread holds the stream.
    fn put_unlocked(&self, bytes: &[u8], success: c_int) -> c_int {
        match self.console() {
            Some(number) => system::write(number == 2, bytes),
            None => return self.put(&[bytes], success),
        }
        success
    }
}

#[export]
extern "C-unwind" fn puts(text: Text<'_>) -> c_int {
    let text = text.all();
    let len = (text.len() + 1).try_into().unwrap_or(c_int::MAX);
    File::output().put(&[text, b"\n"], len)
}

#[export]
extern "C-unwind" fn perror(prefix: Option<Text<'_>>) {
    let prefix = prefix.map_or(&b""[..], Text::all);
    let colon: &[u8] = if prefix.is_empty() { b"" } else { b": " };
    let mut buffer = [0; _];
    let message = errno::message(errno::current(), &mut buffer);
    File::error().put(&[prefix, colon, message.to_bytes(), b"\n"], 0);
}

forward! {
    fn fputc | putc(byte: c_int, file: &File) -> c_int = file.put(&[&[byte as u8]], (byte as u8).into());
    fn fputc_unlocked | putc_unlocked(byte: c_int, file: &File) -> c_int = file.put_unlocked(&[byte as u8], (byte as u8).into());
    fn putchar(byte: c_int) -> c_int = fputc(byte, File::output());
    fn putchar_unlocked(byte: c_int) -> c_int = fputc_unlocked(byte, File::output());
    // `EOF` asks only for a flush.
    fn __overflow(file: &File, byte: c_int) -> c_int = if byte == EOF { file.put_unlocked(b"", 0) } else { fputc_unlocked(byte, file) };
    fn fputs(text: Text<'_>, file: &File) -> c_int = file.put(&[text.all()], 1);
    fn fputs_unlocked(text: Text<'_>, file: &File) -> c_int = file.put_unlocked(text.all(), 1);
    fn fwrite(start: *const u8, size: usize, count: usize, file: &File) -> usize =
        if size != 0 && file.put(&[array(start, size * count)], 0) == 0 { count } else { 0 };
    fn fwrite_unlocked(start: *const u8, size: usize, count: usize, file: &File) -> usize =
        if size != 0 && file.put_unlocked(array(start, size * count), 0) == 0 { count } else { 0 };
}
