//! Finding a device in the tree, and reaching its registers.
//!
//! ```no_run
//! # use landingpad::{device, println};
//! let node = device::find("arm,pl031").expect("this board has no PL031 clock");
//! // SAFETY: Nothing else drives the clock, and its registers cannot touch memory.
//! let clock = unsafe { device::map(&node, 0) }?;
//! println!("{} seconds since 1970", clock.read::<u32>(0));
//! # Ok::<(), device::Error>(())
//! ```

use core::fmt;

use landingpad_platform::registers::RegisterFile;
use landingpad_platform::{MapError, Mapping, PAGE_SIZE, UNCACHED_OFFSET};

use crate::arch::cache;
use crate::base::address::VirtAddr;
use crate::base::platform::{self, Node, Region};
use crate::base::upcalls::{SCREEN_MAPPED, WATCHDOG_MAPPED};
use crate::memory::tables;

/// The first enabled node that lists `compatible`.
pub fn find(compatible: &str) -> Option<Node<'static>> {
    find_all(compatible).next()
}

/// Every enabled node that lists `compatible`, in the tree's order.
pub fn find_all(compatible: &str) -> impl Iterator<Item = Node<'static>> {
    platform::tree().find_compatible(compatible)
}

/// Maps entry `index` of the node's `reg` as Device memory. Mapping it again does no harm.
///
/// # Safety
///
/// The accesses that are made through the result must not let the device overwrite memory that
/// Rust owns, nor disturb another driver of the same device.
pub unsafe fn map(node: &Node<'_>, index: usize) -> Result<Registers, Error> {
    let region = node.reg(index).filter(|region| region.size != 0);
    let region = region.ok_or(Error(Cause::NoAddress(index)))?;
    // SAFETY: The contract is the same.
    unsafe { map_range(region, Memory::Device) }
}

/// How the cores treat a range that is mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// For registers. Each access is made as it is written and in order, and must be aligned.
    /// On RISC-V a lock does not order them, so a driver that cores share calls
    /// [`dma::barrier`](crate::dma::barrier) before it lets go of one.
    Device,
    /// For a framebuffer. It is not cached, but stores may be merged, and wait for
    /// [`dma::barrier`](super::dma::barrier).
    WriteCombining,
    /// Cached, like the heap.
    Normal,
}

/// Maps a range of physical addresses that no node need describe. Mapping it again as the same kind
/// of memory does no harm.
///
/// A range that shares a page with the program, the tree or the heap is refused. RAM that the tree
/// reserves without `no-map` is cached already, so it cannot be [`Memory::Device`], and as
/// [`Memory::WriteCombining`] it gets an address other than its physical one.
///
/// A program that maps the framebuffer on which the console is shown takes that over, and gets it as
/// [`Memory::WriteCombining`]. One that maps a watchdog which the runtime feeds must feed it from then on.
///
/// # Safety
///
/// As for [`map`]. A core may read any kind but [`Memory::Device`] at any time, unasked, so those
/// must hold memory that it may read, and no registers. Only one kind may be used for the same bytes.
/// Accesses to those kinds must not race, as for any memory.
pub unsafe fn map_range(range: Region, memory: Memory) -> Result<Registers, Error> {
    if range.size == 0 {
        return Err(Error(Cause::Empty(range.base)));
    }
    if let Some(address) = SCREEN_MAPPED.get().and_then(|leave| leave(range)) {
        return Ok(Registers(Region::new(address, range.size)));
    }
    if let Some(leave) = WATCHDOG_MAPPED.get() {
        leave(range);
    }
    let pages = pages_of(range);
    if let Some((used, owner)) = tables::in_use(pages) {
        return Err(Error(Cause::InUse(range.base.max(used.base), owner)));
    }
    if range.end() > UNCACHED_OFFSET {
        return Err(Error(Cause::Map(MapError::OutOfRange(range.base))));
    }
    let mapping = match memory {
        Memory::Device => Mapping::Device,
        Memory::WriteCombining => Mapping::Uncached,
        Memory::Normal => Mapping::Data,
    };
    let mapped = tables::edit(|tables| tables.map(pages.base, pages, mapping));
    if cache::IS_MAINTAINED
        && mapped.is_err()
        && memory == Memory::WriteCombining
        && is_cached(pages)
    {
        // SAFETY: The pages are mapped, and the caller uses only this view of them.
        unsafe { uncached_view(range) }
    } else {
        mapped.map(|()| Registers(range))
    }
    .map_err(|error| Error(Cause::Map(error)))
}

