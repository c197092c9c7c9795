//! The list of cores, with what each lets the others see. It is made when first asked for.

use alloc::vec;
use alloc::vec::Vec;
use core::sync::atomic::AtomicBool;

use landingpad_heap::Cache;
use landingpad_platform::cores::{Cpu, Start, cpus};
use spin::Once;

use crate::arch::secondary;
use crate::sync::Mutex;
use crate::{irq, per_core, platform, smp, timer};

/// One core. Each has cache lines of its own.
#[repr(align(64))]
pub struct Peer {
    pub cpu: Cpu<'static>,
    pub irq: irq::Local,
    pub timers: timer::Queue,
    pub alerted: AtomicBool,
    pub work: smp::Work,
    /// Locked with interrupts masked.
    pub cache: Mutex<Cache>,
}

/// The boot core, then the others in the tree's order.
pub fn all() -> &'static [Peer] {
    static ALL: Once<Vec<Peer>> = Once::new();
    // Other cores and handlers run only once the list is there, so the boot core makes it, alone.
    ALL.call_once(|| {
        let mut list = vec![Cpu {
            affinity: secondary::affinity(),
            start: Start::Unusable(""),
        }];
        for cpu in cpus(platform::tree()) {
            if list.iter().all(|known| known.affinity != cpu.affinity) {
                list.push(cpu);
            }
        }
        let peer = |cpu| Peer {
            cpu,
            irq: Default::default(),
            timers: Default::default(),
            alerted: Default::default(),
            work: Default::default(),
            cache: Default::default(),
        };
        list.into_iter().map(peer).collect()
    })
}

/// The calling core.
pub fn this() -> &'static Peer {
    &all()[per_core::this().index]
}
