//! Time, by the counter that all cores share, and the date.

use core::ops::{Add, AddAssign, Sub};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use core::time::Duration;
use core::{fmt, hint};

use crate::arch::cpu;

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// A reading of a clock that never goes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(pub(crate) u64);

impl Instant {
    /// A deadline that does not come.
    pub(crate) const NEVER: Self = Self(u64::MAX);

    /// The present.
    #[inline]
    pub fn now() -> Self {
        Self(cpu::counter())
    }

    /// The time from this instant to the present.
    pub fn elapsed(self) -> Duration {
        Self::now() - self
    }

    /// The time from `earlier` to this instant, or zero if that is later.
    pub fn duration_since(self, earlier: Self) -> Duration {
        let (ticks, rate) = (self.0.saturating_sub(earlier.0), cpu::counter_frequency());
        Duration::new(
            ticks / rate,
            (ticks % rate * NANOS_PER_SECOND / rate) as u32,
        )
    }

    /// The first tick that is at least `duration` later, if the counter gets that far.
    pub fn checked_add(self, duration: Duration) -> Option<Self> {
        let rate = cpu::counter_frequency();
        let fraction = (u64::from(duration.subsec_nanos()) * rate).div_ceil(NANOS_PER_SECOND);
        let ticks = duration
            .as_secs()
            .checked_mul(rate)?
            .checked_add(fraction)?;
        self.0.checked_add(ticks).map(Self)
    }
}

/// Stops at the counter's last tick, so that `Duration::MAX` can stand for "never".
impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        self.checked_add(duration).unwrap_or(Self::NEVER)
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.duration_since(earlier)
    }
}

/// The nanoseconds from 1970 to the counter's zero, modulo 2^64.
static DATE_AT_ZERO: AtomicU64 = AtomicU64::new(0);

/// The time since 1970 began in UTC, which is also what `std`'s `SystemTime` and C's `time` give.
/// Until [`set_date`], it counts from reset.
pub fn date() -> Duration {
    let at_zero = DATE_AT_ZERO.load(Relaxed);
    Duration::from_nanos(at_zero.wrapping_add(Instant(0).elapsed().as_nanos() as u64))
}

/// Sets the [`date`], until the next reset. An [`Instant`] is not affected.
pub fn set_date(since_1970: Duration) -> Result<(), DateTooLate> {
    let date = i64::try_from(since_1970.as_nanos()).map_err(|_| DateTooLate(since_1970))?;
    let at_zero = date
        .cast_unsigned()
        .wrapping_sub(Instant(0).elapsed().as_nanos() as u64);
    DATE_AT_ZERO.store(at_zero, Relaxed);
    Ok(())
}

/// A date after April 2262, when the nanoseconds since 1970 outgrow an `i64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DateTooLate(pub Duration);

impl fmt::Display for DateTooLate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} s since 1970 is after April 2262", self.0.as_secs())
    }
}

impl core::error::Error for DateTooLate {}

/// Spins for at least `duration`.
pub fn delay(duration: Duration) {
    let end = Instant::now() + duration;
    // The first reading may have come at the very end of its tick.
    while Instant::now() <= end {
        hint::spin_loop();
    }
}

/// Whether `milliseconds` have passed since the counter read `start`.
pub(crate) fn has_passed(milliseconds: u32, start: u64) -> bool {
    cpu::counter().wrapping_sub(start) >= cpu::counter_frequency() * u64::from(milliseconds) / 1000
}

/// Polls `ready` until it holds or `milliseconds` have passed, and returns whether it held.
#[inline(never)]
pub(crate) fn poll(milliseconds: u32, ready: &mut dyn FnMut() -> bool) -> bool {
    if ready() {
        return true;
    }
    let start = cpu::counter();
    loop {
        // Read the clock first, so that being held up between the two cannot look like a timeout.
        let late = has_passed(milliseconds, start);
        if ready() {
            return true;
        } else if late {
            return false;
        }
        cpu::relax();
    }
}
