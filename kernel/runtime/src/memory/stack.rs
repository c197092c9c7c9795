//! Stacks, and the unmapped gaps below them that turn an overflow into a fault.
//!
//! Compilers that probe each page of a large frame need a guard of only 64 KiB, and the linker script
//! leaves that below the boot core's stacks. Other code can step over it. So a stack is mapped again
//! in a slot of the window, which is the part of the address space that the identity map leaves
//! free, with half a slot of nothing below it: 8 GiB on AArch64, and 64 MiB on RISC-V.
//!
//! A slot's tables are its owner's alone, so mapping it needs no lock, and masks nothing.

use core::alloc::{GlobalAlloc, Layout};
use core::ops::Range;
use core::ptr::NonNull;

use landingpad_platform::{GROUP, Mapping, PAGE_SIZE, SLOT, TableMemory, WINDOW};

use super::heap::System;
use super::tables::{self, Heap, Spare};
use crate::arch::{HAS_STACK_PROBES, Stack, mmu};
use crate::base::address::{PhysAddr, VirtAddr};
use crate::base::mask::Masked;
use crate::base::numbers::Numbers;
use crate::base::sync::Mutex;

/// The least that is unmapped below any stack.
const GUARD: usize = 64 << 10;
/// What follows a stack in its block: room for the tables that most stacks need, which spares the
/// heap as many calls.
const TABLES: usize = PAGE_SIZE as usize * if SLOT > 1 << 30 { 2 } else { 1 };
/// The largest stack.
const LIMIT: u64 = 4 << 30;

/// The slots in use, counted from the top down so that even an absurd frame ends in the window.
/// Locked with interrupts masked. The lock also guards the root's entries for the window.
static SLOTS: Mutex<Slots> = Mutex::new(Numbers::new());

type Slots = Numbers<{ ((WINDOW.end - WINDOW.start) / SLOT / 64) as usize }>;

/// Whether an access at `address`, made with the stack pointer `sp`, has overflowed `stack`.
pub fn is_overflow(stack: Stack, sp: usize, address: usize) -> bool {
    (1..=GUARD).contains(&stack.bottom.wrapping_sub(address))
        || (WINDOW.start as usize..stack.bottom).contains(&sp)
}

/// Maps whole pages in a new slot, and returns where.
///
/// The low bits of the address are those of the physical one, so large blocks map most of it. On
/// AArch64 there are 32, and a driver that hands a 32-bit device a buffer on its stack names the right bytes.
pub fn alias(physical: PhysAddr, size: usize, mapping: Mapping) -> Option<VirtAddr> {
    alias_with(physical, size, mapping, 0..0)
}

/// The same, with the slot's first tables in the `spare` pages.
fn alias_with(
    physical: PhysAddr,
    size: usize,
    mapping: Mapping,
    spare: Range<u64>,
) -> Option<VirtAddr> {
    let address = {
        let _masked = Masked::new();
        take_slots(&mut SLOTS.lock(), physical, size)?
    };
    let is_mapped = groups(address, size).all(open_group)
        && (Spare(spare.clone())
            .tables()
            .map(address, physical.region(size), mapping))
        .is_ok();
    mmu::publish_tables();
    if !is_mapped {
        // SAFETY: Nobody has been told the address.
        unsafe { unalias(address, size, spare) };
    }
    is_mapped.then_some(VirtAddr(address as usize))
}

/// The address that `physical` gets in new slots.
fn take_slots(slots: &mut Slots, physical: PhysAddr, size: usize) -> Option<u64> {
    (size as u64 <= LIMIT).then_some(())?;
    let lowest = match slots_for(size) {
        1 => slots.take()?,
        count => slots.take_run(count as u32)?,
    };
    let slot = WINDOW.end - (lowest as u64 + 1) * SLOT;
    Some(slot + SLOT / 2 + physical.0 % (SLOT / 4))
}

/// The number of the slot that holds `address`.
fn slot_of(address: u64) -> usize {
    ((WINDOW.end - 1 - address) / SLOT) as usize
}

/// An address in each group that the slots of an alias are in.
fn groups(address: u64, size: usize) -> impl Iterator<Item = u64> {
    let last = address + (slots_for(size) as u64 - 1) * SLOT;
    (address / GROUP..last / GROUP + 1).map(|group| group * GROUP)
}

/// Gives a group its table, unless there is no memory. It keeps that while it has a slot in use.
fn open_group(address: u64) -> bool {
    let was_open = |table| {
        let _masked = Masked::new();
        let _slots = SLOTS.lock();
        Heap.tables().open_group(address, table)
    };
    was_open(None)
        || Heap.allocate().is_some_and(|table| {
            if was_open(Some(table)) {
                // SAFETY: Another thread was quicker, so nothing leads to this table.
                unsafe { Heap::free(table) };
            }
            true
        })
}

