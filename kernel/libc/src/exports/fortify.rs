//! What hardened code calls: the stack protector, and the checked functions of `_FORTIFY_SOURCE`.
//!
//! Each checked function is told the `room` that the compiler knows its destination to have.

use core::ffi::{VaList, c_int};
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::descriptor::{poll, pread, read, recvfrom};
use super::inet::{IPV4, IPV6, inet_ntop, inet_pton};
use super::multibyte::{mbsnrtowcs, mbsrtowcs, mbstowcs, wcsnrtombs, wcsrtombs, wcstombs};
use super::path::{readlink, readlinkat, realpath};
use super::process::getcwd;
use super::stdio::File;
use super::stdio::format::{vasprintf, vdprintf, vfprintf, vprintf, vsnprintf};
use super::stdio::input::{fgets, fread};
use super::stdio::wide::{fgetws, vfwprintf, vswprintf, vwprintf};
use super::string::{
    explicit_bzero, mempcpy, stpcpy, stpncpy, strcpy, strlcat, strlcpy, strncat, strncpy,
};
use super::text::Text;
use super::waiting::Poll;
use super::wide_string::{
    wcpcpy, wcpncpy, wcscpy, wcslcat, wcslcpy, wcslen, wcsncat, wcsncpy, wcsnlen, wmemmove,
    wmempcpy, wmemset,
};
use crate::system;

#[export]
static __stack_chk_guard: AtomicU64 = AtomicU64::new(0);

/// Runs before any constructor, and so while no protected function is on the stack.
#[used]
#[unsafe(link_section = ".preinit_array")]
static CHOOSE_CANARY: extern "C-unwind" fn() = choose_canary;

extern "C-unwind" fn choose_canary() {
    // The first byte is zero, so that no string runs on into the rest, or can reproduce it.
    __stack_chk_guard.store(system::canary() & !0xff, Relaxed);
}

#[export]
extern "C-unwind" fn __stack_chk_fail() -> ! {
    system::abort(format_args!("stack smashing detected"))
}

#[export]
extern "C-unwind" fn __chk_fail() -> ! {
    system::abort(format_args!("buffer overflow detected"))
}

/// `len`, if it fits.
fn fit(len: usize, room: usize) -> usize {
    if len > room { __chk_fail() } else { len }
}

