//! Two sizes of the font Spleen, cut down to Latin-1 at compile time.

/// The code of what stands for every other character.
pub const REPLACEMENT: u8 = 0x7f;

/// The codes from 0x20 to 0x7f, and from 0xa0 to 0xff.
const GLYPHS: usize = 192;

/// Glyphs of one size, by their codes in Latin-1.
#[derive(Clone, Copy)]
pub struct Font {
    /// The width of a glyph, in pixels.
    pub width: usize,
    /// Its height.
    pub height: usize,
    rows: &'static [u16],
}

static SMALL: [u16; GLYPHS * 16] = latin_1(spleen_font::FONT_8X16);
static LARGE: [u16; GLYPHS * 24] = latin_1(spleen_font::FONT_12X24);

impl Font {
    pub(crate) const SMALL: Self = Self {
        width: 8,
        height: 16,
        rows: &SMALL,
    };
    pub(crate) const LARGE: Self = Self {
        width: 12,
        height: 24,
        rows: &LARGE,
    };

    /// One row of a glyph, with its leftmost pixel in the highest bit. A control code is blank.
    #[inline]
    pub fn row(&self, code: u8, row: usize) -> u16 {
        place(code as u32).map_or(0, |glyph| self.rows[glyph * self.height + row])
    }
}

#[inline]
const fn place(code: u32) -> Option<usize> {
    match code {
        0x20..0x80 => Some(code as usize - 0x20),
        0xa0..0x100 => Some(code as usize - 0x40),
        _ => None,
    }
}

/// Reads a PC Screen Font of 512 glyphs. Version 1 lists their characters in UTF-16, and version 2
/// in UTF-8. Each glyph's list ends in a unit of all ones.
const fn latin_1<const N: usize>(file: &[u8]) -> [u16; N] {
    let is_first_version = file[0] == 0x36;
    let (header, row_size) = if is_first_version { (4, 1) } else { (32, 2) };
    let (height, mut rows) = (N / GLYPHS, [0; N]);
    let (mut glyph, mut at) = (0, header + 512 * height * row_size);
    while at < file.len() {
        let (character, length) = match file[at] {
            low if is_first_version => (u16::from_le_bytes([low, file[at + 1]]) as u32, 2),
            0xff => (0xffff, 1),
            ascii @ ..0x80 => (ascii as u32, 1),
            lead => {
                let length = lead.leading_ones() as usize;
                let (mut character, mut index) = ((lead & 0x7f >> length) as u32, 1);
                while index < length {
                    character = character << 6 | (file[at + index] & 0x3f) as u32;
                    index += 1;
                }
                (character, length)
            }
        };
        at += length;
        let wanted = match character {
            0xfffd => place(REPLACEMENT as u32),
            0x7f => None,
            _ => place(character),
        };
        let mut row = 0;
        while let (Some(wanted), true) = (wanted, row < height) {
            let from = header + (glyph * height + row) * row_size;
            let right = if row_size == 2 { file[from + 1] } else { 0 };
            rows[wanted * height + row] = u16::from_be_bytes([file[from], right]);
            row += 1;
        }
        glyph += (character == 0xffff) as usize;
    }
    rows
}
