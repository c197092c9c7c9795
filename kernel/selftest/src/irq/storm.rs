//! Interrupts that come thick and fast, at a pace that the machine can keep.

use alloc::sync::Arc;
use core::time::Duration;

use landingpad::sync::Mutex;
use landingpad::time::Instant;
use landingpad::timer::Timer;
use landingpad::{irq, timer};

use super::{Counter, FAST};

/// An emulated core may stand still for seconds, which says nothing of what an interrupt costs.
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// Interrupts its core until it is dropped.
///
/// Each pause grows with what the last interrupt took. No fixed period would do: on a busy host an
/// emulator may need longer than that for each, and the runtime would stop the timer.
pub struct Storm(Arc<State>);

struct State {
    /// Locked with interrupts masked.
    next: Mutex<Option<Timer>>,
    calls: Counter,
}

impl Storm {
    /// Its handler gives `work` the number of the call.
    pub fn of(work: impl FnMut(u32) + Send + 'static) -> Self {
        let (next, calls) = (Mutex::new(None), Counter::default());
        let state = Arc::new(State { next, calls });
        follow(&state, FAST, work);
        Self(state)
    }

    pub fn calls(&self) -> u32 {
        self.0.calls.get()
    }
}

fn follow(state: &Arc<State>, pause: Duration, mut work: impl FnMut(u32) + Send + 'static) {
    let (theirs, due) = (Arc::clone(state), Instant::now() + pause);
    let handler = move || {
        work(theirs.calls.add());
        follow(&theirs, LONGEST_PAUSE.min(FAST + 2 * due.elapsed()), work);
    };
    irq::masked(|| *state.next.lock() = Some(timer::after(pause, handler).unwrap()));
}

impl Drop for Storm {
    fn drop(&mut self) {
        irq::masked(|| drop(self.0.next.lock().take()));
    }
}
