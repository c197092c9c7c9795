//! Page tables with 4 KiB pages, in the format of the instruction set.
//!
//! A valid entry is never changed, only cleared, so live tables need no break-before-make. Barriers,
//! and TLB maintenance after an unmapping, are the caller's business.

// The command sets `landingpad_std` when it builds with `std`, whose target is a Linux host's too.
#![allow(unexpected_cfgs)]

pub mod shadow;
pub mod sv39;
mod vmsa;

use core::fmt;
use core::ops::Range;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Region;
pub use vmsa::MAIR;

/// The size of a page, and of a table.
pub const PAGE_SIZE: u64 = 4096;

/// The physical addresses that can be mapped end here. On AArch64, RAM that is also mapped as
/// [`Mapping::Uncached`] lies this far above its own address.
pub const UNCACHED_OFFSET: u64 = 1 << Native::IDENTITY_SHIFT;

/// The virtual addresses that the identity map leaves free, for aliases and guarded stacks.
pub const WINDOW: Range<u64> = 1 << Native::WINDOW_SHIFT..2 << Native::WINDOW_SHIFT;

/// The part of the [`WINDOW`] that one stack gets.
pub const SLOT: u64 = 1 << Native::SLOT_SHIFT;

/// The part of the [`WINDOW`] that one entry of the root table covers. Its slots share one table, and
/// all tables below that are one slot's own.
pub const GROUP: u64 = 1 << ROOT_SHIFT;

/// A translation table. In use it must lie on a page boundary. Its entries are only loaded and
/// stored, which works with the MMU off.
pub type Table = [AtomicU64; 512];

/// How an instruction set encodes entries, and divides its addresses. Zero is an invalid entry.
trait Format {
    /// How many address bits an entry of the root table leaves open.
    const ROOT_SHIFT: u32;
    const WINDOW_SHIFT: u32;
    const IDENTITY_SHIFT: u32;
    const SLOT_SHIFT: u32;
    const SHADOW_OFFSET: u64;

    fn attributes(mapping: Mapping) -> u64;
    /// The entry of a page or a block.
    fn leaf(physical: u64, attributes: u64, is_page: bool) -> u64;
    /// The entry that leads to another table.
    fn link(table: u64) -> u64;
    /// Whether an entry above the last level is such a one.
    fn is_link(entry: u64) -> bool;
    fn address(entry: u64) -> u64;
    fn attributes_of(entry: u64) -> u64;
}

core::cfg_select! {
    all(target_arch = "riscv64", any(target_os = "none", landingpad_std)) => { use sv39::Sv39 as Native; }
    _ => { use vmsa::Vmsa as Native; }
}

const ROOT_SHIFT: u32 = Native::ROOT_SHIFT;
/// No block is larger than 1 GiB.
const BLOCK_SHIFT: u32 = 30;
const PAGE_SHIFT: u32 = 12;
const LEVEL_BITS: u32 = 9;

/// What a range is mapped as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mapping {
    /// Cached, read-only and executable. Nothing else is executable.
    Code,
    /// Cached and read-only.
    ReadOnly,
    /// Cached and writable.
    Data,
    /// A device's registers.
    Device,
    /// Writable memory that is not cached, though stores to it may be merged and reordered.
    Uncached,
}

/// Why a range could not be mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MapError {
    /// This address or size is not a multiple of the page size.
    Unaligned(u64),
    /// The range at this address touches page 0 or reaches past the address space.
    OutOfRange(u64),
    /// This virtual address is already mapped to something else, or as something else.
    Conflict(u64),
    /// There was no memory for a table to map this virtual address.
    OutOfTables(u64),
}

impl fmt::Display for MapError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (address, why) = match *self {
            Self::Unaligned(address) => (address, "not a multiple of 4 KiB"),
            Self::OutOfRange(address) => (address, "in page 0 or past the address space"),
            Self::Conflict(address) => (address, "already in use as something else"),
            Self::OutOfTables(address) => (address, "no memory left for page tables"),
        };
        write!(f, "cannot map {address:#x}: {why}")
    }
}

impl core::error::Error for MapError {}

/// Where tables are kept.
pub trait TableMemory {
    /// The physical address of a new, zeroed table. If the tables are live, the zeroes must be
    /// visible to the table walker before this returns.
    fn allocate(&mut self) -> Option<u64>;

    /// The table at an address that [`allocate`](Self::allocate) returned.
    fn table(&self, address: u64) -> &Table;
}

/// An address space. It borrows its memory, so it is made anew for each batch of work.
pub struct PageTables<'m> {
    memory: &'m mut dyn TableMemory,
    root: u64,
}

/// Where a walk from the root stopped.
struct Slot {
    table: u64,
    shift: u32,
    entry: u64,
}

const fn index(address: u64, shift: u32) -> usize {
    (address >> shift) as usize % 512
}

impl<'m> PageTables<'m> {
    /// The address space whose root table is at `root`. A newly allocated
    /// table is the root of an empty one.
    pub fn new(memory: &'m mut dyn TableMemory, root: u64) -> Self {
        Self { memory, root }
    }

