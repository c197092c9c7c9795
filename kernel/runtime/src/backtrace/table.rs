//! Steps a frame by the precomputed table, for the cursor.

use landingpad_unwind::{self as unwind, Function};

use super::{read_stack, without_signature};
use crate::arch::Registers;
use crate::{image, unwinder};

fn find(address: usize) -> Option<(Function<'static>, u64)> {
    let offset = address.wrapping_sub(image::code().start) as u64;
    Some((unwinder::table().ok()?.function(offset)?, offset))
}

/// The start of the function that holds `address`.
pub fn function_start(address: usize) -> Option<usize> {
    find(address).map(|(function, _)| image::code().start + function.start as usize)
}

/// The caller's registers and whether it was interrupted, given those of a frame that is executing
/// `address`.
pub fn step(address: usize, callee: &Registers) -> Option<(Registers, bool)> {
    let (function, offset) = find(address)?;
    let mut columns = unwind::Registers([0; _]);
    for (column, &value) in columns.0.iter_mut().zip(&callee.x) {
        *column = value as u64;
    }
    columns.0[unwind::Registers::SP] = callee.sp as u64;
    columns.0[unwind::Registers::PC] = callee.pc as u64;

    let row = function.row(offset)?;
    let columns = row.step(&columns, &read_stack, without_signature).ok()?.0;
    let caller = Registers {
        x: core::array::from_fn(|column| columns[column] as usize),
        sp: columns[unwind::Registers::SP] as usize,
        pc: columns[unwind::Registers::PC] as usize,
    };
    Some((caller, row.interrupt))
}
