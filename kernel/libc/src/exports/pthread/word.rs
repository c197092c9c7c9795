//! The lock of one word that mutexes, and the library's own locks, are made of.

use core::cell::UnsafeCell;
use core::ffi::c_int;
use core::ops::{Deref, DerefMut};
use core::ptr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed};
use core::time::Duration;

use super::{CONTENDED, refuse_to_wait_for};
use crate::exports::interruption::{self, Cancels};
use crate::exports::time::Deadline;
use crate::system;

/// The id of the thread that holds a lock, or zero, and perhaps [`CONTENDED`].
#[repr(transparent)]
pub struct Word(AtomicU32);

impl Word {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    pub fn of(word: &AtomicU32) -> &Self {
        // SAFETY: It is transparent.
        unsafe { &*ptr::from_ref(word).cast() }
    }

    #[inline]
    pub fn try_lock(&self) -> bool {
        (self
            .0
            .compare_exchange(0, system::thread_id(), Acquire, Relaxed))
        .is_ok()
    }

    #[inline(always)]
    pub fn lock(
        &self,
        inherits: bool,
        cancels: Cancels,
        deadline: Option<Deadline<'_>>,
    ) -> Result<(), c_int> {
        let is_usual = || deadline.is_none() && !interruption::is_possible();
        if self.try_lock() || is_usual() && system::futex_lock(&self.0, inherits, None) {
            Ok(())
        } else {
            self.wait(inherits, Some(cancels), deadline)
        }
    }

    /// Takes a lock that the library holds only for a moment, and runs no handler of a signal meanwhile.
    pub fn lock_briefly(&self) {
        if !self.try_lock() {
            let _ = self.wait(true, None, None);
        }
    }

    #[inline(never)]
    fn wait(
        &self,
        inherits: bool,
        cancels: Option<Cancels>,
        deadline: Option<Deadline<'_>>,
    ) -> Result<(), c_int> {
        let attempt = |until| system::futex_lock(&self.0, inherits, until);
        loop {
            cancels.map(interruption::attend);
            let is_taken = match deadline {
                Some(deadline) => deadline
                    .attempt(|until| attempt(Some(until)).then_some(()))?
                    .is_some(),
                // POSIX has this wait for good, and some programs count on being got out of it.
                None if self.is_held_here() && interruption::may_rescue(cancels) => {
                    attempt(Some(Duration::MAX))
                }
                None if self.is_held_here() => {
                    system::abort(format_args!("deadlock: this core already holds the mutex"))
                }
                None => {
                    refuse_to_wait_for(self.holder(), "a mutex");
                    attempt(None)
                }
            };
            if is_taken {
                return Ok(());
            }
        }
    }

    #[inline]
    pub fn unlock(&self) {
        system::futex_unlock(&self.0);
    }

    #[inline]
    pub fn holder(&self) -> u32 {
        self.0.load(Relaxed) & !CONTENDED
    }

    pub fn is_free(&self) -> bool {
        self.0.load(Relaxed) == 0
    }

    pub fn is_held_here(&self) -> bool {
        self.holder() == system::thread_id()
    }
}

/// A value of the library's own, for which a thread may have to sleep.
pub struct Guarded<T>(Word, UnsafeCell<T>);

// SAFETY: Only the holder of the word reaches the value.
unsafe impl<T: Send> Sync for Guarded<T> {}

/// The holder's way to such a value.
pub struct Guard<'a, T>(&'a Guarded<T>);

impl<T> Guarded<T> {
    pub const fn new(value: T) -> Self {
        Self(Word::new(), UnsafeCell::new(value))
    }

    pub fn lock(&self) -> Guard<'_, T> {
        self.0.lock_briefly();
        Guard(self)
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: The word is held.
        unsafe { &*self.0.1.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: The word is held, by this guard alone.
        unsafe { &mut *self.0.1.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        self.0.0.unlock();
    }
}
