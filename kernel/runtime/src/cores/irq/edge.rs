//! The edge of a handler. An exception that reaches it is uncaught, and ends the run.
//!
//! The edge is a frame that catches everything, so the search of any unwinder ends at it, and never
//! reaches the interrupt's frame or the interrupted code.

use core::cell::Cell;
use core::fmt;
use core::panic::Location;

use crate::base::time::Instant;
use crate::cores::smp;
use crate::report::backtrace::Backtrace;
use crate::report::end;
use crate::unwind::raise::{self, Caught};
use crate::{print, println};

/// What a handler serves.
#[derive(Clone, Copy)]
pub enum Origin {
    /// The node of this name.
    Node(&'static str),
    /// A timer, and the place that started it, unless that is in C.
    Timer(Option<&'static Location<'static>>),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Node(name) => write!(f, "`{name}`"),
            Self::Timer(Some(place)) => write!(f, "the timer from {place}"),
            Self::Timer(None) => f.write_str("a timer"),
        }
    }
}

/// The call of a handler that is under way, and when it first yielded.
#[thread_local]
pub(super) static RUNNING: Cell<Option<(Origin, Option<Instant>)>> = Cell::new(None);

/// Whether the caller is a timer's handler.
pub fn is_in_a_timer() -> bool {
    matches!(RUNNING.get(), Some((Origin::Timer(_), _)))
}

/// Runs `handler`, and ends the run if an exception leaves it.
#[inline(never)]
pub fn run(origin: Origin, handler: &mut dyn FnMut()) {
    let outer = RUNNING.replace(Some((origin, None)));
    if let Err(caught) = raise::intercept(handler) {
        fail(origin, caught);
    }
    RUNNING.set(outer);
}

#[cold]
fn fail(origin: Origin, caught: Caught) -> ! {
    end::announce();
    let core = smp::current();
    println!("an exception left the handler of {origin} on core {core}");
    #[cfg(feature = "cxx")]
    let caught = caught.terminate_if_cxx();
    println!("uncaught {caught}");
    print!("{}", Backtrace::capture());
    end::exit(end::PANICKED)
}

/// Drops a handler, whose destructors may throw as well.
pub fn discard<T>(origin: Origin, handler: T) {
    let mut handler = Some(handler);
    run(origin, &mut || drop(handler.take()));
}
