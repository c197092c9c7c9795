//! Ending a run that has several cores: the first to try has the last word, and the rest stop.

use crate::irq::wait;
use crate::sync::CoreLock;
use crate::{arch, console, cores, fatal};

/// Taken for good by the core that ends the run.
static ENDING: CoreLock = CoreLock::new();

/// Puts this in the way of every ending, before a second core starts.
pub fn prepare() {
    fatal::STOP_OTHERS.set(Some(stop_others));
}

/// Returns only on the first core to call it. Interrupts are masked.
fn stop_others() {
    if ENDING.try_acquire() {
        // A core that has its interrupts masked runs on, but is not heard.
        cores::all().iter().for_each(wait::wake);
        console::seize();
    } else {
        park_if_the_run_is_ending();
    }
}

/// Stops this core if another one is ending the run.
pub fn park_if_the_run_is_ending() {
    if ENDING.is_held() && !ENDING.is_mine() {
        console::abandon();
        arch::park();
    }
}