    /// Maps `physical` at `address`, with the largest blocks that fit. Parts that are already
    /// mapped in the same way are left alone. A conflict changes nothing; running out of tables
    /// leaves a part mapped, and the call can be repeated.
    pub fn map(
        &mut self,
        address: u64,
        physical: Region,
        mapping: Mapping,
    ) -> Result<(), MapError> {
        for value in [address, physical.base, physical.size] {
            if value % PAGE_SIZE != 0 {
                return Err(MapError::Unaligned(value));
            }
        }
        let end = address.saturating_add(physical.size);
        if address == 0 || end > WINDOW.end {
            return Err(MapError::OutOfRange(address));
        } else if physical.end() > WINDOW.end {
            return Err(MapError::OutOfRange(physical.base));
        }
        let mut at = address;
        while at < end {
            let slot = self.walk(at);
            let wanted = (physical.base + (at - address), mapping);
            if slot.entry != 0 && slot.translate(at) != Some(wanted) {
                return Err(MapError::Conflict(at));
            }
            at = slot.end(at);
        }
        self.fill(address, physical, mapping)
    }

    /// Gives the [`GROUP`] of `address` the zeroed `table`, unless it had one. Returns whether it had.
    pub fn open_group(&mut self, address: u64, table: Option<u64>) -> bool {
        let entry = &self.memory.table(self.root)[index(address, ROOT_SHIFT)];
        let was_open = entry.load(Relaxed) != 0;
        if let Some(table) = table.filter(|_| !was_open) {
            entry.store(Native::link(table), Relaxed);
        }
        was_open
    }

    /// Takes out the table of the [`GROUP`] of `address`, which must map nothing, if it has one.
    pub fn close_group(&mut self, address: u64) -> Option<u64> {
        let entry = &self.memory.table(self.root)[index(address, ROOT_SHIFT)];
        let link = entry.load(Relaxed);
        entry.store(0, Relaxed);
        (link != 0).then(|| Native::address(link))
    }

    /// Unmaps `range`, which must be all that its [`SLOT`]s hold, and tells `unlinked` of each table
    /// that was theirs alone. Those are not cleared.
    pub fn unmap(&mut self, range: Range<u64>, unlinked: &mut dyn FnMut(u64)) {
        self.clear(self.root, ROOT_SHIFT, range, unlinked);
    }

    fn clear(&self, table: u64, shift: u32, range: Range<u64>, unlinked: &mut dyn FnMut(u64)) {
        let (mut at, entries) = (range.start, self.memory.table(table));
        while at < range.end {
            let (place, end) = (&entries[index(at, shift)], (at | ((1 << shift) - 1)) + 1);
            let below =
                Some(place.load(Relaxed)).filter(|&entry| entry != 0 && Native::is_link(entry));
            let below = below.map(Native::address);
            if let Some(below) = below.filter(|_| shift - LEVEL_BITS > PAGE_SHIFT) {
                self.clear(below, shift - LEVEL_BITS, at..end.min(range.end), unlinked);
            }
            if shift != ROOT_SHIFT {
                place.store(0, Relaxed);
                below.into_iter().for_each(&mut *unlinked);
            }
            at = end;
        }
    }

    /// The physical address behind `address`, and what it is mapped as.
    pub fn translate(&mut self, address: u64) -> Option<(u64, Mapping)> {
        (address < WINDOW.end).then(|| self.walk(address).translate(address))?
    }

    /// Writes the entries of a checked range that are still invalid.
    #[inline(never)]
    pub(crate) fn fill(
        &mut self,
        address: u64,
        physical: Region,
        mapping: Mapping,
    ) -> Result<(), MapError> {
        let (mut at, end) = (address, address + physical.size);
        let offset = physical.base.wrapping_sub(address);
        while at < end {
            let slot = self.walk(at);
            let (step, first) = (1 << slot.shift, index(at, slot.shift));
            if slot.entry != 0 {
                at = slot.end(at);
            } else if slot.shift > BLOCK_SHIFT || (at | offset) & (step - 1) != 0 || end - at < step
            {
                let table = self.memory.allocate().ok_or(MapError::OutOfTables(at))?;
                self.memory.table(slot.table)[first].store(Native::link(table), Relaxed);
            } else {
                let (attributes, is_page) = (Native::attributes(mapping), slot.shift == PAGE_SHIFT);
                for entry in &self.memory.table(slot.table)[first..] {
                    if entry.load(Relaxed) != 0 || end - at < step {
                        break;
                    }
                    entry.store(
                        Native::leaf(at.wrapping_add(offset), attributes, is_page),
                        Relaxed,
                    );
                    at += step;
                }
            }
        }
        Ok(())
    }

    /// Follows tables to the leaf or the invalid entry that decides `address`.
    #[inline(never)]
    fn walk(&mut self, address: u64) -> Slot {
        let (mut table, mut shift) = (self.root, ROOT_SHIFT);
        loop {
            let entry = self.memory.table(table)[index(address, shift)].load(Relaxed);
            if shift == PAGE_SHIFT || !Native::is_link(entry) {
                return Slot {
                    table,
                    shift,
                    entry,
                };
            }
            (table, shift) = (Native::address(entry), shift - LEVEL_BITS);
        }
    }
}

impl Slot {
    fn translate(&self, address: u64) -> Option<(u64, Mapping)> {
        let attributes = Native::attributes_of(self.entry);
        let mapping = [
            Mapping::Code,
            Mapping::ReadOnly,
            Mapping::Data,
            Mapping::Device,
            Mapping::Uncached,
        ]
        .into_iter()
        .find(|&mapping| Native::attributes(mapping) == attributes)?;
        Some((
            Native::address(self.entry) | address & ((1 << self.shift) - 1),
            mapping,
        ))
    }

    /// The first address above `address` that another entry decides.
    fn end(&self, address: u64) -> u64 {
        (address | ((1 << self.shift) - 1)) + 1
    }
}
