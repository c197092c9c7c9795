//! The real machine, through the runtime's public API.

use alloc::boxed::Box;
use alloc::string::ToString;
use core::arch::asm;
use core::ptr;
use core::time::Duration;

pub use landingpad::irq::Handler;
use landingpad::platform::{self, Node, Region, Tree};
use landingpad::sync::Mutex;
use landingpad::time::{self, Instant};
use landingpad::{device, dma, entropy, irq};

use super::{Interrupt, Splitter};
use crate::error::Error;

const PAGE: usize = 4096;

fn reason(error: impl ToString) -> Error {
    Error::Runtime(error.to_string())
}

#[derive(Clone, Copy)]
pub struct Machine {
    start: Instant,
}

impl Machine {
    pub fn this() -> Result<Self, Error> {
        let start = Instant::now();
        Ok(Self { start })
    }

    pub fn tree(self) -> Tree<'static> {
        platform::tree()
    }

    /// The address of the console's UART.
    pub fn console(self) -> u64 {
        platform::console().1
    }

    pub fn now(self) -> Duration {
        self.start.elapsed()
    }

    pub fn delay(self, duration: Duration) {
        time::delay(duration);
    }

    /// A device's registers, to the end of their page: the Pi 4's trees give GPIO too small a size.
    pub fn registers_at(self, region: Region) -> Result<Block, Error> {
        // SAFETY: No driver of this crate starts DMA, but for the mailbox's, which lends its buffer.
        // Each claims its device first, and the console's UART and pins are never given out.
        let mapped =
            unsafe { device::map_range(region, device::Memory::Device) }.map_err(reason)?;
        let base = mapped.as_ptr().expose_provenance();
        let size = (base + mapped.size()).next_multiple_of(PAGE) - base;
        Ok(Block { base, size })
    }

    /// Keeps the console off the screen, whose memory the firmware is about to take back.
    #[cfg(feature = "screen")]
    pub fn take_screen(self) {
        landingpad::console::leave_screen();
    }

    /// The memory that the firmware has given out as a framebuffer.
    #[cfg(feature = "screen")]
    pub fn video_memory(self, region: Region) -> Result<Block, Error> {
        // SAFETY: The screen's owner alone uses it, and a range of RAM in use is refused.
        let mapped = unsafe { device::map_range(region, device::Memory::WriteCombining) };
        let mapped = mapped.map_err(reason)?;
        Ok(Block {
            base: mapped.as_ptr().expose_provenance(),
            size: mapped.size(),
        })
    }

    pub fn buffer(self, node: &Node<'_>, size: usize) -> Result<Buffer, Error> {
        dma::Buffer::new(node, size).map(Buffer).map_err(reason)
    }

    /// Splits the interrupt into lines, for good.
    pub fn split(
        self,
        interrupt: Interrupt,
        splitter: &'static dyn Splitter,
    ) -> Result<Lines, Error> {
        let switch = Box::leak(Box::new(Switch(splitter)));
        let chain = match &interrupt {
            Interrupt::Of(node) => irq::chain(node, switch).map_err(reason)?,
            Interrupt::Unlisted(name, _) => irq::chain_unlisted(name, switch),
        };
        let dispatch = move || {
            let pending = splitter.pending();
            for line in (0..u32::BITS).filter(|line| pending >> line & 1 != 0) {
                chain.dispatch(line);
            }
            splitter.end();
        };
        let handler = match interrupt {
            Interrupt::Of(node) => irq::attach(&node, 0, dispatch),
            Interrupt::Unlisted(name, cells) => irq::attach_unlisted(name, &cells, dispatch),
        };
        handler.map_err(reason)?.keep();
        Ok(Lines(chain))
    }

    /// Runs `body` while the runtime, which reads a Pi 5's generator too, keeps away from it.
    pub fn with_generator<R>(self, body: impl FnOnce() -> R) -> R {
        entropy::with_generator(body)
    }

    /// Makes `fill` a source of the runtime's entropy, for good.
    pub fn supply_entropy(self, fill: impl FnMut(&mut [u8]) -> bool + Send + 'static) {
        entropy::add_source(Box::leak(Box::new(Noise(Mutex::new(fill)))));
    }
}

/// The lines that one interrupt has been split into. Whoever attaches a handler turns its line on.
#[derive(Clone, Copy)]
pub struct Lines(irq::Chain);

impl Lines {
    pub fn attach(
        self,
        line: u32,
        handler: impl FnMut() + Send + 'static,
    ) -> Result<Handler, Error> {
        self.0.attach(&[line], handler).map_err(reason)
    }
}

struct Switch(&'static dyn Splitter);

impl irq::Chained for Switch {
    /// A node's specifier has two cells, and is refused: only a pin's owner gets its line.
    fn line(&self, specifier: &[u32]) -> Option<u32> {
        specifier.try_into().ok().map(|[line]: [u32; 1]| line)
    }

    fn enable(&self, _: u32, _: &[u32]) -> Result<(), &'static str> {
        Ok(())
    }

    fn disable(&self, line: u32) {
        self.0.disable(line);
    }
}

/// Words that stay mapped for good.
///
/// The Pi's bus may reorder accesses to different peripherals, so a barrier follows each read and
/// precedes each write (BCM2835 ARM Peripherals, 1.3).
#[derive(Clone, Copy)]
pub struct Block {
    base: usize,
    size: usize,
}

impl Block {
    /// The words from `offset` on.
    #[inline]
    pub fn skip(self, offset: usize) -> Self {
        Self {
            size: self.size.checked_sub(offset).expect("it lies in the block"),
            base: self.base + offset,
        }
    }

    #[inline]
    pub fn read(self, offset: usize) -> u32 {
        // SAFETY: The word is mapped and aligned, and no memory of Rust's.
        let value = unsafe { self.word(offset).read_volatile() };
        // SAFETY: A barrier changes no state.
        unsafe { asm!("dmb oshld", options(nostack, preserves_flags)) };
        value
    }

    #[inline]
    pub fn write(self, offset: usize, value: u32) {
        // SAFETY: A barrier changes no state.
        unsafe { asm!("dmb oshst", options(nostack, preserves_flags)) };
        self.store(offset, value);
    }

    /// Writes in no particular order, as pixels may be.
    #[inline]
    pub fn store(self, offset: usize, value: u32) {
        // SAFETY: The word is mapped and aligned, and no memory of Rust's.
        unsafe { self.word(offset).write_volatile(value) }
    }

    #[inline]
    fn word(self, offset: usize) -> *mut u32 {
        assert!(offset < self.size & !3 && (self.base + offset).is_multiple_of(4));
        ptr::with_exposed_provenance_mut(self.base + offset)
    }
}

struct Noise<F>(Mutex<F>);

impl<F: FnMut(&mut [u8]) -> bool + Send> entropy::Source for Noise<F> {
    fn fill(&self, bytes: &mut [u8]) -> bool {
        self.0.lock()(bytes)
    }
}

pub struct Buffer(dma::Buffer);

impl Buffer {
    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.0
    }

    /// Cleans the cache before `transfer`, which gets the bus address, and invalidates it after.
    pub fn lend<R>(&mut self, transfer: impl FnOnce(u64) -> R) -> R {
        self.0.lend(transfer)
    }
}
