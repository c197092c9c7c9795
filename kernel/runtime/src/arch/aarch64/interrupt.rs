//! Taking interrupts: the second vector table, the virtual timer, and sleeping.
//!
//! Only a program that turns interrupts on links this table. In the first, an IRQ is a fault.

use core::arch::{asm, global_asm};
use core::mem::offset_of;

use aarch64_cpu::asm::barrier;
use aarch64_cpu::registers::{CNTV_CTL_EL0, CNTV_CVAL_EL0, VBAR_EL1, Writeable};

use crate::arch::{Anchor, TrapRegisters};

/// What an interrupt pushes.
#[repr(C, align(16))]
struct Saved {
    x: [u64; 20],
    /// x29 and the interrupted PC: a link in the chain of frame pointers.
    record: [u64; 2],
    lr_and_spsr: [u64; 2],
    fpcr_and_fpsr: [u64; 2],
    /// All of SVE's Z registers too, at the vector length that the boot sets.
    v: [u128; 32],
    /// p0-p15 and FFR, where SVE is on.
    predicates: [u16; 17],
}

const _: () = assert!(offset_of!(Saved, x) == 0 && offset_of!(TrapRegisters, x) == 0);
const _: () = assert!(offset_of!(TrapRegisters, status) == offset_of!(TrapRegisters, pc) + 8);

global_asm!(
    include_str!("interrupt.s"),
    include_str!("resume.s"),
    TRAP_SIZE = const size_of::<TrapRegisters>().next_multiple_of(16),
    TRAP_PC = const offset_of!(TrapRegisters, pc),
    SIZE = const size_of::<Saved>(),
    RECORD = const offset_of!(Saved, record),
    LR = const offset_of!(Saved, lr_and_spsr),
    FPCR = const offset_of!(Saved, fpcr_and_fpsr),
    V = const offset_of!(Saved, v),
    PREDICATES = const offset_of!(Saved, predicates),
    CPACR_SVE_BIT = const super::el1::CPACR_SVE_BIT,
    HANDLER_TLS = const offset_of!(Anchor, handler_tls),
    UNWINDING_CRATE = const cfg!(feature = "unwinder-dwarf") as u8,
);

// A system call pushes the same frame. Only the C library knows what the calls mean.
global_asm!(
    include_str!("system_call.s"),
    SERVES = const cfg!(any(feature = "cxx", feature = "std", feature = "unwinder-libgcc")) as u8,
    SIZE = const size_of::<Saved>(),
    RECORD = const offset_of!(Saved, record),
    LR = const offset_of!(Saved, lr_and_spsr),
    V = const offset_of!(Saved, v),
);

unsafe extern "C" {
    static landingpad_irq_vectors: u8;
}

/// Sends this core's IRQs to the dispatcher.
///
/// # Safety
///
/// The core's record must hold thread-local storage for handlers.
pub unsafe fn install_vectors() {
    VBAR_EL1.set((&raw const landingpad_irq_vectors).addr() as u64);
    barrier::isb(barrier::SY);
}

/// Whether the timer's interrupt passes through the controller.
pub const TIMER_HAS_A_LINE: bool = true;

/// Has this core's virtual timer raise its line from the count `due` on, or never.
pub fn set_timer(due: Option<u64>) {
    if let Some(due) = due {
        CNTV_CVAL_EL0.set(due);
    }
    CNTV_CTL_EL0.write(CNTV_CTL_EL0::ENABLE.val(due.is_some().into()));
    // The line has its new level before the controller is told that the interrupt is over.
    barrier::isb(barrier::SY);
}

/// Sleeps until an interrupt is pending, masked or not. It may return early.
pub fn sleep() {
    // SAFETY: It only waits. The barrier sends this core's stores on their way first.
    unsafe { asm!("dsb sy", "wfi", options(nostack, preserves_flags)) };
}

/// Completes all earlier accesses, to memory and to devices, before any later instruction.
pub fn complete_accesses() {
    barrier::dsb(barrier::SY);
}

/// Takes any interrupt that is pending, on a core that has them masked, and masks them again.
pub fn take_pending() {
    // SAFETY: The caller holds nothing that a handler wants. Only after the barrier is a pending
    // interrupt certain to have been taken.
    unsafe {
        asm!(
            "msr daifclr, #2",
            "isb",
            "msr daifset, #2",
            options(nostack, preserves_flags)
        )
    };
}

/// Whether an IRQ is waiting for this core.
pub fn is_pending() -> bool {
    let status: u64;
    // SAFETY: Reading ISR_EL1 has no effect. The barriers let the end of the last interrupt arrive.
    unsafe {
        asm!("dsb sy", "isb", "mrs {}, isr_el1", out(reg) status, options(nostack, preserves_flags))
    };
    status & 1 << 7 != 0
}
