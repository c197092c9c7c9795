//! Doing several things at once: interrupts, timers, other cores, threads and alerts.

pub mod alert;
mod feeding;
pub mod irq;
pub(crate) mod printing;
pub mod smp;
#[cfg(feature = "async")]
pub mod task;
pub mod thread;
pub mod timer;
