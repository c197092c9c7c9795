//! The GICv2, as in the Raspberry Pi 4 and 5.
//!
//! Lines stay in the group that they are in. With two security states the firmware has put ours in
//! group 1, and with one they start in group 0; either way, bit 0 of a control register enables them.

use core::ops::Range;

use landingpad_platform::interrupts::{Line, Route};

use super::gic::{self, CONTROL, Lines};
use super::{Controller, Failure, Map, Source, Target};
use crate::arch::interrupt::complete_accesses;
use crate::device::Registers;
use crate::platform::Node;

const TARGETS: usize = 0x800;
const SOFTWARE_INTERRUPT: usize = 0xf00;

const CPU_PRIORITY_MASK: usize = 0x04;
const CPU_ACKNOWLEDGE: usize = 0x0c;
const CPU_END: usize = 0x10;
const CPU_ACTIVE_PRIORITIES: Range<usize> = 0xd0..0xe0;
/// The bits of the CPU interface's control register that keep legacy lines from bypassing it.
const NO_BYPASS: u32 = 0xf << 5;

pub struct GicV2 {
    distributor: Registers,
    /// Each core sees its own interface here.
    cpu: Registers,
}

impl GicV2 {
    pub fn new(node: &Node<'_>, map: Map<'_>) -> Result<Self, Failure> {
        let (distributor, cpu) = (map(node, 0, 0x1000)?, map(node, 1, 0x100)?);
        distributor.write(CONTROL, 0_u32);
        Lines(&distributor, 0).reset(gic::shared(&distributor));
        distributor.write(CONTROL, 1_u32);
        Ok(Self { distributor, cpu })
    }

    fn lines(&self) -> Lines<'_> {
        Lines(&self.distributor, 0)
    }
}

impl Controller for GicV2 {
    fn join(&self) -> Result<Target, Failure> {
        self.lines().reset(gic::PRIVATE);
        self.lines().unmask(gic::WAKE)?;
        let cpu = &self.cpu;
        // A run that ended inside a handler has left its priority active, which blocks all of ours.
        for register in CPU_ACTIVE_PRIORITIES.step_by(4) {
            cpu.write(register, 0_u32);
        }
        cpu.write(CPU_PRIORITY_MASK, u32::from(gic::PRIORITY_MASK));
        cpu.write(CONTROL, cpu.read::<u32>(CONTROL) & NO_BYPASS | 1);
        // The target of a private line is the core that asks. A GIC with one core answers zero.
        let mask = self.distributor.read::<u32>(TARGETS) & 0xff;
        Ok(Target(mask.max(1).into()))
    }

    fn enable(&self, route: Route, Target(mask): Target) -> Result<(), Failure> {
        if let Line::Shared(id) = route.line {
            if !gic::shared(&self.distributor).contains(&id) {
                return Err(Failure::Withheld(id));
            }
            self.distributor.write(TARGETS + id as usize, mask as u8);
        }
        self.lines().enable(route)
    }

    fn disable(&self, line: Line) {
        self.lines().disable(line);
    }

    fn serve(&self, handle: fn(Source)) {
        // Above the INTID is the sender of a software interrupt, which the end must repeat.
        let taken = self.cpu.read::<u32>(CPU_ACKNOWLEDGE);
        if let Some(source) = gic::source(taken & 0x3ff) {
            complete_accesses();
            handle(source);
            complete_accesses();
            self.cpu.write(CPU_END, taken);
        }
    }

    fn wake(&self, Target(mask): Target) {
        self.distributor
            .write(SOFTWARE_INTERRUPT, (mask as u32) << 16 | gic::WAKE);
    }
}
