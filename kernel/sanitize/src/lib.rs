//! The address and undefined-behaviour sanitizers: what code calls that GCC, Clang or Rust has
//! instrumented.
//!
//! The command compiles this crate to one object, and links that beside the runtime. No program depends
//! on it through Cargo, and it does not depend on the runtime: `exports/runtime.rs` declares what it needs.
//!
//! - [`portable`] reads the shadow and the compilers' records. It is tested on the host.
//! - `exports` defines the names that instrumented code calls, under the feature of that name.

#![no_std]
#![cfg_attr(feature = "exports", feature(c_variadic, linkage))]

#[cfg(feature = "exports")]
mod exports;
pub mod portable;
