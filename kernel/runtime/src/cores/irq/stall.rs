//! Stalls: waits with no deadline while interrupts are masked, which only another core can end.
//!
//! A stall is hopeless if the cores that hold what it waits for are stalled in a circle, or if every
//! core is stalled or asleep for good. The locks of `std` do not say who holds them, so while other
//! cores are at work nothing can be proved of those. A handler then gets five seconds.
//!
//! Cores cannot be looked at all at once. So [`CHANGES`] counts each time that one stops working, and
//! a stalled core keeps saying at which count it last found itself still blocked. If all of a group
//! say so at the present count, each has looked since the last of them stopped.

use core::fmt::from_fn;
use core::iter;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU64, AtomicUsize};
use core::time::Duration;

use super::edge::{Origin, RUNNING};
use super::{SIDES, any_attached};
use crate::arch::debug::DEBUGGING;
use crate::arch::{cpu, interrupt};
use crate::base::futex::Blocker;
use crate::base::sync::Mutex;
use crate::base::time::{self, Instant};
use crate::base::upcalls::STALL;
use crate::cores::{smp, timer};
use crate::report::backtrace::{Backtrace, Frame};
use crate::report::end;

const PATIENCE: Duration = Duration::from_secs(5);

/// The low bits of a core's `state`: the number of the core that it waits for, or one of these.
const ANY_CORE: u64 = 0xfffe;
const ASLEEP: u64 = 0xffff;
const SHIFT: u32 = 16;

static CHANGES: AtomicU64 = AtomicU64::new(0);

/// What other cores can see of one core's wait.
#[derive(Default)]
pub struct Stall {
    /// Zero at work. The high bits of a stalled core have [`CHANGES`], and those of one that is
    /// asleep have the count of its events that it has dealt with.
    state: AtomicU64,
    /// The address of its record, by which a `CoreLock` names it.
    record: AtomicUsize,
    place: Mutex<Option<(Frame, Option<Origin>)>>,
}

/// Has stalls watched from now on.
pub fn watch() {
    // A stall may be one for the heap, so this must not be left to the first.
    SIDES.this();
    STALL.set(Some(stall));
}

/// Sleeps until an interrupt is pending. Interrupts must be masked, and the timer set for `deadline`.
pub fn sleep(deadline: Instant) {
    let side = SIDES.this();
    if deadline == Instant::NEVER && timer::is_idle() {
        CHANGES.fetch_add(1, SeqCst);
        let served = u64::from(side.served.load(Relaxed));
        side.stall.state.store(served << SHIFT | ASLEEP, SeqCst);
    }
    interrupt::sleep();
    side.stall.state.store(0, SeqCst);
}

/// Notes a yield that let nothing run. The channels of `std` wait so for a message that is half sent.
pub fn note_yield() {
    if let Some((origin, since)) = RUNNING.get() {
        let since = since.unwrap_or_else(Instant::now);
        RUNNING.set(Some((origin, Some(since))));
        lose_patience(since);
    }
}

fn stall(blocker: Blocker, is_blocked: &dyn Fn() -> bool) {
    if time::poll(1, &mut || !is_blocked()) {
        return;
    }
    let (this, since) = (&SIDES.this().stall, Instant::now());
    let handler = RUNNING.get().map(|(origin, _)| origin);
    let set_place = |place| this.place.try_lock().map(|mut slot| *slot = place);
    set_place(Some((Frame::current(), handler)));
    this.record.store(cpu::core_pointer(), Relaxed);
    let mut changes = CHANGES.fetch_add(1, SeqCst) + 1;
    while is_blocked() {
        end::park_if_ending();
        let holder = match blocker {
            Blocker::Unknown => None,
            Blocker::Core(core) => Some(core),
            Blocker::Record(record) => {
                (SIDES.all()).position(|side| side.stall.record.load(Relaxed) == record)
            }
        };
        let holder = holder.map_or(ANY_CORE, |core| core as u64);
        this.state.store(changes << SHIFT | holder, SeqCst);
        if is_hopeless(changes) && CHANGES.load(SeqCst) == changes {
            report("can never end");
        }
        // The fault hook may wait for a core that has been stopped.
        if handler.is_some() && matches!(blocker, Blocker::Unknown) || end::in_progress() {
            lose_patience(since);
        }
        cpu::relax();
        changes = CHANGES.load(SeqCst);
    }
    this.state.store(0, SeqCst);
    set_place(None);
}

fn is_hopeless(changes: u64) -> bool {
    let state = |core| SIDES.of(core).stall.state.load(SeqCst);
    let awaited_by = |core| {
        let state = state(core);
        (state >> SHIFT == changes && state & ASLEEP != ASLEEP).then_some(state & ASLEEP)
    };
    let is_asleep = |core| {
        let events = u64::from(SIDES.of(core).events.load(SeqCst));
        state(core) == events << SHIFT | ASLEEP && !any_attached()
    };
    let next = |&core: &usize| {
        awaited_by(core)
            .filter(|&it| it != ANY_CORE)
            .map(|it| it as usize)
    };
    let mut chain = iter::successors(Some(smp::current()), next);
    // A core that is still starting is at work too, and may hold the heap's lock.
    let mut started = (0..smp::count()).filter(|&core| smp::is_started(core) || smp::is_busy(core));
    chain.nth(smp::count()).is_some()
        || started.all(|core| awaited_by(core).is_some() || is_asleep(core))
}

fn lose_patience(since: Instant) {
    // A debugger may hold the other core for any time.
    if since.elapsed() >= PATIENCE && DEBUGGING.load(Relaxed) == 0 {
        report("has not ended in five seconds");
    }
}

/// Aborts with the backtrace of each core that is stalled. That of the caller is last.
#[cold]
fn report(verdict: &str) -> ! {
    let title = |core: usize, handler: Option<Origin>| {
        from_fn(move |f| match handler {
            Some(origin) => write!(f, "the handler of {origin} on core {core}:"),
            None => write!(f, "core {core}:"),
        })
    };
    let others = from_fn(|f| {
        for core in (0..smp::count()).filter(|&core| core != smp::current()) {
            let place = SIDES.of(core).stall.place.try_lock();
            if let Some((frame, handler)) = place.and_then(|place| place.clone()) {
                let backtrace = Backtrace::from_frame(frame);
                write!(f, "{}\n{backtrace}", title(core, handler))?;
            }
        }
        Ok(())
    });
    let this = title(smp::current(), RUNNING.get().map(|(origin, _)| origin));
    end::abort(format_args!(
        "deadlock: a wait with interrupts masked {verdict}\n{others}{this}"
    ))
}
