//! The text that the console has printed, and its pixels on a screen.
//!
//! Printing only adds to the [`Transcript`]. Whoever has the time feeds that to a [`Terminal`], and
//! lets a [`Painter`] bring the pixels up to date, in steps that can be as short as need be.

#![no_std]
#![forbid(unsafe_code)]

mod font;
mod layout;
mod painter;
mod terminal;
mod transcript;

pub use font::Font;
pub use layout::Layout;
pub use painter::{Painter, Pixels};
pub use terminal::Terminal;
pub use transcript::Transcript;
