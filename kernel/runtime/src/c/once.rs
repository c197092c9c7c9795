//! Cores as the C library's threads: their ids, their keys, and doing something once among them.

use core::cell::Cell;
use core::ffi::{c_int, c_uint, c_void};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::{hint, mem, ptr};

use super::errno::{EAGAIN, EINVAL};
use crate::fatal;

/// Makes libstdc++ count references atomically, for another core may start at any time.
#[export]
static __libc_single_threaded: u8 = 0;

/// A number for this core, which is neither zero nor `u32::MAX`.
pub fn core_id() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    #[thread_local]
    static ID: Cell<u32> = Cell::new(0);
    if ID.get() == 0 {
        let _masked = crate::arch::cpu::IrqsMasked::new();
        // A handler may have got here first.
        if ID.get() == 0 {
            ID.set(NEXT.fetch_add(1, Relaxed));
        }
    }
    ID.get()
}

/// `pthread_once_t`. It is zero, or done, or the id of the core that is at work.
#[repr(transparent)]
pub struct Once(AtomicU32);

impl Once {
    const DONE: u32 = u32::MAX;

    /// Waits until the work is done, or is this core's to do, which is returned as true.
    pub fn begin(&self, what: &str) -> bool {
        let this = core_id();
        loop {
            match self.0.compare_exchange_weak(0, this, Acquire, Acquire) {
                Ok(_) => return true,
                Err(Self::DONE) => return false,
                Err(worker) if worker == this => fatal::abort(format_args!(
                    "deadlock: this core has reached {what} that it is still initialising, \
                     by recursion or from an interrupt handler"
                )),
                Err(_) => hint::spin_loop(),
            }
        }
    }

    /// Says that the work is done.
    pub fn finish(&self) {
        self.0.store(Self::DONE, Release);
    }

    /// Leaves the work to the next core that wants it.
    pub fn give_up(&self) {
        self.0.store(0, Release);
    }
}

#[export]
extern "C-unwind" fn pthread_once(once: &Once, work: extern "C-unwind" fn()) -> c_int {
    struct Attempt<'a>(&'a Once);
    impl Drop for Attempt<'_> {
        fn drop(&mut self) {
            self.0.give_up();
        }
    }

    if once.begin("a once flag") {
        let attempt = Attempt(once);
        work();
        mem::forget(attempt);
        once.finish();
    }
    0
}

#[export]
extern "C" fn pthread_self() -> usize {
    core_id() as usize
}

#[export]
extern "C" fn pthread_equal(a: usize, b: usize) -> c_int {
    (a == b).into()
}

#[export]
extern "C" fn sched_yield() -> c_int {
    hint::spin_loop();
    0
}

const KEYS: usize = 16;

static KEYS_MADE: AtomicU32 = AtomicU32::new(0);

#[thread_local]
static VALUES: [Cell<*mut c_void>; KEYS] = [const { Cell::new(ptr::null_mut()) }; KEYS];

/// A key's destructor is for the end of a thread, and like Linux's main thread a core has none.
#[export]
extern "C" fn pthread_key_create(key: &mut mem::MaybeUninit<c_uint>, _destructor: usize) -> c_int {
    let next = |made| (made < KEYS as u32).then_some(made + 1);
    KEYS_MADE
        .try_update(Relaxed, Relaxed, next)
        .map_or(EAGAIN, |new| {
            key.write(new);
            0
        })
}

/// Code that was built against glibc before 2.34 locks nothing unless this symbol exists.
#[export]
extern "C" fn __pthread_key_create(key: &mut mem::MaybeUninit<c_uint>, destructor: usize) -> c_int {
    pthread_key_create(key, destructor)
}

/// Keys are not used again, so there is nothing to clear.
#[export]
extern "C" fn pthread_key_delete(key: c_uint) -> c_int {
    if key < KEYS_MADE.load(Relaxed) {
        0
    } else {
        EINVAL
    }
}

#[export]
extern "C" fn pthread_getspecific(key: c_uint) -> *mut c_void {
    VALUES.get(key as usize).map_or(ptr::null_mut(), Cell::get)
}

#[export]
extern "C" fn pthread_setspecific(key: c_uint, value: *mut c_void) -> c_int {
    VALUES.get(key as usize).map_or(EINVAL, |slot| {
        slot.set(value);
        0
    })
}
