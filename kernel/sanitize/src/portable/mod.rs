//! What takes values and returns values.

#![forbid(unsafe_code)]

pub mod format;
pub mod frame;
pub mod shadow;
pub mod text;
