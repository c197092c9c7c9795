//! Each core's cache of small blocks, which keeps its throws away from the heap's lock.
//!
//! A cache has a lock of its own, which another core takes only to count or empty it.

use core::alloc::Layout;
use core::ptr::NonNull;

use crate::arch::cpu::IrqsMasked;
use crate::{cores, heap};

pub struct Caches;

// SAFETY: A cache hands out, once, only blocks that it was given for a layout of the same class.
unsafe impl heap::Front for Caches {
    fn take(&self, layout: Layout) -> Option<NonNull<u8>> {
        let _masked = IrqsMasked::new();
        cores::this().cache.try_lock()?.take(layout)
    }

    unsafe fn keep(&self, block: NonNull<u8>, layout: Layout) -> bool {
        let _masked = IrqsMasked::new();
        let cache = cores::this().cache.try_lock();
        // SAFETY: The contract is the same.
        cache.is_some_and(|mut cache| unsafe { cache.keep(block, layout) })
    }

    fn held(&self) -> usize {
        let _masked = IrqsMasked::new();
        (cores::all().iter().map(|peer| peer.cache.lock().held())).sum()
    }

    fn drain(&self, free: &dyn Fn(NonNull<u8>, Layout)) {
        for peer in cores::all() {
            let _masked = IrqsMasked::new();
            peer.cache.lock().drain(free);
        }
    }
}
