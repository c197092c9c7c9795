//! What both versions of Arm's Generic Interrupt Controller share: the registers of the lines.
//!
//! The layout is that of the GIC Architecture Specification (IHI 0048 and IHI 0069). Where the GIC
//! has two security states, this is the non-secure view, in which secure lines read as zero.

use core::ops::Range;

use landingpad_platform::interrupts::{Line, Route};

use super::{Failure, Source};
use crate::device::Registers;

pub const CONTROL: usize = 0;
const TYPE: usize = 0x004;
const GROUP: usize = 0x080;
const SET_ENABLE: usize = 0x100;
const CLEAR_ENABLE: usize = 0x180;
const CLEAR_PENDING: usize = 0x280;
const CLEAR_ACTIVE: usize = 0x380;
const PRIORITY: usize = 0x400;
const CONFIGURATION: usize = 0xc00;

/// The priority of every line. Lower is more urgent.
const LINE_PRIORITY: u8 = 0xa0;
/// Lets that priority through, even where only the top four bits are implemented.
pub const PRIORITY_MASK: u8 = 0xf0;
/// The software interrupt that wakes a core. Firmware usually keeps 8 to 15 for itself.
pub const WAKE: u32 = 0;
/// The INTIDs that each core has to itself.
pub const PRIVATE: Range<u32> = 0..32;
/// INTIDs from here on say that nothing is pending.
const SPECIAL: u32 = 1020;

/// The INTIDs of the shared lines that `distributor` has.
pub fn shared(distributor: &Registers) -> Range<u32> {
    let blocks = (distributor.read::<u32>(TYPE) & 0x1f) + 1;
    PRIVATE.end..(32 * blocks).min(SPECIAL)
}

/// What an acknowledged INTID stands for.
pub fn source(id: u32) -> Option<Source> {
    match id {
        0..16 => Some(Source::Wake),
        16..32 => Some(Source::Line(Line::Private(id))),
        32..SPECIAL => Some(Source::Line(Line::Shared(id))),
        _ => None,
    }
}

pub fn id(line: Line) -> u32 {
    let (Line::Private(id) | Line::Shared(id)) = line;
    id
}

/// The registers of a set of lines, at this offset of a distributor or a redistributor.
#[derive(Clone, Copy)]
pub struct Lines<'a>(pub &'a Registers, pub usize);

impl Lines<'_> {
    /// Undoes what earlier software left: the lines are off, idle, and of our priority.
    pub fn reset(self, ids: Range<u32>) {
        for register in [CLEAR_ENABLE, CLEAR_PENDING, CLEAR_ACTIVE] {
            self.fill(register, ids.clone());
        }
        for id in ids.step_by(4) {
            let four = u32::from_ne_bytes([LINE_PRIORITY; 4]);
            self.0.write(self.1 + PRIORITY + id as usize, four);
        }
    }

    /// Puts the lines in group 1, unless that is the secure world's to decide.
    pub fn claim(self, ids: Range<u32>) {
        self.fill(GROUP, ids);
    }

    /// Sets the trigger of a line that is off, and turns it on.
    pub fn enable(self, route: Route) -> Result<(), Failure> {
        let id = id(route.line);
        let (at, edge) = (
            self.1 + CONFIGURATION + id as usize / 16 * 4,
            2 << (id % 16 * 2),
        );
        let others = self.0.read::<u32>(at) & !edge;
        self.0.write(at, others | if route.edge { edge } else { 0 });
        self.unmask(id)
    }

    pub fn unmask(self, id: u32) -> Result<(), Failure> {
        let (at, bit) = self.bit(SET_ENABLE, id);
        self.0.write(at, bit);
        (self.0.read::<u32>(at) & bit != 0)
            .then_some(())
            .ok_or(Failure::Withheld(id))
    }

    pub fn disable(self, line: Line) {
        let (at, bit) = self.bit(CLEAR_ENABLE, id(line));
        self.0.write(at, bit);
    }

    fn fill(self, register: usize, ids: Range<u32>) {
        for id in ids.step_by(32) {
            self.0.write(self.bit(register, id).0, u32::MAX);
        }
    }

    fn bit(self, register: usize, id: u32) -> (usize, u32) {
        (self.1 + register + id as usize / 32 * 4, 1 << (id % 32))
    }
}
