//! Reading and writing the shadow, and keeping it in step with the heap.
//!
//! The runtime maps a shadow for all that a program may use. To ask about any other address faults,
//! as the access itself would. Only the owner of some memory changes its shadow.

use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use core::{hint, ptr, slice};

use super::runtime::{self, Watcher};
use crate::portable::shadow::{self, FREED, GRANULE, HEAP};

/// Where the shadow of address 0 is, or zero while there is none.
static OFFSET: AtomicUsize = AtomicUsize::new(0);

/// The link makes this the runtime's `__landingpad_watcher`, if the address sanitizer is wanted.
#[unsafe(no_mangle)]
static __landingpad_address_sanitizer: Watcher = Watcher {
    start: || OFFSET.store(runtime::landingpad_map_shadow(HEAP), Relaxed),
    allocated: |block, whole| {
        // The shadow's own tables may come from the heap.
        if OFFSET.load(Relaxed) != 0 {
            fill(whole.start..block.start, HEAP);
            allow_only(block, whole.end, HEAP);
        }
    },
    freed: |block| fill(block, FREED),
    stack_made: runtime::landingpad_share_shadow,
    stack_gone: runtime::landingpad_unshare_shadow,
};

fn place(address: usize) -> *mut u8 {
    ptr::with_exposed_provenance_mut(OFFSET.load(Relaxed) + address / GRANULE)
}

/// The byte for the granule of `address`.
pub fn get(address: usize) -> u8 {
    // SAFETY: See above.
    unsafe { place(address).read() }
}

pub fn set(address: usize, byte: u8) {
    // SAFETY: See above.
    unsafe { place(address).write(byte) }
}

/// Sets the byte of every granule that `range` touches.
pub fn fill(range: Range<usize>, byte: u8) {
    let (start, len) = (place(range.start), shadow::granules(&range).len());
    // SAFETY: See above.
    unsafe { runtime::landingpad_own_memset(start.expose_provenance(), byte.into(), len) };
}

/// Allows `range`, which starts a granule, and poisons what follows it up to `end`.
pub fn allow_only(range: Range<usize>, end: usize, poison: u8) {
    fill(range.clone(), 0);
    fence(range.end..end, poison);
}

/// Poisons `range`, which ends a granule, and allows what precedes it in its first.
pub fn fence(range: Range<usize>, poison: u8) {
    fill(range.clone(), poison);
    if !range.start.is_multiple_of(GRANULE) {
        set(range.start, (range.start % GRANULE) as u8);
    }
}

/// The first address in `range` that must not be used.
#[inline(always)]
pub fn first_poisoned(range: &Range<usize>) -> Option<usize> {
    if range.is_empty() {
        return None;
    }
    // SAFETY: See above.
    let bytes = unsafe { slice::from_raw_parts(place(range.start), shadow::granules(range).len()) };
    shadow::first_poisoned(bytes, range)
}

/// Clears the poison of all frames on this stack, before some of them are left without a return.
///
/// It is not yet known which. Those that stay are not checked again until they are called again.
#[inline(never)]
pub fn forget_frames() {
    let here = 0u64;
    let here = ptr::from_ref(hint::black_box(&here)).addr();
    if let Some(top) = runtime::landingpad_stack_top(here) {
        fill(here..top, 0);
    }
}
