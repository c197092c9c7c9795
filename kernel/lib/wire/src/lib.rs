//! The serial protocol of Landing Pad, for both ends.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(any(feature = "alloc", test))]
extern crate alloc;

pub mod arguments;
#[doc(hidden)]
pub mod baud;
#[doc(hidden)]
pub mod coverage;
pub mod event;
pub mod files;
pub mod harness;
pub mod input;
#[cfg(feature = "loader")]
#[doc(hidden)]
pub mod loader;
#[doc(hidden)]
pub mod monitor;
#[cfg(any(feature = "alloc", test))]
pub mod split;
pub mod status;
pub mod type_name;
