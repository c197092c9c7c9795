//! Clocks, sleeping, and the deadlines of timed waits.
//!
//! The system has the date, the time since reset, and the time that threads have run.
//! A program may supply its own `clock_gettime`, so all else reads the time through that, in [`read`].

use core::cell::Cell;
use core::ffi::{c_int, c_uint};
use core::mem::MaybeUninit;
use core::sync::atomic::AtomicU32;
use core::time::Duration;

use super::errno::{EINTR, EINVAL, ESRCH, ETIMEDOUT, code, fail, give};
use super::interruption;
use super::process::PROCESS_ID;
use super::record::{MAIN, Record};
use crate::shared::Hook;
use crate::system::{self, Waited, Who};

pub const REALTIME: c_int = 0;
pub const MONOTONIC: c_int = 1;
const PROCESS_TIME: c_int = 2;
const THREAD_TIME: c_int = 3;

/// Whether a clock gives the date, or `None` if it is not one that every program has.
fn is_date(clock: c_int) -> Option<bool> {
    const REALTIME_COARSE: c_int = 5;
    const BOOTTIME: c_int = 7;
    const TAI: c_int = 11;
    match clock {
        REALTIME | REALTIME_COARSE | TAI => Some(true),
        MONOTONIC..=BOOTTIME => Some(false),
        _ => None,
    }
}

/// Reads a clock that [`clock_of`] has given out.
// SAFETY: That is a function pointer.
static READ_ANOTHERS: Hook<fn(c_int) -> Option<Duration>> = unsafe { Hook::new() };

/// The clock of a thread's running time: the low bits of its id, made negative.
fn clock_of(thread: &Record) -> c_int {
    fn number(thread: &Record) -> c_int {
        thread.id() as c_int | c_int::MIN
    }
    READ_ANOTHERS.set(|clock| {
        let thread = match clock == number(&MAIN) {
            true => Record::find(MAIN.id()).ok(),
            false => Record::find_by(clock as usize, |thread| number(thread) == clock),
        }?;
        // SAFETY: The record keeps the handle.
        Some(unsafe { system::time_of(thread.who()) })
    });
    match thread.who() {
        Who::Caller => THREAD_TIME,
        _ => number(thread),
    }
}

fn system_reading(clock: c_int) -> Option<Duration> {
    match clock {
        ..0 => READ_ANOTHERS.get()?(clock),
        PROCESS_TIME => Some(system::process_time()),
        // SAFETY: No handle is named.
        THREAD_TIME => Some(unsafe { system::time_of(Who::Caller) }),
        _ if is_date(clock)? => Some(system::date()),
        _ => Some(system::now()),
    }
}

/// `struct timespec`, and with microseconds for its fraction `struct timeval`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Time {
    seconds: i64,
    fraction: i64,
}

impl Time {
    /// The value of a `timespec`, if it is a valid one.
    pub fn duration(&self) -> Option<Duration> {
        let nanoseconds = u32::try_from(self.fraction)
            .ok()
            .filter(|&n| n < 1_000_000_000)?;
        Some(Duration::new(self.seconds.try_into().ok()?, nanoseconds))
    }

    /// The deadline at which `clock` reads this.
    pub fn on(&self, clock: c_int) -> Option<Deadline<'_>> {
        Some(Deadline { clock, time: self })
    }
}

impl From<Duration> for Time {
    fn from(duration: Duration) -> Self {
        Self {
            seconds: duration.as_secs() as i64,
            fraction: duration.subsec_nanos().into(),
        }
    }
}

/// `clock_gettime` as the system has it.
pub fn system_time(clock: c_int, result: &mut MaybeUninit<Time>) -> c_int {
    system_reading(clock).map_or_else(|| fail(EINVAL, -1), |now| give(result, now.into()))
}

/// What `clock` reads. The system answers for a program's `clock_gettime` that lacks this clock, or
/// that is itself built on a function such as `gettimeofday`.
pub fn read(clock: c_int) -> Time {
    #[thread_local]
    static IS_READING: Cell<bool> = Cell::new(false);
    let (mut time, was_reading) = (MaybeUninit::zeroed(), IS_READING.replace(true));
    // SAFETY: A `Time` is two numbers, which is all that the function writes.
    unsafe {
        if was_reading || clock_gettime(clock, &mut time) != 0 {
            system_time(clock, &mut time);
        }
        IS_READING.set(was_reading);
        time.assume_init()
    }
}

