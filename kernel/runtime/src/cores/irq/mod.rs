//! Interrupt handlers, attached to nodes of the device tree.
//!
//! ```no_run
//! # extern crate alloc;
//! # use landingpad::{device, irq, println};
//! let node = device::find("arm,pl031").expect("this board has no PL031 clock");
//! // SAFETY: Nothing else drives the clock, and its registers cannot touch memory.
//! let clock = unsafe { device::map(&node, 0) }?;
//! let _handler = irq::attach(&node, 0, move || {
//!     clock.write::<u32>(0x1c, 1); // Lowers the line.
//!     println!("the alarm rang");
//! })?;
//! # Ok::<(), alloc::boxed::Box<dyn core::error::Error>>(())
//! ```
//!
//! A handler runs on the interrupted stack, with interrupts masked. It may allocate, print, throw
//! and catch. A core's handlers have thread-locals of their own, as if they were a second thread, so
//! they never see a borrow, a panic or an exception of the code that they interrupt.
//!
//! An exception that leaves a handler never reaches the interrupted code. It is uncaught, and ends
//! the run, so a handler that is to survive one must catch it.
//!
//! # Urgent handlers
//!
//! [`Handler::make_urgent`] and [`Timer::make_urgent`](crate::timer::Timer::make_urgent) let a handler
//! interrupt the ordinary ones of its core. Masking interrupts holds it back too. It may allocate,
//! throw and catch, print, start timers and wake threads, and must not keep anything in a thread-local
//! from one call to the next. An ordinary handler must lock what it shares with it inside [`masked`].

mod chained;
mod critical;
pub(crate) mod edge;
mod lines;
pub(crate) mod stall;
pub(crate) mod storm;
pub(crate) mod urgent;
pub(crate) mod wait;

use alloc::boxed::Box;
use core::fmt;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU32};
use core::time::Duration;

pub use chained::{Chain, Chained, chain, chain_unlisted};
use landingpad_platform::interrupts::{Interrupts, Route, RouteError, Router};
pub(crate) use lines::any_attached;
#[cfg(any(feature = "cxx", feature = "async"))]
pub(crate) use lines::attach_named;
pub use lines::{Handler, attach, attach_unlisted};
use spin::Once;
pub(crate) use storm::Name;

use crate::arch::interrupt;
use crate::base::mask::{self, Masked};
use crate::base::per_core::PerCore;
use crate::base::upcalls::{MONITOR_JOIN, POLL, PREEMPT, upcall};
use crate::base::{per_core, platform};
use crate::cores::printing;
use crate::cores::timer;
use crate::cores::timer::alarm::{self, Client};
use crate::drivers::interrupts::{self, Controller, Failure, Source, Target};
use crate::memory::tls;
use crate::report::end;

/// The machine's controller.
struct Machine {
    router: Router,
    timer: Route,
    driver: Box<dyn Controller>,
}

// No other core or handler runs before this is set, so nothing ever waits for it.
static MACHINE: Once<Result<Machine, Error>> = Once::new();

static SIDES: PerCore<Side> = PerCore::new();

/// One core's side of the controller.
#[derive(Default)]
struct Side {
    target: Once<Result<Target, Error>>,
    /// Counts the interrupts that the core has taken, and the times that it was woken.
    events: AtomicU32,
    /// That count when its last interrupt began.
    served: AtomicU32,
    /// Set when the interrupt that is being served is the timer's.
    is_timer: AtomicBool,
    /// That of the core, and that of urgent interrupts within an ordinary handler.
    weather: [storm::Weather; 2],
    urgent: urgent::Locals,
    stall: stall::Stall,
}

/// Takes the controller over, the first time, without turning any interrupt on.
fn machine() -> Result<&'static Machine, Error> {
    let take_over = || {
        let found = Interrupts::discover(platform::tree())?;
        // SAFETY: The tree is this machine's, and this happens once.
        let driver = unsafe { interrupts::new(&found) }?;
        Ok(Machine {
            router: found.router(),
            timer: found.timer,
            driver,
        })
    };
    MACHINE
        .call_once(take_over)
        .as_ref()
        .map_err(|error| *error)
}

/// Readies what all cores share, before a second one starts.
pub(crate) fn prepare() {
    let _ = machine();
    stall::watch();
}

/// Turns interrupts on for the calling core, the first time.
fn join() -> Result<(&'static Machine, Target), Error> {
    let (machine, side) = (machine()?, SIDES.this());
    let masked = Masked::new();
    let handler_tls = &per_core::this().anchor.handler_tls;
    // Unlike the controller's answer, a lack of memory is not remembered.
    if handler_tls.get().is_null() {
        handler_tls.set(tls::allocate().ok_or(Error(Cause::NoMemory))?.as_ptr());
    }
    let target = side.target.call_once(|| {
        // On one core, only the locks of C and of `std` cannot tell a deadlock by themselves.
        #[cfg(any(feature = "cxx", feature = "std"))]
        stall::watch();
        let target = machine.driver.join()?;
        timer::prepare();
        printing::share();
        machine.driver.enable(machine.timer, target)?;
        // SAFETY: The record has the storage.
        unsafe { interrupt::install_vectors() };
        if let Some(join) = MONITOR_JOIN.get() {
            join();
        }
        masked.unmask_afterwards();
        Ok(target)
    });
    Ok((machine, (*target)?))
}

