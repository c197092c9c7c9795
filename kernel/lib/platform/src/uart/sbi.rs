//! The console of a RISC-V machine's firmware, as three registers that the kernel stands in for.

use super::{Family, Test};
use crate::registers::Register;

/// A write sends a byte, and a read takes the one that waits.
pub const DATA: u16 = 0;
/// Reads as one if a byte waits.
pub const WAITING: u16 = 1;
/// Always reads as one, since the firmware does the waiting.
const READY: Register = Register::new(8);

pub(super) const FAMILY: Family = Family {
    last: READY.number,
    transmit: DATA,
    receive: DATA,
    has_byte: Test::count(Register::new(4 * WAITING as usize)),
    has_room: Test::count(READY),
    is_idle: Test::count(READY),
};
