//! A snapshot of the general registers.

use core::arch::naked_asm;
use core::mem::offset_of;

/// The general registers of one frame.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Registers {
    pub x: [usize; 31],
    pub sp: usize,
    pub pc: usize,
}

impl Registers {
    /// The link register's index in `x`.
    pub const LR: usize = 30;

    /// The registers that a call preserves, in the function that this is written in. `pc` is a
    /// return address. The other registers are zero.
    #[inline(always)]
    pub fn here() -> Self {
        let mut registers = Self {
            x: [0; 31],
            sp: 0,
            pc: 0,
        };
        capture(&mut registers);
        registers
    }
}

/// Stores what the caller's registers will be on return. Clobbers x1.
#[unsafe(naked)]
extern "C" fn capture(registers: &mut Registers) {
    naked_asm!(
        ".cfi_startproc",
        "stp x19, x20, [x0, #19 * 8]",
        "stp x21, x22, [x0, #21 * 8]",
        "stp x23, x24, [x0, #23 * 8]",
        "stp x25, x26, [x0, #25 * 8]",
        "stp x27, x28, [x0, #27 * 8]",
        "stp x29, x30, [x0, #29 * 8]",
        "mov x1, sp",
        "stp x1, x30, [x0, #{SP}]",
        "ret",
        ".cfi_endproc",
        SP = const offset_of!(Registers, sp),
    )
}
