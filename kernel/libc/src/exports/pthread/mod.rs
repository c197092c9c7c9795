//! POSIX threads, and their locks, all of which wait on the system's futex.
//!
//! Each type is the start of glibc's, whose static initialisers fill it with zeros.

pub mod attributes;
mod barrier;
mod c11;
mod ceiling;
mod cleanup;
mod condition;
mod keys;
pub mod mutex;
mod named;
pub mod once;
mod rwlock;
mod scheduling;
mod semaphore;
mod thread;
pub mod word;

use core::ffi::c_int;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::errno::{EBUSY, code, give};
use super::interruption::{self, Cancels};
use super::time::{Deadline, wait};
use crate::system;

/// Set in a lock's word, above the holder's id, while a thread may be asleep on it.
const CONTENDED: u32 = 1 << 30;

const EVERYONE: usize = usize::MAX;

/// Makes libstdc++ count references atomically, for another core may start at any time.
#[export]
static __libc_single_threaded: u8 = 0;

/// Marks a lock that was `seen` to be held as contended, and sleeps on it.
fn contend(word: &AtomicU32, seen: u32, deadline: Option<Deadline<'_>>) -> Result<(), c_int> {
    interruption::attend(Cancels::Never);
    match word.compare_exchange(seen, seen | CONTENDED, Relaxed, Relaxed) {
        Ok(_) => wait(word, seen | CONTENDED, deadline).map(drop),
        Err(_) => Ok(()),
    }
}

/// Ends the run if `holder` cannot run while the caller waits.
#[inline]
fn refuse_to_wait_for(holder: u32, what: &str) {
    if system::excludes(holder) {
        system::abort(format_args!(
            "deadlock: a core and its interrupt handler both want {what}"
        ));
    }
}

fn busy_unless(done: bool) -> c_int {
    if done { 0 } else { EBUSY }
}
