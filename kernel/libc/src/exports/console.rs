//! The console, as the first three descriptors and their streams use it.

use alloc::collections::VecDeque;
use core::ffi::c_int;
use core::time::Duration;

use landingpad_files::linux::{POLLIN, POLLOUT};

use super::interruption::{self, Cancels};
use super::pthread::mutex::{Locked, Mutex};
use super::text::array;
use crate::shared::Shared;
use crate::system;

/// Those of the standard streams. The first is also the right to read the console.
pub static LOCKS: [Mutex; 3] = [const { Mutex::recursive() }; _];

/// What has been typed or put back, and not yet read.
pub static PENDING: Shared<VecDeque<u8>> = Shared::new(VecDeque::new());

/// `struct iovec`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Piece(pub *mut u8, pub usize);

/// Writes `pieces` so that nothing comes between them.
///
/// # Safety
///
/// Each must be as long as it is said to be.
pub unsafe fn write(descriptor: c_int, pieces: &[Piece]) -> usize {
    system::hold_console(&mut || {
        for piece in pieces {
            // SAFETY: The caller's promise.
            system::write(descriptor == 2, unsafe { array(piece.0, piece.1) });
        }
    });
    pieces.iter().map(|piece| piece.1).sum()
}

/// Waits for a typed line or for piped bytes, and adds them to what is pending. At the end there are none.
pub fn fetch(_right: &Locked<'_>) {
    /// At 115200 baud, this is less than the smallest FIFO lasts.
    const STEP: Duration = Duration::from_micros(500);
    while !system::has_input() {
        interruption::attend(Cancels::Always);
        system::doze(system::now() + STEP);
    }
    system::read(&mut |bytes| PENDING.with(|pending| pending.extend(bytes)));
}

/// Moves what fits from the front of `pending`.
pub fn take(pending: &mut VecDeque<u8>, into: &mut [u8]) -> usize {
    let count = pending.len().min(into.len());
    into[..count].copy_from_slice(&pending.make_contiguous()[..count]);
    pending.drain(..count);
    count
}

/// It waits only if nothing has come.
pub fn read(into: &mut [u8]) -> usize {
    let right = LOCKS[0].locked(Cancels::Always);
    if !into.is_empty() && PENDING.with(|pending| pending.is_empty()) {
        fetch(&right);
    }
    PENDING.with(|pending| take(pending, into))
}

/// The input is ready once a key has been pressed, though reading then waits for the whole line.
pub fn readiness(descriptor: c_int) -> u32 {
    match descriptor {
        0 if PENDING.with(|pending| !pending.is_empty()) || system::has_input() => POLLIN,
        0 => 0,
        _ => POLLOUT,
    }
}
