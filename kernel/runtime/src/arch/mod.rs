//! All assembly and all system registers.

pub mod cpu;
mod el1;
mod entry;
pub mod mmu;
mod registers;
pub mod smccc;
mod vectors;

pub use entry::park;
pub use registers::Registers;
pub use vectors::{Trap, TrapKind};
