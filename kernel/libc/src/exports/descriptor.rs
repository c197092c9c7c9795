//! The C names of the calls on a descriptor. A program that makes none of its own has only the console's.

use core::ffi::{c_int, c_uint};
use core::ptr;

use landingpad_files::Result;
use landingpad_files::errno::{EBADF, EINVAL, ENOSYS};
use landingpad_files::linux::{self, F_GETFD, F_GETFL, S_IFCHR};

use super::console::{self, Piece};
use super::errno::{self, code};
use super::interruption::{self, Cancels};
use super::route::{self, Arguments, POLL, TABLE, arguments, calls, finish, items, to_descriptor};
use super::status;
use super::waiting::{Poll, Readiness, Wait};

#[export]
unsafe extern "C-unwind" fn writev(
    descriptor: c_int,
    pieces: *const Piece,
    count: c_uint,
) -> isize {
    interruption::attend(Cancels::Always);
    let (pieces, count) = (pieces.expose_provenance(), count as usize);
    // SAFETY: Each array is as long as it is said to be.
    finish(unsafe {
        match route::is_output(descriptor) {
            true => items(pieces, count).map(|pieces| console::write(descriptor, pieces)),
            false => to_descriptor(
                linux::__NR_writev,
                &arguments([descriptor as usize, pieces, count]),
            ),
        }
    })
}

#[export]
unsafe extern "C-unwind" fn readv(descriptor: c_int, pieces: *const Piece, count: c_uint) -> isize {
    interruption::attend(Cancels::Always);
    let (pieces, count) = (pieces.expose_provenance(), count as usize);
    // SAFETY: Each array is as long as it is said to be.
    finish(unsafe {
        if TABLE.get().is_some() || !route::is_input(descriptor) {
            to_descriptor(
                linux::__NR_readv,
                &arguments([descriptor as usize, pieces, count]),
            )
        } else {
            let first = items::<Piece>(pieces, count).map(|all| all.iter().find(|it| it.1 != 0));
            first.and_then(|it| {
                it.map_or(Ok(0), |it| {
                    items(it.0.expose_provenance(), it.1).map(console::read)
                })
            })
        }
    })
}

#[export]
pub unsafe extern "C-unwind" fn poll(polls: *mut Poll, count: usize, milliseconds: c_int) -> c_int {
    let look = |descriptor| match route::is_console(descriptor) {
        true => Readiness::Console(descriptor),
        false => Readiness::Closed,
    };
    // What is ready counts for more than a signal.
    let (polls, interrupted) = (polls.expose_provenance(), interruption::check());
    let limit = interrupted.map_or(0, |()| milliseconds);
    // SAFETY: The array is this long.
    let ready = unsafe {
        match TABLE.get() {
            Some(call) => call(POLL, &arguments([polls, count, limit as usize])),
            None => {
                items(polls, count).and_then(|polls| Wait::milliseconds(limit).poll(polls, &look))
            }
        }
    };
    finish(match (ready, interrupted) {
        (Ok(0), Err(error)) if milliseconds != 0 => Err(error as u32),
        _ => ready,
    }) as c_int
}

/// Serves `close`, `fstat` and `fcntl` for the console, until there is a table.
///
/// # Safety
///
/// As for a [`route::Call`].
#[inline]
pub unsafe fn to_any(number: u32, all: &Arguments) -> Result<usize> {
    let descriptor = all[0] as c_int;
    // SAFETY: The contract is the same.
    unsafe {
        match (number, all[1] as u32) {
            _ if TABLE.get().is_some() => to_descriptor(number, all),
            _ if !route::is_console(descriptor) => Err(EBADF),
            (linux::__NR_close, _) => {
                route::set_console(descriptor, false);
                Ok(0)
            }
            (linux::__NR_fstat, _) => status::put(all[1], &status::of_kind(S_IFCHR | 0o600)),
            (_, F_GETFD) => Ok(0),
            // `O_RDONLY` or `O_WRONLY`.
            (_, F_GETFL) => Ok((descriptor != 0).into()),
            _ => Err(ENOSYS),
        }
    }
}

calls! { to_any;
    fn close(descriptor) = __NR_close(descriptor);
    fn fstat | fstat64(descriptor, status) = __NR_fstat(descriptor, status);
    fn __fxstat | __fxstat64(_version, descriptor, status) = __NR_fstat(descriptor, status);
    fn fcntl | fcntl64(descriptor, command, value) = __NR_fcntl(descriptor, command, value);
}

