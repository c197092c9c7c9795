//! The serial protocol of Landing Pad, for both ends.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(any(feature = "alloc", test))]
extern crate alloc;

pub mod event;
#[cfg(any(feature = "alloc", test))]
pub mod split;
