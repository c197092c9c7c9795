//! The two ways to the runtime's heap that do not lead through a `#[global_allocator]`.

use alloc::vec::Vec;
use core::alloc::{AllocError, Allocator, GlobalAlloc, Layout};
use core::ptr::NonNull;

use super::heap::System;

/// For a `Box` or a `Vec` that stays on the runtime's heap, whichever allocator is global.
#[derive(Clone, Copy)]
pub struct Own;

// SAFETY: The blocks are `System`'s, and so stay valid until they are freed.
unsafe impl Allocator for Own {
    #[inline(always)]
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let block = match layout.size() {
            0 => layout.dangling_ptr(),
            // SAFETY: The layout is not empty.
            _ => NonNull::new(unsafe { System.alloc(layout) }).ok_or(AllocError)?,
        };
        Ok(NonNull::slice_from_raw_parts(block, layout.size()))
    }

    #[inline(always)]
    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        if layout.size() != 0 {
            // SAFETY: The caller passes a block of `System`, with its layout.
            unsafe { System.dealloc(block.as_ptr(), layout) }
        }
    }
}

/// Whether the global allocator gives out memory. A program's own may have none until `main` sets it up.
pub fn is_global_ready() -> bool {
    // Or the optimiser would leave the allocation out.
    core::hint::black_box(Vec::<u8>::try_with_capacity(1)).is_ok()
}

/// Defines what the compiler calls in a program that has no `#[global_allocator]`, as `std` does.
macro_rules! default_allocator {
    ($(fn $name:ident($($before:ident: $type:ty)?; $($after:ident)?) $(-> $result:ty)? = $method:ident;)*) => {$(
        #[rustc_std_internal_symbol]
        unsafe extern "C" fn $name($($before: $type,)? size: usize, align: usize $(, $after: usize)?) $(-> $result)? {
            // SAFETY: The caller keeps `GlobalAlloc`'s contract, and passes the parts of a layout.
            unsafe { System.$method($($before,)? Layout::from_size_align_unchecked(size, align) $(, $after)?) }
        }
    )*};
}

#[cfg(not(feature = "std"))]
default_allocator! {
    fn __rdl_alloc(;) -> *mut u8 = alloc;
    fn __rdl_alloc_zeroed(;) -> *mut u8 = alloc_zeroed;
    fn __rdl_dealloc(block: *mut u8;) = dealloc;
    fn __rdl_realloc(block: *mut u8; new_size) -> *mut u8 = realloc;
}
