//! The record that each core has, and that TPIDR_EL1 points at.
//!
//! It holds what the failure path needs, which cannot count on thread-local storage.

use core::cell::Cell;
use core::ptr;

use crate::arch::cpu;
use crate::image;

/// The size of the unmapped range below a program's stack.
pub const STACK_GUARD: usize = 64 << 10;

/// The bounds of a stack, all of which is mapped.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stack {
    pub bottom: *const u8,
    pub top: *const u8,
}

impl Stack {
    /// Whether `address` lies in the stack.
    #[inline]
    pub fn contains(&self, address: usize) -> bool {
        (self.bottom.addr()..self.top.addr()).contains(&address)
    }

    /// Whether `address` lies in the guard below the stack.
    pub fn is_guard(&self, address: usize) -> bool {
        (1..=STACK_GUARD).contains(&self.bottom.addr().wrapping_sub(address))
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.top.addr().wrapping_sub(self.bottom.addr())
    }
}

/// One core's record. Only that core uses it.
#[repr(C)]
pub struct Core {
    /// Where the program runs.
    pub stack: Stack,
    /// Where faults are reported.
    pub fault_stack: Stack,
    /// How many fatal reports this core has begun.
    pub failures: Cell<u8>,
}

/// The boot core's record.
#[repr(transparent)]
pub struct BootCore(Core);

// SAFETY: The field is private. It is reached only through the boot core's own TPIDR_EL1.
unsafe impl Sync for BootCore {}

pub static BOOT_CORE: BootCore = BootCore(Core {
    stack: Stack {
        bottom: &raw const image::__stack_bottom,
        top: &raw const image::__stack_top,
    },
    fault_stack: Stack {
        bottom: &raw const image::__fault_stack_bottom,
        top: &raw const image::__fault_stack_top,
    },
    failures: Cell::new(0),
});

/// The record of the core that calls this.
#[inline]
pub fn this() -> &'static Core {
    // SAFETY: Each core's entry code points TPIDR_EL1 at a record that lasts, before any Rust runs.
    // `Core` is not `Sync`, so the reference stays on this core.
    unsafe { &*ptr::with_exposed_provenance(cpu::core_pointer()) }
}
