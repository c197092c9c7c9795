//! `malloc` and its kin, on the kernel's heap.

use core::alloc::Layout;
use core::ffi::c_int;
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use super::errno::{EINVAL, ENOMEM, fail};
use crate::system;

/// The alignment of `max_align_t`.
const ALIGN: usize = 16;

/// `align` is a power of two.
#[inline(always)]
fn allocate(size: usize, align: usize) -> Option<*mut u8> {
    system::allocate(Layout::from_size_align(size, align).ok()?).map(NonNull::as_ptr)
}

#[export]
pub extern "C-unwind" fn malloc(size: usize) -> *mut u8 {
    allocate(size, ALIGN).unwrap_or_else(|| fail(ENOMEM, ptr::null_mut()))
}

#[export]
pub unsafe extern "C-unwind" fn free(block: *mut u8) {
    if let Some(block) = NonNull::new(block) {
        // SAFETY: The block came from `allocate`.
        unsafe { system::deallocate(block) };
    }
}

#[export]
pub extern "C-unwind" fn calloc(count: usize, size: usize) -> *mut u8 {
    let size = count.saturating_mul(size);
    let Some(block) = allocate(size, ALIGN) else {
        return fail(ENOMEM, ptr::null_mut());
    };
    // SAFETY: The block is new, and this long.
    unsafe { block.write_bytes(0, size) };
    block
}

#[export]
pub unsafe extern "C-unwind" fn realloc(block: *mut u8, size: usize) -> *mut u8 {
    let Some(old) = NonNull::new(block) else {
        return malloc(size);
    };
    // SAFETY: The block came from `allocate`, and no more is copied than both blocks hold.
    unsafe {
        if size == 0 {
            free(block);
            return ptr::null_mut();
        } else if system::resize(old, size) {
            return block;
        }
        let moved = malloc(size);
        if !moved.is_null() {
            moved.copy_from_nonoverlapping(block, size.min(system::usable_size(old)));
            free(block);
        }
        moved
    }
}

#[export]
unsafe extern "C-unwind" fn reallocarray(block: *mut u8, count: usize, size: usize) -> *mut u8 {
    // SAFETY: The contract is the same.
    unsafe { realloc(block, count.saturating_mul(size)) }
}

#[export]
extern "C-unwind" fn aligned_alloc(align: usize, size: usize) -> *mut u8 {
    if !align.is_power_of_two() {
        return fail(EINVAL, ptr::null_mut());
    }
    allocate(size, align.max(ALIGN)).unwrap_or_else(|| fail(ENOMEM, ptr::null_mut()))
}

#[export]
extern "C-unwind" fn memalign(align: usize, size: usize) -> *mut u8 {
    aligned_alloc(align, size)
}

#[export]
extern "C-unwind" fn posix_memalign(
    result: &mut MaybeUninit<*mut u8>,
    align: usize,
    size: usize,
) -> c_int {
    if !align.is_power_of_two() || align < size_of::<usize>() {
        return EINVAL;
    }
    allocate(size, align.max(ALIGN)).map_or(ENOMEM, |block| {
        result.write(block);
        0
    })
}

#[export]
unsafe extern "C-unwind" fn malloc_usable_size(block: *mut u8) -> usize {
    // SAFETY: A block that is not null came from `allocate`.
    NonNull::new(block).map_or(0, |block| unsafe { system::usable_size(block) })
}
