//! Lines of characters that wrap and scroll. No byte takes more than a few short steps.

use core::ops::Range;

use crate::font::REPLACEMENT;

const TAB: usize = 8;

/// What the bytes so far have begun.
#[derive(Clone, Copy)]
enum Pending {
    Nothing,
    /// A character of UTF-8: its bits so far, and how many bytes are missing.
    Character(u32, u32),
    Escape,
    /// A control sequence, such as one for a colour. It is left out.
    Sequence,
}

/// The text of a screen, as codes of Latin-1.
pub struct Terminal<'a> {
    /// A ring of lines.
    cells: &'a mut [u8],
    columns: usize,
    /// Where in the ring the first line starts.
    top: usize,
    /// The cell of the screen with which the cursor's line starts. It is past the last while that line
    /// is still empty, so that no line is lost to it.
    line: usize,
    column: usize,
    /// How many cells scroll off at a time, and how many more may.
    leap: usize,
    may_scroll: usize,
    pending: Pending,
    /// The cells of the screen that may have changed since they were painted.
    pub(crate) changed: Range<usize>,
}

impl<'a> Terminal<'a> {
    /// An empty one, in `cells`, which hold whole lines. It scrolls by `leap` lines at a time.
    pub fn new(cells: &'a mut [u8], columns: usize, leap: usize) -> Self {
        cells.fill(b' ');
        Self {
            leap: (leap.max(1) * columns).min(cells.len()),
            cells,
            columns,
            top: 0,
            line: 0,
            column: 0,
            may_scroll: usize::MAX,
            pending: Pending::Nothing,
            changed: 0..0,
        }
    }

    /// The code in a cell. They are counted from the top left, line by line.
    #[inline]
    pub fn cell(&self, index: usize) -> u8 {
        self.cells[self.place(index)]
    }

    /// Keeps the cursor's line from ever scrolling off. Once it is the first, each new line takes the
    /// place of the last.
    pub fn pin(&mut self) {
        self.may_scroll = self.line;
    }

    /// Moves to a new line, unless nothing is on this one.
    pub fn end_line(&mut self) {
        if self.column != 0 {
            self.new_line();
        }
    }

    /// Takes the next byte of text, which is UTF-8.
    pub fn push(&mut self, byte: u8) {
        match (
            core::mem::replace(&mut self.pending, Pending::Nothing),
            byte,
        ) {
            (Pending::Character(bits, missing), 0x80..0xc0) => {
                match (bits << 6 | u32::from(byte & 0x3f), missing) {
                    (bits, 2..) => self.pending = Pending::Character(bits, missing - 1),
                    (code @ 0xa0..0x100, _) => self.put(code as u8),
                    _ => self.put(REPLACEMENT),
                }
            }
            (Pending::Character(..), _) => {
                self.put(REPLACEMENT);
                self.push(byte);
            }
            (Pending::Escape, b'[') | (Pending::Sequence, 0x20..0x40) => {
                self.pending = Pending::Sequence;
            }
            (Pending::Escape | Pending::Sequence, 0x20..0x7f) => {}
            (_, 0x1b) => self.pending = Pending::Escape,
            (_, b'\n') => self.new_line(),
            (_, b'\r') => self.column = 0,
            (_, b'\t') => self.column = ((self.column / TAB + 1) * TAB).min(self.columns),
            (_, 0x08) => self.column = self.column.saturating_sub(1),
            (_, ..0x20 | 0x7f) => {}
            (_, 0x20..0x7f) => self.put(byte),
            (_, 0xc2..0xf5) => {
                let length = byte.leading_ones();
                self.pending = Pending::Character(u32::from(byte & 0x7f >> length), length - 1);
            }
            _ => self.put(REPLACEMENT),
        }
    }

    #[inline]
    fn place(&self, index: usize) -> usize {
        let place = self.top + index;
        place.checked_sub(self.cells.len()).unwrap_or(place)
    }

    fn put(&mut self, code: u8) {
        if self.column == self.columns {
            self.new_line();
        }
        self.make_room();
        let index = self.line + self.column;
        self.cells[self.place(index)] = code;
        self.column += 1;
        self.note(index..index + 1);
    }

    fn new_line(&mut self) {
        self.make_room();
        (self.line, self.column) = (self.line + self.columns, 0);
    }

    /// Brings the cursor's line onto the screen.
    fn make_room(&mut self) {
        let size = self.cells.len();
        if self.line < size {
            return;
        }
        let leap = self.leap.min(self.may_scroll);
        self.may_scroll -= leap;
        self.top = self.place(leap);
        self.line = size - leap.max(self.columns);
        let (start, count) = (self.place(self.line), size - self.line);
        let (wrapped, rest) = self.cells.split_at_mut(start);
        let in_rest = count.min(rest.len());
        rest[..in_rest].fill(b' ');
        wrapped[..count - in_rest].fill(b' ');
        self.note(0..size);
    }

    fn note(&mut self, cells: Range<usize>) {
        self.changed = match self.changed.is_empty() {
            true => cells,
            false => self.changed.start.min(cells.start)..self.changed.end.max(cells.end),
        };
    }
}
