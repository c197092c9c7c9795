//! RISC-V's Sv39: 39-bit virtual addresses and three levels. The upper half holds only the shadow.
//!
//! Whether an address is cached is fixed by the machine. The two bits that are left to software
//! record what a range was mapped as.

use super::{Format, Mapping};

const VALID: u64 = 1;
const READ: u64 = 1 << 1;
const WRITE: u64 = 1 << 2;
const EXECUTE: u64 = 1 << 3;
/// Accessed and dirty are set from the start: a hart may fault instead of setting them.
const ACCESSED: u64 = 1 << 6;
const DIRTY: u64 = 1 << 7;
const DEVICE: u64 = 1 << 8;
const UNCACHED: u64 = 1 << 9;
const FLAGS: u64 = 0x3ff;

const MODE: u64 = 8 << 60;

/// The physical addresses that can be mapped end here.
pub const LIMIT: u64 = 1 << Sv39::IDENTITY_SHIFT;

/// The format.
pub struct Sv39;

impl Format for Sv39 {
    const ROOT_SHIFT: u32 = 30;
    const WINDOW_SHIFT: u32 = 37;
    const IDENTITY_SHIFT: u32 = 37;
    const SLOT_SHIFT: u32 = 27;
    /// The start of the upper half.
    const SHADOW_OFFSET: u64 = !0 << 38;

    fn attributes(mapping: Mapping) -> u64 {
        let particular = match mapping {
            Mapping::Code => EXECUTE,
            Mapping::ReadOnly => 0,
            Mapping::Data => WRITE | DIRTY,
            Mapping::Device => WRITE | DIRTY | DEVICE,
            Mapping::Uncached => WRITE | DIRTY | UNCACHED,
        };
        particular | VALID | READ | ACCESSED
    }

    fn leaf(physical: u64, attributes: u64, _is_page: bool) -> u64 {
        physical >> 2 | attributes
    }

    fn link(table: u64) -> u64 {
        table >> 2 | VALID
    }

    fn is_link(entry: u64) -> bool {
        entry & (VALID | READ) == VALID
    }

    fn address(entry: u64) -> u64 {
        (entry & !FLAGS) << 2
    }

    fn attributes_of(entry: u64) -> u64 {
        entry & FLAGS
    }
}

/// The value of `satp` for the tables at `root`.
pub const fn satp(root: u64) -> u64 {
    MODE | root >> 12
}

/// Whether the tables that `satp` names map `address` as memory. `read` loads an entry.
pub fn is_ram(satp: u64, address: u64, read: impl Fn(u64) -> u64) -> bool {
    let mut table = (satp & !MODE) << 12;
    for shift in [30, 21, 12] {
        let entry = read(table + (address >> shift & 511) * 8);
        if !Sv39::is_link(entry) {
            return address >> 38 == 0 && entry & (VALID | DEVICE) == VALID;
        }
        table = Sv39::address(entry);
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_as_the_privileged_specification_lays_them_out() {
        let leaf = |mapping| Sv39::leaf(0x8020_0000, Sv39::attributes(mapping), true);
        assert_eq!(leaf(Mapping::Code), 0x2008_004b);
        assert_eq!(leaf(Mapping::ReadOnly), 0x2008_0043);
        assert_eq!(leaf(Mapping::Data), 0x2008_00c7);
        assert_eq!(Sv39::link(0x8020_0000), 0x2008_0001);
        assert_eq!(satp(0x8020_0000), 0x8000_0000_0008_0200);
    }

    #[test]
    fn only_mapped_memory_counts_as_ram() {
        let read = |at| match at {
            0x1000 => Sv39::link(0x2000),
            0x1010 => Sv39::leaf(2 << 30, Sv39::attributes(Mapping::Data), false),
            0x2008 => Sv39::leaf(2 << 20, Sv39::attributes(Mapping::Device), false),
            _ => 0,
        };
        let answers =
            [0x8000_0008, 2 << 20, 0, 1 << 39 | 2 << 30].map(|at| is_ram(satp(0x1000), at, read));
        assert_eq!(answers, [true, false, false, false]);
    }
}
