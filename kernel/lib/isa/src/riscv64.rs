//! RV64GC. The numbers are from the RISC-V ELF psABI.

use crate::{Debug, Dwarf, Instruction, Isa, Kind, Tools, Uefi};

/// 64-bit RISC-V.
pub const RISCV64: Isa = Isa {
    name: "RISC-V",
    id: "riscv64",
    tools: Tools {
        rust_target: "riscv64gc-unknown-none-elf",
        rust_linux_target: "riscv64gc-unknown-linux-gnu",
        gnu_target: "riscv64-linux-gnu",
        cxx: "riscv64-linux-gnu-g++",
        compile_flags: &[],
        // The assembler keeps each of its labels, for the sake of relaxation.
        link_flags: &["--discard-locals"],
        shadow_offset: !0 << 38,
        sanitizes_std: false,
        qemu: "qemu-system-riscv64",
        qemu_package: "qemu-system-riscv",
        debian_architecture: "riscv64",
        board: "virt-riscv64",
        gdb_architecture: "riscv:rv64",
    },
    elf_machine: 243,
    relative_relocation: 3,
    image_magic: *b"RSC\x05",
    instruction_unit: 2,
    decode,
    system_call: 0x73_u32.to_le_bytes(),
    dwarf: Dwarf {
        column,
        sign_state: None,
        names: &[
            (0..=31, "x"),
            (32..=63, "f"),
            (64..=64, "pc"),
            (96..=127, "v"),
        ],
    },
    debug: Debug {
        // x0-x31 and pc. The packet has no `sstatus`, so its reader adds a byte for the mask.
        registers_size: 33 * 8,
        interrupt_mask: (33 * 8, 1),
        address_bits: u64::MAX,
        // c.ebreak
        breakpoint: &0x9002_u16.to_le_bytes(),
        has_monitor: false,
        record: Some(3),
    },
    uefi: Uefi {
        machine: 0x5064,
        file: "EFI/BOOT/BOOTRISCV64.EFI",
        // c.li s4, -13; c.nop; j
        lead: |distance| {
            let to = distance - 4;
            let offset = ((to & 0x7fe) << 20) | ((to & 0x800) << 9) | (to & 0xf_f000);
            [0x0001_5a4d, offset | 0x6f]
        },
    },
};

/// s0, ra and sp trade places with t4-t6. A call preserves twelve floating-point registers, so the
/// last four take the columns of a4-a7, in which no compiler keeps a part of a frame.
#[inline]
fn column(register: u16) -> Option<usize> {
    Some(usize::from(match register {
        8 => 29,
        1 | 2 => register + 29,
        29 => 8,
        30 | 31 => register - 29,
        14..=17 => return None,
        0..=28 => register,
        40 | 41 => register - 7,
        50..=55 => register - 15,
        56..=59 => register - 42,
        // The number that GCC gives the return address of an interrupted frame.
        64 => 32,
        _ => return None,
    }))
}

fn decode(bytes: &[u8]) -> Option<Instruction> {
    let half = u16::from_le_bytes(*bytes.first_chunk()?);
    if half & 3 != 3 {
        let kind = match half {
            // Zeros, or C.NOP.
            0 | 1 => Kind::Padding,
            // C.JALR. Without a register it is C.EBREAK.
            _ if half & 0xf07f == 0x9002 && half != 0x9002 => Kind::Call,
            _ => Kind::Other,
        };
        return Some(Instruction { length: 2, kind });
    }
    let word_at = |offset: usize| Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?));
    let word = word_at(0)?;
    let destination = word >> 7 & 31;
    let kind = match word & 0x7f {
        // NOP.
        _ if word == 0x13 => Kind::Padding,
        // JAL or JALR that links.
        0x6f | 0x67 if destination != 0 => Kind::Call,
        // AUIPC, and then an ADDI of its result.
        0x17 => match word_at(4) {
            Some(next) if next & 0xf_f07f == destination << 15 | 0x13 => {
                let high = (word & !0xfff).cast_signed();
                Kind::TakesAddress(high.wrapping_add(next.cast_signed() >> 20))
            }
            _ => Kind::Other,
        },
        _ => Kind::Other,
    };
    Some(Instruction { length: 4, kind })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_addresses_and_padding_are_told_from_their_neighbours() {
        for (code, length, kind, text) in [
            (0x0080_00ef_u64, 4, Kind::Call, "jal .+8"),
            (0x0080_02ef, 4, Kind::Call, "jal t0, .+8"),
            (0x0080_006f, 4, Kind::Other, "j .+8"),
            (0x0100_80e7, 4, Kind::Call, "jalr 16(ra)"),
            (0x9782, 2, Kind::Call, "c.jalr a5"),
            (0x9002, 2, Kind::Other, "c.ebreak"),
            (0x8082, 2, Kind::Other, "c.jr ra"),
            (0x952e, 2, Kind::Other, "c.add a0, a1"),
            (0xffc0_8093_0000_1097, 4, Kind::TakesAddress(4092), "lla ra"),
            (0x0100_80e7_0000_1097, 4, Kind::Other, "auipc before jalr"),
            (0x0001, 2, Kind::Padding, "c.nop"),
        ] {
            let expected = Instruction { length, kind };
            assert_eq!(decode(&code.to_le_bytes()), Some(expected), "{text}");
        }
        assert_eq!(decode(&[0x13, 0, 0]), None);
    }

    #[test]
    fn each_register_that_a_call_preserves_has_a_column_of_its_own() {
        let mut taken = [false; 41];
        for column in (0..128).filter_map(column) {
            assert!(!core::mem::replace(&mut taken[column], true));
        }
        let preserved = [1, 2, 8, 9, 40, 41].into_iter().chain(18..28).chain(50..60);
        assert!(preserved.map(column).all(|column| column.is_some()));
    }
}
