//! The Raspberry Pi 3's two controllers: one with a part for each core, and `armctrl` behind it.
//!
//! All of `armctrl`'s lines go to one core: the first that turns one on. Lines are levels, so there
//! is nothing to acknowledge. The offsets agree with Linux's irq-bcm2835.c and irq-bcm2836.c.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use landingpad_platform::interrupts::{Interrupts, Line, Route};

use super::{Controller, Failure, Map, Source, Target};
use crate::arch::interrupt::complete_accesses;
use crate::arch::secondary::affinity;
use crate::device::Registers;

const DEVICE_ROUTING: usize = 0x0c;
const PMU_ON: usize = 0x10;
const PMU_OFF: usize = 0x14;
// One word for each core.
const TIMER_CONTROL: usize = 0x40;
const MAILBOX_CONTROL: usize = 0x50;
const SOURCES: usize = 0x60;
// Four words for each core, of which the first wakes it.
const MAILBOX_SET: usize = 0x80;
const MAILBOX_CLEAR: usize = 0xc0;

// The bits of a core's sources.
const TIMERS: u32 = 0b1111;
const MAILBOX: u32 = 1 << 4;
const DEVICES: u32 = 1 << 8;
const PMU: u32 = 1 << 9;

// `armctrl`, by bank.
const PENDING: [usize; 3] = [0x00, 0x04, 0x08];
const ENABLE: [usize; 3] = [0x18, 0x10, 0x14];
const DISABLE: [usize; 3] = [0x24, 0x1c, 0x20];
const FIQ_CONTROL: usize = 0x0c;

pub struct Bcm2836 {
    local: Registers,
    armctrl: Option<Registers>,
    /// The lines that are on. The first bank's other bits only repeat those of the other two.
    enabled: [AtomicU32; 3],
    is_routed: AtomicBool,
}

fn this_core() -> usize {
    affinity() as usize % 4
}

impl Bcm2836 {
    pub fn new(found: &Interrupts<'_>, map: Map<'_>) -> Result<Self, Failure> {
        let armctrl = (found.armctrl.map(|node| map(&node, 0, 0x28))).transpose()?;
        if let Some(armctrl) = &armctrl {
            armctrl.write(FIQ_CONTROL, 0_u32);
            for register in DISABLE {
                armctrl.write(register, u32::MAX);
            }
        }
        Ok(Self {
            local: map(&found.node, 0, 0x100)?,
            armctrl,
            enabled: Default::default(),
            is_routed: AtomicBool::new(false),
        })
    }

    fn switch(&self, line: Line, on: bool) {
        let switched = |bits: u32, bit: u32| if on { bits | bit } else { bits & !bit };
        match (line, &self.armctrl) {
            (Line::Private(timer @ 0..4), _) => {
                let at = TIMER_CONTROL + 4 * this_core();
                (self.local).write(at, switched(self.local.read(at), 1 << timer));
            }
            (Line::Private(_), _) => {
                let at = if on { PMU_ON } else { PMU_OFF };
                self.local.write(at, 1_u32 << this_core());
            }
            (Line::Shared(number), Some(armctrl)) => {
                let (bank, bit) = (number as usize / 32, 1 << (number % 32));
                self.enabled[bank].update(Relaxed, Relaxed, |bits| switched(bits, bit));
                complete_accesses();
                armctrl.write(if on { ENABLE } else { DISABLE }[bank], bit);
            }
            (Line::Shared(_), None) => {}
        }
    }

    fn pending_device(&self) -> Option<Line> {
        let armctrl = self.armctrl.as_ref()?;
        (0..PENDING.len()).find_map(|bank| {
            let bits = armctrl.read::<u32>(PENDING[bank]) & self.enabled[bank].load(Relaxed);
            (bits != 0).then(|| Line::Shared(32 * bank as u32 + bits.trailing_zeros()))
        })
    }
}

impl Controller for Bcm2836 {
    fn join(&self) -> Result<Target, Failure> {
        let core = this_core();
        self.local.write(TIMER_CONTROL + 4 * core, 0_u32);
        self.local.write(PMU_OFF, 0x11_u32 << core);
        self.local.write(MAILBOX_CLEAR + 16 * core, u32::MAX);
        self.local.write(MAILBOX_CONTROL + 4 * core, 1_u32);
        Ok(Target(core as u64))
    }

    fn enable(&self, route: Route, Target(core): Target) -> Result<(), Failure> {
        if matches!(route.line, Line::Shared(_)) && !self.is_routed.swap(true, Relaxed) {
            self.local.write(DEVICE_ROUTING, core as u32);
        }
        self.switch(route.line, true);
        Ok(())
    }

    fn disable(&self, line: Line) {
        self.switch(line, false);
    }

    fn serve(&self, handle: fn(Source)) {
        let core = this_core();
        let sources = self.local.read::<u32>(SOURCES + 4 * core);
        // This chip may reorder reads of different devices, so each change of device has a barrier.
        complete_accesses();
        let private = sources & (TIMERS | PMU);
        let source = if sources & MAILBOX != 0 {
            self.local.write(MAILBOX_CLEAR + 16 * core, u32::MAX);
            Some(Source::Wake)
        } else if private != 0 {
            Some(Source::Line(Line::Private(private.trailing_zeros())))
        } else if sources & DEVICES != 0 {
            self.pending_device().map(Source::Line)
        } else {
            None
        };
        if let Some(source) = source {
            complete_accesses();
            handle(source);
            complete_accesses();
        }
    }

    fn wake(&self, Target(core): Target) {
        self.local.write(MAILBOX_SET + 16 * core as usize, 1_u32);
    }
}
