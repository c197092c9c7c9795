//! The record that each core has, and that TPIDR_EL1 points at.
//!
//! It holds what the failure path needs, which cannot count on thread-local storage.

use core::cell::{Cell, UnsafeCell};
use core::ptr;

use crate::arch::cpu::{self, IrqsMasked};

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
    /// How many [`Masked`] guards are alive, and whether the last to go unmasks.
    masks: Cell<usize>,
    unmasks: Cell<bool>,
    /// The core's number.
    pub index: usize,
    /// The thread-local storage of interrupt handlers, once the core takes interrupts.
    pub handler_tls: Cell<*mut u8>,
}

impl Core {
    pub const fn new(index: usize, stack: Stack, fault_stack: Stack) -> Self {
        Self {
            stack,
            fault_stack,
            failures: Cell::new(0),
            masks: Cell::new(0),
            unmasks: Cell::new(false),
            index,
            handler_tls: Cell::new(ptr::null_mut()),
        }
    }
}

/// Keeps IRQs masked around code of the program's.
///
/// Unlike [`IrqsMasked`], it lets that code turn interrupts on, with effect from the guard's end.
pub struct Masked(&'static Core);

impl Masked {
    #[inline]
    pub fn new() -> Self {
        let (were_unmasked, core) = (IrqsMasked::new().keep(), this());
        if core.masks.replace(core.masks.get() + 1) == 0 {
            core.unmasks.set(were_unmasked);
        }
        Self(core)
    }

    /// # Safety
    ///
    /// This core must have forgotten a guard, which this takes the place of.
    #[inline]
    pub unsafe fn recover() -> Self {
        Self(this())
    }

    /// Has IRQs unmasked when the last guard is dropped.
    pub fn unmask_afterwards(&self) {
        self.0.unmasks.set(true);
    }
}

impl Drop for Masked {
    #[inline]
    fn drop(&mut self) {
        let Self(core) = self;
        core.masks.set(core.masks.get() - 1);
        if core.masks.get() == 0 && core.unmasks.get() {
            cpu::unmask_irqs();
        }
    }
}

/// The boot core's record.
#[repr(transparent)]
pub struct BootCore(UnsafeCell<Core>);

// SAFETY: The field is private. It is reached only through the boot core's own TPIDR_EL1.
unsafe impl Sync for BootCore {}

/// The entry code fills in the stacks. As zeros it lies in bss, and a small program, which has no
/// other initialised data, is a page shorter.
pub static BOOT_CORE: BootCore = {
    let unset = Stack {
        bottom: ptr::null(),
        top: ptr::null(),
    };
    BootCore(UnsafeCell::new(Core::new(0, unset, unset)))
};

/// The record of the core that calls this.
#[inline]
pub fn this() -> &'static Core {
    // SAFETY: Each core's entry code points TPIDR_EL1 at a record that lasts, before any Rust runs.
    // `Core` is not `Sync`, so the reference stays on this core.
    unsafe { &*ptr::with_exposed_provenance(cpu::core_pointer()) }
}