/// How soon a wait until `clock` reads `end` must look at it again, or `None` if the wait is over.
fn next_look(clock: c_int, end: Duration) -> Option<Duration> {
    /// The date may be set at any moment, and nothing tells of a step in a clock of the program's.
    const LONGEST_BY_DATE: Duration = Duration::from_millis(100);
    match end.saturating_sub(read(clock).duration().unwrap_or_default()) {
        Duration::ZERO => None,
        left if is_date(clock) == Some(true) => Some(left.min(LONGEST_BY_DATE)),
        left => Some(left),
    }
}

/// The end of a timed wait.
#[derive(Clone, Copy)]
pub struct Deadline<'a> {
    clock: c_int,
    time: &'a Time,
}

impl Deadline<'_> {
    /// Lets `wait` wait until the reading of the system's clock that it is given, or less long.
    /// Returns its result. If it has none, the error says that the deadline has passed or is invalid.
    #[inline(never)]
    pub fn attempt<R>(self, wait: impl FnOnce(Duration) -> Option<R>) -> Result<Option<R>, c_int> {
        let Self { clock, time } = self;
        // A time before the clock's start has passed like any other.
        let seconds = time.seconds.max(0);
        let end = Time { seconds, ..*time }.duration();
        let end = end
            .filter(|_| matches!(clock, REALTIME | MONOTONIC))
            .ok_or(EINVAL)?;
        let look = || next_look(clock, end).filter(|_| time.seconds >= 0);
        match wait(look().unwrap_or_default().saturating_add(system::now())) {
            None if look().is_none() => Err(ETIMEDOUT),
            result => Ok(result),
        }
    }
}

/// Sleeps while `word` is `expected`, or less long. The error is that of the deadline. A thread that
/// has been woken never has one, however late it runs, or the wake would be lost to the others.
#[inline]
pub fn wait(
    word: &AtomicU32,
    expected: u32,
    deadline: Option<Deadline<'_>>,
) -> Result<Waited, c_int> {
    let Some(deadline) = deadline else {
        return Ok(system::futex_wait(word, expected, None));
    };
    let wait = |until| {
        Some(system::futex_wait(word, expected, Some(until))).filter(|&it| it != Waited::Unwoken)
    };
    Ok(deadline.attempt(wait)?.unwrap_or(Waited::Unwoken))
}

#[export]
pub extern "C-unwind" fn gettimeofday(
    result: Option<&mut MaybeUninit<Time>>,
    zone: Option<&mut MaybeUninit<[c_int; 2]>>,
) -> c_int {
    if let Some(result) = result {
        result.write(read(REALTIME)).fraction /= 1000;
    }
    if let Some(zone) = zone {
        zone.write([0; 2]);
    }
    0
}

fn set_date(time: Time) -> c_int {
    match time.duration().is_some_and(system::set_date) {
        true => 0,
        false => fail(EINVAL, -1),
    }
}

/// Like Linux, it gives the unit of the readings, and not the counter's period.
#[export]
pub extern "C-unwind" fn clock_getres(
    clock: c_int,
    result: Option<&mut MaybeUninit<Time>>,
) -> c_int {
    if let Some(result) = result {
        result.write(Time::default()).fraction = 1;
    }
    system_reading(clock).map_or_else(|| fail(EINVAL, -1), |_| 0)
}

#[export]
extern "C-unwind" fn time(copy: Option<&mut MaybeUninit<i64>>) -> i64 {
    let seconds = read(REALTIME).seconds;
    copy.map_or(seconds, |copy| *copy.write(seconds))
}

#[export]
extern "C-unwind" fn timespec_get(result: &mut MaybeUninit<Time>, base: c_int) -> c_int {
    const TIME_UTC: c_int = 1;
    if base == TIME_UTC {
        result.write(read(REALTIME));
    }
    (base == TIME_UTC).into()
}

