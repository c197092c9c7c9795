//! Making, inspecting and flashing cards.

pub mod bootloaders;
pub mod flash;
pub mod image;
pub mod inspect;