/// Turns interrupts on for the calling core, or says why this machine has none.
///
/// Attaching a handler, starting a timer and waiting all do this themselves. Inside [`masked`] or a
/// critical section, it takes effect at the end.
pub fn enable() -> Result<(), Error> {
    join().map(drop)
}

/// Whether [`enable`] has worked on this core.
pub(crate) fn is_on() -> bool {
    !per_core::this().anchor.handler_tls.get().is_null()
        && matches!(SIDES.this().target.get(), Some(Ok(_)))
}

/// Runs `body` with this core's interrupts held back. Other cores go on.
///
/// Lock a [`Mutex`](crate::sync::Mutex) in here if a handler also locks it.
pub fn masked<R>(body: impl FnOnce() -> R) -> R {
    let _masked = Masked::new();
    body()
}

/// Whether this core takes no ordinary interrupt now, as in [`masked`] or a handler.
pub fn are_masked() -> bool {
    mask::is_masked()
}

/// Whether the caller is a handler of an interrupt or a timer, or was called by one.
#[inline]
pub fn in_handler() -> bool {
    per_core::this().handlers.get() != 0
}

upcall! {
    extern "C-unwind" fn landingpad_on_interrupt() {
        dispatch();
    }
}

/// Nothing unwinds out of a C function: it would abort.
extern "C" fn dispatch() {
    let (side, handlers) = (SIDES.this(), &per_core::this().handlers);
    let is_nested = handlers.replace(handlers.get() + 1) != 0;
    let events = side.events.fetch_add(1, SeqCst).wrapping_add(1);
    side.served.store(events, Relaxed);
    if let Some(poll) = POLL.get().filter(|_| !is_nested) {
        poll();
    }
    #[cfg(feature = "std")]
    crate::report::console::captured::begin();
    if let Some(Ok(machine)) = MACHINE.get() {
        side.weather[usize::from(is_nested)].observe(|| {
            machine.driver.serve(handle);
            // A timer's handler runs once the controller is done, so that the line can come again.
            if side.is_timer.load(Relaxed) {
                side.is_timer.store(false, Relaxed);
                // If both are due, the line stays up for the second.
                if !timer::expire(is_nested) && !is_nested && alarm::is_due(Client::Console) {
                    printing::resume();
                }
            }
        });
    }
    #[cfg(feature = "std")]
    crate::report::console::captured::flush();
    match PREEMPT.get() {
        Some(preempt) if !is_nested => preempt(finish),
        _ => finish(),
    }
}

fn handle(source: Source) {
    let Some(Ok(machine)) = MACHINE.get() else {
        return;
    };
    match source {
        Source::Wake => end::park_if_ending(),
        Source::Line(line) if line == machine.timer.line => {
            alarm::acknowledge();
            SIDES.this().is_timer.store(true, Relaxed);
        }
        Source::Line(line) => lines::run(lines::Input::Root(line)),
    }
}

/// The last of an interrupt. Only a switch to another thread may follow.
fn finish() {
    alarm::arm();
    storm::Weather::current().look_for_gap();
    per_core::this().handlers.update(|depth| depth - 1);
}

/// Why an interrupt or a timer cannot be had.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Error(pub(crate) Cause);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    Route(RouteError<'static>),
    Controller(Failure),
    /// This interrupt of the node of this name has a handler.
    InUse(&'static str, usize),
    Chain(chained::Refusal),
    NoConsoleNode,
    NoMemory,
    /// It is this other core's.
    OtherCore(usize),
    ChainedIsNotUrgent,
    ShortPeriod(Duration),
}

impl From<RouteError<'static>> for Error {
    fn from(error: RouteError<'static>) -> Self {
        Self(Cause::Route(error))
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self(Cause::Controller(failure))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Cause::Route(error) => error.fmt(f),
            Cause::Controller(failure) => failure.fmt(f),
            Cause::InUse(node, index) => {
                write!(f, "the line of interrupt {index} of `{node}` has a handler")
            }
            Cause::Chain(refusal) => refusal.fmt(f),
            Cause::NoConsoleNode => f.write_str("the console's UART is disabled in the tree"),
            Cause::NoMemory => f.write_str("no free memory for the thread-locals of handlers"),
            Cause::OtherCore(core) => write!(f, "only core {core}, whose it is, can make it urgent"),
            Cause::ChainedIsNotUrgent => f.write_str(
                "a line of a chained controller has no priority: make that controller's own line urgent",
            ),
            Cause::ShortPeriod(period) => write!(
                f,
                "a period of {period:?} is below the shortest, {:?}",
                timer::SHORTEST_PERIOD
            ),
        }
    }
}

/// The message, which is what `unwrap` and a `main` that returns the error show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl core::error::Error for Error {}
