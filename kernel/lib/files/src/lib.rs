//! Files, pipes and local sockets, all in memory, with Linux's flags and errors.
//!
//! - A [`tree::Tree`] is a file system. It starts as a view of a [`source::Source`], which it reads only
//!   when it must, and never writes: every change stays in memory.
//! - [`descriptors`] has the table of descriptors, and all that they can stand for besides files.
//!
//! Nothing here waits or locks. A call that would have to wait fails with `EAGAIN`.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(feature = "host")]
extern crate std;

pub mod descriptors;
pub mod source;
pub mod tree;

pub use linux_raw_sys::{errno, general as linux};

/// A result, whose error is one of the numbers in [`errno`].
pub type Result<T> = core::result::Result<T, u32>;

/// Fails with `error` unless a condition `holds`.
pub fn ensure(holds: bool, error: u32) -> Result<()> {
    if holds { Ok(()) } else { Err(error) }
}
