//! AArch64's stage 1 tables for EL1: 48-bit virtual addresses and four levels.

#![allow(dead_code, reason = "a RISC-V program has no use for it")]

use super::{Format, Mapping, PAGE_SIZE};

/// The value of MAIR_EL1 that the entries assume: Device-nGnRnE, Normal write-back, and then
/// Normal non-cacheable.
pub const MAIR: u64 = 0x44_ff_00;

const VALID: u64 = 1;
/// Marks a table at levels 0 to 2, and a page at level 3.
const TABLE_OR_PAGE: u64 = 1 << 1;
const NORMAL: u64 = 1 << 2;
const NON_CACHEABLE: u64 = 2 << 2;
const READ_ONLY: u64 = 1 << 7;
const INNER_SHAREABLE: u64 = 3 << 8;
const ACCESSED: u64 = 1 << 10;
const NO_EXECUTE_EL1: u64 = 1 << 53;
const NO_EXECUTE_EL0: u64 = 1 << 54;
const ADDRESS: u64 = (1 << 48) - PAGE_SIZE;

/// The format.
pub struct Vmsa;

impl Format for Vmsa {
    const ROOT_SHIFT: u32 = 39;
    const WINDOW_SHIFT: u32 = 47;
    const IDENTITY_SHIFT: u32 = 46;
    const SLOT_SHIFT: u32 = 34;
    /// The upper half of the identity map. Linux's 64 GiB is where a Pi 5 has its devices.
    const SHADOW_OFFSET: u64 = 1 << 45;

    fn attributes(mapping: Mapping) -> u64 {
        const CACHED: u64 = NORMAL | INNER_SHAREABLE;
        let particular = match mapping {
            Mapping::Code => CACHED | READ_ONLY,
            Mapping::ReadOnly => CACHED | READ_ONLY | NO_EXECUTE_EL1,
            Mapping::Data => CACHED | NO_EXECUTE_EL1,
            Mapping::Device => NO_EXECUTE_EL1,
            Mapping::Uncached => NON_CACHEABLE | INNER_SHAREABLE | NO_EXECUTE_EL1,
        };
        particular | VALID | ACCESSED | NO_EXECUTE_EL0
    }

    fn leaf(physical: u64, attributes: u64, is_page: bool) -> u64 {
        physical | (attributes | if is_page { TABLE_OR_PAGE } else { 0 })
    }

    fn link(table: u64) -> u64 {
        table | TABLE_OR_PAGE | VALID
    }

    fn is_link(entry: u64) -> bool {
        entry & TABLE_OR_PAGE != 0
    }

    fn address(entry: u64) -> u64 {
        entry & ADDRESS
    }

    fn attributes_of(entry: u64) -> u64 {
        entry & !(ADDRESS | TABLE_OR_PAGE)
    }
}
