//! Waiting for descriptors. There is one word for all of them, so each waiter looks again at every change.

use core::cell::Cell;
use core::ffi::{c_int, c_short};
use core::sync::atomic::{AtomicU32, Ordering::SeqCst};
use core::time::Duration;

use landingpad_files::Result;
use landingpad_files::errno::{EAGAIN, EINTR};
use landingpad_files::linux::{
    POLLERR, POLLHUP, POLLIN, POLLNVAL, POLLOUT, POLLRDNORM, POLLWRNORM,
};

use super::console;
use super::interruption::{self, Cancels, Delivered};
use crate::system;

static CHANGES: AtomicU32 = AtomicU32::new(0);

/// Follows anything that may let a waiter go on.
pub fn notify() {
    CHANGES.fetch_add(1, SeqCst);
    system::futex_wake(&CHANGES, usize::MAX);
}

/// The terms of a wait.
pub struct Wait {
    deadline: Option<Duration>,
    /// The least of handlers that ends it.
    interrupted_by: Delivered,
    /// Whether it is for the console's input too, of which nobody tells.
    needs_looks: Cell<bool>,
}

impl Wait {
    /// For a call such as `read`, which goes on after a handler that has `SA_RESTART`.
    pub fn restarting(limit: Option<Duration>) -> Self {
        Self {
            deadline: limit.and_then(|limit| system::now().checked_add(limit)),
            interrupted_by: Delivered::Interrupting,
            needs_looks: Cell::new(false),
        }
    }

    /// For a call such as `poll`, which any handler ends.
    pub fn new(limit: Option<Duration>) -> Self {
        Self {
            interrupted_by: Delivered::Restarting,
            ..Self::restarting(limit)
        }
    }

    /// The same, with a limit that is none if it is negative.
    pub fn milliseconds(limit: c_int) -> Self {
        Self::new(limit.try_into().ok().map(Duration::from_millis))
    }

    /// Repeats `attempt` for as long as it fails with `EAGAIN`, which is also the error at the deadline.
    pub fn until(&self, attempt: &mut dyn FnMut() -> Result<usize>) -> Result<usize> {
        const STEP: Duration = Duration::from_millis(1);
        loop {
            let (seen, result) = (CHANGES.load(SeqCst), attempt());
            if result != Err(EAGAIN) || self.deadline.is_some_and(|it| system::now() >= it) {
                return result;
            } else if interruption::attend(Cancels::Always) >= self.interrupted_by {
                return Err(EINTR);
            }
            let look = self.needs_looks.get().then(|| system::now() + STEP);
            system::futex_wait(&CHANGES, seen, look.into_iter().chain(self.deadline).min());
        }
    }

    /// The same for a call that counts what is ready, and has none at its deadline.
    pub fn for_some(&self, count: &mut dyn FnMut() -> Result<usize>) -> Result<usize> {
        match self.until(&mut || Some(count()?).filter(|&count| count != 0).ok_or(EAGAIN)) {
            Err(EAGAIN) => Ok(0),
            result => result,
        }
    }

    /// Waits as `poll` does.
    pub fn poll(&self, polls: &mut [Poll], look: &dyn Fn(c_int) -> Readiness) -> Result<usize> {
        self.for_some(&mut || {
            for poll in &mut *polls {
                let wanted = poll.wanted as u32 | POLLERR | POLLHUP | POLLNVAL;
                poll.found = match poll.descriptor {
                    ..0 => 0,
                    descriptor => (self.events(look(descriptor)) & wanted) as c_short,
                };
            }
            Ok(polls.iter().filter(|poll| poll.found != 0).count())
        })
    }

    /// The events of `poll` that hold for a descriptor which this is waiting for.
    pub fn events(&self, readiness: Readiness) -> u32 {
        let events = match readiness {
            Readiness::Closed => POLLNVAL,
            Readiness::Console(descriptor) => {
                self.needs_looks.set(true);
                console::readiness(descriptor)
            }
            Readiness::Events(events) => events,
        };
        let also = |event, synonym| if events & event == 0 { 0 } else { synonym };
        events | also(POLLIN, POLLRDNORM) | also(POLLOUT, POLLWRNORM)
    }

    /// How long it has left, if it has a limit.
    pub fn left(&self) -> Option<Duration> {
        Some(self.deadline?.saturating_sub(system::now()))
    }
}

/// What is known of a descriptor.
pub enum Readiness {
    Closed,
    /// It stands for the console, as this one did at the start.
    Console(c_int),
    Events(u32),
}

/// `struct pollfd`.
#[repr(C)]
pub struct Poll {
    pub descriptor: c_int,
    pub wanted: c_short,
    pub found: c_short,
}
