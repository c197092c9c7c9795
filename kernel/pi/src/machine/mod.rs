//! All that the drivers need of the machine: registers, time, DMA and an interrupt.
//!
//! On the board the runtime gives these. On the host a model does, so the same drivers are tested there.

#[cfg(not(any(target_os = "none", feature = "std")))]
mod model;
#[cfg(any(target_os = "none", feature = "std"))]
#[expect(unsafe_code, reason = "this is where the drivers reach the hardware")]
mod runtime;

use landingpad_platform::Node;
use landingpad_platform::registers::RegisterFile;

use crate::error::Error;
#[cfg(not(any(target_os = "none", feature = "std")))]
pub use model::{Block, Buffer, Handler, Lines, Machine, Model};
#[cfg(any(target_os = "none", feature = "std"))]
pub use runtime::{Block, Buffer, Handler, Lines, Machine};

/// An interrupt that several lines share.
pub enum Interrupt {
    /// The first of this node.
    Of(Node<'static>),
    /// That of a device which a tree may lack: its name, and its cells for the GIC.
    Unlisted(&'static str, [u32; 3]),
}

/// The device behind such an interrupt.
pub trait Splitter: Sync {
    /// A bit for each line that is raised.
    fn pending(&self) -> u32;
    /// Switches a line off, because it has no handler, or storms.
    fn disable(&self, line: u32);
    /// Ends the interrupt, after the handlers have run.
    fn end(&self);
}

impl Machine {
    /// The node's registers.
    pub fn registers(self, node: &Node<'_>) -> Result<Block, Error> {
        self.registers_at(node.reg(0).ok_or(Error::Absent("a device's address"))?)
    }
}

impl RegisterFile for Block {
    #[inline]
    fn get(&self, number: u16) -> u32 {
        self.read(4 * usize::from(number))
    }

    #[inline]
    fn set(&self, number: u16, value: u32) {
        self.write(4 * usize::from(number), value);
    }
}
