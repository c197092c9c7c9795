//! The calls that take a path.

use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;

use landingpad_files::Result;
use landingpad_files::descriptors::{File, Object, Table};
use landingpad_files::errno::{EINVAL, ENAMETOOLONG, ENOTDIR, ERANGE};
use landingpad_files::linux::*;
use landingpad_files::source::Time;
use landingpad_files::tree::{At, Change, Device, Last, Status, Tree};

use super::opened::{describe_space, owner};
use super::{now, with_files};
use crate::exports::process::FILE_MASK;
use crate::exports::route::{Arguments, HERE, REAL_PATH, item, items, text};
use crate::exports::{status, table};

/// RISC-V has only its successor.
const RENAMEAT: u32 = 38;

fn with_tree<R>(work: impl FnOnce(&mut Tree) -> Result<R>) -> Result<R> {
    with_files(|files| work(&mut files.tree))
}

/// What a descriptor, a path and the flags of an `at` call name.
fn place(descriptor: usize, path: &[u8], flags: u32) -> Result<At<'_>> {
    let is_relative = descriptor as c_int != AT_FDCWD && !path.starts_with(b"/");
    let from = is_relative.then(|| table::file_of(descriptor as c_int)?.or(Err(ENOTDIR)));
    Ok(At {
        from: from.transpose()?,
        path: Some(path).filter(|path| !path.is_empty() || flags & AT_EMPTY_PATH == 0),
    })
}

fn last(flags: u32) -> Last {
    match flags & AT_SYMLINK_NOFOLLOW {
        0 => Last::Follow,
        _ => Last::Stay,
    }
}

fn masked(mode: usize) -> u32 {
    mode as u32 & !FILE_MASK.load(Relaxed)
}

fn open(at: At<'_>, flags: u32, mode: u32) -> Result<usize> {
    let (handle, device) = with_files(|files| {
        let handle = files.tree.open(at, flags, mode)?;
        if flags & O_TRUNC != 0 {
            // An empty file has nothing that could fail to be read.
            _ = files.load_from(handle.into(), 0);
        }
        Result::Ok((handle, files.tree.device(handle)))
    })?;
    let file = File {
        handle,
        close: |handle| with_files(|files| files.tree.close(handle)),
    };
    match device {
        Some(Device::Descriptor(first)) => {
            table::duplicate(first.into(), 0, flags & O_CLOEXEC != 0, Table::add)
        }
        _ => table::add(Object::File(file), flags),
    }
}

fn describe(descriptor: usize, path: &[u8], flags: u32) -> Result<Status> {
    let at = match place(descriptor, path, flags) {
        Err(ENOTDIR) if path.is_empty() => {
            return table::file_of(descriptor as c_int)?.err().ok_or(ENOTDIR);
        }
        at => at?,
    };
    with_tree(|tree| tree.status(at, last(flags)))
}

/// The change that the times of `utimensat` ask for.
fn times(given: Option<&[[i64; 2]; 2]>) -> Result<Change> {
    let [accessed, modified] =
        given
            .unwrap_or(&[[0, UTIME_NOW as i64]; 2])
            .map(|[seconds, rest]| match u32::try_from(rest) {
                Ok(UTIME_OMIT) => Ok(None),
                Ok(UTIME_NOW) => Ok(Some(now())),
                Ok(nanoseconds @ ..1_000_000_000) => Ok(Some(Time {
                    seconds,
                    nanoseconds,
                })),
                _ => Err(EINVAL),
            });
    Ok(Change::Times(accessed?, modified?))
}

/// Stores the real path of `path` with its terminator, and returns the length of both.
fn give_real_path(path: &[u8], room: &mut [u8], error: u32) -> Result<usize> {
    let mut path = with_tree(|tree| tree.real_path(path))?;
    path.push(0);
    room.get_mut(..path.len())
        .ok_or(error)?
        .copy_from_slice(&path);
    Ok(path.len())
}

