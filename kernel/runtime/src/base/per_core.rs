//! What each core has of its own.
//!
//! A [`Core`] is the record that a register points at. It needs neither the heap nor thread-local
//! storage, so the boot and a fatal report can use it. A higher layer adds to it with a [`PerCore`],
//! which only a program that uses that layer pays for.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::cell::Cell;
use core::ptr::{self, NonNull};

use landingpad_platform::cores::{self, Cpu, Start};
use spin::Once;

use super::mask::{Masked, Masks};
use super::platform;
use crate::arch::{Anchor, Stack, TrapRegisters, cpu, secondary};

/// One core's record. Only that core uses it.
#[repr(C)]
pub struct Core {
    pub anchor: Anchor,
    /// The core's number.
    pub index: usize,
    /// The number of the thread that is running. That of `main`, or of a core's closures, is zero.
    pub thread: Cell<u32>,
    /// Its part of the scheduler, once it has used that.
    pub runner: Cell<Option<NonNull<()>>>,
    /// How many interrupts it is in the middle of. A second is an urgent one.
    pub handlers: Cell<u8>,
    pub(super) masks: Masks,
    /// How many fatal reports this core has begun.
    pub failures: Cell<u8>,
    /// Whether it is in the program's trap handler.
    pub is_trapped: Cell<bool>,
    /// The registers of the fault that it is reporting, if the program has a use for them.
    pub fault: Cell<Option<NonNull<TrapRegisters>>>,
    /// What its handlers have printed with the macros of `std`, for each depth.
    #[cfg(feature = "std")]
    pub captured: [Cell<Option<Captured>>; 2],
}

#[cfg(feature = "std")]
pub type Captured = alloc::sync::Arc<std::sync::Mutex<Vec<u8>>>;

impl Core {
    pub const fn new(index: usize, stack: Stack, fault_stack: Stack) -> Self {
        Self {
            anchor: Anchor::new(stack, fault_stack),
            index,
            thread: Cell::new(0),
            runner: Cell::new(None),
            handlers: Cell::new(0),
            masks: Masks::new(),
            failures: Cell::new(0),
            is_trapped: Cell::new(false),
            fault: Cell::new(None),
            #[cfg(feature = "std")]
            captured: [const { Cell::new(None) }; _],
        }
    }
}

/// Names a thread of one core in a lock's word. It is never zero, and is below `1 << 30`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Holder(pub u32);

impl Holder {
    /// The low bits hold the core's number and one more, doubled, and the lowest marks handlers.
    const CORE_BITS: u32 = 14;

    #[inline]
    pub fn new(core: usize, thread: u32) -> Self {
        Self(thread << Self::CORE_BITS | (core as u32 + 1) << 1)
    }

    /// The thread that is running, or that the caller has interrupted.
    #[inline]
    pub fn current() -> Self {
        let core = this();
        Self::new(core.index, core.thread.get())
    }

    /// As the C library sees the caller: this core's handlers of each depth are one more thread.
    #[cfg(any(feature = "cxx", feature = "std", feature = "unwinder-libgcc"))]
    #[inline]
    pub fn of_caller() -> Self {
        let core = this();
        match core.handlers.get() {
            0 => Self::new(core.index, core.thread.get()),
            depth => {
                core::hint::cold_path();
                Self(Self::new(core.index, u32::from(depth) - 1).0 + 1)
            }
        }
    }

    /// The number of its thread, unless it stands for handlers.
    pub fn thread(self) -> Option<u32> {
        self.0
            .is_multiple_of(2)
            .then_some(self.0 >> Self::CORE_BITS)
    }

    /// The number of its core.
    pub fn core(self) -> usize {
        (self.0 % (1 << Self::CORE_BITS) / 2).wrapping_sub(1) as usize
    }

    /// Whether it is on the caller's core, and so cannot run while that masks interrupts.
    pub fn is_on_this_core(self) -> bool {
        (self.0 ^ Self::current().0) % (1 << Self::CORE_BITS) < 2
    }
}

#[repr(transparent)]
struct BootCore(Core);

// SAFETY: It is reached only through the boot core's own register.
unsafe impl Sync for BootCore {}

/// The entry code fills in the stacks. As zeros it lies in bss, and a small program, which has no
/// other initialised data, is a page shorter.
#[unsafe(export_name = "landingpad_boot_core")]
static BOOT_CORE: BootCore = {
    let unset = Stack { bottom: 0, top: 0 };
    BootCore(Core::new(0, unset, unset))
};

/// The record of the core that calls this.
#[inline]
pub fn this() -> &'static Core {
    // SAFETY: Each core's entry code points the register at a record that lasts, before any Rust
    // runs. `Core` is not `Sync`, so the reference stays on this core.
    unsafe { &*ptr::with_exposed_provenance(cpu::core_pointer()) }
}

/// The boot core, then the others in the tree's order.
pub fn cpus() -> &'static [Cpu<'static>] {
    static CPUS: Once<Vec<Cpu<'static>>> = Once::new();
    // Other cores and handlers run only once the list is there, so the boot core makes it, alone.
    CPUS.call_once(|| {
        let mut list = vec![Cpu {
            affinity: secondary::affinity(),
            start: Start::Unusable(""),
        }];
        for cpu in cores::cpus(platform::tree()) {
            if list.iter().all(|known| known.affinity != cpu.affinity) {
                list.push(cpu);
            }
        }
        list
    })
}

/// A `T` for each core, which the other cores can see. All are made when one is first asked for.
pub struct PerCore<T>(Once<Box<[OwnLines<T>]>>);

#[derive(Default)]
#[repr(align(64))]
struct OwnLines<T>(T);

impl<T: Default> PerCore<T> {
    pub const fn new() -> Self {
        Self(Once::new())
    }

    /// The calling core's.
    #[inline(always)]
    pub fn this(&self) -> &T {
        self.of(this().index)
    }

    /// That of the core with this number, which must exist.
    #[inline(always)]
    pub fn of(&self, core: usize) -> &T {
        &self.slots()[core].0
    }

    /// Every core's, by number.
    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.slots().iter().map(|slot| &slot.0)
    }

    #[inline(always)]
    fn slots(&self) -> &[OwnLines<T>] {
        self.0.get().unwrap_or_else(|| self.make())
    }

    #[cold]
    #[inline(never)]
    #[expect(clippy::borrowed_box, reason = "it is what the cell holds")]
    fn make(&self) -> &Box<[OwnLines<T>]> {
        // A handler that asked meanwhile would wait for the code that it has interrupted.
        let _masked = Masked::new();
        (self.0).call_once(|| cpus().iter().map(|_| OwnLines::default()).collect())
    }
}
