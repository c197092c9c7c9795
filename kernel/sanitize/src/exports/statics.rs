//! The statics that the compilers have put a fence behind.

use core::ops::Range;
use core::sync::atomic::{AtomicPtr, Ordering::AcqRel, Ordering::Acquire};
use core::{iter, ptr};

use super::{runtime, shadow};
use crate::portable::shadow::STATIC;

/// The compilers' record of a static. It is writable.
#[repr(C)]
struct Static {
    start: usize,
    size: usize,
    size_with_fence: usize,
    name: *const u8,
    _unused: [usize; 3],
    /// The compilers' word for finding a static that two shared libraries define, which we reuse.
    previous: *mut Static,
}

static LAST: AtomicPtr<Static> = AtomicPtr::new(ptr::null_mut());

/// Each file's constructor calls this.
#[unsafe(no_mangle)]
unsafe extern "C" fn __asan_register_globals(records: *mut Static, count: usize) {
    for index in 0..count {
        // SAFETY: There are this many records, and each is registered once.
        let record = unsafe { &mut *records.add(index) };
        let Static {
            start,
            size,
            size_with_fence,
            ..
        } = *record;
        shadow::fence(start + size..start + size_with_fence, STATIC);
        record.previous = LAST.swap(record, AcqRel);
    }
}

/// Nothing is ever unloaded.
#[unsafe(no_mangle)]
extern "C" fn __asan_unregister_globals() {}

/// The name and the bytes of the static that is nearest to `address`.
pub fn nearest(address: usize) -> Option<(&'static [u8], Range<usize>)> {
    // SAFETY: The list holds only records, whose names are strings.
    unsafe {
        let all = iter::successors(LAST.load(Acquire).as_ref(), |it| it.previous.as_ref());
        let it =
            all.min_by_key(|it| address.abs_diff(address.clamp(it.start, it.start + it.size)))?;
        Some((
            runtime::string(it.name, usize::MAX),
            it.start..it.start + it.size,
        ))
    }
}
