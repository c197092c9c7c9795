//! Thread-local storage, of which each core has its own, and one more set for its handlers.

use alloc::alloc::{Layout, alloc_zeroed};
use core::ptr::NonNull;

use crate::arch::cpu;
use crate::fatal;

/// The AArch64 ABI puts a control block of this size at the thread pointer, and the data after it.
const CONTROL_BLOCK: usize = 16;

/// Written by the linker script.
#[repr(C)]
struct Template {
    initialised: usize,
    size: usize,
    align: usize,
}

unsafe extern "C" {
    safe static __tls_layout: Template;
    static __tdata_start: u8;
}

/// Gives the calling core its thread-locals, from the heap.
#[inline(never)]
pub fn init() {
    let Some(block) = allocate() else {
        fatal::cannot_boot(format_args!(
            "no free memory for {} bytes of thread-local storage",
            __tls_layout.size
        ));
    };
    // SAFETY: The block is new and never freed, and this function uses no thread-local.
    unsafe { cpu::set_thread_pointer(block.as_ptr()) };
}

/// A new set of thread-locals with their initial values, which is never freed.
pub fn allocate() -> Option<NonNull<u8>> {
    let Template {
        initialised,
        size,
        align,
    } = __tls_layout;
    // A power of two, and so the first aligned offset behind the control block.
    let offset = align.max(CONTROL_BLOCK);
    let layout = Layout::from_size_align(offset + size, offset).ok()?;
    // SAFETY: The size is not zero. The template has `initialised` bytes, which is at most `size`.
    unsafe {
        let block = NonNull::new(alloc_zeroed(layout))?;
        (block.as_ptr().add(offset))
            .copy_from_nonoverlapping(&raw const __tdata_start, initialised);
        Some(block)
    }
}
