//! Reports that end the run.
//!
//! This path trusts nothing: it uses no heap, lock or thread-local, so it works with the MMU off,
//! and it does less each time that it finds itself re-entered.

use core::fmt::{self, Write};

use crate::backtrace::Backtrace;
use crate::console::Direct;
use crate::process::{self, ABORTED, BOARD_FAILED};
use crate::{arch, per_core};

/// Counts a failure on this core, and returns whether it is the first.
///
/// The second is reported briefly. After a third the core only exits, and after a fourth it parks.
pub fn begin() -> bool {
    let failures = &per_core::this().failures;
    failures.set(failures.get() + 1);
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
    say(format_args!("\nabort: {why}\n"));
    if first {
        say(format_args!("{}", Backtrace::capture()));
        crate::fault::run_hook();
    }
    process::halt(ABORTED)
}
