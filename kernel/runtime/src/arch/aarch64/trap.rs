//! The exception vectors, and what the CPU says about an exception, in words.

use core::arch::{global_asm, naked_asm};
use core::fmt::{self, Display, from_fn};
use core::mem::offset_of;

use aarch64_cpu::registers::{CPACR_EL1, ESR_EL1, FAR_EL1, Readable, SPSR_EL1};
use landingpad_platform::{Syndrome, TrapKind};

use super::frame::Columns;
use crate::arch::{Anchor, DETOUR, Stack, TrapRegisters};

const _: () = assert!(Columns::SP == 31 && Columns::PC == 32 && Columns::D8 == 33);

global_asm!(
    include_str!("vectors.s"),
    SPSR_EL1H = const super::el1::SPSR_EL1H,
    CONTINUE_SYNDROME = const super::handover::CONTINUE_SYNDROME,
    CPACR = const CPACR_EL1::FPEN::TrapNothing.value,
    DETOUR = sym DETOUR,
    FAULT_STACK_TOP = const offset_of!(Anchor, fault_stack) + offset_of!(Stack, top),
    REGISTERS_SIZE = const size_of::<Columns>(),
    SP = const Columns::SP * size_of::<u64>(),
);

/// Where an IRQ and an FIQ are in each group of four vectors.
const IRQ: usize = 1;
const FIQ: usize = 2;
/// The vectors of a synchronous exception and of an SError, from EL1 on its own stack pointer.
const RESUMABLE: [usize; 2] = [4, 7];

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
        ".cfi_undefined x30",
        "mov x3, sp",
        "stp x3, x30, [x2, #-16]!",
        "mov sp, x2",
        "blr x1",
        "ldp x3, x30, [sp]",
        "mov sp, x3",
        "ret",
        ".cfi_endproc",
    )
}

/// An exception that is no interrupt with a handler.
pub struct Trap<'a> {
    vector: usize,
    syndrome: Syndrome,
    far: u64,
    spsr: u64,
    /// The interrupted code's registers. Their PC is the ELR.
    pub columns: &'a Columns,
}

impl<'a> Trap<'a> {
    /// The exception that has just been taken, from what the vectors pass on.
    pub fn read(columns: &'a Columns, vector: usize) -> Self {
        Self {
            vector,
            syndrome: Syndrome(ESR_EL1.get()),
            far: FAR_EL1.get(),
            spsr: SPSR_EL1.get(),
            columns,
        }
    }

    /// Whether the code could go on.
    pub fn can_resume(&self) -> bool {
        RESUMABLE.contains(&self.vector)
    }

    /// What the program is told of it.
    pub fn snapshot(&self) -> TrapRegisters {
        let (is_synchronous, pc) = (self.vector.is_multiple_of(4), self.columns.0[Columns::PC]);
        let kind = match is_synchronous {
            true => self.syndrome.kind(),
            false => TrapKind::Other,
        };
        let is_at_pc = is_synchronous && !matches!(kind, TrapKind::SystemCall | TrapKind::Execute);
        TrapRegisters {
            x: core::array::from_fn(|number| self.columns.0[number]),
            pc,
            status: self.spsr,
            next: pc.wrapping_add(if is_at_pc { 4 } else { 0 }),
            syndrome: self.syndrome.0,
            address: self.address().unwrap_or(0) as u64,
            kind,
        }
    }

    /// The address that was at fault, if there is one.
    pub fn address(&self) -> Option<usize> {
        // An interrupt leaves the syndrome of an earlier exception in place.
        let is_interrupt = matches!(self.vector % 4, IRQ | FIQ);
        (!is_interrupt && self.syndrome.has_address()).then_some(self.far as usize)
    }

    /// Whether a load or a store failed.
    pub fn is_data_access(&self) -> bool {
        self.syndrome.is_data_abort()
    }

    /// What happened.
    pub fn cause(&self) -> impl Display {
        from_fn(|f| match self.vector % 4 {
            IRQ => f.write_str("an IRQ that nothing handles"),
            FIQ => f.write_str("an FIQ that nothing handles"),
            _ if self.syndrome.is_undefined_instruction() => {
                let at =
                    core::ptr::with_exposed_provenance::<u32>(self.columns.0[Columns::PC] as usize);
                // SAFETY: The core has fetched it, and all code is mapped readable.
                let extension = Syndrome::extension_of(unsafe { at.read_volatile() });
                write!(f, "{}{extension}", self.syndrome)
            }
            _ => self.syndrome.fmt(f),
        })
    }

    /// The registers, on lines of their own.
    pub fn registers(&self) -> impl Display {
        from_fn(|f| self.write_registers(f))
    }

    fn write_registers(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = &self.columns.0;
        write!(
            f,
            "\n ESR {:#018x}  ELR {:#018x}  FAR {:#018x}",
            self.syndrome.0,
            values[Columns::PC],
            self.far
        )?;
        for (number, value) in values[..Columns::SP].iter().enumerate() {
            let before = if number % 3 == 0 { "\n" } else { " " };
            let (padding, number) = (if number < 10 { "  " } else { " " }, number as u64);
            write!(f, "{before}{padding}x{number} {value:#018x}")?;
        }
        let sp = values[Columns::SP];
        writeln!(f, "   SP {sp:#018x} SPSR {:#018x}", self.spsr)
    }
}