/// Returns `None` for a call that takes no path.
///
/// # Safety
///
/// As for a [`Call`](crate::exports::route::Call).
pub unsafe fn call(number: u32, all: &Arguments) -> Result<Option<usize>> {
    let [a, b, c, d, e, _] = *all;
    // SAFETY: The arguments are those of the call that the number names.
    let (at, path) = unsafe {
        (
            |from, path, flags| place(from, text(path)?, flags),
            |path| text(path),
        )
    };
    let change = |at, flags, change| with_tree(|tree| tree.change(at, last(flags), change));
    let run = |at, work: &dyn Fn(&mut Tree, At<'_>) -> Result<()>| with_tree(|tree| work(tree, at));
    // SAFETY: As above.
    unsafe {
        match number {
            __NR_openat => return open(at(a, b, 0)?, c as u32, masked(d)).map(Some),
            __NR_memfd_create => {
                let flags = O_RDWR | O_TMPFILE | ((b as u32 & MFD_CLOEXEC) * O_CLOEXEC);
                return open(At::new(b"/tmp"), flags, 0o777).map(Some);
            }
            __NR_readlinkat => {
                let (at, room) = (at(a, b, 0)?, items::<u8>(c, d)?);
                let target = with_tree(|tree| tree.read_link(at))?;
                return Ok(Some(
                    room.iter_mut()
                        .zip(target)
                        .map(|(place, byte)| *place = byte)
                        .count(),
                ));
            }
            __NR_getcwd => return give_real_path(b".", items(a, b)?, ERANGE).map(Some),
            REAL_PATH => {
                return give_real_path(path(a)?, items(b, PATH_MAX as usize)?, ENAMETOOLONG)
                    .map(Some);
            }
            __NR_umask => return Ok(Some(FILE_MASK.swap(a as u32 & 0o777, Relaxed) as usize)),

            __NR_newfstatat => status::put(c, &describe(a, path(b)?, d as u32)?).map(drop),
            __NR_statx => status::put_extended(e, &describe(a, path(b)?, c as u32)?).map(drop),
            __NR_statfs => describe(HERE, path(a)?, 0)
                .and_then(|_| describe_space(b))
                .map(drop),
            __NR_faccessat => run(at(a, b, 0)?, &|tree, at| {
                tree.access(at, Last::Follow, c as u32)
            }),
            __NR_faccessat2 => run(at(a, b, d as u32)?, &|tree, at| {
                tree.access(at, last(d as u32), c as u32)
            }),
            __NR_chdir => run(at(HERE, a, 0)?, &|tree, at| tree.enter(at, Last::Follow)),

            __NR_mkdirat => run(at(a, b, 0)?, &|tree, at| {
                tree.create(at, S_IFDIR | masked(c) & 0o1777)
            }),
            __NR_mknodat => {
                let kind = if c as u32 & S_IFMT == 0 { S_IFREG } else { 0 };
                run(at(a, b, 0)?, &|tree, at| tree.create(at, kind | masked(c)))
            }
            __NR_symlinkat => run(at(b, c, 0)?, &|tree, at| tree.create_link(path(a)?, at)),
            __NR_linkat => {
                let (new, follows) = (at(c, d, 0)?, e as u32 & AT_SYMLINK_FOLLOW != 0);
                let last = if follows { Last::Follow } else { Last::Stay };
                run(at(a, b, e as u32)?, &|tree, old| tree.link(old, last, new))
            }
            __NR_unlinkat if c as u32 == AT_REMOVEDIR => run(at(a, b, 0)?, &Tree::remove_folder),
            __NR_unlinkat => run(at(a, b, 0)?, &Tree::unlink),
            RENAMEAT | __NR_renameat2 => {
                let (new, flags) = (at(c, d, 0)?, if number == RENAMEAT { 0 } else { e as u32 });
                run(at(a, b, 0)?, &|tree, old| tree.rename(old, new, flags))
            }

            __NR_fchmodat => change(at(a, b, 0)?, 0, Change::Mode(c as u32)),
            __NR_fchmodat2 => change(at(a, b, d as u32)?, d as u32, Change::Mode(c as u32)),
            __NR_fchownat => change(at(a, b, e as u32)?, e as u32, owner(c, d)),
            __NR_utimensat => {
                let at = if b == 0 {
                    place(a, b"", AT_EMPTY_PATH)
                } else {
                    at(a, b, d as u32)
                };
                change(at?, d as u32, times(item(c).ok().as_deref())?)
            }
            __NR_truncate => {
                let (at, size) = (at(HERE, a, 0)?, u64::try_from(b as i64).or(Err(EINVAL))?);
                with_files(|files| files.resize(at, size))
            }
            _ => return Ok(None),
        }
    }
    .map(|()| Some(0))
}
