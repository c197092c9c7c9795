//! The vector of faults, and what the hart says about one, in words.

use core::arch::{global_asm, naked_asm};
use core::fmt::{self, Display, from_fn};
use core::mem::offset_of;

use landingpad_platform::TrapKind;
use landingpad_platform::harts::Cause;
use riscv::register::{scause, sstatus, stval};

use super::frame::Columns;
use crate::arch::{Anchor, DETOUR, Stack, TrapRegisters};

/// Assembly that stores or loads f0-f31 at the top of the stack.
macro_rules! each_float {
    ($instruction:literal) => {
        concat!(
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n",
            $instruction,
            " f\\n, \\n * 8(sp)\n.endr",
        )
    };
}

// A fault may be a stack overflow, so its path never touches the interrupted stack.
// It leaves the frame's columns on the fault stack, and above them all general registers by number.
global_asm!(
    rv64gc!(
        ".section .landingpad_entry, \"ax\"",
        ".balign 4",
        ".global landingpad_fault",
        ".type landingpad_fault, %function",
        "landingpad_fault:",
        ".cfi_startproc",
        ".cfi_undefined ra",
        "csrr gp, sscratch",
        "bnez gp, 1f",
        "j landingpad_park", // Too early for Rust to run.
        "1: ld gp, {FAULT_STACK_TOP}(gp)",
        "addi gp, gp, -({COLUMNS} + 32 * 8)",
        ".irp n, 1,2,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
        "sd x\\n, {COLUMNS} + \\n * 8(gp)",
        ".endr",
        // While a large frame is probed or made, one of these may lead to the caller's.
        ".irp n, 5,6,7",
        "sd x\\n, \\n * 8(gp)",
        ".endr",
        "li t0, {SSTATUS}", // The fault may be that the program turned FP off.
        "csrs sstatus, t0",
        preserved!("sd", "gp"),
        "csrr t0, sepc",
        "sd ra, 30 * 8(gp)",
        "sd sp, 31 * 8(gp)",
        "sd t0, 32 * 8(gp)",
        "mv sp, gp",
        "csrr gp, sscratch",
        "sd gp, {COLUMNS} + 3 * 8(sp)",
        "mv a0, sp",
        "addi a1, sp, {COLUMNS}",
        "li s0, 0",
        "ld t0, {DETOUR}",
        "beqz t0, 2f",
        "jr t0",
        "2: call landingpad_on_trap",
        ".cfi_endproc",
        ".size landingpad_fault, . - landingpad_fault",
    ),
    DETOUR = sym DETOUR,
    FAULT_STACK_TOP = const offset_of!(Anchor, fault_stack) + offset_of!(Stack, top),
    COLUMNS = const size_of::<Columns>(),
    SSTATUS = const super::entry::SSTATUS,
);

// The way into the program's trap handler and back. It is entered with the arguments of
// `landingpad_on_trap`. The registers to go on with are left above those of floating point.
global_asm!(
    rv64gc!(
        ".section .text.landingpad_resumable, \"ax\"",
        ".balign 4",
        ".global landingpad_resumable",
        ".type landingpad_resumable, %function",
        "landingpad_resumable:",
        ".cfi_startproc",
        ".cfi_undefined ra",
        "addi sp, sp, -({FLOATS} + {SIZE})",
        each_float!("fsd"),
        "fscsr t0, zero",
        "sd t0, 32 * 8(sp)",
        "addi a2, sp, {FLOATS}",
        "call landingpad_on_resumable",
        each_float!("fld"),
        "ld t0, 32 * 8(sp)",
        "fscsr t0",
        "addi gp, sp, {FLOATS}",
        "ld t0, {PC}(gp)",
        "csrw sepc, t0",
        "ld t0, {STATUS}(gp)",
        "csrw sstatus, t0",
        "sc.d zero, zero, (sp)", // An `lr` that trapped must not inherit a reservation.
        ".irp n, 1,2,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
        "ld x\\n, \\n * 8(gp)",
        ".endr",
        "csrr gp, sscratch",
        "sret",
        ".cfi_endproc",
        ".size landingpad_resumable, . - landingpad_resumable",
    ),
    FLOATS = const 34 * 8,
    SIZE = const size_of::<TrapRegisters>().next_multiple_of(16),
    PC = const offset_of!(TrapRegisters, pc),
    STATUS = const offset_of!(TrapRegisters, status),
);