fn pages_of(range: Region) -> Region {
    let end = range.end().saturating_add(PAGE_SIZE - 1);
    Region::between(range.base & !(PAGE_SIZE - 1), end & !(PAGE_SIZE - 1))
}

fn is_cached(pages: Region) -> bool {
    (pages.base..pages.end())
        .step_by(PAGE_SIZE as usize)
        .all(|page| tables::translate(page) == Some((page, Mapping::Data)))
}

/// Maps cached RAM a second time, uncached.
///
/// The first mapping stays: taking it away would mean splitting a block that running code may lie
/// in. A core may therefore fetch these lines at any time. That does no harm while none is dirty,
/// for a clean line is never written back. Linux treats the memory of its DMA buffers likewise.
///
/// # Safety
///
/// The pages must be cached RAM of the identity map, and not be used through it from now on, unless
/// they are flushed first.
pub(super) unsafe fn uncached_view(range: Region) -> Result<Registers, MapError> {
    let pages = pages_of(range);
    // SAFETY: The caller says that they are mapped.
    unsafe { cache::flush(pages.base as usize..pages.end() as usize) };
    tables::edit(|tables| tables.map(UNCACHED_OFFSET + pages.base, pages, Mapping::Uncached))?;
    Ok(Registers(Region::new(
        UNCACHED_OFFSET + range.base,
        range.size,
    )))
}

/// A device's registers or memory, which stay mapped for good.
#[derive(Debug)]
pub struct Registers(
    /// The virtual addresses.
    pub(super) Region,
);

impl Registers {
    /// Loads the register `offset` bytes from the start.
    ///
    /// # Panics
    ///
    /// If it is misaligned, or lies past the end.
    #[inline]
    #[track_caller]
    pub fn read<T: Width>(&self, offset: usize) -> T {
        // SAFETY: The address is mapped and aligned, and `map`'s caller vouched for the effect.
        unsafe { self.register::<T>(offset).read_volatile() }
    }

    /// Stores to the register `offset` bytes from the start.
    ///
    /// # Panics
    ///
    /// If it is misaligned, or lies past the end.
    #[inline]
    #[track_caller]
    pub fn write<T: Width>(&self, offset: usize, value: T) {
        // SAFETY: The address is mapped and aligned, and `map`'s caller vouched for the effect.
        unsafe { self.register::<T>(offset).write_volatile(value) }
    }

    /// The first register, for drivers that bring their own description of the layout.
    pub fn as_ptr(&self) -> *mut u8 {
        VirtAddr(self.0.base as usize).as_ptr()
    }

    /// The size of the block in bytes.
    pub fn size(&self) -> usize {
        self.0.size as usize
    }

    #[inline]
    #[track_caller]
    fn register<T>(&self, offset: usize) -> *mut T {
        let register = self.as_ptr().wrapping_add(offset).cast::<T>();
        assert!(
            register.is_aligned() && self.size().saturating_sub(offset) >= size_of::<T>(),
            "no {}-byte register at offset {offset:#x} of {}",
            size_of::<T>(),
            self.0
        );
        register
    }
}

#[doc(hidden)]
impl RegisterFile for Registers {
    fn get(&self, number: u16) -> u32 {
        self.read(4 * usize::from(number))
    }

    fn set(&self, number: u16, value: u32) {
        self.write(4 * usize::from(number), value);
    }
}

/// The integers that one access can move: `u8`, `u16`, `u32` and `u64`.
#[expect(private_bounds, reason = "the trait is sealed")]
pub trait Width: Sealed {}

trait Sealed: Copy {}

impl Sealed for u8 {}
impl Sealed for u16 {}
impl Sealed for u32 {}
impl Sealed for u64 {}
impl<T: Sealed> Width for T {}

/// Why a device's registers could not be mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(Cause);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    NoAddress(usize),
    Empty(u64),
    /// This address belongs to this part of the runtime.
    InUse(u64, &'static str),
    Map(MapError),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Cause::NoAddress(index) => {
                write!(
                    f,
                    "the node has no `reg` entry {index} that the CPU reaches"
                )
            }
            Cause::Empty(base) => write!(f, "cannot map {base:#x}: the range is empty"),
            Cause::InUse(address, owner) => {
                write!(f, "cannot map {address:#x}: the {owner} uses that RAM")
            }
            Cause::Map(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for Error {}
