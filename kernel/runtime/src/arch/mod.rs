//! All assembly, all system registers, and all else that differs between instruction sets.
//!
//! Each instruction set has a folder, which offers the same names. Its assembly reaches the layers
//! above only through the symbols that `base/upcalls.rs` lists.

#[cfg(not(target_arch = "riscv64"))]
mod aarch64;
#[cfg(target_arch = "riscv64")]
mod riscv64;

use core::cell::Cell;
use core::ptr;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Release;

#[cfg(not(target_arch = "riscv64"))]
pub use aarch64::*;
use landingpad_linker::Unwinder;
use landingpad_platform::TrapKind;
#[cfg(target_arch = "riscv64")]
pub use riscv64::*;

/// What the image's header says of its unwinder.
const UNWINDER: Unwinder = if cfg!(feature = "unwinder-dwarf") {
    Unwinder::Dwarf
} else if cfg!(feature = "unwinder-libgcc") {
    Unwinder::Libgcc
} else {
    Unwinder::Table
};

/// Where the vector of faults goes on in place of the report, or zero.
static DETOUR: AtomicUsize = AtomicUsize::new(0);

/// Has every trap go to `landingpad_on_resumable`, with all of its registers saved.
pub fn make_resumable() {
    unsafe extern "C" {
        static landingpad_resumable: u8;
    }
    DETOUR.store((&raw const landingpad_resumable).addr(), Release);
}

/// The registers of code that has trapped, and why it has.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[repr(C)]
pub struct TrapRegisters {
    /// The general registers, by number. On AArch64 the last is SP. On RISC-V `a0` is `x[10]`, and `gp`
    /// is the runtime's and cannot be changed.
    pub x: [u64; 32],
    /// Where the code goes on.
    pub pc: u64,
    /// SPSR_EL1, or `sstatus`.
    pub status: u64,
    /// The address of the instruction after the one that has trapped, if that could be fetched.
    pub next: u64,
    /// ESR_EL1, or `scause`. The low 16 bits are the number of an `svc` or a `brk`.
    pub syndrome: u64,
    /// The address that could not be read, written or executed. Otherwise it is zero.
    pub address: u64,
    /// What has happened.
    pub kind: TrapKind,
}

/// The interrupts that a RISC-V hart has itself.
#[derive(Clone, Copy)]
pub enum Local {
    Software,
    Timer,
    External,
}

/// The bounds of a stack, all of which is mapped.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Stack {
    pub bottom: usize,
    pub top: usize,
}

impl Stack {
    /// The size in bytes.
    pub fn size(self) -> usize {
        self.top.wrapping_sub(self.bottom)
    }
}

/// The start of a core's record: what the entry code and the vectors need of it.
#[repr(C)]
pub struct Anchor {
    /// Where the program runs.
    pub stack: Cell<Stack>,
    /// Where faults are reported.
    pub fault_stack: Cell<Stack>,
    /// The thread pointer of interrupt handlers, once the core takes interrupts.
    pub handler_tls: Cell<*mut u8>,
}

impl Anchor {
    pub const fn new(stack: Stack, fault_stack: Stack) -> Self {
        Self {
            stack: Cell::new(stack),
            fault_stack: Cell::new(fault_stack),
            handler_tls: Cell::new(ptr::null_mut()),
        }
    }
}