calls! { to_descriptor;
    fn lseek | lseek64(descriptor, offset, whence) = __NR_lseek(descriptor, offset, whence);
    fn pread | pread64(descriptor, to, size, offset) = __NR_pread64(descriptor, to, size, offset);
    fn pwrite | pwrite64(descriptor, from, len, offset) = __NR_pwrite64(descriptor, from, len, offset);
    fn preadv | preadv64 | preadv2 | preadv64v2(descriptor, pieces, count, offset) = __NR_preadv2(descriptor, pieces, count, offset);
    fn pwritev | pwritev64 | pwritev2 | pwritev64v2(descriptor, pieces, count, offset) = __NR_pwritev2(descriptor, pieces, count, offset);
    fn fsync | fdatasync | syncfs(descriptor) = __NR_fsync(descriptor);
    fn ftruncate | ftruncate64(descriptor, size) = __NR_ftruncate(descriptor, size);
    fn fallocate | fallocate64(descriptor, mode, offset, len) = __NR_fallocate(descriptor, mode, offset, len);
    fn fchmod(descriptor, mode) = __NR_fchmod(descriptor, mode);
    fn fchown(descriptor, user, group) = __NR_fchown(descriptor, user, group);
    fn flock(descriptor, kind) = __NR_flock(descriptor, kind);
    fn fstatfs | fstatfs64(descriptor, status) = __NR_fstatfs(descriptor, status);
    fn fchdir(descriptor) = __NR_fchdir(descriptor);
    fn getdents64(descriptor, to, size) = __NR_getdents64(descriptor, to, size);
    fn ioctl(descriptor, request, value) = __NR_ioctl(descriptor, request, value);
    // Nothing is known of the terminal at the line's other end, and nothing can be set.
    fn tcgetattr | tcsetattr | tcflush | tcdrain(descriptor) = __NR_ioctl(descriptor);
    // These always fail, and their callers then read and write.
    fn sendfile | sendfile64 | splice | copy_file_range(descriptor) = __NR_sendfile(descriptor);

    fn bind(socket, address, len) = __NR_bind(socket, address, len);
    fn listen(socket) = __NR_listen(socket);
    fn connect(socket, address, len) = __NR_connect(socket, address, len);
    fn accept(socket, address, len) = __NR_accept4(socket, address, len);
    fn accept4(socket, address, len, flags) = __NR_accept4(socket, address, len, flags);
    fn shutdown(socket, how) = __NR_shutdown(socket, how);
    fn getsockname(socket, address, len) = __NR_getsockname(socket, address, len);
    fn getpeername(socket, address, len) = __NR_getpeername(socket, address, len);
    fn getsockopt(socket, level, name, value, len) = __NR_getsockopt(socket, level, name, value, len);
    fn setsockopt(socket, level, name, value, len) = __NR_setsockopt(socket, level, name, value, len);
    fn send(socket, from, len, flags) = __NR_sendto(socket, from, len, flags);
    fn sendto(socket, from, len, flags, address) = __NR_sendto(socket, from, len, flags, address);
    fn sendmsg(socket, message, flags) = __NR_sendmsg(socket, message, flags);
    fn recv(socket, to, size, flags) = __NR_recvfrom(socket, to, size, flags);
    fn recvfrom(socket, to, size, flags, address, len) = __NR_recvfrom(socket, to, size, flags, address, len);
    fn recvmsg(socket, message, flags) = __NR_recvmsg(socket, message, flags);
}

/// Makes a call for a function that returns its error.
///
/// # Safety
///
/// As for a [`route::Call`].
unsafe fn returning(number: u32, all: Arguments) -> c_int {
    // SAFETY: The contract is the same.
    code(
        unsafe { to_descriptor(number, &all) }
            .map(drop)
            .map_err(|error| error as c_int),
    )
}

forward! {
    fn write(descriptor: c_int, start: *mut u8, len: usize) -> isize = writev(descriptor, &Piece(start, len), 1);
    fn read(descriptor: c_int, to: *mut u8, size: usize) -> isize = readv(descriptor, &Piece(to, size), 1);
    fn isatty(descriptor: usize) -> c_int = { tcdrain(descriptor); 0 };
    fn ttyname(descriptor: usize) -> *const u8 = { tcdrain(descriptor); ptr::null() };
    fn ttyname_r | __ttyname_r_chk | ptsname_r | __ptsname_r_chk(descriptor: usize) -> c_int =
        { tcdrain(descriptor); errno::current() };
    fn posix_fallocate | posix_fallocate64(descriptor: usize, offset: usize, len: usize) -> c_int =
        returning(linux::__NR_fallocate, arguments([descriptor, 0, offset, len]));
    fn posix_fadvise | posix_fadvise64(descriptor: usize) -> c_int = returning(linux::__NR_fadvise64, arguments([descriptor]));
    // No other process could hold a lock, so there is only the descriptor to check.
    fn lockf | lockf64(descriptor: usize, command: c_uint) -> isize =
        if command < 4 { fsync(descriptor) } else { finish(Err(EINVAL)) };
}