/// `text`, if it fits with its terminator.
fn fit_text(text: Text<'_>, room: usize) -> Text<'_> {
    fit(text.count() + 1, room);
    text
}

#[export]
unsafe extern "C-unwind" fn __memmove_chk(
    to: *mut u8,
    from: *const u8,
    len: usize,
    room: usize,
) -> *mut u8 {
    // SAFETY: Both arrays are this long.
    unsafe { to.copy_from(from, fit(len, room)) };
    to
}

#[export]
unsafe extern "C-unwind" fn __memset_chk(
    to: *mut u8,
    byte: c_int,
    len: usize,
    room: usize,
) -> *mut u8 {
    // SAFETY: The array is this long.
    unsafe { to.write_bytes(byte as u8, fit(len, room)) };
    to
}

#[export]
unsafe extern "C-unwind" fn __strncat_chk(
    to: *mut u8,
    from: Text<'_>,
    limit: usize,
    room: usize,
) -> *mut u8 {
    // SAFETY: `to` is read no further than its room, and the result has been seen to fit.
    unsafe {
        fit(
            Text::new(to).take(room).count() + from.take(limit).count() + 1,
            room,
        );
        strncat(to, from, limit)
    }
}

#[export]
unsafe extern "C-unwind" fn __vsprintf_chk(
    to: *mut u8,
    _level: c_int,
    room: usize,
    text: Text<'_>,
    list: VaList<'_>,
) -> c_int {
    // SAFETY: The arguments match the format, and no more than `room` bytes are written.
    let len = unsafe { vsnprintf(to, room, text, list) };
    fit(usize::try_from(len).map_or(0, |len| len + 1), room);
    len
}

forward! {
    fn __memcpy_chk(to: *mut u8, from: *const u8, len: usize, room: usize) -> *mut u8 =
        __memmove_chk(to, from, len, room);
    fn __mempcpy_chk(to: *mut u8, from: *const u8, len: usize, room: usize) -> *mut u8 =
        mempcpy(to, from, fit(len, room));
    fn __explicit_bzero_chk(to: *mut u8, len: usize, room: usize) =
        explicit_bzero(to, fit(len, room));
    fn __strcpy_chk(to: *mut u8, from: Text<'_>, room: usize) -> *mut u8 =
        strcpy(to, fit_text(from, room));
    fn __stpcpy_chk(to: *mut u8, from: Text<'_>, room: usize) -> *mut u8 =
        stpcpy(to, fit_text(from, room));
    fn __strncpy_chk(to: *mut u8, from: Text<'_>, size: usize, room: usize) -> *mut u8 =
        strncpy(to, from, fit(size, room));
    fn __stpncpy_chk(to: *mut u8, from: Text<'_>, size: usize, room: usize) -> *mut u8 =
        stpncpy(to, from, fit(size, room));
    fn __strcat_chk(to: *mut u8, from: Text<'_>, room: usize) -> *mut u8 =
        __strncat_chk(to, from, usize::MAX, room);
    fn __strlcpy_chk(to: *mut u8, from: Text<'_>, size: usize, room: usize) -> usize =
        strlcpy(to, from, fit(size, room));
    fn __strlcat_chk(to: *mut u8, from: Text<'_>, size: usize, room: usize) -> usize =
        strlcat(to, from, fit(size, room));
    fn __fgets_chk | __fgets_unlocked_chk(to: *mut u8, room: usize, size: c_int, file: &File) -> *mut u8 =
        fgets(to, fit(size.max(0) as usize, room) as c_int, file);
    fn __wmemcpy_chk(to: *mut u32, from: *const u32, len: usize, room: usize) -> *mut u32 =
        wmemmove(to, from, fit(len, room));
    fn __wmemmove_chk(to: *mut u32, from: *const u32, len: usize, room: usize) -> *mut u32 =
        wmemmove(to, from, fit(len, room));
    fn __wmemset_chk(to: *mut u32, value: u32, len: usize, room: usize) -> *mut u32 =
        wmemset(to, value, fit(len, room));
    fn __wcscpy_chk(to: *mut u32, from: Text<'_, u32>, room: usize) -> *mut u32 =
        { fit(wcslen(from) + 1, room); wcscpy(to, from) };
    fn __wcpcpy_chk(to: *mut u32, from: Text<'_, u32>, room: usize) -> *mut u32 =
        { fit(wcslen(from) + 1, room); wcpcpy(to, from) };
    fn __wcpncpy_chk(to: *mut u32, from: Text<'_, u32>, size: usize, room: usize) -> *mut u32 =
        wcpncpy(to, from, fit(size, room));
    fn __wcslcpy_chk(to: *mut u32, from: Text<'_, u32>, size: usize, room: usize) -> usize =
        wcslcpy(to, from, fit(size, room));
    fn __wcslcat_chk(to: *mut u32, from: Text<'_, u32>, size: usize, room: usize) -> usize =
        wcslcat(to, from, fit(size, room));
    fn __wmempcpy_chk(to: *mut u32, from: *const u32, len: usize, room: usize) -> *mut u32 =
        wmempcpy(to, from, fit(len, room));
    fn __wcsncpy_chk(to: *mut u32, from: Text<'_, u32>, size: usize, room: usize) -> *mut u32 =
        wcsncpy(to, from, fit(size, room));
    fn __wcsncat_chk(to: *mut u32, from: Text<'_, u32>, limit: usize, room: usize) -> *mut u32 =
        { fit(wcsnlen(Text::new(to), room) + wcsnlen(from, limit) + 1, room); wcsncat(to, from, limit) };
    fn __wcscat_chk(to: *mut u32, from: Text<'_, u32>, room: usize) -> *mut u32 =
        __wcsncat_chk(to, from, usize::MAX, room);
    fn __mbstowcs_chk(to: *mut u32, from: *const u8, size: usize, room: usize) -> usize =
        mbstowcs(to, from, fit(size, room));
    fn __wcstombs_chk(to: *mut u8, from: *const u32, size: usize, room: usize) -> usize =
        wcstombs(to, from, fit(size, room));
    fn __mbsrtowcs_chk(to: *mut u32, from: &mut *const u8, size: usize, _state: usize, room: usize) -> usize =
        mbsrtowcs(to, from, fit(size, room));
    fn __wcsrtombs_chk(to: *mut u8, from: &mut *const u32, size: usize, _state: usize, room: usize) -> usize =
        wcsrtombs(to, from, fit(size, room));
    fn __mbsnrtowcs_chk(to: *mut u32, from: &mut *const u8, len: usize, size: usize, _state: usize, room: usize) -> usize =
        mbsnrtowcs(to, from, len, fit(size, room));
    fn __wcsnrtombs_chk(to: *mut u8, from: &mut *const u32, len: usize, size: usize, _state: usize, room: usize) -> usize =
        wcsnrtombs(to, from, len, fit(size, room));

    fn __fgetws_chk | __fgetws_unlocked_chk(to: *mut u32, room: usize, size: c_int, file: &File) -> *mut u32 =
        fgetws(to, fit(size.max(0) as usize, room) as c_int, file);
    fn __fread_chk | __fread_unlocked_chk(to: *mut u8, room: usize, size: usize, count: usize, file: &File) -> usize =
        { fit(size.saturating_mul(count), room); fread(to, size, count, file) };
    fn __read_chk(descriptor: c_int, to: *mut u8, size: usize, room: usize) -> isize =
        read(descriptor, to, fit(size, room));
    fn __pread_chk | __pread64_chk(descriptor: usize, to: usize, size: usize, offset: usize, room: usize) -> isize =
        pread(descriptor, to, fit(size, room), offset);
    fn __recv_chk(socket: usize, to: usize, size: usize, room: usize, flags: usize) -> isize =
        recvfrom(socket, to, fit(size, room), flags, 0, 0);
    fn __recvfrom_chk(socket: usize, to: usize, size: usize, room: usize, flags: usize, address: usize, len: usize) -> isize =
        recvfrom(socket, to, fit(size, room), flags, address, len);
    fn __readlink_chk(path: usize, to: usize, size: usize, room: usize) -> isize = readlink(path, to, fit(size, room));
    fn __readlinkat_chk(from: usize, path: usize, to: usize, size: usize, room: usize) -> isize =
        readlinkat(from, path, to, fit(size, room));
    fn __realpath_chk(path: *const core::ffi::c_char, to: *mut u8, room: usize) -> *mut u8 = { fit(4096, room); realpath(path, to) };
    fn __poll_chk(polls: *mut Poll, count: usize, milliseconds: c_int, room: usize) -> c_int =
        poll(polls, fit(count, room / size_of::<Poll>()), milliseconds);
    fn __getcwd_chk(to: *mut u8, size: usize, room: usize) -> *mut u8 = getcwd(to, fit(size, room));
    fn __inet_ntop_chk(family: c_int, from: *const u8, to: *mut u8, size: u32, room: usize) -> *mut u8 =
        inet_ntop(family, from, to, fit(size as usize, room) as u32);
    fn __inet_pton_chk(family: c_int, text: Text<'_>, to: *mut u8, room: usize) -> c_int =
        { fit(match family { IPV4 => 4, IPV6 => 16, _ => 0 }, room); inet_pton(family, text, to) };
    // The word of an `fd_set` that holds a descriptor.
    fn __fdelt_chk | __fdelt_warn(descriptor: usize) -> usize = fit(descriptor, 1023) / 64;

    fn __wprintf_chk(_level: c_int, text: Text<'_, u32>, list: ...) -> c_int = vwprintf(text, list);
    fn __vwprintf_chk(_level: c_int, text: Text<'_, u32>, list: VaList<'_>) -> c_int = vwprintf(text, list);
    fn __fwprintf_chk(file: &File, _level: c_int, text: Text<'_, u32>, list: ...) -> c_int =
        vfwprintf(file, text, list);
    fn __vfwprintf_chk(file: &File, _level: c_int, text: Text<'_, u32>, list: VaList<'_>) -> c_int =
        vfwprintf(file, text, list);
    fn __swprintf_chk(to: *mut u32, size: usize, _level: c_int, room: usize, text: Text<'_, u32>, list: ...) -> c_int =
        vswprintf(to, fit(size, room), text, list);
    fn __vswprintf_chk(to: *mut u32, size: usize, _level: c_int, room: usize, text: Text<'_, u32>, list: VaList<'_>) -> c_int =
        vswprintf(to, fit(size, room), text, list);
    fn __dprintf_chk(descriptor: c_int, _level: c_int, text: Text<'_>, list: ...) -> c_int =
        vdprintf(descriptor, text, list);
    fn __vdprintf_chk(descriptor: c_int, _level: c_int, text: Text<'_>, list: VaList<'_>) -> c_int =
        vdprintf(descriptor, text, list);
    fn __printf_chk(_level: c_int, text: Text<'_>, list: ...) -> c_int = vprintf(text, list);
    fn __vprintf_chk(_level: c_int, text: Text<'_>, list: VaList<'_>) -> c_int = vprintf(text, list);
    fn __fprintf_chk(file: &File, _level: c_int, text: Text<'_>, list: ...) -> c_int =
        vfprintf(file, text, list);
    fn __vfprintf_chk(file: &File, _level: c_int, text: Text<'_>, list: VaList<'_>) -> c_int =
        vfprintf(file, text, list);
    fn __sprintf_chk(to: *mut u8, level: c_int, room: usize, text: Text<'_>, list: ...) -> c_int =
        __vsprintf_chk(to, level, room, text, list);
    fn __snprintf_chk(to: *mut u8, size: usize, _level: c_int, room: usize, text: Text<'_>, list: ...) -> c_int =
        vsnprintf(to, fit(size, room), text, list);
    fn __vsnprintf_chk(to: *mut u8, size: usize, _level: c_int, room: usize, text: Text<'_>, list: VaList<'_>) -> c_int =
        vsnprintf(to, fit(size, room), text, list);
    fn __asprintf_chk(to: &mut MaybeUninit<*mut u8>, _level: c_int, text: Text<'_>, list: ...) -> c_int =
        vasprintf(to, text, list);
    fn __vasprintf_chk(to: &mut MaybeUninit<*mut u8>, _level: c_int, text: Text<'_>, list: VaList<'_>) -> c_int =
        vasprintf(to, text, list);
}
