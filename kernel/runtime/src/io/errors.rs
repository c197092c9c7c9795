//! Standard error, which is mixed with standard output unless the host asks for it apart.
//!
//! Escapes then mark its start and its end on the line. They go straight to the UART, so text that
//! has to wait in a core's queue, as a handler's does, stays standard output.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use landingpad_wire::event::{ERRORS, ESCAPE, OUTPUT};

use crate::base::cell::Hook;
use crate::base::mask::is_masked;
use crate::base::upcalls::SHARED_CONSOLE;
use crate::report::{console, end};

// SAFETY: The type is a function pointer.
static APART: Hook<fn(&[u8])> = unsafe { Hook::new() };
/// Whether what is being written is standard error.
pub static IS_WRITING: AtomicBool = AtomicBool::new(false);
/// Whether the test harness holds all output back, so that there is nothing to mark.
pub static IS_HELD_BACK: AtomicBool = AtomicBool::new(false);
/// Whether the last write of either kind has left a line unfinished.
#[cfg(feature = "std")]
static IS_IN_LINE: AtomicBool = AtomicBool::new(false);

/// Marks standard error from now on.
pub fn keep_apart() {
    APART.set(Some(core::hint::black_box(write_marked)));
}

/// Writes `bytes` as standard error or as standard output.
#[inline(always)]
pub fn write_either(is_error: bool, bytes: &[u8]) {
    #[cfg(feature = "std")]
    if let Some(&last) = bytes.last() {
        IS_IN_LINE.store(last != b'\n', Relaxed);
    }
    (APART.get().filter(|_| is_error)).unwrap_or(console::write)(bytes);
}

fn write_marked(bytes: &[u8]) {
    let is_queued = SHARED_CONSOLE.get().is_some() && is_masked();
    if is_queued || end::in_progress() {
        return console::write(bytes);
    }
    let _lock = console::lock();
    let is_sent = !IS_HELD_BACK.load(Relaxed);
    if is_sent {
        console::signal(|| [ESCAPE, ERRORS]);
    }
    IS_WRITING.store(true, Relaxed);
    console::write(bytes);
    IS_WRITING.store(false, Relaxed);
    if is_sent {
        console::signal(|| [ESCAPE, OUTPUT]);
    }
}

/// Writes `text` as standard error, from the start of a line.
#[cfg(feature = "std")]
pub fn report(text: impl core::fmt::Display) {
    let line_end = if IS_IN_LINE.load(Relaxed) { "\n" } else { "" };
    write_either(true, alloc::format!("{line_end}{text}").as_bytes());
}
