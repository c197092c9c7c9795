//! What the command, the build helper and the unwind table know about an instruction set.
//!
//! Each instruction set is one [`Isa`], in a file of its own. The host's tools choose among [`ALL`]
//! by the board or the file in hand, and code on the machine has [`TARGET`]. What runs on the
//! processor is in the runtime's `arch/`.

#![no_std]
#![forbid(unsafe_code)]

mod aarch64;
mod riscv64;

use core::ops::RangeInclusive;

pub use aarch64::AARCH64;
pub use riscv64::RISCV64;

/// Every instruction set.
pub const ALL: [&Isa; 2] = [&AARCH64, &RISCV64];

/// In a program, its own instruction set. On the host, the one that is meant if none is named.
#[allow(
    unexpected_cfgs,
    reason = "the command sets it when it builds with `std`"
)]
pub const TARGET: Isa = match cfg!(all(
    target_arch = "riscv64",
    any(target_os = "none", landingpad_std)
)) {
    true => RISCV64,
    false => AARCH64,
};

/// A 64-bit, little-endian instruction set.
pub struct Isa {
    /// Its name in messages.
    pub name: &'static str,
    /// Its name in board files, which is also Rust's `target_arch`.
    pub id: &'static str,
    /// The programs that build and run its code.
    pub tools: Tools,
    /// `e_machine` in an ELF file.
    pub elf_machine: u16,
    /// The type of the relocation that adds the load address.
    pub relative_relocation: u32,
    /// What stands at offset 0x38 of its Linux boot Image.
    pub image_magic: [u8; 4],
    /// The instruction with which a program calls Linux.
    pub system_call: [u8; 4],
    /// The bytes in its shortest instruction, of which every instruction's address is a multiple.
    /// A return address less this lies inside the call.
    pub instruction_unit: u32,
    /// Reads the instruction that starts the bytes, if they hold all of it.
    pub decode: fn(&[u8]) -> Option<Instruction>,
    /// Its registers.
    pub dwarf: Dwarf,
    /// What a debugger needs besides.
    pub debug: Debug,
    /// What UEFI firmware asks of an application.
    pub uefi: Uefi,
}

/// How UEFI names an instruction set.
pub struct Uefi {
    /// `Machine` in a PE file.
    pub machine: u16,
    /// The file that the firmware starts from a removable medium.
    pub file: &'static str,
    /// Code that spells `MZ`, as a PE file must, and jumps this far from its start: under 1 MiB.
    pub lead: fn(u32) -> [u32; 2],
}

/// How a debugger sees a core. Its registers come as in GDB's `g` packet, which starts with the
/// general ones and the program counter, of eight bytes each. The former are in the order of their
/// DWARF numbers.
pub struct Debug {
    /// The bytes of all registers.
    pub registers_size: usize,
    /// The byte among them, and its bit, that is set while interrupts are masked.
    pub interrupt_mask: (usize, u8),
    /// The bits of a return address that are no signature.
    pub address_bits: u64,
    /// The instruction that the monitor takes for a breakpoint.
    pub breakpoint: &'static [u8],
    /// Whether the runtime has the monitor, through which a program is stopped over a cable.
    pub has_monitor: bool,
    /// The general register that points at the runtime's record of the core, if one does.
    pub record: Option<usize>,
}

impl Isa {
    /// The one that `is_it` holds of.
    pub fn find(is_it: impl Fn(&Self) -> bool) -> Option<&'static Self> {
        ALL.into_iter().find(|isa| is_it(isa))
    }

    /// That of a Linux boot Image, or of an ELF file, from its first 64 bytes.
    pub fn of_file(start: &[u8]) -> Option<&'static Self> {
        let has = |offset, bytes: &[u8]| start.get(offset..offset + bytes.len()) == Some(bytes);
        Self::find(|isa| match has(0, b"\x7fELF") {
            true => has(18, &isa.elf_machine.to_le_bytes()),
            false => has(0x38, &isa.image_magic),
        })
    }
}

impl PartialEq for Isa {
    fn eq(&self, other: &Self) -> bool {
        self.elf_machine == other.elf_machine
    }
}

impl core::fmt::Debug for Isa {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.name)
    }
}

/// How compilers, the emulator and the debugger name an instruction set.
pub struct Tools {
    /// Rust's bare-metal target.
    pub rust_target: &'static str,
    /// Rust's name for the Linux target, whose ABI C and C++ are compiled for.
    pub rust_linux_target: &'static str,
    /// GCC's and Clang's name for that target.
    pub gnu_target: &'static str,
    /// GCC's C++ cross compiler. Debian's package is `g++-` and the GNU target.
    pub cxx: &'static str,
    /// What every C and C++ file needs on this instruction set alone.
    pub compile_flags: &'static [&'static str],
    /// Likewise for the linker.
    pub link_flags: &'static [&'static str],
    /// What code with the address sanitizer adds to an eighth of an address, to find its shadow.
    pub shadow_offset: u64,
    /// Whether Rust has the address sanitizer for the Linux target.
    pub sanitizes_std: bool,
    /// QEMU's system emulator.
    pub qemu: &'static str,
    /// Debian's package of that.
    pub qemu_package: &'static str,
    /// Debian's name for the instruction set.
    pub debian_architecture: &'static str,
    /// The board that is emulated if none is named.
    pub board: &'static str,
    /// The word for GDB's `set architecture`.
    pub gdb_architecture: &'static str,
}

impl Tools {
    /// Rust's target for a program that has `std`, or for one that has not.
    pub fn target(&self, has_std: bool) -> &'static str {
        if has_std {
            self.rust_linux_target
        } else {
            self.rust_target
        }
    }
}

/// The DWARF numbers of registers.
pub struct Dwarf {
    /// The column in which the unwind table keeps a register, if it does. The frame pointer, the
    /// link register, the stack pointer and the PC have 29 to 32, and the last column is 40.
    pub column: fn(u16) -> Option<usize>,
    /// The pseudo-register that says whether the return address is signed, if there is one.
    pub sign_state: Option<u16>,
    /// Runs of numbers, and their names. In a run of several, an index from zero follows the name.
    pub names: &'static [(RangeInclusive<u16>, &'static str)],
}

/// What the unwind table's compiler needs to know of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Its bytes.
    pub length: u32,
    /// What it does.
    pub kind: Kind,
}

/// The kinds of instruction that matter to unwinding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It calls a function.
    Call,
    /// It computes the address that is this many bytes from its own.
    TakesAddress(i32),
    /// Assemblers or linkers put it between functions.
    Padding,
    /// Anything else.
    Other,
}
