//! The C names of the calls that take a path. In a program without files each fails with `ENOENT`.

use core::ffi::{c_char, c_int};
use core::{mem, ptr};

use landingpad_files::errno::{EINVAL, EISDIR, ENOMEM, ENOSYS};
use landingpad_files::linux::{
    self, AT_REMOVEDIR, AT_SYMLINK_NOFOLLOW, O_CREAT, O_TRUNC, O_WRONLY, PATH_MAX, S_IFIFO,
};
use landingpad_files::tree::LONGEST_NAME;

use super::errno::fail;
use super::malloc::{free, malloc};
use super::route::{
    Call, HERE, REAL_PATH, arguments, calls, finish, to_descriptor, to_files, to_path,
};

const STAY: usize = AT_SYMLINK_NOFOLLOW as usize;

calls! { to_path;
    fn open | open64 | __open_2 | __open64_2(path, flags, mode) = __NR_openat(HERE, path, flags, mode);
    fn openat | openat64 | __openat_2 | __openat64_2(from, path, flags, mode) = __NR_openat(from, path, flags, mode);
    fn creat | creat64(path, mode) = __NR_openat(HERE, path, (O_WRONLY | O_CREAT | O_TRUNC) as usize, mode);
    fn memfd_create(name, flags) = __NR_memfd_create(name, flags);
    fn stat | stat64(path, status) = __NR_newfstatat(HERE, path, status);
    fn lstat | lstat64(path, status) = __NR_newfstatat(HERE, path, status, STAY);
    fn fstatat | fstatat64(from, path, status, flags) = __NR_newfstatat(from, path, status, flags);
    fn __xstat | __xstat64(_version, path, status) = __NR_newfstatat(HERE, path, status);
    fn __lxstat | __lxstat64(_version, path, status) = __NR_newfstatat(HERE, path, status, STAY);
    fn __fxstatat | __fxstatat64(_version, from, path, status, flags) = __NR_newfstatat(from, path, status, flags);
    fn statx(from, path, flags, wanted, status) = __NR_statx(from, path, flags, wanted, status);
    fn statfs | statfs64(path, status) = __NR_statfs(path, status);
    fn access | eaccess | euidaccess(path, rights) = __NR_faccessat(HERE, path, rights);
    fn faccessat(from, path, rights, flags) = __NR_faccessat2(from, path, rights, flags);
    fn readlink(path, to, size) = __NR_readlinkat(HERE, path, to, size);
    fn readlinkat(from, path, to, size) = __NR_readlinkat(from, path, to, size);
    fn chdir(path) = __NR_chdir(path);

    fn mkdir(path, mode) = __NR_mkdirat(HERE, path, mode);
    fn mkdirat(from, path, mode) = __NR_mkdirat(from, path, mode);
    fn mknod(path, mode) = __NR_mknodat(HERE, path, mode);
    fn mknodat(from, path, mode) = __NR_mknodat(from, path, mode);
    fn mkfifoat(from, path, mode) = __NR_mknodat(from, path, mode | S_IFIFO as usize);
    fn mkfifo(path, mode) = __NR_mknodat(HERE, path, mode | S_IFIFO as usize);
    fn symlink(target, path) = __NR_symlinkat(target, HERE, path);
    fn symlinkat(target, from, path) = __NR_symlinkat(target, from, path);
    fn link(old, new) = __NR_linkat(HERE, old, HERE, new);
    fn linkat(from, old, to, new, flags) = __NR_linkat(from, old, to, new, flags);
    fn rename(old, new) = __NR_renameat2(HERE, old, HERE, new);
    fn renameat(from, old, to, new) = __NR_renameat2(from, old, to, new);
    fn renameat2(from, old, to, new, flags) = __NR_renameat2(from, old, to, new, flags);
    fn unlink(path) = __NR_unlinkat(HERE, path);
    fn unlinkat(from, path, flags) = __NR_unlinkat(from, path, flags);
    fn rmdir(path) = __NR_unlinkat(HERE, path, AT_REMOVEDIR as usize);

    fn chmod(path, mode) = __NR_fchmodat(HERE, path, mode);
    fn fchmodat(from, path, mode, flags) = __NR_fchmodat2(from, path, mode, flags);
    fn chown(path, user, group) = __NR_fchownat(HERE, path, user, group);
    fn lchown(path, user, group) = __NR_fchownat(HERE, path, user, group, STAY);
    fn fchownat(from, path, user, group, flags) = __NR_fchownat(from, path, user, group, flags);
    fn truncate | truncate64(path, size) = __NR_truncate(path, size);
    fn utimensat(from, path, times, flags) = __NR_utimensat(from, path, times, flags);
    fn futimens(descriptor, times) = __NR_utimensat(descriptor, 0, times);
}

