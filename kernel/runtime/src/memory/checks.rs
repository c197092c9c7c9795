//! The main heap's blocks, in a build that checks for their misuse.

use core::alloc::Layout;
use core::ptr::NonNull;

use landingpad_heap::Heap;
use landingpad_heap::checks::{Allocation, Checks, Misuse, Place};

use super::heap::locked;
use super::watcher;
use crate::arch::frame::{self, CALL_LENGTH, Columns};
use crate::arch::{cpu, mmu};
use crate::base::upcalls::landingpad_on_misuse;
use crate::base::{image, per_core};

/// The least that a request takes of the heap.
pub const SMALLEST: usize = Checks::SMALLEST;

pub fn allocate(layout: Layout) -> Option<NonNull<u8>> {
    allocate_by(layout, &|heap, padded, _| heap.allocate(padded))
}

/// A block at an address that `suits`, which must not allocate.
pub fn allocate_where(layout: Layout, suits: impl Fn(usize) -> bool) -> Option<NonNull<u8>> {
    allocate_by(layout, &|heap, padded, offset| {
        heap.allocate_where(padded, |start| suits(start + offset))
    })
}

type Search<'a> = &'a dyn Fn(&mut Heap, Layout, usize) -> Option<NonNull<u8>>;

#[expect(clippy::result_large_err, reason = "an error ends the run")]
fn allocate_by(layout: Layout, search: Search<'_>) -> Option<NonNull<u8>> {
    let ((padded, offset), place) = (Checks::padded(layout)?, place());
    // SAFETY: The checks watch this heap alone, and the block is new and padded for them.
    let block = or_report(locked(|heaps| unsafe {
        let mut start = search(&mut heaps.main, padded, offset);
        if start.is_none() {
            heaps.checks.release(&mut heaps.main, 0)?;
            start = search(&mut heaps.main, padded, offset);
        }
        Ok(start.map(|start| heaps.checks.adopt(start, offset, layout.size(), place)))
    }))?;
    if let Some(watcher) = watcher::get() {
        let (data, start) = (block.addr().get(), block.addr().get() - offset);
        (watcher.allocated)(data..data + layout.size(), start..start + padded.size());
    }
    Some(block)
}

/// # Safety
///
/// `block` must not be used again. If it is no block, that is reported.
#[expect(clippy::result_large_err, reason = "an error ends the run")]
pub unsafe fn free(block: NonNull<u8>) {
    let place = place();
    refuse_unless_readable(block);
    if let Some(watcher) = watcher::get() {
        // SAFETY: There is nothing to promise.
        let (data, size) = (block.addr().get(), unsafe { usable_size(block) });
        (watcher.freed)(data..data + size);
    }
    // SAFETY: The bytes in front are readable, and the checks watch this heap alone.
    or_report(locked(|heaps| unsafe {
        heaps.checks.free(&mut heaps.main, block, place)
    }));
}

/// Never resizes in place, so that a pointer which the program has kept is found out.
///
/// # Safety
///
/// There is nothing to promise: this only has the signature of its twin.
pub unsafe fn resize(block: NonNull<u8>, _size: usize) -> bool {
    // SAFETY: As above.
    unsafe { usable_size(block) };
    false
}

/// Exactly the size that was asked for.
///
/// # Safety
///
/// As for [`resize`].
#[expect(clippy::result_large_err, reason = "an error ends the run")]
pub unsafe fn usable_size(block: NonNull<u8>) -> usize {
    refuse_unless_readable(block);
    // SAFETY: The bytes in front are readable.
    or_report(locked(|heaps| unsafe { heaps.checks.size_of(block) }))
}

/// The bytes of freed blocks that the main heap still counts as used.
pub fn held() -> usize {
    locked(|heaps| heaps.checks.held())
}

/// The block that holds `address`, or else the nearest.
pub fn nearest(address: usize) -> Option<Allocation> {
    locked(|heaps| heaps.checks.nearest(address))
}

/// Checks every block, at the end of the run.
#[expect(clippy::result_large_err, reason = "an error ends the run")]
pub fn verify() {
    or_report(locked(|heaps| heaps.checks.verify()));
}

fn or_report<T>(result: Result<T, Misuse>) -> T {
    result.unwrap_or_else(|misuse| landingpad_on_misuse(&misuse))
}

fn refuse_unless_readable(block: NonNull<u8>) {
    let address = block.addr().get();
    if !(mmu::is_ram(address.wrapping_sub(Checks::FRONT)) && mmu::is_ram(address - 1)) {
        landingpad_on_misuse(&Misuse::foreign(address));
    }
}

/// The callers, by their frame pointers: the unwind table would cost many times the allocation.
#[inline(always)]
fn place() -> Place {
    let (stack, code) = (per_core::this().anchor.stack.get(), image::code());
    let (mut place, mut count) = ([0; _], 0);
    let mut record = frame::record(frame::here().0[Columns::FP] as usize);
    while count < size_of::<Place>() / size_of::<u32>() && record.is_multiple_of(8) {
        let is_on_stack = stack.bottom <= record && record < stack.top - 8;
        if !(is_on_stack || mmu::is_ram(record) && mmu::is_ram(record + 8)) {
            break;
        }
        // SAFETY: Both words are aligned, and in RAM.
        let (outer, address) = unsafe { (cpu::peek(record), cpu::peek(record + 8)) };
        let call = frame::without_signature(address as u64, 0).wrapping_sub(CALL_LENGTH) as usize;
        if !(code.start < call && call < code.end) {
            break;
        }
        place[count] = (call - code.start) as u32;
        (record, count) = (frame::record(outer), count + 1);
    }
    place
}