/// # Safety
///
/// This must undo one [`alias_with`], whose range nothing uses any more.
unsafe fn unalias(address: u64, size: usize, spare: Range<u64>) {
    // Blocks map the middle, so each end has up to two tables. The rest are those of groups.
    let (mut unlinked, mut count) = ([0; 4 + (LIMIT / GROUP) as usize + 2], 0);
    let mut note = |table| {
        unlinked[count] = table;
        count += 1;
    };
    Heap.tables()
        .unmap(address..address + size as u64, &mut note);
    {
        let _masked = Masked::new();
        let mut slots = SLOTS.lock();
        (0..slots_for(size)).for_each(|above| slots.give_back(slot_of(address) - above));
        let is_empty = |&group: &u64| !slots.has_any_near(slot_of(group), (GROUP / SLOT) as usize);
        let empty = groups(address, size).filter(is_empty);
        empty
            .filter_map(|group| Heap.tables().close_group(group))
            .for_each(note);
        // Under the lock, so that no core maps these slots again while one remembers them.
        mmu::forget_mappings();
    }
    for &table in unlinked[..count].iter().filter(|it| !spare.contains(it)) {
        // SAFETY: No core has an entry that leads to it. The boot's slots are never given back, so it
        // is not of the pool.
        unsafe { Heap::free(table) };
    }
}

/// A stack starts in the third quarter of a slot. Where slots are small, it may run on through more.
#[inline(always)]
fn slots_for(size: usize) -> usize {
    match LIMIT <= SLOT / 4 {
        true => 1,
        false => (size as u64 + SLOT / 4 * 3).div_ceil(SLOT) as usize,
    }
}

/// A stack from the heap, in a slot. Nothing may run on it once it is dropped.
pub struct OwnedStack {
    pub bounds: Stack,
    block: NonNull<u8>,
    layout: Layout,
}

impl OwnedStack {
    /// A stack of at least `size` bytes, if there is memory for it, and a slot.
    pub fn new(size: usize) -> Option<Self> {
        let size = size.max(1).checked_next_multiple_of(PAGE_SIZE as usize)?;
        let layout = Layout::from_size_align(size.checked_add(TABLES)?, PAGE_SIZE as usize).ok()?;
        // SAFETY: The layout is not empty.
        let block = NonNull::new(unsafe { System.alloc(layout) })?;
        let physical = VirtAddr::of(block.as_ptr()).identity();
        let Some(VirtAddr(bottom)) = alias_with(physical, size, Mapping::Data, spare(block, size))
        else {
            // SAFETY: The block is ours.
            unsafe { System.dealloc(block.as_ptr(), layout) };
            return None;
        };
        let top = bottom + size;
        let stack = Self {
            bounds: Stack { bottom, top },
            block,
            layout,
        };
        #[cfg(heap_checks)]
        if let Some(watcher) = super::watcher::get() {
            (watcher.stack_made)(bottom..top, block.addr().get()).then_some(())?;
        }
        Some(stack)
    }

    /// Keeps the stack for good.
    pub fn leak(self) -> Stack {
        core::mem::ManuallyDrop::new(self).bounds
    }
}

/// The pages for tables in the block of a stack of this size.
fn spare(block: NonNull<u8>, size: usize) -> Range<u64> {
    let start = VirtAddr::of(block.as_ptr()).identity().0 + size as u64;
    start..start + TABLES as u64
}

impl Drop for OwnedStack {
    fn drop(&mut self) {
        #[cfg(heap_checks)]
        if let Some(watcher) = super::watcher::get() {
            (watcher.stack_gone)(self.bounds.bottom..self.bounds.top);
        }
        // SAFETY: This undoes `new`, and nothing runs on the stack.
        unsafe {
            let size = self.bounds.size();
            unalias(self.bounds.bottom as u64, size, spare(self.block, size));
            System.dealloc(self.block.as_ptr(), self.layout);
        }
    }
}

/// Moves the boot core's stacks to slots, if the program may hold code without stack probes. The
/// entry code takes the main stack from the record afterwards.
#[inline(always)]
pub fn widen_gaps() -> Option<()> {
    if !HAS_STACK_PROBES || has_unprobed_c() {
        let anchor = &crate::base::per_core::this().anchor;
        for stack in [&anchor.stack, &anchor.fault_stack] {
            let (physical, size) = (VirtAddr(stack.get().bottom).identity(), stack.get().size());
            // Nothing else runs yet. A failure ends the boot, and undoes nothing.
            let address = take_slots(&mut *SLOTS.try_lock()?, physical, size)?;
            tables::try_edit(|tables| tables.map(address, physical.region(size), Mapping::Data))?
                .ok()?;
            let (bottom, top) = (address as usize, address as usize + size);
            stack.set(Stack { bottom, top });
        }
    }
    Some(())
}

#[cfg(feature = "cxx")]
fn has_unprobed_c() -> bool {
    unsafe extern "C" {
        /// Defined in every C program, and by `landingpad-build` if its compiler does not probe.
        #[linkage = "extern_weak"]
        safe static __landingpad_unprobed: Option<&'static u8>;
    }
    crate::base::image::weak(&__landingpad_unprobed).is_some()
}

#[cfg(not(feature = "cxx"))]
fn has_unprobed_c() -> bool {
    false
}
