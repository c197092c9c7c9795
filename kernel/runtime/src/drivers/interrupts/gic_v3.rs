//! The GICv3 and GICv4, without message-signalled interrupts or the extended ranges.

use alloc::vec::Vec;

use landingpad_platform::interrupts::{Line, Route};

use super::gic::{self, CONTROL, Lines};
use super::{Controller, Failure, Map, Source, Target};
use crate::arch::gic::Interface;
use crate::arch::interrupt::complete_accesses;
use crate::arch::secondary::affinity;
use crate::device::Registers;
use crate::platform::Node;
use crate::time;

const FRAME: usize = 0x1_0000;
const PATIENCE_MS: u32 = 1000;

const ROUTER: usize = 0x6000;
const AFFINITY_ROUTING: u32 = 1 << 4;
/// Group 1, whose bit depends on the number of security states.
const GROUPS: u32 = 0b11;
const DISTRIBUTOR_BUSY: u32 = 1 << 31;

const REDISTRIBUTOR_TYPE: usize = 0x08;
const REDISTRIBUTOR_WAKER: usize = 0x14;
const REDISTRIBUTOR_BUSY: u32 = 1 << 3;
/// Set by a GICv4, whose redistributors have four frames and not two.
const HAS_VIRTUAL_FRAMES: u64 = 1 << 1;
const IS_LAST: u64 = 1 << 4;
const PROCESSOR_SLEEP: u32 = 1 << 1;
const CHILDREN_ASLEEP: u32 = 1 << 2;

pub struct GicV3 {
    distributor: Registers,
    /// Each holds a row of redistributors, one for each core.
    regions: Vec<Registers>,
    stride: Option<usize>,
    cpu: Interface,
}

/// Waits for `bit` of a register to clear.
fn wait(registers: &Registers, at: usize, bit: u32, what: &'static str) -> Result<(), Failure> {
    time::poll(PATIENCE_MS, &mut || registers.read::<u32>(at) & bit == 0)
        .then_some(())
        .ok_or(Failure::Stuck(what))
}

impl GicV3 {
    pub fn new(node: &Node<'_>, map: Map<'_>) -> Result<Self, Failure> {
        let regions = 1..=node.u32("#redistributor-regions").unwrap_or(1) as usize;
        let stride = (node.property("redistributor-stride"))
            .and_then(|cells| Some(u64::from_be_bytes(cells.try_into().ok()?) as usize))
            .filter(|&stride| stride != 0 && stride.is_multiple_of(FRAME));
        let this = Self {
            cpu: Interface::new().ok_or(Failure::Lacks("GICv3 interface in this core"))?,
            distributor: map(node, 0, FRAME)?,
            regions: (regions.map(|index| map(node, index, 2 * FRAME)))
                .collect::<Result<_, _>>()?,
            stride,
        };
        // Affinity routing may be turned on only while the groups are off, and never off again.
        this.control(this.distributor.read::<u32>(CONTROL) & AFFINITY_ROUTING)?;
        this.control(AFFINITY_ROUTING)?;
        let (lines, ids) = (Lines(&this.distributor, 0), gic::shared(&this.distributor));
        lines.claim(ids.clone());
        lines.reset(ids);
        this.settle()?;
        this.control(AFFINITY_ROUTING | GROUPS)?;
        Ok(this)
    }

    fn control(&self, value: u32) -> Result<(), Failure> {
        self.distributor.write(CONTROL, value);
        self.settle()
    }

    fn settle(&self) -> Result<(), Failure> {
        wait(&self.distributor, CONTROL, DISTRIBUTOR_BUSY, "settle")
    }

    /// The region and the offset of the calling core's redistributor.
    fn redistributor(&self) -> Result<(&Registers, usize), Failure> {
        let wanted = affinity() >> 32 << 24 | affinity() & 0xff_ffff;
        for region in &self.regions {
            let mut at = 0;
            while at <= region.size() - 2 * FRAME {
                let kind = region.read::<u64>(at + REDISTRIBUTOR_TYPE);
                if kind >> 32 == wanted {
                    return Ok((region, at));
                } else if kind & IS_LAST != 0 {
                    break;
                }
                let frames = if kind & HAS_VIRTUAL_FRAMES == 0 { 2 } else { 4 };
                at = at.saturating_add(self.stride.unwrap_or(frames * FRAME));
            }
        }
        Err(Failure::Lacks("redistributor for this core"))
    }

    fn lines_of(&self, line: Line) -> Result<Lines<'_>, Failure> {
        match line {
            Line::Private(_) => {
                (self.redistributor()).map(|(region, at)| Lines(region, at + FRAME))
            }
            Line::Shared(id) if gic::shared(&self.distributor).contains(&id) => {
                Ok(Lines(&self.distributor, 0))
            }
            Line::Shared(id) => Err(Failure::Withheld(id)),
        }
    }
}

impl Controller for GicV3 {
    fn join(&self) -> Result<Target, Failure> {
        let (region, at) = self.redistributor()?;
        let waker = at + REDISTRIBUTOR_WAKER;
        region.write(waker, region.read::<u32>(waker) & !PROCESSOR_SLEEP);
        wait(region, waker, CHILDREN_ASLEEP, "wake for this core")?;
        let lines = Lines(region, at + FRAME);
        lines.claim(gic::PRIVATE);
        lines.reset(gic::PRIVATE);
        wait(region, at + CONTROL, REDISTRIBUTOR_BUSY, "settle")?;
        lines.unmask(gic::WAKE)?;
        (self.cpu.enable(gic::PRIORITY_MASK))
            .then_some(Target(affinity()))
            .ok_or(Failure::Lacks("system registers that the firmware allows"))
    }

    fn enable(&self, route: Route, Target(affinity): Target) -> Result<(), Failure> {
        let lines = self.lines_of(route.line)?;
        if let Line::Shared(id) = route.line {
            // The line may have been turned off a moment ago.
            self.settle()?;
            self.distributor.write(ROUTER + 8 * id as usize, affinity);
        }
        lines.enable(route)
    }

    fn disable(&self, line: Line) {
        if let Ok(lines) = self.lines_of(line) {
            lines.disable(line);
        }
    }

    fn serve(&self, handle: fn(Source)) {
        let id = self.cpu.acknowledge();
        if let Some(source) = gic::source(id) {
            complete_accesses();
            handle(source);
            complete_accesses();
            self.cpu.end(id);
        }
    }

    fn wake(&self, Target(affinity): Target) {
        self.cpu.signal(affinity, gic::WAKE);
    }
}
