//! Puts the exception syndrome register (ESR_ELx) into words.

use core::fmt;

// Exception classes. But for PC_ALIGNMENT, the next one up is the same taken from the current level.
const INSTRUCTION_ABORT: u8 = 0x20;
const PC_ALIGNMENT: u8 = 0x22;
const DATA_ABORT: u8 = 0x24;
const WATCHPOINT: u8 = 0x34;

const WRITE: u64 = 1 << 6;
const CACHE_MAINTENANCE: u64 = 1 << 8;
const FAR_NOT_VALID: u64 = 1 << 10;

/// What has made a core trap, in terms that both instruction sets share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum TrapKind {
    /// An `svc`, or an `ecall` that the firmware does not take.
    SystemCall,
    /// A `brk` or an `ebreak`.
    Breakpoint,
    /// A load has failed.
    Read,
    /// A store has failed.
    Write,
    /// No instruction could be fetched.
    Execute,
    /// The core does not know the instruction.
    Undefined,
    /// Anything else.
    Other,
}

/// A value of ESR_ELx. It displays as the cause, such as
/// `data abort on write: translation fault, level 3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Syndrome(pub u64);

impl Syndrome {
    /// The exception class.
    pub const fn class(self) -> u8 {
        (self.0 >> 26) as u8 & 0x3f
    }

    /// What kind of trap it tells of.
    pub fn kind(self) -> TrapKind {
        match self.class() {
            0x15 => TrapKind::SystemCall,
            0x3c => TrapKind::Breakpoint,
            _ if self.is_data_abort() && self.0 & WRITE != 0 => TrapKind::Write,
            _ if self.is_data_abort() => TrapKind::Read,
            _ if self.is_instruction_abort() => TrapKind::Execute,
            _ if self.is_undefined_instruction() => TrapKind::Undefined,
            _ => TrapKind::Other,
        }
    }

    /// Whether a load, a store or a cache operation failed.
    pub fn is_data_abort(self) -> bool {
        self.class() & !1 == DATA_ABORT
    }

    /// Whether fetching an instruction failed. ELR then points at no code.
    pub fn is_instruction_abort(self) -> bool {
        self.class() & !1 == INSTRUCTION_ABORT || self.class() == PC_ALIGNMENT
    }

    /// Whether FAR_ELx holds the address that was at fault.
    pub fn has_address(self) -> bool {
        self.class() == PC_ALIGNMENT
            || self.class() & !1 == WATCHPOINT
            || self.is_abort() && self.0 & FAR_NOT_VALID == 0
    }

    /// Whether the core does not know the instruction at ELR.
    pub fn is_undefined_instruction(self) -> bool {
        self.class() == 0
    }

    /// The words that follow the cause to name the extension of an undefined `instruction`, if any.
    pub fn extension_of(instruction: u32) -> &'static str {
        // The top-level encoding groups of A64, and `smstart` and `smstop`, which write SVCR.
        if instruction & 0x1e00_0000 == 0x0400_0000 {
            " of SVE"
        } else if instruction & 0x9e00_0000 == 0x8000_0000 || instruction & !0xf00 == 0xd503_407f {
            " of SME"
        } else {
            ""
        }
    }

    fn is_abort(self) -> bool {
        self.is_data_abort() || self.class() & !1 == INSTRUCTION_ABORT
    }

    fn cause(self) -> &'static str {
        match self.class() {
            0x00 => "undefined instruction",
            0x07 => "trapped FP or SIMD instruction",
            0x19 => "trapped SVE instruction",
            0x1d => "trapped SME instruction",
            0x0e => "illegal execution state",
            0x15 => "svc instruction",
            0x16 => "hvc instruction",
            0x17 => "smc instruction",
            0x01 | 0x18 => "trapped system instruction",
            0x09 | 0x1c => "pointer authentication fault",
            0x20 | 0x21 => "instruction abort",
            0x22 => "misaligned PC",
            0x24 | 0x25 if self.0 & CACHE_MAINTENANCE != 0 => "data abort on cache maintenance",
            0x24 | 0x25 if self.0 & WRITE != 0 => "data abort on write",
            0x24 | 0x25 => "data abort on read",
            0x26 => "misaligned SP",
            0x2c => "floating-point exception",
            0x2f => "SError",
            0x30..=0x35 => "debug exception",
            0x3c => "breakpoint (brk)",
            _ => "unexpected exception",
        }
    }
}

impl fmt::Display for Syndrome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.cause())?;
        if !self.is_abort() {
            return Ok(());
        }
        let status = self.0 & 0x3f;
        f.write_str(match status {
            0x00..=0x03 => ": address size fault",
            0x04..=0x07 => ": translation fault",
            0x08..=0x0b => ": access flag fault",
            0x0c..=0x0f => ": permission fault",
            0x10 | 0x14..=0x17 => ": external abort",
            0x18 | 0x1c..=0x1f => ": parity or ECC error",
            0x21 => ": alignment fault",
            0x30 => ": TLB conflict",
            0x35 => ": unsupported exclusive access",
            _ => "",
        })?;
        if status < 0x10 {
            write!(f, ", level {}", status & 3)?;
        }
        Ok(())
    }
}
