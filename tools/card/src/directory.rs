//! Directory entries, and the short and long names in them.

use std::collections::HashSet;

use crate::{put, u16_at, u32_at};

/// The size of one entry.
pub const ENTRY: usize = 32;
/// How many entries FAT allows in a folder.
pub const MAX_FOLDER_ENTRIES: usize = 65_536;

pub const LABEL: u8 = 0x08;
pub const FOLDER: u8 = 0x10;
pub const FILE: u8 = 0x20;
const LONG_NAME: u8 = 0x0F;

const DELETED: u8 = 0xE5;
/// Marks the piece that holds the end of a long name, which is stored first.
const LAST_PIECE: u8 = 0x40;
/// Where the 13 UTF-16 units of a long name's piece are.
const UNITS: [usize; 13] = [1, 3, 5, 7, 9, 14, 16, 18, 20, 22, 24, 28, 30];
/// 2025-01-01, for everything. FAT's own first day turns invalid when a time zone is applied to it.
const DATE: u16 = (2025 - 1980) << 9 | 1 << 5 | 1;

/// Eight characters of name and three of extension, padded with spaces.
pub type ShortName = [u8; 11];

/// Why FAT cannot store `name`, if it cannot.
pub fn fault_in(name: &str) -> Option<String> {
    if let Some(bad) = name
        .chars()
        .find(|&c| c.is_control() || "\"*:<>?\\|".contains(c))
    {
        Some(format!("a name may not contain {bad:?}"))
    } else if name.is_empty() || name.ends_with(['.', ' ']) {
        Some("a name may not be empty, or end in a dot or a space".into())
    } else if name.encode_utf16().count() > 255 {
        Some("a name may have at most 255 characters".into())
    } else {
        None
    }
}

/// How many entries a file called `name` takes.
pub fn entries_for(name: &str) -> usize {
    name.encode_utf16().count().div_ceil(UNITS.len()) + 1
}

/// A distinct short name for each of a folder's `names`.
///
/// A name that fits keeps its spelling: the boot ROM finds `bootcode.bin` by its short name.
pub fn short_names(names: &[&str]) -> Vec<ShortName> {
    let mut taken: HashSet<_> = names.iter().filter_map(|name| exact(name)).collect();
    // One counter for the folder, so that many similar names do not take quadratic time.
    let mut number = 0;
    let mut invent = |name: &str| loop {
        number += 1;
        let (stem, extension) = split(name.trim_start_matches('.'));
        let usable =
            |part: &str, room| part.bytes().filter(is_short).take(room).collect::<Vec<_>>();
        let tail = format!("~{number}").into_bytes();
        let short = pad(
            &[usable(stem, 8 - tail.len()), tail].concat(),
            &usable(extension, 3),
        );
        if taken.insert(short) {
            return short;
        }
    };
    names
        .iter()
        .map(|name| exact(name).unwrap_or_else(|| invent(name)))
        .collect()
}

fn exact(name: &str) -> Option<ShortName> {
    let (stem, extension) = split(name);
    let fits = (1..=8).contains(&stem.len())
        && extension.len() <= 3
        && stem
            .bytes()
            .chain(extension.bytes())
            .all(|byte| is_short(&byte));
    fits.then(|| pad(stem.as_bytes(), extension.as_bytes()))
}

fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or((name, ""))
}

fn is_short(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"!#$%&'()-@^_`{}~".contains(byte)
}

pub fn pad(stem: &[u8], extension: &[u8]) -> ShortName {
    let mut short = [b' '; 11];
    put(&mut short, 0, stem);
    put(&mut short, 8, extension);
    short.make_ascii_uppercase();
    short
}

/// Ties the pieces of a long name to their entry.
fn checksum(short: &[u8]) -> u8 {
    short
        .iter()
        .fold(0, |sum: u8, &byte| sum.rotate_right(1).wrapping_add(byte))
}

/// The entry that describes a file, a folder or the volume.
pub fn entry(short: &ShortName, attributes: u8, cluster: u32, size: u32) -> [u8; ENTRY] {
    let mut entry = [0; ENTRY];
    put(&mut entry, 0, short);
    entry[11] = attributes;
    // Created, read and changed.
    for at in [16, 18, 24] {
        put(&mut entry, at, &DATE.to_le_bytes());
    }
    put(&mut entry, 20, &cluster.to_le_bytes()[2..]);
    put(&mut entry, 26, &cluster.to_le_bytes()[..2]);
    put(&mut entry, 28, &size.to_le_bytes());
    entry
}

