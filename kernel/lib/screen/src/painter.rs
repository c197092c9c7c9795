//! Bringing the pixels up to date with the text.
//!
//! A framebuffer is slow to read, so it is never read, nor copied to scroll. The painter knows what
//! each cell shows, and writes only the pixels in which the old glyph and the new one differ.

use crate::{Layout, Terminal};

/// A screen that shows two colours.
pub trait Pixels {
    /// Lights a pixel, or makes it dark.
    fn set(&mut self, x: usize, y: usize, is_lit: bool);
}

/// What a screen shows.
pub struct Painter<'a> {
    layout: Layout,
    shown: &'a mut [u8],
    stroke: Option<Stroke>,
}

/// A cell on its way from one glyph to another.
#[derive(Clone, Copy)]
struct Stroke {
    old: u8,
    new: u8,
    corner: [usize; 2],
    /// The next row of pixels.
    y: usize,
    /// The new glyph's dots in the row before that, and those of them that are still to be changed.
    dots: u16,
    different: u16,
}

impl<'a> Painter<'a> {
    /// One for a screen that is dark. `shown` must have a byte for each cell.
    pub fn new(layout: Layout, shown: &'a mut [u8]) -> Self {
        shown.fill(b' ');
        Self {
            layout,
            shown,
            stroke: None,
        }
    }

    /// Paints until the screen shows `text`, and returns whether it got there within `budget`.
    ///
    /// Each cell that it looks at, each row of a glyph and each pixel uses up one. It may overspend by
    /// the width of one dot.
    pub fn paint(
        &mut self,
        text: &mut Terminal<'_>,
        pixels: &mut impl Pixels,
        mut budget: usize,
    ) -> bool {
        let Layout { font, scale, .. } = self.layout;
        while budget != 0 {
            budget -= 1;
            let Some(stroke) = &mut self.stroke else {
                match text.changed.next() {
                    Some(index) => self.begin(index, text.cell(index)),
                    None => return true,
                }
                continue;
            };
            if stroke.different != 0 {
                let bit = stroke.different.trailing_zeros();
                stroke.different &= stroke.different - 1;
                let left = stroke.corner[0] + (15 - bit as usize) * scale;
                for x in left..left + scale {
                    pixels.set(
                        x,
                        stroke.corner[1] + stroke.y - 1,
                        stroke.dots >> bit & 1 != 0,
                    );
                }
                budget = budget.saturating_sub(scale - 1);
            } else if stroke.y < font.height * scale {
                stroke.dots = font.row(stroke.new, stroke.y / scale);
                stroke.different = stroke.dots ^ font.row(stroke.old, stroke.y / scale);
                stroke.y += 1;
            } else {
                self.stroke = None;
            }
        }
        false
    }

    #[inline]
    fn begin(&mut self, index: usize, new: u8) {
        let old = core::mem::replace(&mut self.shown[index], new);
        if old != new {
            let Layout { font, scale, .. } = self.layout;
            let (column, row) = (index % self.layout.columns, index / self.layout.columns);
            let [left, top] = self.layout.corner;
            let corner = [
                left + column * font.width * scale,
                top + row * font.height * scale,
            ];
            self.stroke = Some(Stroke {
                old,
                new,
                corner,
                y: 0,
                dots: 0,
                different: 0,
            });
        }
    }
}
