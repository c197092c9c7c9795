//! Each core's one hardware timer, which is set for the earliest time that any client wants.
//!
//! All of this is about the calling core, and needs interrupts masked.

use core::cell::Cell;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use landingpad_sched::NEVER;

use crate::arch::{cpu, interrupt};
use crate::base::per_core::PerCore;
use crate::base::time::Instant;

/// One more than the time at which every core is interrupted for a poll, so that zero is never.
static NEXT_POLL: AtomicU64 = AtomicU64::new(0);

static ALARMS: PerCore<Alarm> = PerCore::new();

#[derive(Clone, Copy)]
pub enum Client {
    Timers,
    UrgentTimers,
    Scheduler,
    /// A core that sleeps without a scheduler.
    Sleeper,
    /// Text that is queued.
    Console,
}

struct Alarm {
    /// By client.
    due: [Cell<u64>; 5],
    /// Set while an ordinary handler is open to urgent interrupts.
    is_only_urgent: Cell<bool>,
    /// What the hardware has, since setting that may be a call to the firmware.
    programmed: Cell<u64>,
}

// SAFETY: Only its own core uses it, with interrupts masked.
unsafe impl Sync for Alarm {}

impl Default for Alarm {
    fn default() -> Self {
        Self {
            due: [const { Cell::new(NEVER) }; _],
            is_only_urgent: Cell::new(false),
            programmed: Cell::new(NEVER),
        }
    }
}

impl Alarm {
    #[inline(always)]
    fn program(&self, due: u64) {
        if self.programmed.replace(due) != due {
            interrupt::set_timer((due != NEVER).then_some(due));
        }
    }
}

/// Whether it is time for a poll, and then the next is due after `period`. It holds for one caller.
pub fn claim_poll(period: Duration) -> bool {
    let now = Instant::now();
    let next = |due| (due <= now.0 + 1).then(|| (now + period).0);
    NEXT_POLL.try_update(Relaxed, Relaxed, next).is_ok()
}

/// Turns off a timer that the firmware has left running, and sets it for what is wanted already.
pub fn prepare() {
    ALARMS.this().programmed.set(NEVER);
    interrupt::set_timer(None);
    arm();
}

/// Takes a client's time in place of its last. That has no effect until [`arm`].
#[inline(always)]
pub fn note(client: Client, due: u64) {
    ALARMS.this().due[client as usize].set(due);
}

/// Whether a client has a time that has not been [noted](note) as over.
pub fn is_wanted_by(client: Client) -> bool {
    ALARMS.this().due[client as usize].get() != NEVER
}

#[inline]
pub fn is_due(client: Client) -> bool {
    ALARMS.this().due[client as usize].get() <= cpu::counter()
}

/// Sets the hardware. If a time has passed, the line stays up.
#[inline(never)]
pub fn arm() {
    let alarm = ALARMS.this();
    let due = |client: Client| alarm.due[client as usize].get();
    let ordinary = (due(Client::Timers).min(due(Client::Scheduler)))
        .min(due(Client::Sleeper).min(due(Client::Console)))
        .min(NEXT_POLL.load(Relaxed).wrapping_sub(1));
    let ordinary = if alarm.is_only_urgent.get() {
        NEVER
    } else {
        ordinary
    };
    alarm.program(due(Client::UrgentTimers).min(ordinary));
}

pub fn set(client: Client, due: u64) {
    note(client, due);
    arm();
}

/// Keeps all but urgent timers from raising the line, or ends that.
pub fn admit_only_urgent(is_only_urgent: bool) {
    ALARMS.this().is_only_urgent.set(is_only_urgent);
    arm();
}

/// Lowers the line, where the controller has to see that before the interrupt is ended.
#[inline]
pub fn acknowledge() {
    if interrupt::TIMER_HAS_A_LINE {
        ALARMS.this().program(NEVER);
    }
}
