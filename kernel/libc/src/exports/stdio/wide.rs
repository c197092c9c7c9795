//! Wide characters on streams, and the wide `printf` and `scanf`, which the narrow ones carry out.

use alloc::vec::Vec;
use core::cell::Cell;
use core::ffi::{VaList, c_int};

use super::format::{Arguments, scanners};
use super::input::{fgetc, get_line, ungetc};
use super::{EOF, File};
use crate::exports::errno::{EILSEQ, fail};
use crate::exports::text::Text;
use crate::portable::number::Edition::{self, C17, C23, C89};

type Wide<'a> = Text<'a, u32>;

/// What the console shows of `character`. As in glibc's "C" locale, all but ASCII is a `?`.
fn shown(character: u32) -> u8 {
    if character < 128 {
        character as u8
    } else {
        b'?'
    }
}

/// # Safety
///
/// `list` must match `text`.
unsafe fn print(text: Wide<'_>, list: VaList<'_>, sink: &mut dyn FnMut(u32)) -> c_int {
    let format: Vec<u8> = text.map(|character| character.min(255) as u8).collect();
    let (text, passing, mut valid) = (text.all(), Cell::new(None), true);
    // SAFETY: The caller's promise.
    let mut arguments = unsafe { Arguments::new(list) };
    arguments.wide = Some(&passing);
    let len = arguments.print(&format, &mut |bytes| {
        for byte in bytes {
            // A byte of the format stands for the character in the same place.
            let literal = format.element_offset(byte).map(|index| text[index]);
            match passing
                .take()
                .or(literal)
                .or(byte.is_ascii().then_some((*byte).into()))
            {
                Some(character) if valid => sink(character),
                _ => valid = false,
            }
        }
    });
    if valid { len } else { fail(EILSEQ, -1) }
}

#[export]
pub unsafe extern "C-unwind" fn vfwprintf(file: &File, text: Wide<'_>, list: VaList<'_>) -> c_int {
    let mut len = -1;
    let has_arrived = file.print(&mut |sink| {
        // SAFETY: The arguments match the format.
        len = unsafe { print(text, list.clone(), &mut |it| sink(&[shown(it)])) };
    });
    if has_arrived { len } else { -1 }
}

/// Unlike `vsnprintf`, it fails if the result does not fit.
#[export]
pub unsafe extern "C-unwind" fn vswprintf(
    to: *mut u32,
    size: usize,
    text: Wide<'_>,
    list: VaList<'_>,
) -> c_int {
    let Some(room) = size.checked_sub(1) else {
        return -1;
    };
    let mut count = 0;
    // SAFETY: The arguments match the format, and at most `size` characters are written.
    unsafe {
        let len = print(text, list, &mut |character| {
            to.add(count.min(room)).write(character);
            count += 1;
        });
        to.add(count.min(room)).write(0);
        if count > room { -1 } else { len }
    }
}

/// Gives each character of `text` a byte. It ends at the 129th distinct one that is not ASCII.
fn transcribe(text: Wide<'_>, alphabet: &mut Vec<u32>) -> Vec<u8> {
    let byte = |character: u32| {
        if character < 128 {
            return Some(character as u8);
        }
        let index = alphabet
            .iter()
            .position(|&known| known == character)
            .unwrap_or_else(|| {
                alphabet.push(character);
                alphabet.len() - 1
            });
        u8::try_from(128 + index).ok()
    };
    text.map_while(byte).collect()
}

fn scan_string(
    arguments: &mut Arguments<'_, '_>,
    input: Wide<'_>,
    text: Wide<'_>,
    edition: Edition,
) -> c_int {
    let mut alphabet = Vec::new();
    let [format, input] = [text, input].map(|text| transcribe(text, &mut alphabet));
    arguments
        .with_alphabet(&alphabet)
        .scan(input.iter().copied(), &format, edition)
        .0
}

fn scan_file(
    arguments: &mut Arguments<'_, '_>,
    file: &File,
    text: Wide<'_>,
    edition: Edition,
) -> c_int {
    arguments.scan_file(file, &transcribe(text, &mut Vec::new()), edition)
}

scanners! {
    swscanf __isoc99_swscanf __isoc23_swscanf, vswscanf __isoc99_vswscanf __isoc23_vswscanf
        (input: Wide<'_>, text: Wide<'_>) = |arguments, edition| scan_string(arguments, input, text, edition);
    fwscanf __isoc99_fwscanf __isoc23_fwscanf, vfwscanf __isoc99_vfwscanf __isoc23_vfwscanf
        (file: &File, text: Wide<'_>) = |arguments, edition| scan_file(arguments, file, text, edition);
    wscanf __isoc99_wscanf __isoc23_wscanf, vwscanf __isoc99_vwscanf __isoc23_vwscanf
        (text: Wide<'_>) = |arguments, edition| scan_file(arguments, File::input(), text, edition);
}

// `WEOF` has the bits of `EOF`.
forward! {
    fn vwprintf(text: Wide<'_>, list: VaList<'_>) -> c_int = vfwprintf(File::output(), text, list);
    fn wprintf(text: Wide<'_>, list: ...) -> c_int = vfwprintf(File::output(), text, list);
    fn fwprintf(file: &File, text: Wide<'_>, list: ...) -> c_int = vfwprintf(file, text, list);
    fn swprintf(to: *mut u32, size: usize, text: Wide<'_>, list: ...) -> c_int = vswprintf(to, size, text, list);

    fn fputwc | putwc(character: u32, file: &File) -> c_int = file.put(&[&[shown(character)]], character as c_int);
    fn putwchar(character: u32) -> c_int = fputwc(character, File::output());
    fn fputws(text: Wide<'_>, file: &File) -> c_int = file.put(&[&text.map(shown).collect::<Vec<_>>()], 1);
    fn fgetwc | getwc | fgetwc_unlocked | getwc_unlocked(file: &File) -> c_int = match fgetc(file) {
        128.. => fail(EILSEQ, EOF),
        character => character,
    };
    fn getwchar | getwchar_unlocked() -> c_int = fgetwc(File::input());
    fn fgetws | fgetws_unlocked(to: *mut u32, size: c_int, file: &File) -> *mut u32 = get_line(to, size, file);
    fn ungetwc(character: u32, file: &File) -> c_int = if character < 128 { ungetc(character as c_int, file) } else { EOF };
}
