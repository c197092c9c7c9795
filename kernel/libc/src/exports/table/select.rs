//! `select`.

use alloc::vec;
use core::ffi::c_int;

use landingpad_files::Result;
use landingpad_files::errno::{EBADF, EINVAL};
use landingpad_files::linux::{POLLERR, POLLHUP, POLLIN, POLLNVAL, POLLOUT, POLLPRI};

use super::{readiness, with_table};
use crate::exports::route::items;
use crate::exports::waiting::Wait;

/// What counts as ready, for each set.
const EVENTS: [u32; 3] = [POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI];

/// # Safety
///
/// Each of `sets` must be null, or the address of `count` bits, or of one for each descriptor so far.
pub unsafe fn select(count: c_int, sets: [usize; 3], wait: &Wait) -> Result<usize> {
    // Programs pass the limit of descriptors as the count, which is more than an `fd_set` has.
    let most = with_table(|table| table.extent()).next_multiple_of(64);
    let count = usize::try_from(count).or(Err(EINVAL))?.min(most);
    // SAFETY: The caller's promise.
    let sets = sets.map(|set| unsafe { items::<u64>(set, count.div_ceil(64)) }.unwrap_or_default());
    let mut ready = sets.each_ref().map(|set| vec![0; set.len()]);
    let total = wait.for_some(&mut || {
        let mut total = 0;
        for (kind, set) in sets.iter().enumerate() {
            let numbers = 0..count.min(64 * set.len());
            for number in numbers.filter(|it| set[it / 64] >> (it % 64) & 1 != 0) {
                match wait.events(readiness(number as c_int)) {
                    POLLNVAL => return Err(EBADF),
                    events if events & EVENTS[kind] == 0 => continue,
                    _ => ready[kind][number / 64] |= 1 << (number % 64),
                }
                total += 1;
            }
        }
        Ok(total)
    })?;
    (sets.into_iter().zip(ready)).for_each(|(set, ready)| set.copy_from_slice(&ready));
    Ok(total)
}
