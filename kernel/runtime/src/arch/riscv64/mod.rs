//! 64-bit RISC-V, in supervisor mode under SBI firmware.
//!
//! `gp` and `sscratch` both point at the hart's record. No code is linked relative to `gp`, so the
//! trap vectors use it as their one free register, and restore it from `sscratch`.

/// Assembly, with the extensions that LLVM forgets outside functions under link-time optimisation.
macro_rules! rv64gc {
    ($($text:expr),* $(,)?) => {
        concat!(".option push\n.option arch, rv64gc\n", $($text, "\n",)* ".option pop")
    };
}

/// Assembly that stores or loads s0-s11 and fs0-fs11, by their columns at `$base`.
macro_rules! preserved {
    ($instruction:literal, $base:literal) => {
        concat!(
            concat!($instruction, " s0, 29 * 8(", $base, ")\n"),
            ".irp n, 9,18,19,20,21,22,23,24,25,26,27\n",
            concat!($instruction, " x\\n, \\n * 8(", $base, ")\n"),
            ".endr\n.irp n, 0,1,2,3,4,5,6,7\n",
            concat!("f", $instruction, " fs\\n, (33 + \\n) * 8(", $base, ")\n"),
            ".endr\n.irp n, 8,9,10,11\n",
            concat!("f", $instruction, " fs\\n, (6 + \\n) * 8(", $base, ")\n"),
            ".endr",
        )
    };
}

mod absent;
pub mod cache;
pub mod context;
pub mod cpu;
mod entry;
pub mod frame;
pub mod handover;
pub mod interrupt;
#[cfg(not(any(feature = "unwinder-dwarf", feature = "unwinder-libgcc")))]
pub mod landing;
pub mod mmu;
pub mod sbi;
pub mod secondary;
pub mod tls;
pub mod trap;

core::arch::global_asm!(rv64gc!(include_str!("mem.s")));

pub use absent::{debug, gic, random, smccc};
pub use entry::{TREE_REGISTER, park};

/// Whether Rust's frames touch each page on their way down.
pub const HAS_STACK_PROBES: bool = false;
