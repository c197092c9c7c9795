//! A small bare-metal kernel for AArch64 and RISC-V, on which panics and exceptions unwind.
//!
//! ```no_run
//! #![no_std]
//! #![no_main]
//!
//! use landingpad::{panic, println};
//!
//! #[landingpad::main]
//! fn main() {
//!     let outcome = panic::catch_unwind(|| panic!("on bare metal"));
//!     println!("caught: {}", outcome.is_err());
//! }
//! ```
//!
//! When `main` starts, the core is at EL1, or on RISC-V in supervisor mode. The MMU, the caches and
//! floating point are on, interrupts are masked, and the console, the heap and thread-local storage
//! are ready.

#![no_std]
#![cfg_attr(not(feature = "std"), default_lib_allocator)]
#![cfg_attr(
    feature = "std",
    feature(
        formatting_options,
        internal_output_capture,
        rt,
        std_internals,
        test,
        update_panic_count
    ),
    allow(
        dead_code,
        unused_features,
        unused_macros,
        reason = "`std` has its own panic handler and allocator"
    )
)]
#![feature(
    alloc_error_handler,
    allocator_api,
    allocator_internals,
    allow_internal_unsafe,
    allow_internal_unstable,
    core_intrinsics,
    lang_items,
    negative_impls,
    never_type,
    panic_can_unwind,
    rustc_attrs,
    try_with_capacity,
    thread_local
)]
#![cfg_attr(
    any(
        heap_checks,
        feature = "cxx",
        feature = "std",
        feature = "unwinder-libgcc"
    ),
    feature(linkage)
)]
#![cfg_attr(feature = "cxx", feature(link_arg_attribute))]
#![expect(
    internal_features,
    reason = "only the intrinsic can catch an exception of any language"
)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

// The layers, lowest first. Each imports only from those before it.
mod arch;

mod base;

mod memory;

mod drivers;

mod report;

mod unwind;

mod cores;

mod io;

mod monitor;

mod coverage;

#[cfg(any(feature = "cxx", feature = "std", feature = "unwinder-libgcc"))]
mod ffi;

pub mod testing;

#[doc(hidden)]
pub mod handover;

mod boot;

pub use base::{platform, sync, time};
#[cfg(feature = "async")]
pub use cores::task;
pub use cores::{alert, irq, smp, thread, timer};
pub use embedded_io;
pub use io::{console, entropy, env, logger, process};
pub use landingpad_macros::{main, test};
pub use memory::local::LocalKey;
#[doc(hidden)]
pub use memory::local::Slot as LocalSlot;
pub use memory::{device, dma, heap};
#[doc(hidden)]
pub use report::console::print as _print;
pub use report::{backtrace, fault};
#[cfg(feature = "cxx")]
pub use unwind::cxx;
pub use unwind::{exception, panic};
