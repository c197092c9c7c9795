//! Reports that end the run.
//!
//! This path trusts nothing: it uses no heap, lock or thread-local, so it works with the MMU off,
//! and it does less each time that it finds itself re-entered. Only once other cores have been
//! started does it wait, with a deadline, for them to leave the console.

use core::fmt::{self, Write};

use crate::backtrace::Backtrace;
use crate::console::Direct;
use crate::process::{self, ABORTED, BOARD_FAILED};
use crate::sync::Hook;
use crate::{arch, per_core};

/// Set before a second core starts.
// SAFETY: The type is a function pointer.
pub static STOP_OTHERS: Hook<fn()> = unsafe { Hook::new() };

/// Makes this core the one that ends the run: it takes no more interrupts, and no other core is
/// heard again. If another has got here first, this one stops.
#[inline(never)]
pub fn take_over() {
    core::mem::forget(per_core::Masked::new());
    if let Some(stop_others) = STOP_OTHERS.get() {
        stop_others();
    }
}

/// Counts a failure on this core, and returns whether it is the first.
///
/// The second is reported briefly. After a third the core only exits, and after a fourth it parks.
pub fn begin() -> bool {
    let failures = &per_core::this().failures;
    failures.set(failures.get() + 1);
    if failures.get() == 1 {
        take_over();
    }
    match failures.get() {
        1 => true,
        2 => false,
        3 => process::halt(ABORTED),
        _ => arch::park(),
    }
}

/// Whether this core is in the middle of a fatal report.
pub fn in_progress() -> bool {
    per_core::this().failures.get() != 0
}

/// Writes to the UART, whoever holds the console.
#[inline(never)]
pub fn say(text: fmt::Arguments<'_>) {
    let _ = Direct.write_fmt(text);
}

/// Names the calling core, unless it is the boot core.
#[inline(never)]
pub fn say_core() {
    if let core @ 1.. = per_core::this().index {
        say(format_args!("on core {}: ", core as u64));
    }
}

/// Ends a boot that cannot go on.
#[cold]
pub fn cannot_boot(why: fmt::Arguments<'_>) -> ! {
    begin();
    say(format_args!("\nlandingpad: cannot boot: {why}\n"));
    process::halt(BOARD_FAILED)
}

/// Ends the run with a backtrace, without unwinding or running destructors.
#[cold]
#[inline(never)]
pub fn abort(why: fmt::Arguments<'_>) -> ! {
    let _masked = arch::cpu::IrqsMasked::new();
    let first = begin();
    say(format_args!("\nabort: "));
    say_core();
    say(format_args!("{why}\n"));
    if first {
        say(format_args!("{}", Backtrace::capture()));
        crate::fault::run_hook();
    }
    process::halt(ABORTED)
}
