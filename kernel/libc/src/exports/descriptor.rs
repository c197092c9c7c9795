//! File descriptors. The first three are the console, and no other can be opened.

use core::ffi::{c_int, c_short, c_uint};
use core::time::Duration;

use super::errno::{self, EBADF, EINVAL, ENOSYS, ENOTDIR, ENOTSOCK, ENOTTY, ESPIPE, fail};
use super::interruption::{self, Cancels};
use super::open::{is_input, is_open, is_output};
use super::stdio::input::Reader;
use super::text::array;
use crate::{arch, system};

/// Fails with `error`, which says why the console cannot do something, if that is what was named.
fn refuse(descriptor: c_int, error: c_int) -> isize {
    fail(if is_open(descriptor) { error } else { EBADF }, -1)
}

/// `struct iovec`.
#[repr(C)]
struct Piece(*mut u8, usize);

#[export]
unsafe extern "C-unwind" fn writev(
    descriptor: c_int,
    pieces: *const Piece,
    count: c_uint,
) -> isize {
    interruption::attend(Cancels::Always);
    if !is_output(descriptor) {
        return fail(EBADF, -1);
    }
    // SAFETY: Each array is as long as it is said to be.
    unsafe {
        let pieces = array(pieces, count as usize);
        system::hold_console(&mut || {
            pieces
                .iter()
                .for_each(|piece| system::write(descriptor == 2, array(piece.0, piece.1)))
        });
        pieces.iter().map(|piece| piece.1 as isize).sum()
    }
}

/// It waits only if nothing has come.
#[export]
pub unsafe extern "C-unwind" fn read(descriptor: c_int, to: *mut u8, size: usize) -> isize {
    interruption::attend(Cancels::Always);
    if !is_input(descriptor) {
        return fail(EBADF, -1);
    }
    let reader = Reader::new();
    let len = if size == 0 {
        0
    } else {
        reader.fetch().min(size)
    };
    // SAFETY: There is room for `size` bytes.
    unsafe { reader.read(to, len) };
    len as isize
}

/// `struct pollfd`.
#[repr(C)]
pub struct Poll {
    descriptor: c_int,
    wanted: c_short,
    found: c_short,
}

/// The input is ready once a key has been pressed, though reading then waits for the whole line.
#[export]
pub unsafe extern "C-unwind" fn poll(polls: *mut Poll, count: usize, milliseconds: c_int) -> c_int {
    const IN: c_short = 1;
    const OUT: c_short = 4;
    const INVALID: c_short = 0x20;
    const STEP: Duration = Duration::from_millis(1);
    let deadline =
        u64::try_from(milliseconds).map(|wait| system::now() + Duration::from_millis(wait));
    loop {
        let (mut ready, interrupted) = (0, interruption::check());
        for index in 0..count {
            // SAFETY: The array is this long.
            let poll = unsafe { &mut *polls.add(index) };
            poll.found = match poll.descriptor {
                ..0 => 0,
                descriptor if !is_open(descriptor) => INVALID,
                0 if Reader::pending() > 0 || system::has_input() => poll.wanted & IN,
                0 => 0,
                _ => poll.wanted & OUT,
            };
            ready += c_int::from(poll.found != 0);
        }
        if ready > 0 || deadline.is_ok_and(|deadline| system::now() >= deadline) {
            return ready;
        } else if let Err(error) = interrupted {
            return fail(error, -1);
        }
        system::doze(system::now() + STEP);
    }
}

/// # Safety
///
/// `status` must be a `struct stat`.
unsafe fn describe(descriptor: c_int, status: *mut u8) -> c_int {
    const CHARACTER_DEVICE: u32 = 0o020_600;
    if !is_open(descriptor) {
        return fail(EBADF, -1);
    }
    // SAFETY: The caller's promise.
    unsafe {
        status.write_bytes(0, arch::STAT_SIZE);
        status
            .add(arch::STAT_MODE_OFFSET)
            .cast::<u32>()
            .write(CHARACTER_DEVICE);
    }
    0
}

fn control(descriptor: c_int, command: c_int) -> isize {
    const GET_DESCRIPTOR_FLAGS: c_int = 1;
    const GET_STATUS_FLAGS: c_int = 3;
    match command {
        GET_DESCRIPTOR_FLAGS if is_open(descriptor) => 0,
        // `O_RDONLY` or `O_WRONLY`.
        GET_STATUS_FLAGS if is_open(descriptor) => is_output(descriptor).into(),
        _ => refuse(descriptor, ENOSYS),
    }
}

forward! {
    fn write(descriptor: c_int, start: *mut u8, len: usize) -> isize = writev(descriptor, &Piece(start, len), 1);
    fn readv(descriptor: c_int, pieces: *const Piece, count: c_uint) -> isize =
        match array(pieces, count as usize).iter().find(|piece| piece.1 != 0) {
            Some(piece) => read(descriptor, piece.0, piece.1),
            None => read(descriptor, core::ptr::null_mut(), 0),
        };
    fn fstat | fstat64(descriptor: c_int, status: *mut u8) -> c_int = describe(descriptor, status);
    fn __fxstat | __fxstat64(_version: c_int, descriptor: c_int, status: *mut u8) -> c_int = describe(descriptor, status);
    fn fcntl | fcntl64(descriptor: c_int, command: c_int) -> isize = control(descriptor, command);
    // Nothing is known of the terminal at the line's other end, and nothing can be set.
    fn isatty(descriptor: c_int) -> c_int = { refuse(descriptor, ENOTTY); 0 };
    fn ioctl | tcgetattr | tcsetattr | tcflush | tcdrain(descriptor: c_int) -> isize = refuse(descriptor, ENOTTY);
    fn lseek | lseek64 | pread | pread64 | __pread_chk | __pread64_chk | preadv | preadv64 | pwrite
        | pwrite64 | pwritev | pwritev64 | preadv2 | preadv64v2 | pwritev2 | pwritev64v2(descriptor: c_int) -> isize =
        refuse(descriptor, ESPIPE);
    fn fsync | fdatasync | ftruncate | ftruncate64 | fchmod | fchown | flock | futimens | futimes | fstatvfs
        | fstatvfs64 | fstatfs | fallocate | fallocate64 | sendfile | sendfile64 | splice
        | copy_file_range(descriptor: c_int) -> isize = refuse(descriptor, EINVAL);
    fn fchdir(descriptor: c_int) -> isize = refuse(descriptor, ENOTDIR);
    fn fdopendir(descriptor: c_int) -> usize = { refuse(descriptor, ENOTDIR); 0 };
    fn accept | accept4 | bind | connect | listen | shutdown | send | sendto | sendmsg | recv | recvfrom | recvmsg
        | __recv_chk | __recvfrom_chk | getsockopt | setsockopt | getsockname | getpeername(descriptor: c_int) -> isize =
        refuse(descriptor, ENOTSOCK);
    fn ttyname_r | __ttyname_r_chk | ptsname_r | __ptsname_r_chk(descriptor: c_int) -> c_int =
        { refuse(descriptor, ENOTTY); errno::current() };
}
