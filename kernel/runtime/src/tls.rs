//! Thread-local storage, of which each core has its own.

use alloc::alloc::{Layout, alloc_zeroed};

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
    let Template {
        initialised,
        size,
        align,
    } = __tls_layout;
    // A power of two, and so the first aligned offset behind the control block.
    let offset = align.max(CONTROL_BLOCK);
    let block = match Layout::from_size_align(offset + size, offset) {
        // SAFETY: The size is not zero.
        Ok(layout) => unsafe { alloc_zeroed(layout) },
        Err(_) => core::ptr::null_mut(),
    };
    if block.is_null() {
        fatal::cannot_boot(format_args!(
            "no free memory for {size} bytes of thread-local storage"
        ));
    }
    // SAFETY: The template has `initialised` bytes, which is at most `size`. The block is never
    // freed, and this function uses no thread-local.
    unsafe {
        block
            .add(offset)
            .copy_from_nonoverlapping(&raw const __tdata_start, initialised);
        cpu::set_thread_pointer(block);
    }
}
