//! A description of a file, in the forms that `stat` and `statx` give.

use core::mem;

use landingpad_files::Result;
use landingpad_files::linux::{STATX_BASIC_STATS, STATX_BTIME, stat, statx, statx_timestamp};
use landingpad_files::source::Time;
use landingpad_files::tree::Status;

use super::route::item;

pub const BLOCK_SIZE: u32 = 4096;
/// Everything is on one device.
const DEVICE: u32 = 1;

fn sectors(status: &Status) -> u64 {
    status.size.next_multiple_of(BLOCK_SIZE.into()) / 512
}

/// That of something which is in no file system.
pub fn of_kind(mode: u32) -> Status {
    Status {
        mode,
        links: 1,
        ..Status::default()
    }
}

/// # Safety
///
/// `address` must be null, or that of a `struct stat`, which is glibc's as well as Linux's.
pub unsafe fn put(address: usize, status: &Status) -> Result<usize> {
    let split = |time: Time| (time.seconds, time.nanoseconds.into());
    // SAFETY: The caller's promise, and it has only numbers.
    let (place, blank) = unsafe { (item::<stat>(address)?, mem::zeroed()) };
    *place = stat {
        st_dev: DEVICE.into(),
        st_ino: status.inode,
        st_mode: status.mode,
        st_nlink: status.links,
        st_uid: status.owner.0,
        st_gid: status.owner.1,
        st_size: status.size as i64,
        st_blksize: BLOCK_SIZE as i32,
        st_blocks: sectors(status) as i64,
        ..blank
    };
    (place.st_atime, place.st_atime_nsec) = split(status.accessed);
    (place.st_mtime, place.st_mtime_nsec) = split(status.modified);
    (place.st_ctime, place.st_ctime_nsec) = split(status.changed);
    Ok(0)
}

/// # Safety
///
/// The same for a `struct statx`.
pub unsafe fn put_extended(address: usize, status: &Status) -> Result<usize> {
    let stamp = |time: Time| statx_timestamp {
        tv_sec: time.seconds,
        tv_nsec: time.nanoseconds,
        __reserved: 0,
    };
    // SAFETY: The caller's promise, and it has only numbers.
    let (place, blank) = unsafe { (item::<statx>(address)?, mem::zeroed()) };
    *place = statx {
        stx_mask: STATX_BASIC_STATS | STATX_BTIME,
        stx_blksize: BLOCK_SIZE,
        stx_nlink: status.links,
        stx_uid: status.owner.0,
        stx_gid: status.owner.1,
        stx_mode: status.mode as u16,
        stx_ino: status.inode,
        stx_size: status.size,
        stx_blocks: sectors(status),
        stx_atime: stamp(status.accessed),
        stx_btime: stamp(status.born),
        stx_ctime: stamp(status.changed),
        stx_mtime: stamp(status.modified),
        stx_dev_minor: DEVICE,
        ..blank
    };
    Ok(0)
}