const _: () = assert!(offset_of!(TrapRegisters, x) == 0);

/// The names of x1 to x31, in three characters each.
const NAMES: &str =
    " ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9s10s11 t3 t4 t5 t6";

/// Calls `function` on the stack that ends at `top`. Unwinders take this for the end of that stack.
///
/// # Safety
///
/// `top` must be aligned to 16 bytes, and nothing may be using what lies below it.
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn call_on(
    registers: &mut TrapRegisters,
    function: extern "C-unwind" fn(&mut TrapRegisters) -> bool,
    top: usize,
) -> bool {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined ra",
        "sd sp, -16(a2)",
        "sd ra, -8(a2)",
        "addi sp, a2, -16",
        "jalr a1",
        "ld ra, 8(sp)",
        "ld sp, 0(sp)",
        "ret",
        ".cfi_endproc",
    )
}

/// An exception that is no interrupt with a handler.
pub struct Trap<'a> {
    cause: Cause,
    value: u64,
    /// Where the vector has left x0 to x31.
    general: usize,
    /// The interrupted code's registers. Their PC is `sepc`.
    pub columns: &'a Columns,
}

impl<'a> Trap<'a> {
    /// The exception that has just been taken, from what the vector passes on.
    pub fn read(columns: &'a Columns, general: usize) -> Self {
        Self {
            cause: Cause(scause::read().bits() as u64),
            value: stval::read() as u64,
            general,
            columns,
        }
    }

    /// Whether the code could go on.
    pub fn can_resume(&self) -> bool {
        !scause::Scause::from_bits(self.cause.0 as usize).is_interrupt()
    }

    /// What the program is told of it. Nothing may have trapped since.
    pub fn snapshot(&self) -> TrapRegisters {
        let (kind, pc, status) = (
            self.cause.kind(),
            self.columns.0[Columns::PC],
            sstatus::read(),
        );
        let length = match kind {
            TrapKind::Execute | TrapKind::Other => 0,
            // The supervisor cannot read the pages of user mode.
            _ if status.spp() == sstatus::SPP::User => 4,
            _ => {
                // SAFETY: The hart has fetched it, and all code is mapped readable.
                let word = unsafe { super::cpu::peek(pc as usize & !7) };
                if word >> (pc % 8 * 8) & 3 == 3 { 4 } else { 2 }
            }
        };
        let next = pc.wrapping_add(length);
        TrapRegisters {
            x: core::array::from_fn(|number| self.general(number)),
            pc: if kind == TrapKind::SystemCall {
                next
            } else {
                pc
            },
            status: status.bits() as u64,
            next,
            syndrome: self.cause.0,
            address: self.address().unwrap_or(0) as u64,
            kind,
        }
    }

    fn general(&self, number: usize) -> u64 {
        match number {
            // SAFETY: The vector has stored the register there, on the fault stack.
            1..32 => (unsafe { super::cpu::peek(self.general + number * 8) }) as u64,
            _ => 0,
        }
    }

    /// The address that was at fault, if there is one.
    pub fn address(&self) -> Option<usize> {
        self.cause.has_address().then_some(self.value as usize)
    }

    /// Whether a load or a store failed.
    pub fn is_data_access(&self) -> bool {
        self.cause.is_data_access()
    }

    /// What happened.
    pub fn cause(&self) -> impl Display {
        self.cause
    }

    /// The registers, on lines of their own.
    pub fn registers(&self) -> impl Display {
        from_fn(|f| self.write_registers(f))
    }

    fn write_registers(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (cause, pc, value) = (self.cause.0, self.columns.0[Columns::PC], self.value);
        write!(
            f,
            "\n scause {cause:#x}  sepc {pc:#018x}  stval {value:#018x}"
        )?;
        for index in 0..31 {
            let before = if index % 3 == 0 { "\n " } else { "  " };
            let name = NAMES.get(index * 3..index * 3 + 3).unwrap_or_default();
            let value = self.general(index + 1);
            write!(f, "{before}{name} {value:#018x}")?;
        }
        f.write_str("\n")
    }
}
