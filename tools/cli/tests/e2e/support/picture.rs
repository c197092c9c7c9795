//! Reading the text off a screen.

use std::fs;
use std::path::Path;

use landingpad_screen::Layout;

/// A screen whose pixels are each black or white.
pub struct Picture {
    pub size: [usize; 2],
    /// Row by row. A pixel of any other colour has no value.
    pub is_white: Vec<Option<bool>>,
}

impl Picture {
    /// Takes rows that are `pitch` bytes apart, with pixels of `bytes`.
    pub fn of(memory: &[u8], size: [usize; 2], pitch: usize, bytes: usize) -> Self {
        let rows = memory.chunks(pitch).take(size[1]);
        let pixels = rows.flat_map(|row| row[..size[0] * bytes].chunks(bytes));
        let colour = |pixel: &[u8]| match pixel {
            [0, 0] | [0, 0, 0] | [0, 0, 0, 0] => Some(false),
            [255, 255] | [255, 255, 255] | [255, 255, 255, 255] => Some(true),
            _ => None,
        };
        let is_white = pixels.map(colour).collect();
        Self { size, is_white }
    }

    /// Reads a PNG file.
    pub fn read(path: &Path) -> Self {
        let (size, pixels) = decode(path);
        Self::of(&pixels, size, 3 * size[0], 3)
    }

    /// The lines that it shows, with a `¿` for the replacement character. It must show nothing else.
    pub fn text(&self) -> String {
        let layout = Layout::of(self.size.map(|it| it as u32)).unwrap();
        let (font, [left, top]) = (layout.font, layout.corner);
        assert_eq!(layout.scale, 1);
        let glyph = |code| Vec::from_iter((0..font.height).map(|row| font.row(code, row)));
        let glyphs = Vec::from_iter((b' '..=u8::MAX).map(|code| (code, glyph(code))));
        let (mut text, mut lit) = (String::new(), 0);
        for row in 0..layout.rows {
            for column in 0..layout.columns {
                let dots = |y: usize| {
                    let start = (top + row * font.height + y) * self.size[0] + left;
                    let pixels = &self.is_white[start + column * font.width..][..font.width];
                    let add = |dots, it: &Option<bool>| dots << 1 | u16::from(*it != Some(false));
                    pixels.iter().fold(0, add) << (16 - font.width)
                };
                let seen = Vec::from_iter((0..font.height).map(dots));
                let found = glyphs.iter().find(|(_, glyph)| *glyph == seen);
                let (code, _) = found.unwrap_or_else(|| panic!("no character follows:\n{text}"));
                text.push(if *code == 0x7f {
                    '¿'
                } else {
                    char::from(*code)
                });
                lit += seen
                    .iter()
                    .map(|dots| dots.count_ones() as usize)
                    .sum::<usize>();
            }
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        let count = |colour| self.is_white.iter().filter(|&&it| it == colour).count();
        assert_eq!([count(Some(true)), count(None)], [lit, 0], "{text}");
        text.trim_end().into()
    }
}

/// The size and the pixels of a PNG file as QEMU writes it: not interlaced, and with 8 bits for each
/// of red, green and blue.
pub fn decode(path: &Path) -> ([usize; 2], Vec<u8>) {
    let file = fs::read(path).unwrap();
    let word = |at: usize| u32::from_be_bytes(file[at..at + 4].try_into().unwrap()) as usize;
    assert_eq!(file[24..29], [8, 2, 0, 0, 0]);
    let (size, mut at, mut packed) = ([word(16), word(20)], 8, Vec::new());
    while at < file.len() {
        if file[at + 4..at + 8] == *b"IDAT" {
            packed.extend(&file[at + 8..][..word(at)]);
        }
        at += word(at) + 12;
    }
    let filtered = miniz_oxide::inflate::decompress_to_vec_zlib(&packed).unwrap();
    // The filters take zeros to lie above the first row, and to the left of each.
    let pitch = 3 * size[0] + 3;
    let mut bytes = vec![0u8; pitch];
    for row in filtered.chunks(pitch - 2) {
        bytes.extend([0; 3]);
        if row[0] == 0 {
            bytes.extend(&row[1..]);
            continue;
        }
        for &byte in &row[1..] {
            let here = bytes.len();
            let (left, up) = (bytes[here - 3] as i32, bytes[here - pitch] as i32);
            let corner = bytes[here - pitch - 3] as i32;
            let distance = |from: &i32| (left + up - corner - from).abs();
            bytes.push(byte.wrapping_add(match row[0] {
                1 => left,
                2 => up,
                3 => (left + up) / 2,
                _ if left == up && up == corner => up,
                _ => [left, up, corner].into_iter().min_by_key(distance).unwrap(),
            } as u8));
        }
    }
    let rows = bytes.chunks(pitch).skip(1).map(|row| &row[3..]);
    (size, Vec::from_iter(rows).concat())
}