/// `utimensat`, for times in seconds and microseconds.
///
/// # Safety
///
/// `path` must be null or a string.
unsafe fn set_times(from: usize, path: usize, times: Option<[[i64; 2]; 2]>, flags: usize) -> isize {
    let times =
        times.map(|times| times.map(|[seconds, rest]| [seconds, rest.saturating_mul(1000)]));
    let times = times
        .as_ref()
        .map_or(0, |it| ptr::from_ref(it).expose_provenance());
    // SAFETY: The caller's promise, and the times are null or two.
    unsafe { utimensat(from, path, times, flags) }
}

/// Has `call` describe the file system to `status`, in the form of a `struct statvfs`.
///
/// # Safety
///
/// `subject` must be what the call takes.
unsafe fn describe_space(call: Call, number: u32, subject: usize, status: &mut [i64; 14]) -> isize {
    // SAFETY: The caller's promise, and the description has only numbers.
    unsafe {
        let mut it = mem::zeroed::<linux::statfs>();
        finish(
            call(
                number,
                &arguments([subject, (&raw mut it).expose_provenance()]),
            )
            .inspect(|_| {
                let (blocks, free, files) = (it.f_blocks, it.f_bfree, it.f_ffree);
                *status = [
                    it.f_bsize,
                    it.f_frsize,
                    blocks,
                    free,
                    free,
                    it.f_files,
                    files,
                    files,
                    0,
                    0,
                    it.f_namelen,
                    0,
                    0,
                    0,
                ];
            }),
        )
    }
}

#[export]
pub unsafe extern "C-unwind" fn realpath(path: *const c_char, given: *mut u8) -> *mut u8 {
    let to = if given.is_null() {
        malloc(PATH_MAX as usize)
    } else {
        given
    };
    // SAFETY: The path is a string, and either buffer has room for any.
    unsafe {
        let all = arguments([path.expose_provenance(), to.expose_provenance()]);
        match if to.is_null() {
            Err(ENOMEM)
        } else {
            to_path(REAL_PATH, &all)
        } {
            Ok(_) => to,
            Err(error) => {
                free(if given.is_null() { to } else { ptr::null_mut() });
                fail(error as c_int, ptr::null_mut())
            }
        }
    }
}

fn limit(name: c_int) -> isize {
    finish(match name {
        // `_PC_NAME_MAX`, `_PC_PATH_MAX` and `_PC_PIPE_BUF`.
        3 => Ok(LONGEST_NAME),
        4 | 5 => Ok(4096),
        _ => Err(EINVAL),
    })
}

forward! {
    fn remove(path: usize) -> isize = match to_path(linux::__NR_unlinkat, &arguments([HERE, path])) {
        Err(EISDIR) => rmdir(path),
        result => finish(result),
    };
    fn canonicalize_file_name(path: *const c_char) -> *mut u8 = realpath(path, ptr::null_mut());
    fn utime(path: usize, times: Option<&[i64; 2]>) -> isize = set_times(HERE, path, times.map(|it| it.map(|seconds| [seconds, 0])), 0);
    fn utimes(path: usize, times: Option<&[[i64; 2]; 2]>) -> isize = set_times(HERE, path, times.copied(), 0);
    fn lutimes(path: usize, times: Option<&[[i64; 2]; 2]>) -> isize = set_times(HERE, path, times.copied(), STAY);
    fn futimes(descriptor: usize, times: Option<&[[i64; 2]; 2]>) -> isize = set_times(descriptor, 0, times.copied(), 0);
    fn statvfs | statvfs64(path: usize, status: &mut [i64; 14]) -> isize = describe_space(to_path, linux::__NR_statfs, path, status);
    fn fstatvfs | fstatvfs64(descriptor: usize, status: &mut [i64; 14]) -> isize =
        describe_space(to_descriptor, linux::__NR_fstatfs, descriptor, status);
    fn pathconf(path: usize, name: c_int) -> isize = if access(path, 0) == 0 { limit(name) } else { -1 };
    fn fpathconf(_descriptor: c_int, name: c_int) -> isize = limit(name);
    fn sync() = ();
    // A socket that is not of a pair can only be reached by a name, so it comes with the files.
    fn socket(family: usize, kind: usize) -> isize = finish(to_files(linux::__NR_socket, &arguments([family, kind])).unwrap_or(Err(ENOSYS)));
}