/// Waits for at least `duration`, unless the handler of a signal runs. The error is what is left then.
fn rest(duration: Duration) -> Result<(), Duration> {
    let end = system::now().saturating_add(duration);
    loop {
        let interrupted = interruption::check();
        // The first reading of the clock may have come at the very end of its tick.
        let Some(left) = end.checked_sub(system::now()) else {
            return Ok(());
        };
        interrupted.or(Err(left))?;
        system::doze(end.saturating_add(Duration::from_nanos(1)));
    }
}

/// The same until `clock` reads `end`.
fn rest_until(clock: c_int, end: Duration) -> Result<(), Duration> {
    /// A clock of running time goes slowly while this thread sleeps, and looking at it is what moves it.
    const SHORTEST_BY_RUNNING: Duration = Duration::from_millis(1);
    let shortest = SHORTEST_BY_RUNNING * u32::from(clock == PROCESS_TIME);
    let left = |_| next_look(clock, end).unwrap_or_default();
    let mut interrupted = interruption::check();
    while let Some(duration) = next_look(clock, end) {
        interrupted.map_err(left)?;
        interrupted = rest(duration.max(shortest)).or(Err(EINTR));
    }
    Ok(())
}

/// `clock_nanosleep`, under a name that a program's own cannot replace, for that may call `nanosleep`.
///
/// # Safety
///
/// `left` must be null or writable. It may be the same as `time`.
pub unsafe fn sleep_by(clock: c_int, flags: c_int, time: *const Time, left: *mut Time) -> c_int {
    const TIMER_ABSTIME: c_int = 1;
    // SAFETY: The caller's promise.
    let (time, is_relative) = (unsafe { *time }.duration(), flags & TIMER_ABSTIME == 0);
    let now = || read(clock).duration().unwrap_or_default();
    let outcome = match is_date(clock).and(time).filter(|_| clock != THREAD_TIME) {
        None => return EINVAL,
        Some(end) if !is_relative => rest_until(clock, end),
        Some(duration) if clock == PROCESS_TIME => {
            rest_until(clock, now().saturating_add(duration))
        }
        Some(duration) => rest(duration),
    };
    if let (Err(rest), true) = (outcome, is_relative && !left.is_null()) {
        // SAFETY: As above.
        unsafe { left.write(rest.into()) };
    }
    outcome.map_or(EINTR, |()| 0)
}

forward! {
    fn clock_gettime(clock: c_int, result: &mut MaybeUninit<Time>) -> c_int = system_time(clock, result);
    fn clock_settime(clock: c_int, time: &Time) -> c_int = if clock == REALTIME { set_date(*time) } else { fail(EINVAL, -1) };
    // Linux's own time zone, which is the second argument, has no effect on the time.
    fn settimeofday(time: Option<&Time>) -> c_int =
        time.map_or(0, |time| set_date(Time { fraction: time.fraction.saturating_mul(1000), ..*time }));
    fn clock() -> i64 = read(PROCESS_TIME).duration().unwrap_or_default().as_micros() as i64;
    fn difftime(later: i64, earlier: i64) -> f64 = (i128::from(later) - i128::from(earlier)) as f64;
    fn pthread_getcpuclockid(thread: usize, clock: &mut MaybeUninit<c_int>) -> c_int =
        code(Record::find(thread).map(|thread| _ = clock.write(clock_of(&thread))));
    fn clock_getcpuclockid(process: c_int, clock: &mut MaybeUninit<c_int>) -> c_int =
        if matches!(process, 0 | PROCESS_ID) { give(clock, PROCESS_TIME) } else { ESRCH };
    fn clock_nanosleep(clock: c_int, flags: c_int, time: *const Time, left: *mut Time) -> c_int = sleep_by(clock, flags, time, left);
    fn nanosleep(duration: *const Time, left: *mut Time) -> c_int = match sleep_by(MONOTONIC, 0, duration, left) {
        0 => 0,
        error => fail(error, -1),
    };
    fn usleep(microseconds: c_uint) -> c_int = rest(Duration::from_micros(microseconds.into())).map_or_else(|_| fail(EINTR, -1), |()| 0);
    fn sleep(seconds: c_uint) -> c_uint =
        rest(Duration::from_secs(seconds.into())).map_or_else(|left| fail(EINTR, left.as_secs() as c_uint), |()| 0);
    fn pause() -> c_int = { let _ = rest(Duration::MAX); fail(EINTR, -1) };
}
