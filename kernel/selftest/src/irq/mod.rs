//! Interrupts, timers and alerts on one core.
//!
//! An emulated core may stand still for seconds, so nothing here counts on how soon things happen.

mod alerts;
mod chained;
#[cfg(feature = "cxx")]
pub mod cxx;
mod devices;
mod registers;
mod storm;
mod timers;
pub mod unwinding;
mod urgent;

use alloc::sync::Arc;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::SeqCst;
use core::time::Duration;

use landingpad::sync::Mutex;
use landingpad::time::Instant;
use landingpad::{alert, irq, testing, timer};
pub use storm::Storm;

/// A short time. Unoptimised, an emulated core may need the shorter one for a single interrupt.
pub const FAST: Duration = match cfg!(debug_assertions) {
    true => Duration::from_millis(1),
    false => Duration::from_micros(200),
};
/// Longer than any test runs.
pub const AGES: Duration = Duration::from_secs(3600);

pub fn need_interrupts() {
    if let Err(why) = irq::enable() {
        testing::skip(why);
    }
}

/// Sleeps until `ready` holds, and fails the test if it never does.
#[track_caller]
pub fn eventually(mut ready: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    let mut held = false;
    alert::wait_until(|| {
        let late = Instant::now() > deadline;
        held = ready();
        held || late
    });
    assert!(held, "it did not happen in 30 seconds");
}

/// A count that handlers and cores share.
#[derive(Clone, Default)]
pub struct Counter(Arc<AtomicU32>);

impl Counter {
    /// Adds one, and returns the new count.
    pub fn add(&self) -> u32 {
        self.0.fetch_add(1, SeqCst) + 1
    }

    pub fn get(&self) -> u32 {
        self.0.load(SeqCst)
    }

    /// A handler that counts its calls.
    pub fn adder(&self) -> impl FnMut() + Send + use<> {
        let this = self.clone();
        move || _ = this.add()
    }
}

/// Interrupts the caller with `body`, and returns its value.
#[track_caller]
pub fn in_a_handler<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> T {
    let ours = Arc::new(Mutex::new(None));
    let theirs = Arc::clone(&ours);
    let timer = timer::after(Duration::ZERO, move || *theirs.lock() = Some(body())).unwrap();
    eventually(|| !timer.is_active());
    ours.lock().take().expect("the handler has run")
}
