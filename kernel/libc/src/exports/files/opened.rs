//! The calls on an open file.

use core::mem;
use core::time::Duration;

use landingpad_files::Result;
use landingpad_files::errno::{EINVAL, EOPNOTSUPP};
use landingpad_files::linux::*;
use landingpad_files::tree::{Change, Handle, LONGEST_NAME, Last, Listed};

use super::{Files, with_files};
use crate::exports::console::Piece;
use crate::exports::route::{self, Arguments, item, items};
use crate::exports::status::{self, BLOCK_SIZE};
use crate::exports::table;
use crate::exports::waiting::{self, Wait};

/// The change that `chown` asks for.
pub fn owner(user: usize, group: usize) -> Change {
    let given = |id: usize| Some(id as u32).filter(|&id| id != u32::MAX);
    Change::Owner(given(user), given(group))
}

/// # Safety
///
/// `address` must be null, or that of a `struct statfs`.
pub unsafe fn describe_space(address: usize) -> Result<usize> {
    let (capacity, room) = with_files(|files| files.tree.space());
    let [all, free] = [capacity, room].map(|bytes| (bytes / u64::from(BLOCK_SIZE)) as i64);
    // SAFETY: The caller's promise, and it has only numbers.
    let (place, blank) = unsafe { (item::<statfs>(address)?, mem::zeroed()) };
    *place = statfs {
        f_type: TMPFS_MAGIC.into(),
        f_bsize: BLOCK_SIZE.into(),
        f_frsize: BLOCK_SIZE.into(),
        f_blocks: all,
        f_bfree: free,
        f_bavail: free,
        f_files: all,
        f_ffree: free,
        f_namelen: LONGEST_NAME as i64,
        ..blank
    };
    Ok(0)
}

/// Adds a `struct linux_dirent64` to the front of `room`, if it fits.
fn put_entry(room: &mut &mut [u8], entry: &Listed, next: u64) -> bool {
    const NAME: usize = 19;
    let len = (NAME + entry.name.len() + 1).next_multiple_of(8);
    let Some(record) = room.split_off_mut(..len) else {
        return false;
    };
    record.fill(0);
    record[..16].copy_from_slice([entry.inode, next].map(u64::to_ne_bytes).as_flattened());
    record[16..18].copy_from_slice(&(len as u16).to_ne_bytes());
    record[18] = (entry.kind >> 12) as u8;
    record[NAME..][..entry.name.len()].copy_from_slice(&entry.name);
    true
}

fn list(handle: Handle, mut room: &mut [u8]) -> Result<usize> {
    let (size, mut has_fitted) = (room.len(), true);
    with_files(|files| {
        files.tree.list(handle, &mut |entry, next| {
            has_fitted = put_entry(&mut room, entry, next);
            has_fitted
        })
    })?;
    Some(size - room.len())
        .filter(|&len| len != 0 || has_fitted)
        .ok_or(EINVAL)
}

type Transfer = fn(&mut Files, Handle, Option<u64>, &mut [u8]) -> Result<usize>;

/// # Safety
///
/// Each piece must be as long as it is said to be.
unsafe fn transfer(
    handle: Handle,
    pieces: &[Piece],
    offset: Option<u64>,
    transfer: Transfer,
) -> Result<usize> {
    with_files(|files| {
        let mut done = 0;
        for piece in pieces {
            // SAFETY: The caller's promise.
            let bytes = unsafe { items(piece.0.expose_provenance(), piece.1) }?;
            match transfer(
                files,
                handle,
                offset.map(|offset| offset + done as u64),
                bytes,
            ) {
                Ok(count) if count == piece.1 => done += count,
                Ok(count) => return Ok(done + count),
                Err(error) if done == 0 => return Err(error),
                Err(_) => break,
            }
        }
        Ok(done)
    })
}

/// # Safety
///
/// As for a [`route::Call`].
pub unsafe fn call(number: u32, handle: Handle, all: &Arguments) -> Result<usize> {
    let ([_, b, c, d, ..], at) = (*all, handle.into());
    let size = |size: usize| u64::try_from(size as i64).or(Err(EINVAL));
    let describe = || with_files(|files| files.tree.status(at, Last::Follow));
    let change = |change| with_files(|files| files.tree.change(at, Last::Follow, change));
    let resize = |size| with_files(|files| files.resize(at, size));
    // SAFETY: The arguments are those of the call that the number names.
    unsafe {
        let pass = |offset, way| transfer(handle, table::pieces(number, all)?.get(), offset, way);
        let offset = || {
            (d as i64 != -1 || number < __NR_preadv2)
                .then(|| size(d))
                .transpose()
        };
        let write: Transfer = |files, handle, offset, bytes| files.write(handle, offset, bytes);
        match number {
            __NR_read | __NR_readv => return pass(None, Files::read),
            __NR_write | __NR_writev => return pass(None, write),
            __NR_pread64 | __NR_preadv | __NR_preadv2 => return pass(offset()?, Files::read),
            __NR_pwrite64 | __NR_pwritev | __NR_pwritev2 => return pass(offset()?, write),
            __NR_lseek => {
                return with_files(|files| files.tree.seek(handle, b as i64, c as u32))
                    .map(|it| it as usize);
            }
            __NR_getdents64 => return list(handle, items(b, c as u32 as usize)?),
            __NR_fstat => return status::put(b, &describe()?),
            __NR_fstatfs => return describe_space(b),
            __NR_flock => {
                let wait = Wait::restarting((b as u32 & LOCK_NB != 0).then_some(Duration::ZERO));
                let lock = &mut || {
                    with_files(|files| files.tree.lock(handle, b as u32 & !LOCK_NB)).map(|()| 0)
                };
                return wait.until(lock).inspect(|_| waiting::notify());
            }
            __NR_fsync | __NR_fdatasync | __NR_fadvise64 => Ok(()),
            __NR_fcntl => {
                with_files(|files| files.tree.set_appending(handle, c as u32 & O_APPEND != 0))
            }
            __NR_fchdir => with_files(|files| files.tree.enter(at, Last::Follow)),
            __NR_fchmod => change(Change::Mode(b as u32)),
            __NR_fchown => change(owner(b, c)),
            __NR_ftruncate => resize(size(b)?),
            __NR_fallocate if b as u32 != 0 => Err(EOPNOTSUPP),
            __NR_fallocate => resize(describe()?.size.max(size(c)? + size(d)?)),
            _ => Err(route::refusal(number).unwrap_or(EINVAL)),
        }
    }
    .map(|()| 0)
}
