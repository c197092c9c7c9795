//! Waiting asleep, and waking another core.
//!
//! It is `wfi` and an interrupt between cores, not `wfe`, which QEMU runs as a busy loop.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::fence;

use super::{enable, machine};
use crate::arch::cpu::{self, IrqsMasked};
use crate::arch::interrupt;
use crate::cores::{self, Peer};
use crate::time::Instant;
use crate::timer;

/// A deadline that does not come.
pub const NEVER: Instant = Instant(u64::MAX);

/// Waits until `ready` holds or `deadline` has come, and returns whether it held.
///
/// `ready` is asked again after each interrupt, so a core that makes it true must [`wake`] this
/// one. Where interrupts are masked, or the machine has none, this spins.
pub fn until(deadline: Instant, ready: &mut dyn FnMut() -> bool) -> bool {
    let can_sleep = enable().is_ok() && !cpu::irqs_are_masked();
    // Either `wake` sees that this core has a target, or `ready` sees what that core stored.
    fence(SeqCst);
    let taken = &cores::this().irq.taken;
    loop {
        let before = taken.load(SeqCst);
        // Read the clock first, so that being held up between the two cannot look like a timeout.
        let late = Instant::now() >= deadline;
        if ready() {
            return true;
        } else if late {
            return false;
        } else if !can_sleep {
            cpu::relax();
            continue;
        }
        // An interrupt has either been counted by now, or stays pending and ends the sleep.
        let _masked = IrqsMasked::new();
        if taken.load(Relaxed) == before {
            timer::arm(deadline);
            interrupt::sleep();
            timer::arm(NEVER);
        }
    }
}

/// Has `core` look again at what it is waiting for, and see all that this core has stored.
pub fn wake(core: &Peer) {
    interrupt::complete_accesses();
    if let Some(&Ok(target)) = core.irq.target.get()
        && let Ok(machine) = machine()
    {
        machine.driver.wake(target);
    }
}
