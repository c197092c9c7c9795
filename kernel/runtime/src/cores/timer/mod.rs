//! One-shot and periodic timers.
//!
//! ```no_run
//! # use core::time::Duration;
//! # use landingpad::{irq, println, timer};
//! let _blink = timer::every(Duration::from_millis(500), || println!("tick"))?;
//! # Ok::<(), irq::Error>(())
//! ```
//!
//! A timer's handler is an [interrupt handler](crate::irq) on the core that started it. It is never
//! early. Any number of timers share each core's one hardware timer.

pub(crate) mod alarm;
mod queue;

use alloc::boxed::Box;
use alloc::sync::Arc;
use core::fmt;
use core::panic::Location;
use core::time::Duration;

use alarm::Client;
pub(crate) use alarm::claim_poll;
use queue::Entry;
pub(crate) use queue::{any_active, expire};

use crate::base::time::Instant;
use crate::cores::irq::edge::Origin;
use crate::cores::irq::{self, Cause, Error, Name, urgent};

/// With less, a core would do little but enter and leave the handler.
pub(crate) const SHORTEST_PERIOD: Duration = Duration::from_micros(10);

/// Calls `handler` once, when `delay` has passed.
#[track_caller]
pub fn after(delay: Duration, handler: impl FnOnce() + Send + 'static) -> Result<Timer, Error> {
    let (now, place, name) = (Instant::now(), Some(Location::caller()), Name::of(&handler));
    let mut handler = Some(handler);
    let once = move || handler.take().map_or((), |handler| handler());
    start(now, delay, None, place, name, Box::new(once))
}

/// Calls `handler` each time that `period`, at least 10 µs, has passed.
///
/// Every call is due a whole number of periods after the start, however late an earlier one was.
/// Those that fall due before the last has ended are dropped, and [`Timer::missed`] counts them.
#[track_caller]
pub fn every(period: Duration, handler: impl FnMut() + Send + 'static) -> Result<Timer, Error> {
    let (now, place, name) = (Instant::now(), Some(Location::caller()), Name::of(&handler));
    start(now, period, Some(period), place, name, Box::new(handler))
}

pub(crate) fn start(
    now: Instant,
    delay: Duration,
    period: Option<Duration>,
    place: Option<&'static Location<'static>>,
    name: Name,
    handler: Box<dyn FnMut() + Send>,
) -> Result<Timer, Error> {
    if let Some(period) = period.filter(|&period| period < SHORTEST_PERIOD) {
        return Err(Error(Cause::ShortPeriod(period)));
    }
    // Setting up the controller takes long, and no call is to count as missed for that.
    let now = match irq::is_on() {
        true => now,
        false => irq::enable().map(|()| Instant::now())?,
    };
    let entry = Entry::start(now, delay, period, Origin::Timer(place), name, handler);
    Ok(Timer {
        entry,
        is_kept: false,
    })
}

/// A timer. Dropping this cancels it, but a call under way on another core goes on.
#[must_use = "dropping this cancels the timer; `keep` leaves it running"]
pub struct Timer {
    entry: Arc<Entry>,
    is_kept: bool,
}

impl Timer {
    /// Whether the handler is running, or will run again. It will not once a storm has stopped it.
    pub fn is_active(&self) -> bool {
        self.entry.is_active()
    }

    /// How many calls of a periodic timer have been dropped, because an earlier one ended too late.
    pub fn missed(&self) -> u64 {
        self.entry.missed()
    }

    /// Lets the handler [interrupt ordinary ones](crate::irq#urgent-handlers) from now on. Only the
    /// core that started the timer can ask for this.
    pub fn make_urgent(&self) -> Result<(), Error> {
        urgent::promote(None, self.entry.core)?;
        self.entry.make_urgent();
        Ok(())
    }

    /// Leaves the timer running.
    pub fn keep(mut self) {
        self.is_kept = true;
    }
}

impl fmt::Debug for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Timer(core {})", self.entry.core)
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        if !self.is_kept {
            self.entry.cancel();
        }
    }
}

/// Readies this core for timers. Interrupts must be masked.
pub(crate) fn prepare() {
    queue::prepare();
    alarm::prepare();
}

/// Whether neither a timer nor the scheduler will interrupt this core. Interrupts must be masked.
pub(crate) fn is_idle() -> bool {
    let is_wanted_by = alarm::is_wanted_by;
    !(is_wanted_by(Client::Scheduler)
        || is_wanted_by(Client::Timers)
        || is_wanted_by(Client::UrgentTimers))
}
