//! AArch64. The numbers are from Arm's ELF and DWARF supplements (aaelf64 and aadwarf64).

use crate::{Debug, Dwarf, Instruction, Isa, Kind, Tools, Uefi};

/// AArch64.
pub const AARCH64: Isa = Isa {
    name: "AArch64",
    id: "aarch64",
    tools: Tools {
        rust_target: "aarch64-unknown-none",
        rust_linux_target: "aarch64-unknown-linux-gnu",
        gnu_target: "aarch64-linux-gnu",
        cxx: "aarch64-linux-gnu-g++",
        // The Pi 3's cores may get a multiply-accumulate wrong that follows a load or a store.
        compile_flags: &["-mfix-cortex-a53-835769"],
        link_flags: &["--fix-cortex-a53-843419"],
        shadow_offset: 1 << 45,
        sanitizes_std: true,
        qemu: "qemu-system-aarch64",
        qemu_package: "qemu-system-arm",
        debian_architecture: "arm64",
        board: "virt",
        gdb_architecture: "aarch64",
    },
    elf_machine: 183,
    relative_relocation: 1027,
    image_magic: *b"ARM\x64",
    system_call: 0xd400_0001_u32.to_le_bytes(),
    instruction_unit: LENGTH,
    decode,
    dwarf: Dwarf {
        column,
        sign_state: Some(34),
        names: &[
            (0..=30, "x"),
            (31..=31, "sp"),
            (32..=32, "pc"),
            (46..=46, "vg"),
            (48..=63, "p"),
            (64..=95, "v"),
            (96..=127, "z"),
        ],
    },
    debug: Debug {
        // x0-x30, sp and pc; cpsr; v0-v31; fpsr and fpcr.
        registers_size: 33 * 8 + 4 + 32 * 16 + 2 * 4,
        interrupt_mask: (33 * 8, 1 << 7),
        address_bits: (1 << 48) - 1,
        // brk #0x4c50
        breakpoint: &(0xd420_0000_u32 | 0x4c50 << 5).to_le_bytes(),
        has_monitor: true,
        record: None,
    },
    uefi: Uefi {
        machine: 0xaa64,
        file: "EFI/BOOT/BOOTAA64.EFI",
        // ccmp x18, #0, #13, pl; b
        lead: |distance| [0xfa40_5a4d, 0x1400_0000 | ((distance - 4) / 4)],
    },
};

const LENGTH: u32 = 4;

/// The general registers and the PC go by their numbers, and d8-d15 follow.
#[inline]
fn column(register: u16) -> Option<usize> {
    match register {
        0..=32 => Some(register.into()),
        72..=79 => Some(usize::from(register - 72) + 33),
        _ => None,
    }
}

fn decode(bytes: &[u8]) -> Option<Instruction> {
    let word = u32::from_le_bytes(*bytes.first_chunk()?);
    let kind = match word {
        // Zeros, NOP, or lld's trap.
        0 | 0xd503_201f | 0xd4d4_d4d4 => Kind::Padding,
        // BL, or BLR with or without authentication.
        _ if word & 0xfc00_0000 == 0x9400_0000 || word & 0xfeff_f000 == 0xd63f_0000 => Kind::Call,
        // ADR.
        _ if word & 0x9f00_0000 == 0x1000_0000 => {
            let high = (word << 8).cast_signed() >> 13;
            Kind::TakesAddress(high << 2 | (word >> 29 & 3).cast_signed())
        }
        _ => Kind::Other,
    };
    Some(Instruction {
        length: LENGTH,
        kind,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_addresses_and_padding_are_told_from_their_neighbours() {
        for (word, kind, text) in [
            (0x97ff_ffff_u32, Kind::Call, "bl .-4"),
            (0xd63f_0100, Kind::Call, "blr x8"),
            (0xd73f_0909, Kind::Call, "blraa x8, x9"),
            (0x1400_0001, Kind::Other, "b .+4"),
            (0xd61f_0100, Kind::Other, "br x8"),
            (0x1000_005e, Kind::TakesAddress(8), "adr x30, .+8"),
            (0x70ff_ffe0, Kind::TakesAddress(-1), "adr x0, .-1"),
            (0x9000_0000, Kind::Other, "adrp x0, ."),
            (0xd503_201f, Kind::Padding, "nop"),
        ] {
            assert_eq!(decode(&word.to_le_bytes()).unwrap().kind, kind, "{text}");
        }
        assert_eq!(decode(&[0; 3]), None);
    }
}
