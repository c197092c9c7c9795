//! Time, by the generic timer's counter.

use core::hint;

use crate::arch::cpu;

/// Stands in where no firmware has set CNTFRQ. It is the Pi 4's rate, and near QEMU's.
const USUAL_FREQUENCY: u64 = 54_000_000;

/// Polls `ready` until it holds or `milliseconds` have passed, and returns whether it held.
#[inline(never)]
pub(crate) fn poll(milliseconds: u32, ready: &mut dyn FnMut() -> bool) -> bool {
    if ready() {
        return true;
    }
    let frequency = match cpu::counter_frequency() {
        0 => USUAL_FREQUENCY,
        declared => declared,
    };
    let (start, ticks) = (cpu::counter(), frequency * u64::from(milliseconds) / 1000);
    loop {
        // Read the clock first, so that being held up between the two cannot look like a timeout.
        let late = cpu::counter().wrapping_sub(start) >= ticks;
        if ready() {
            return true;
        } else if late {
            return false;
        }
        hint::spin_loop();
    }
}
