//! What a Landing Pad kernel decides about the machine it is on, as pure functions.
//!
//! A [`Tree`] is a checked device tree. [`Platform::discover`] reads from it what booting needs,
//! and [`Platform::map_boot_space`] turns that into [`PageTables`]. The kernel runs this code
//! before its MMU is on, so there is no heap, no atomic and no unaligned access in it;
//! `landingpad inspect` runs the same code on the host.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;

mod address;
pub mod autostart;
pub mod bcm2712;
mod blob;
mod console;
#[cfg(feature = "alloc")]
pub mod copy;
pub mod cores;
mod dma;
pub mod framebuffer;
pub mod harts;
pub mod interrupts;
pub mod mailbox;
mod memory;
mod paging;
mod platform;
mod region;
pub mod registers;
pub mod rng200;
pub mod rp1;
mod syndrome;
mod tree;
pub mod uart;
#[cfg(feature = "alloc")]
pub mod uefi;
pub mod watchdog;

pub use blob::TreeError;
pub use console::{PinMux, Uart};
pub use memory::{ImageLayout, Usable};
pub use paging::{
    GROUP, MAIR, MapError, Mapping, PAGE_SIZE, PageTables, SLOT, Table, TableMemory,
    UNCACHED_OFFSET, WINDOW, shadow, sv39,
};
pub use platform::{Conduit, Defect, Platform, Power};
pub use region::Region;
pub use syndrome::{Syndrome, TrapKind};
pub use tree::{Node, Tree};
pub use uart::UartKind;

/// Whether a tree may be a RISC-V machine's. An AArch64 program carries no code for those.
const MAY_BE_RISCV: bool = !cfg!(all(target_arch = "aarch64", target_os = "none"));