/// The entries that go in front of `short`'s to give it the long name `name`.
///
/// Every file gets them, because Pi 5 EEPROMs before 2024-01-05 misread some entries that have none.
pub fn long_name(name: &str, short: &ShortName) -> Vec<u8> {
    let units: Vec<_> = name.encode_utf16().collect();
    let mut entries = Vec::new();
    for (index, piece) in units.chunks(UNITS.len()).enumerate().rev() {
        let mut entry = [0; ENTRY];
        entry[0] = (index as u8 + 1) | if entries.is_empty() { LAST_PIECE } else { 0 };
        entry[11] = LONG_NAME;
        entry[13] = checksum(short);
        let padded = piece
            .iter()
            .copied()
            .chain([0])
            .chain(std::iter::repeat(0xFFFF));
        for (at, unit) in UNITS.into_iter().zip(padded) {
            put(&mut entry, at, &unit.to_le_bytes());
        }
        entries.extend(entry);
    }
    entries
}

/// A file or folder, as its folder lists it.
pub struct Listed {
    pub name: String,
    pub is_folder: bool,
    pub cluster: u32,
    pub size: u32,
}

/// What the folder stored as `bytes` holds, without `.`, `..` and the volume's label.
pub fn list(bytes: &[u8]) -> Vec<Listed> {
    let (mut listed, mut pieces) = (Vec::new(), Vec::new());
    for entry in bytes.chunks_exact(ENTRY).take_while(|entry| entry[0] != 0) {
        if entry[0] != DELETED && entry[11] & 0x3F == LONG_NAME {
            if entry[0] & LAST_PIECE != 0 {
                pieces.clear();
            }
            pieces.push(entry);
            continue;
        }
        if ![DELETED, b'.'].contains(&entry[0]) && entry[11] & LABEL == 0 {
            listed.push(Listed {
                name: join(&pieces, &entry[..11]).unwrap_or_else(|| spell(entry)),
                is_folder: entry[11] & FOLDER != 0,
                cluster: u32::from(u16_at(entry, 20)) << 16 | u32::from(u16_at(entry, 26)),
                size: u32_at(entry, 28),
            });
        }
        pieces.clear();
    }
    listed
}

/// The long name in `pieces`, if they are complete and belong to `short`.
fn join(pieces: &[&[u8]], short: &[u8]) -> Option<String> {
    let in_order = pieces.iter().rev();
    let is_whole = pieces.first()?[0] & LAST_PIECE != 0
        && in_order.clone().zip(1..).all(|(piece, number)| {
            usize::from(piece[0] & !LAST_PIECE) == number && piece[13] == checksum(short)
        });
    let units = in_order.flat_map(|piece| UNITS.map(|at| u16_at(piece, at)));
    is_whole
        .then(|| String::from_utf16_lossy(&units.take_while(|&unit| unit != 0).collect::<Vec<_>>()))
}

/// The short name of `entry`, with the two flags applied that mark its parts as lower case.
fn spell(entry: &[u8]) -> String {
    let part = |bytes: &[u8], flag: u8| {
        let text = String::from_utf8_lossy(bytes.trim_ascii_end());
        if entry[12] & flag != 0 {
            text.to_ascii_lowercase()
        } else {
            text.into()
        }
    };
    match (part(&entry[..8], 0x08), part(&entry[8..11], 0x10)) {
        (stem, extension) if extension.is_empty() => stem,
        (stem, extension) => format!("{stem}.{extension}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_fit_keep_their_spelling_and_invented_ones_avoid_them() {
        let names = [
            "bootcode.bin",
            "long name.text",
            "longna~1.tex",
            ".hidden",
            "é",
            "a.b.c",
        ];
        let expected = [
            b"BOOTCODEBIN",
            b"LONGNA~2TEX",
            b"LONGNA~1TEX",
            b"HIDDEN~3   ",
            b"~4         ",
            b"AB~5    C  ",
        ];
        assert_eq!(short_names(&names), expected.map(|name| *name));
    }

    #[test]
    fn a_long_name_left_over_from_another_file_is_ignored() {
        let stale = long_name("old name.txt", b"OLDNAM~1TXT");
        let bytes = [stale, entry(b"NEW     TXT", FILE, 5, 1).into()].concat();
        assert_eq!(list(&bytes)[0].name, "NEW.TXT");
    }
}
