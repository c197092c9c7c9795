//! Mutexes, and spin locks.

use core::cell::Cell;
use core::ffi::c_int;
use core::mem::{MaybeUninit, offset_of};
use core::sync::atomic::Ordering::Relaxed;

use super::ceiling::{self, CEILING, Kind, PROTECTS, ceiling_of, with_ceiling};
use super::word::Word;
use super::{busy_unless, code, give};
use crate::exports::errno::{EBUSY, EDEADLK, EINVAL, EPERM};
use crate::exports::interruption::Cancels;
use crate::exports::time::{Deadline, REALTIME, Time};
use crate::{arch, system};

pub const RECURSIVE: c_int = 1;
const ERROR_CHECKING: c_int = 2;
const ADAPTIVE: c_int = 3;

/// Added to a mutex's kind, as in glibc, if its holder inherits the priority of its waiters.
pub const INHERITS: c_int = 32;
/// The bits of the kind that hold its type.
pub const TYPE: c_int = 3;
/// Set in any lock's attributes by `PTHREAD_PROCESS_SHARED`. With one process that changes nothing.
pub const SHARED: c_int = 128;

/// `pthread_mutex_t`. Only the holder touches the cells.
#[repr(C)]
pub struct Mutex {
    word: Word,
    /// How many times the holder has locked it again.
    depth: Cell<u32>,
    kind: Kind,
}

// SAFETY: Only the holder touches the cells.
unsafe impl Sync for Mutex {}

const _: () = assert!(offset_of!(Mutex, kind.bits) == arch::MUTEX_KIND_OFFSET);

/// Unlocks a mutex when it is dropped, as when its holder is cancelled.
pub struct Locked<'a>(&'a Mutex);

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        self.0.unlock();
    }
}

impl Mutex {
    const fn new(kind: c_int) -> Self {
        Self {
            word: Word::new(),
            depth: Cell::new(0),
            kind: Kind::new(kind),
        }
    }

    pub const fn recursive() -> Self {
        Self::new(RECURSIVE)
    }

    #[inline(always)]
    fn kind(&self) -> c_int {
        self.kind.bits.load(Relaxed)
    }

    /// Returns the old ceiling. As POSIX allows, it takes the mutex without rising to that.
    fn set_ceiling(&self, level: c_int) -> Result<u8, c_int> {
        let kind = with_ceiling(
            self.kind.ceiling().map(|_| self.kind()).ok_or(EINVAL)?,
            level,
        )?;
        let change = || ceiling_of(self.kind.bits.swap(kind, Relaxed));
        if self.word.is_held_here() {
            let old = change();
            return ceiling::adjust(None).map(|()| old);
        }
        self.word.lock(true, Cancels::Never, None)?;
        let old = change();
        self.word.unlock();
        Ok(old)
    }

    /// Takes a recursive mutex again, if the caller holds it.
    fn reenter(&self) -> bool {
        let again = self.kind() & TYPE == RECURSIVE && self.word.is_held_here();
        if again {
            self.depth.set(self.depth.get() + 1);
        }
        again
    }

    /// The thread that holds it, unless that is the caller.
    pub fn other_holder(&self) -> Option<u32> {
        Some(self.word.holder()).filter(|&holder| holder != 0 && holder != system::thread_id())
    }

    /// Has `take` lock the word, at the ceiling if there is one.
    fn protected(&self, take: impl FnOnce() -> Result<(), c_int>) -> c_int {
        code(match self.kind.ceiling() {
            Some(_) => ceiling::lock(&self.kind, take),
            None => take(),
        })
    }

    pub fn try_lock(&self) -> c_int {
        match self.reenter() {
            true => 0,
            false => self.protected(|| self.word.try_lock().then_some(()).ok_or(EBUSY)),
        }
    }

    #[inline(always)]
    pub fn lock(&self, cancels: Cancels, deadline: Option<Deadline<'_>>) -> c_int {
        match self.kind() {
            0 => code(self.word.lock(false, cancels, deadline)),
            _ => self.lock_by_kind(cancels, deadline),
        }
    }

