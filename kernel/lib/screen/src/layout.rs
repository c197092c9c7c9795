//! How large the text is on a screen, and where it lies.

use crate::Font;

/// A grid of characters in the middle of a screen.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The glyphs.
    pub font: Font,
    /// The width and height, in pixels, of each dot of a glyph.
    pub scale: usize,
    /// How many characters a line has.
    pub columns: usize,
    /// How many lines there are.
    pub rows: usize,
    /// The first pixel of the first character.
    pub corner: [usize; 2],
}

impl Layout {
    /// The largest text of which 80 columns and 29 lines fit, with a margin. A screen that is smaller
    /// than that has fewer, and one that has no room for two lines of a tab's width has none.
    pub fn of([width, height]: [u32; 2]) -> Option<Self> {
        let (width, height) = (width as usize, height as usize);
        let fit = |font: Font, scale: usize| {
            let cell = [font.width * scale, font.height * scale];
            let columns = (width / cell[0]).saturating_sub(2);
            let rows = (height / cell[1]).saturating_sub(1);
            Self {
                font,
                scale,
                columns,
                rows,
                corner: [cell[0], (height - rows * cell[1]) / 2],
            }
        };
        let scale = (width / 984).min(height / 720).max(1);
        let large = fit(Font::LARGE, scale);
        let layout = match large.columns >= 80 && large.rows >= 29 {
            true => large,
            false => fit(Font::SMALL, 1),
        };
        (layout.columns >= 8 && layout.rows >= 2).then_some(layout)
    }

    /// How many characters it holds.
    pub fn cells(&self) -> usize {
        self.columns * self.rows
    }
}
