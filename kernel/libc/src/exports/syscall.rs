//! `syscall`, for the calls that programs make without a wrapper.

use core::cell::Cell;
use core::ffi::c_int;
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use core::time::Duration;

use landingpad_files::linux;

use super::errno::{self, EAGAIN, EINVAL, ENOSYS, ETIMEDOUT, fail};
use super::interruption::{self, Cancels, shielded};
use super::time::{self, MONOTONIC, REALTIME, Time};
use super::{descriptor, process, random, route};
use crate::system::{self, Waited, Who};

/// The locks of Rust's `std` never hand themselves over, so a thread that takes one again at once
/// would starve its waiter. An ordinary thread therefore lets those that it wakes run now and then.
fn wake(word: *const AtomicU32, count: usize) -> usize {
    const PERIOD: Duration = Duration::from_millis(10);
    #[thread_local]
    static NEXT_YIELD: Cell<Duration> = Cell::new(Duration::ZERO);
    let woken = system::futex_wake(word, count);
    if woken != 0 && !system::is_masked() && system::now() >= NEXT_YIELD.get() {
        NEXT_YIELD.set(system::now() + PERIOD);
        // SAFETY: No handle is named.
        if unsafe { system::schedule(Who::Caller) }.level == 0 {
            system::yield_now();
        }
    }
    woken
}

fn futex(
    word: &AtomicU32,
    operation: c_int,
    value: u32,
    time: impl FnOnce() -> Option<Time>,
) -> isize {
    const WAIT: c_int = 0;
    const WAKE: c_int = 1;
    const WAIT_BITSET: c_int = 9;
    const WAKE_BITSET: c_int = 10;
    const PRIVATE: c_int = 128;
    const BY_DATE: c_int = 256;
    // A set of bits is taken as all of them, which at worst wakes a waiter for no reason.
    let time = match operation & !(PRIVATE | BY_DATE) {
        WAKE | WAKE_BITSET => return wake(word, value as usize) as isize,
        WAIT | WAIT_BITSET => time(),
        _ => return fail(ENOSYS, -1),
    };
    interruption::attend(Cancels::Never);
    let outcome = match time.as_ref().map(|time| (time, time.duration())) {
        Some((_, None)) => Err(EINVAL),
        _ if word.load(Relaxed) != value => Err(EAGAIN),
        None => time::wait(word, value, None),
        Some((_, Some(duration))) if operation & WAIT_BITSET == 0 => {
            let deadline = system::now().saturating_add(duration);
            match system::futex_wait(word, value, Some(deadline)) {
                Waited::Unwoken if system::now() >= deadline => Err(ETIMEDOUT),
                waited => Ok(waited),
            }
        }
        Some((time, _)) if operation & BY_DATE == 0 => time::wait(word, value, time.on(MONOTONIC)),
        Some((time, _)) => time::wait(word, value, time.on(REALTIME)),
    };
    outcome.map_or_else(|error| fail(error, -1), |_| 0)
}

/// C passes the variable arguments as it does these, which are whatever was left in the registers
/// if the call has fewer.
#[export]
unsafe extern "C-unwind" fn syscall(
    number: usize,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> isize {
    fn at<T>(address: usize) -> *mut T {
        ptr::with_exposed_provenance_mut(address)
    }
    // SAFETY: The arguments are those of the call that the number names.
    unsafe {
        let result = |address| &mut *at::<MaybeUninit<Time>>(address);
        match number as u32 {
            linux::__NR_futex => futex(&*at(a), b as c_int, c as u32, || {
                at::<Time>(d).as_ref().copied()
            }),
            // A program's own `clock_gettime` may be built on this.
            linux::__NR_clock_gettime => time::system_time(a as c_int, result(b)) as isize,
            linux::__NR_clock_getres => {
                time::clock_getres(a as c_int, at::<MaybeUninit<Time>>(b).as_mut()) as isize
            }
            linux::__NR_gettimeofday => time::gettimeofday(
                at::<MaybeUninit<Time>>(a).as_mut(),
                at::<MaybeUninit<_>>(b).as_mut(),
            ) as isize,
            linux::__NR_nanosleep => shielded(|| time::nanosleep(&*at(a), at(b))) as isize,
            linux::__NR_clock_nanosleep => {
                match shielded(|| time::sleep_by(a as c_int, b as c_int, &*at(c), at(d))) {
                    0 => 0,
                    error => fail(error, -1),
                }
            }
            linux::__NR_getrandom => random::getrandom(at(a), b, c as u32),
            linux::__NR_write => shielded(|| descriptor::write(a as c_int, at(b), c)),
            linux::__NR_getpid => process::PROCESS_ID as isize,
            linux::__NR_gettid => system::thread_id() as isize,
            linux::__NR_sched_yield => {
                system::yield_now();
                0
            }
            linux::__NR_exit_group => system::halt(a as u8),
            number => {
                let all = [a, b, c, d, e, f];
                let to_table = || Some(route::TABLE.get()?(number, &all));
                let served = shielded(|| route::to_files(number, &all).or_else(to_table));
                served.map_or_else(|| fail(ENOSYS, -1), route::finish)
            }
        }
    }
}

/// Carries out one of Linux's system calls as its kernel does: an error is returned negated, and
/// `errno` is left alone.
///
/// # Safety
///
/// The arguments must be what the call of that number takes.
pub unsafe fn system_call(number: usize, [a, b, c, d, e, f]: [usize; 6]) -> isize {
    let before = errno::current();
    // SAFETY: The contract is the same.
    match unsafe { syscall(number, a, b, c, d, e, f) } {
        -1 => fail(before, -errno::current() as isize),
        result => result,
    }
}
