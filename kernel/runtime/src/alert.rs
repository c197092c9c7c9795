//! Alerts: asking a core to give up what it is doing, by an exception at a place of its choice.
//!
//! ```ignore
//! let this = smp::current();
//! let _deadline = timer::after(Duration::from_secs(1), move || alert::send(this))?;
//! let outcome = exception::catch::<Alert, _>(|| alert::wait_until(|| device_is_ready()));
//! ```
//!
//! An alert stays pending until the core reaches an *alertable wait*: [`check`], [`sleep`],
//! [`wait_until`], or a read of [`Input`](crate::console::Input). None of them throws inside an
//! interrupt handler, or in a destructor that runs because of an exception.

use core::cell::Cell;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::time::Duration;

use crate::irq::{self, wait};
use crate::time::Instant;
use crate::{cores, exception, panic};

/// How often [`wait_until`] looks at a condition that changes without an interrupt.
const POLL: Duration = Duration::from_millis(1);

/// Set when an alert has been destroyed by something that is no handler for alerts.
#[thread_local]
static SWALLOWED: Cell<bool> = Cell::new(false);

/// What an alertable wait throws.
///
/// [`catch::<Alert, _>`](exception::catch) catches it. [`catch_unwind`](panic::catch_unwind) lets
/// it pass, so that code which recovers from failures does not swallow a request to stop. Nothing
/// can pass C++'s `catch (...)`, so an alert that ends in one is pending again.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alert;

/// Alerts a core, which may be this one. Alerts that are pending together count as one.
///
/// # Panics
///
/// If there is no such core.
#[track_caller]
pub fn send(core: usize) {
    let Some(peer) = cores::all().get(core) else {
        panic!("there is no core {core} to alert");
    };
    peer.alerted.store(true, Release);
    wait::wake(peer);
}

/// Throws [`Alert`] if one is pending for this core.
#[track_caller]
pub fn check() {
    if take() {
        exception::throw(Alert);
    }
}

/// Sleeps for at least `duration`, unless an alert comes first.
#[track_caller]
pub fn sleep(duration: Duration) {
    wait(Instant::now() + duration, &mut || false);
}

/// Sleeps until `ready` holds, unless an alert comes first.
///
/// `ready` is asked after each of this core's interrupts, and otherwise every millisecond.
#[track_caller]
pub fn wait_until(mut ready: impl FnMut() -> bool) {
    while !wait(Instant::now() + POLL, &mut ready) {}
}

/// The alertable form of [`wait::until`].
#[track_caller]
pub(crate) fn wait(deadline: Instant, ready: &mut dyn FnMut() -> bool) -> bool {
    let mut alerted = false;
    let held = wait::until(deadline, &mut || {
        alerted = take();
        alerted || ready()
    });
    if alerted {
        exception::throw(Alert);
    }
    held
}

pub(crate) fn note_swallowed() {
    SWALLOWED.set(true);
}

pub(crate) fn forget_swallowed() {
    SWALLOWED.set(false);
}

/// Takes this core's alert, if one is pending and may be thrown here.
fn take() -> bool {
    let alerted = &cores::this().alerted;
    (alerted.load(Relaxed) || SWALLOWED.get())
        && !irq::in_handler()
        && !is_unwinding()
        && alerted.swap(false, Acquire) | SWALLOWED.take()
}

fn is_unwinding() -> bool {
    #[cfg(feature = "cxx")]
    if crate::cxx::abi::globals().uncaught.get() != 0 {
        return true;
    }
    panic::panicking()
}
