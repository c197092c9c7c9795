//! Feeding the watchdogs that U-Boot has started and nothing can stop, from the timer's interrupt.

use core::hint::black_box;
use core::time::Duration;

use super::{irq, timer};
use crate::base::image::Routine;
use crate::base::upcalls::POLL;
use crate::drivers::autostart::{feed_watchdogs, stop_watchdogs};
use crate::memory::heap;

/// Each of them lasts 30 seconds or more.
const PERIOD: Duration = Duration::from_secs(5);

/// A constructor that follows the monitor's. The linker script does not keep it, so only `--undefined` does.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".landingpad_watchdogs")]
static __landingpad_watchdogs: Routine = start;

extern "C-unwind" fn start() {
    // SAFETY: Only the monitor starts a core so early, and it has made this call first.
    let is_any_left = unsafe { stop_watchdogs() };
    // A monitor that is on has the polls, and feeds them itself.
    if is_any_left && POLL.get().is_none() {
        poll();
        POLL.set(black_box(Some(poll)));
        // Turning interrupts on allocates. If that cannot be yet, the polls begin with the program's own.
        if heap::is_global_ready() {
            _ = irq::enable();
        }
    }
}

fn poll() {
    if timer::claim_poll(PERIOD) {
        feed_watchdogs();
    }
}
