//! The exception vectors, and what the CPU says about an exception.

use core::arch::global_asm;
use core::mem::offset_of;

use aarch64_cpu::registers::{CPACR_EL1, ESR_EL1, FAR_EL1, Readable, SPSR_EL1};

use super::Registers;
use crate::fault;
use crate::per_core::Core;

const _: () = assert!(offset_of!(Registers, x) == 0);
const _: () = assert!(offset_of!(Registers, pc) == offset_of!(Registers, sp) + 8);

global_asm!(
    include_str!("vectors.s"),
    SPSR_EL1H = const super::el1::SPSR_EL1H,
    CONTINUE_SYNDROME = const super::chain::CONTINUE_SYNDROME,
    CPACR = const CPACR_EL1::FPEN::TrapNothing.value,
    FAULT_STACK_TOP = const offset_of!(Core, fault_stack.top),
    REGISTERS_SIZE = const size_of::<Registers>().next_multiple_of(16),
    SP = const offset_of!(Registers, sp),
    on_fault = sym on_fault,
);

/// The four kinds of exception, in the order of their vectors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrapKind {
    Synchronous,
    Irq,
    Fiq,
    SError,
}

/// An exception that the program cannot continue from.
pub struct Trap<'a> {
    pub kind: TrapKind,
    pub esr: u64,
    pub far: u64,
    pub spsr: u64,
    /// The interrupted code's registers. Their `pc` is the ELR.
    pub registers: &'a Registers,
}

extern "C" fn on_fault(registers: &Registers, vector: usize) -> ! {
    let kinds = [
        TrapKind::Synchronous,
        TrapKind::Irq,
        TrapKind::Fiq,
        TrapKind::SError,
    ];
    fault::report(&Trap {
        kind: kinds[vector % kinds.len()],
        esr: ESR_EL1.get(),
        far: FAR_EL1.get(),
        spsr: SPSR_EL1.get(),
        registers,
    })
}
