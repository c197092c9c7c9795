//! `select`, by way of `poll`.

use alloc::vec::Vec;
use core::ffi::{c_int, c_short};

use landingpad_files::Result;
use landingpad_files::descriptors::MOST;
use landingpad_files::errno::{EBADF, EINVAL};
use landingpad_files::linux::{POLLERR, POLLHUP, POLLIN, POLLNVAL, POLLOUT, POLLPRI};

use crate::exports::route::items;
use crate::exports::waiting::{Poll, Readiness, Wait};

/// For each set, what is waited for, and what counts as that.
const EVENTS: [(u32, u32); 3] = [
    (POLLIN, POLLIN | POLLHUP | POLLERR),
    (POLLOUT, POLLOUT | POLLERR),
    (POLLPRI, POLLPRI),
];

/// # Safety
///
/// Each of `sets` must be null, or the address of `count` bits.
pub unsafe fn select(
    count: c_int,
    sets: [usize; 3],
    wait: &Wait,
    look: &dyn Fn(c_int) -> Readiness,
) -> Result<usize> {
    let count = usize::try_from(count).or(Err(EINVAL))?.min(MOST);
    // SAFETY: The caller's promise.
    let mut sets =
        sets.map(|set| unsafe { items::<u64>(set, count.div_ceil(64)) }.unwrap_or_default());
    let (mut polls, mut kinds) = (Vec::new(), Vec::new());
    for (kind, set) in sets.iter().enumerate() {
        for number in (0..count.min(64 * set.len())).filter(|it| set[it / 64] >> (it % 64) & 1 != 0)
        {
            kinds.push(kind);
            polls.push(Poll {
                descriptor: number as c_int,
                wanted: EVENTS[kind].0 as c_short,
                found: 0,
            });
        }
    }
    wait.poll(&mut polls, look)?;
    if polls.iter().any(|poll| poll.found as u32 & POLLNVAL != 0) {
        return Err(EBADF);
    }
    sets.iter_mut().for_each(|set| set.fill(0));
    let ready = polls
        .iter()
        .zip(kinds)
        .filter(|(poll, kind)| poll.found as u32 & EVENTS[*kind].1 != 0);
    let mark = |(poll, kind): (&Poll, usize)| {
        sets[kind][poll.descriptor as usize / 64] |= 1 << (poll.descriptor % 64)
    };
    Ok(ready.map(mark).count())
}
