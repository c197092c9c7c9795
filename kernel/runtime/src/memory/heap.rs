//! The heap behind `alloc`: all RAM that the image, the tree and reservations leave free.
//!
//! An allocation that fails panics, and so can be caught.
//!
//! Allocating, resizing and freeing take a bounded time. A debug build also checks for misuse: see
//! the features `heap-checks` and `no-heap-checks`.
//!
//! A program may name a `#[global_allocator]` of its own. This heap is then still there as
//! [`System`], and still holds stacks, thread-locals, DMA buffers and the blocks of `malloc`.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::{Cell, UnsafeCell};
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use landingpad_heap::Heap;
use landingpad_platform::Region;

#[cfg(heap_checks)]
pub(crate) use super::checks as blocks;
use super::slots;
pub(crate) use super::system::{Own, is_global_ready};
#[cfg(not(heap_checks))]
pub(crate) use super::unchecked as blocks;
use crate::arch::cpu;
use crate::base::lock::CoreLock;
use crate::base::platform;
use crate::base::upcalls::landingpad_abort;

/// Enough for a hundred ordinary panics in flight or caught and kept.
const RESERVE_SIZE: usize = 16 << 10;

/// The lock comes first, where the test that throwing does not take it finds it.
#[repr(C)]
struct Allocator {
    lock: CoreLock,
    heaps: UnsafeCell<Heaps>,
    reserve_memory: UnsafeCell<[MaybeUninit<u8>; RESERVE_SIZE]>,
}

pub(super) struct Heaps {
    pub main: Heap,
    #[cfg(heap_checks)]
    pub checks: landingpad_heap::checks::Checks,
    /// Serves exceptions when `main` is full.
    reserve: linked_list_allocator::Heap,
}

// SAFETY: The cells are used only under the lock.
unsafe impl Sync for Allocator {}

static ALLOCATOR: Allocator = Allocator {
    lock: CoreLock::new(),
    heaps: UnsafeCell::new(Heaps {
        main: Heap::new(),
        #[cfg(heap_checks)]
        checks: landingpad_heap::checks::Checks::new(),
        reserve: linked_list_allocator::Heap::empty(),
    }),
    reserve_memory: UnsafeCell::new([MaybeUninit::uninit(); RESERVE_SIZE]),
};

#[thread_local]
static MAY_USE_RESERVE: Cell<bool> = Cell::new(false);

/// Runs `work` alone: other cores wait, and this one takes no interrupt.
#[inline(always)]
pub(super) fn locked<R>(work: impl FnOnce(&mut Heaps) -> R) -> R {
    cpu::without_irqs(|| {
        if !ALLOCATOR.lock.acquire() {
            corrupt();
        }
        // SAFETY: This core holds the lock, and did not before.
        let result = work(unsafe { &mut *ALLOCATOR.heaps.get() });
        ALLOCATOR.lock.release();
        result
    })
}

/// Whether the caller runs inside [`locked`].
#[cfg(heap_checks)]
pub(super) fn is_locked_here() -> bool {
    ALLOCATOR.lock.is_mine()
}

/// The allocator has panicked or faulted, and the report of that wants memory.
#[cold]
fn corrupt() -> ! {
    landingpad_abort(format_args!(
        "the allocator failed: a double free, or a write outside a block?"
    ))
}

#[inline(always)]
fn is_for_an_exception() -> bool {
    // SAFETY: It is this thread's own flag. An ordinary read may be moved ahead of the check, since
    // the compiler takes a thread-local to be always there.
    cpu::has_thread_pointer() && unsafe { MAY_USE_RESERVE.as_ptr().read_volatile() }
}

/// A panic's payload is the program's to keep and to misuse, so with heap checks it gets no slot.
#[inline(always)]
fn allocate_in_a_slot(layout: Layout) -> Option<NonNull<u8>> {
    let fits = || layout.size() <= slots::SIZE && layout.align() <= slots::ALIGN;
    (!cfg!(heap_checks) && is_for_an_exception() && fits()).then(slots::take)?
}

#[cold]
fn allocate_in_reserve(layout: Layout) -> Option<NonNull<u8>> {
    if !is_for_an_exception() {
        return None;
    }
    locked(|heaps| heaps.reserve.allocate_first_fit(layout).ok())
}

#[inline(always)]
fn is_from_reserve(block: *mut u8) -> bool {
    let start = ALLOCATOR.reserve_memory.get().addr();
    block.addr().wrapping_sub(start) < RESERVE_SIZE
}

/// The runtime's heap, which is the global allocator unless the program names another.
#[derive(Clone, Copy, Debug, Default)]
pub struct System;

// SAFETY: The slots and both heaps hand out blocks that fit the layout and overlap nothing, and each block goes
// back to where it came from.
unsafe impl GlobalAlloc for System {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        allocate_in_a_slot(layout)
            .or_else(|| blocks::allocate(layout))
            .or_else(|| allocate_in_reserve(layout))
            .map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: The caller passes a block from `alloc`, with its layout.
        unsafe {
            if slots::give_back(block) {
                return;
            }
            match (is_from_reserve(block), NonNull::new_unchecked(block)) {
                (true, block) => locked(|heaps| heaps.reserve.deallocate(block, layout)),
                (false, block) => blocks::free(block),
            }
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: The caller passes a block from `alloc`, with its layout, and a size that fits one.
        unsafe {
            let is_in_main = !is_from_reserve(block) && !slots::holds(block);
            if is_in_main && blocks::resize(NonNull::new_unchecked(block), size) {
                return block;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

/// Gives `ranges` to the heap.
///
/// # Safety
///
/// This may be called once. The ranges must be mapped RAM that nothing else uses.
pub(crate) unsafe fn init(ranges: impl Iterator<Item = Region>) {
    // SAFETY: The caller hands the ranges over, and the reserve's memory is used for nothing else.
    locked(|heaps| unsafe {
        heaps
            .reserve
            .init(ALLOCATOR.reserve_memory.get().cast(), RESERVE_SIZE);
        // A Raspberry Pi's mailbox reaches only the first GiB.
        if platform::memory()
            .last()
            .is_some_and(|bank| bank.end() > 1 << 30)
        {
            heaps.main.spare_below(1 << 30);
        }
        for range in ranges {
            heaps.main.add(
                ptr::with_exposed_provenance_mut(range.base as usize),
                range.size as usize,
            );
        }
    });
}

/// Runs `allocate`, which must not unwind, with the slots and the reserve open to it.
#[inline(always)]
pub(crate) fn with_reserve<R>(allocate: impl FnOnce() -> R) -> R {
    let before = MAY_USE_RESERVE.replace(true);
    let result = allocate();
    MAY_USE_RESERVE.set(before);
    result
}

#[cfg_attr(not(feature = "std"), alloc_error_handler)]
fn out_of_memory(layout: Layout) -> ! {
    if MAY_USE_RESERVE.get() {
        landingpad_abort(format_args!(
            "cannot throw: the heap and the reserve for exceptions are both full"
        ));
    }
    panic!("memory allocation of {} bytes failed", layout.size())
}

/// The size of the heap in bytes, less any gaps between blocks that are too small to be allocated.
pub fn size() -> usize {
    locked(|heaps| heaps.main.size() - heaps.main.scraps(blocks::SMALLEST))
}

/// The bytes that are allocated now, as the allocator rounds them.
pub fn used() -> usize {
    let held = blocks::held();
    locked(|heaps| heaps.main.used() + heaps.reserve.used()).saturating_sub(held)
}
