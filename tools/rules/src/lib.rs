//! The rules of caches, TLBs and barriers that silicon has and an emulator has not.
//!
//! A [`Checker`] is told what each core does, and reports what a board could do differently. It
//! assumes the worst of the hardware: a cache keeps every line, and writes none back unasked.
//! Where it cannot tell a mistake from sound code, it is silent.
//!
//! Cores call it at the same time. An ordinary load or store takes no lock.

#![forbid(unsafe_code)]

mod caches;
mod calls;
mod checker;
mod code;
pub mod decode;
mod devices;
mod order;
mod paging;
pub mod rule;
mod shadow;
mod tables;
mod uefi;

pub use calls::Calls;
pub use checker::{Access, Checker, Core, Finding, Memory};
pub use uefi::Handover;

/// The instruction sets, whose rules differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Isa {
    /// Caches are off at first, and software maintains them.
    #[default]
    Aarch64,
    /// Data caches are always on and coherent.
    Riscv64,
}
