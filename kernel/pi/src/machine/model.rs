//! The machine of a test on the host.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::time::Duration;

use landingpad_platform::{Node, Region, Tree};

use super::{Interrupt, Splitter};
use crate::error::Error;

/// A simulated board. This is for the crate's own tests, and may change.
pub trait Model: Sync {
    /// The device tree.
    fn tree(&self) -> Tree<'static>;
    /// The address of the console's UART.
    fn console(&self) -> u64;
    /// The time since the start.
    fn now(&self) -> Duration;
    /// Loads from a physical address.
    fn read(&self, address: u64) -> u32;
    /// Stores to a physical address.
    fn write(&self, address: u64, value: u32);
    /// The physical address of a page that nothing else has.
    fn allocate(&self) -> u64;
    /// Writes cached `bytes` to the memory at `address`.
    fn clean(&self, address: u64, bytes: &[u8]);
    /// Replaces cached `bytes` by the memory at `address`.
    fn invalidate(&self, address: u64, bytes: &mut [u8]);
    /// Splits the interrupt into lines.
    fn split(&self, interrupt: Interrupt, splitter: &'static dyn Splitter);
    /// Gives such a line its handler, or takes that away and switches the line off.
    fn attach(&self, line: u32, handler: Option<Box<dyn FnMut() + Send>>);
}

#[derive(Clone, Copy)]
pub struct Machine(pub &'static dyn Model);

impl Machine {
    pub fn this() -> Result<Self, Error> {
        Err(Error::Unsupported(
            "a program with `std`, unless `landingpad-pi` has its feature `std`,",
        ))
    }

    pub fn tree(self) -> Tree<'static> {
        self.0.tree()
    }

    pub fn console(self) -> u64 {
        self.0.console()
    }

    pub fn now(self) -> Duration {
        self.0.now()
    }

    pub fn delay(self, duration: Duration) {
        let end = self.now() + duration;
        while self.now() < end {}
    }

    pub fn registers_at(self, region: Region) -> Result<Block, Error> {
        Ok(Block(self.0, region.base))
    }

    /// A model has no console.
    #[cfg(feature = "screen")]
    pub fn take_screen(self) {}

    #[cfg(feature = "screen")]
    pub fn video_memory(self, region: Region) -> Result<Block, Error> {
        Ok(Block(self.0, region.base))
    }

    pub fn with_generator<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }

    pub fn buffer(self, node: &Node<'_>, size: usize) -> Result<Buffer, Error> {
        let address = self.0.allocate();
        let bus_address = node.bus_address(Region::new(address, size as u64));
        Ok(Buffer {
            model: self.0,
            address,
            bus_address: bus_address.ok_or(Error::Absent("memory that the device reaches"))?,
            bytes: alloc::vec![0; size],
        })
    }

    pub fn split(
        self,
        interrupt: Interrupt,
        splitter: &'static dyn Splitter,
    ) -> Result<Lines, Error> {
        self.0.split(interrupt, splitter);
        Ok(Lines(self.0))
    }
}

#[derive(Clone, Copy)]
pub struct Lines(&'static dyn Model);

impl Lines {
    pub fn attach(
        self,
        line: u32,
        handler: impl FnMut() + Send + 'static,
    ) -> Result<Handler, Error> {
        self.0.attach(line, Some(Box::new(handler)));
        Ok(Handler(self.0, line))
    }
}

pub struct Handler(&'static dyn Model, u32);

impl Drop for Handler {
    fn drop(&mut self) {
        self.0.attach(self.1, None);
    }
}

#[derive(Clone, Copy)]
pub struct Block(&'static dyn Model, u64);

impl Block {
    pub fn skip(self, offset: usize) -> Self {
        Self(self.0, self.1 + offset as u64)
    }

    pub fn read(self, offset: usize) -> u32 {
        self.0.read(self.1 + offset as u64)
    }

    pub fn write(self, offset: usize, value: u32) {
        self.0.write(self.1 + offset as u64, value);
    }

    #[cfg(feature = "screen")]
    pub fn store(self, offset: usize, value: u32) {
        self.write(offset, value);
    }
}

/// Its bytes are as the core's cache holds them. The device sees only the model's memory.
pub struct Buffer {
    model: &'static dyn Model,
    address: u64,
    bus_address: u64,
    bytes: Vec<u8>,
}

impl Buffer {
    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    pub fn lend<R>(&mut self, transfer: impl FnOnce(u64) -> R) -> R {
        self.model.clean(self.address, &self.bytes);
        let result = transfer(self.bus_address);
        self.model.invalidate(self.address, &mut self.bytes);
        result
    }
}
