//! AArch64, at EL1.

pub mod cache;
pub mod context;
pub mod cpu;
pub mod debug;
mod el1;
mod entry;
pub mod frame;
pub mod gic;
pub mod handover;
pub mod interrupt;
#[cfg(not(any(feature = "unwinder-dwarf", feature = "unwinder-libgcc")))]
pub mod landing;
pub mod mmu;
pub mod random;
pub mod sbi;
pub mod secondary;
pub mod smccc;
pub mod tls;
pub mod trap;

core::arch::global_asm!(include_str!("mem.s"));

pub use entry::{TREE_REGISTER, park};

/// Whether Rust's frames touch each page on their way down.
pub const HAS_STACK_PROBES: bool = true;