    /// For a recursive mutex of the library's own, which cannot fail to be locked.
    pub fn locked(&self, cancels: Cancels) -> Locked<'_> {
        self.lock_by_kind(cancels, None);
        Locked(self)
    }

    #[inline(never)]
    fn lock_by_kind(&self, cancels: Cancels, deadline: Option<Deadline<'_>>) -> c_int {
        match self.kind() & TYPE {
            RECURSIVE if self.reenter() => 0,
            ERROR_CHECKING if self.word.is_held_here() => EDEADLK,
            _ => {
                self.protected(|| (self.word).lock(self.kind() & INHERITS != 0, cancels, deadline))
            }
        }
    }

    #[inline(always)]
    pub fn unlock(&self) -> c_int {
        if self.kind() != 0 {
            return self.unlock_by_kind();
        }
        self.word.unlock();
        0
    }

    #[inline(never)]
    fn unlock_by_kind(&self) -> c_int {
        // As in glibc, any thread may unlock an ordinary or an adaptive mutex.
        if self.kind() != ADAPTIVE && !self.word.is_held_here() {
            return EPERM;
        }
        match self.depth.get().checked_sub(1) {
            Some(depth) => self.depth.set(depth),
            None if self.kind.ceiling().is_none() => self.word.unlock(),
            None => {
                ceiling::forget(&self.kind);
                self.word.unlock();
                return code(ceiling::adjust(None));
            }
        }
        0
    }
}

#[export]
pub extern "C-unwind" fn pthread_mutex_init(
    mutex: &mut MaybeUninit<Mutex>,
    kind: Option<&c_int>,
) -> c_int {
    let kind = kind.map_or(0, |kind| kind & !SHARED);
    let unused = if kind & PROTECTS == 0 { CEILING } else { 0 };
    mutex.write(Mutex::new(kind & !unused));
    0
}

forward! {
    fn pthread_mutex_destroy(mutex: &Mutex) -> c_int = busy_unless(mutex.word.is_free());
    fn pthread_mutex_lock(mutex: &Mutex) -> c_int = mutex.lock(Cancels::IfAsynchronous, None);
    fn pthread_mutex_unlock(mutex: &Mutex) -> c_int = mutex.unlock();
    fn pthread_mutex_trylock(mutex: &Mutex) -> c_int = mutex.try_lock();
    fn pthread_mutex_timedlock(mutex: &Mutex, deadline: &Time) -> c_int = pthread_mutex_clocklock(mutex, REALTIME, deadline);
    fn pthread_mutex_clocklock(mutex: &Mutex, clock: c_int, deadline: &Time) -> c_int =
        mutex.lock(Cancels::IfAsynchronous, deadline.on(clock));
    fn pthread_mutex_getprioceiling(mutex: &Mutex, level: &mut MaybeUninit<c_int>) -> c_int =
        mutex.kind.ceiling().map_or(EINVAL, |ceiling| give(level, ceiling.into()));
    fn pthread_mutex_setprioceiling(mutex: &Mutex, level: c_int, old: Option<&mut MaybeUninit<c_int>>) -> c_int =
        code(mutex.set_ceiling(level).map(|ceiling| _ = old.map(|old| old.write(ceiling.into()))));

    // A spin lock sleeps too, since its holder may be waiting for its turn on this core.
    fn pthread_spin_init(lock: *mut u32, _shared: c_int) -> c_int = { lock.write(0); 0 };
    fn pthread_spin_destroy(lock: &Word) -> c_int = busy_unless(lock.is_free());
    fn pthread_spin_lock(lock: &Word) -> c_int = code(lock.lock(false, Cancels::IfAsynchronous, None));
    fn pthread_spin_trylock(lock: &Word) -> c_int = busy_unless(lock.try_lock());
    fn pthread_spin_unlock(lock: &Word) -> c_int = { lock.unlock(); 0 };
}
