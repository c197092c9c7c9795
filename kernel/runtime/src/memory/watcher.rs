//! What a build with heap checks tells the address sanitizer, if that is linked.

use core::ops::Range;

/// `kernel/sanitize` defines the one there is, and repeats this type.
#[repr(C)]
pub struct Watcher {
    /// The heap is ready, and has no block yet.
    pub start: fn(),
    /// A block has been allocated, and this is its part of the bytes that it takes.
    pub allocated: fn(Range<usize>, Range<usize>),
    /// A block is about to be freed.
    pub freed: fn(Range<usize>),
    /// A stack has been mapped, from the block at this address. False is a lack of memory.
    pub stack_made: fn(Range<usize>, usize) -> bool,
    /// A stack is about to be unmapped.
    pub stack_gone: fn(Range<usize>),
}

#[inline(always)]
pub fn get() -> Option<&'static Watcher> {
    #[expect(improper_ctypes, reason = "one compiler builds both sides")]
    unsafe extern "C" {
        #[linkage = "extern_weak"]
        safe static __landingpad_watcher: Option<&'static Watcher>;
    }
    crate::base::image::weak(&__landingpad_watcher)
}
