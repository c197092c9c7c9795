//! Holds back what a test prints, which would take far longer to send than to print.
//!
//! It has no lock, since handlers add to it, and the end of a run reads it.

use core::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering::Relaxed};

use landingpad_wire::harness::{Capture, Report};

use crate::base::upcalls::{CAPTURE, RELEASE_CAPTURE};
use crate::io::errors::{self, IS_HELD_BACK, IS_WRITING};
use crate::println;
use crate::report::console;

#[repr(C)]
struct Held {
    count: AtomicUsize,
    ring: [AtomicU8; Capture::END],
}

/// The host reads this from a test that hangs, by the name in [`Capture::SYMBOL`].
#[unsafe(export_name = "__landingpad_captured_1")]
static HELD: Held = Held {
    count: AtomicUsize::new(0),
    ring: [const { AtomicU8::new(0) }; _],
};
/// For each byte of the ring, whether it is standard error.
static IS_ERROR: [AtomicBool; Capture::END] = [const { AtomicBool::new(false) }; _];
/// How many more bytes are sent at once.
static ALLOWED: AtomicUsize = AtomicUsize::new(0);

/// By how much the start may be cut short, to end with a line.
const LONG_LINE: usize = 256;

/// Starts on a test's output.
pub fn begin() {
    let _lock = console::lock();
    ALLOWED.store(Capture::START, Relaxed);
    RELEASE_CAPTURE.set(Some(release));
    CAPTURE.set(Some(hold));
}

/// Keeps the end of `bytes`, and returns the start, which is to be sent.
fn hold(bytes: &[u8]) -> &[u8] {
    // How many bytes are sent, and how many more may be. The start ends with a line if it can: the rest
    // may be released by another core, which would not go on in the same line.
    let split = |left: usize| {
        let mut last = left.saturating_sub(LONG_LINE)..left.min(bytes.len());
        match last.find(|&at| bytes[at] == b'\n') {
            Some(at) => (at + 1, 0),
            None => (left.min(bytes.len()), left.saturating_sub(bytes.len())),
        }
    };
    let (len, left) = split(ALLOWED.update(Relaxed, Relaxed, |left| split(left).1));
    let (sent, held) = bytes.split_at(len);
    let count = HELD.count.fetch_add(held.len(), Relaxed);
    IS_HELD_BACK.store(left == 0, Relaxed);
    let is_error = IS_WRITING.load(Relaxed);
    for (place, &byte) in (count..).zip(held) {
        IS_ERROR[place % Capture::END].store(is_error, Relaxed);
        HELD.ring[place % Capture::END].store(byte, Relaxed);
    }
    sent
}

/// Stops holding output back, and returns how many bytes were. They are forgotten.
pub fn end() -> usize {
    let _lock = console::lock();
    CAPTURE.set(None);
    RELEASE_CAPTURE.set(None);
    IS_HELD_BACK.store(false, Relaxed);
    HELD.count.swap(0, Relaxed)
}

/// Stops holding output back, and sends what is kept.
pub fn release() {
    let count = end();
    if count != 0 {
        console::event(format_args!("{}", Report::Releasing));
    }
    let lost = count.saturating_sub(Capture::END);
    if lost != 0 {
        println!("\n[{lost} bytes are left out here; --no-capture shows all]");
    }
    let is_error = |place: usize| IS_ERROR[place % Capture::END].load(Relaxed);
    let (mut piece, mut len) = ([0; 128], 0);
    for place in lost..count {
        piece[len] = HELD.ring[place % Capture::END].load(Relaxed);
        len += 1;
        if len == piece.len() || place + 1 == count || is_error(place + 1) != is_error(place) {
            errors::write_either(is_error(place), &piece[..len]);
            len = 0;
        }
    }
}
