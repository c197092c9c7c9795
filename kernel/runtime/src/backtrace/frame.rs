//! A cursor over stack frames. It checks every read, so a corrupt stack only ends the walk.

use super::unwind_info;
use crate::arch::{Registers, cpu};
use crate::{image, per_core};

/// One activation of a function on this core's stack.
///
/// It is a snapshot. After the function has returned, [`caller`](Self::caller) stays safe but means
/// nothing.
#[derive(Clone)]
pub struct Frame {
    registers: Registers,
    /// Whether `pc` is the instruction that was stopped, and not the one after a call.
    interrupted: bool,
}

impl Frame {
    /// The frame of the function that calls this.
    #[inline(always)]
    pub fn current() -> Self {
        Self {
            registers: Registers::here(),
            interrupted: false,
        }
    }

    /// The frame that an exception stopped.
    pub(crate) fn interrupted(registers: Registers) -> Self {
        Self {
            registers,
            interrupted: true,
        }
    }

    /// Where the frame goes on: the address after the call that it is in.
    pub fn pc(&self) -> usize {
        self.registers.pc
    }

    /// The frame's stack pointer.
    pub fn sp(&self) -> usize {
        self.registers.sp
    }

    /// The address of the function's first instruction, if it has unwind information.
    pub fn function_start(&self) -> Option<usize> {
        unwind_info::function_start(self.instruction())
    }

    /// An address within the instruction that the frame is executing.
    pub(super) fn instruction(&self) -> usize {
        self.pc().wrapping_sub(if self.interrupted { 0 } else { 4 })
    }

    /// The frame that called this one. There is none at the end of the stack, or where the stack is
    /// corrupt.
    #[inline(never)]
    pub fn caller(&self) -> Option<Self> {
        let (registers, interrupted) = if image::code().contains(&self.instruction()) {
            unwind_info::step(self.instruction(), &self.registers)?
        } else if self.interrupted {
            // A call through a bad pointer has run no instruction yet.
            let pc = self.registers.x[Registers::LR];
            (
                Registers {
                    pc,
                    ..self.registers
                },
                false,
            )
        } else {
            return None;
        };
        // Only an interrupted function can be without a frame. This also rules out a cycle.
        let frameless = self.interrupted && !interrupted && registers.sp == self.sp();
        let advanced = registers.sp > self.sp() || frameless;
        let caller = Self {
            registers,
            interrupted,
        };
        (advanced && image::code().contains(&caller.instruction())).then_some(caller)
    }
}

/// The word at `address`, if that is on one of this core's stacks.
pub(crate) fn read_stack(address: u64) -> Option<u64> {
    let (core, address) = (per_core::this(), address as usize);
    let on_stack = core.stack.contains(address) || core.fault_stack.contains(address);
    // SAFETY: The address is aligned, and stacks are mapped RAM.
    (on_stack && address.is_multiple_of(size_of::<u64>()))
        .then(|| unsafe { cpu::peek(address) } as u64)
}

/// Clears the pointer authentication code from a return address, without checking it.
pub(crate) fn without_signature(address: u64, _sp: u64) -> u64 {
    address & ((1 << 48) - 1)
}
