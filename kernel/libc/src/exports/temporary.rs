//! Files and folders with names that nothing else has.

use core::cell::Cell;
use core::ffi::c_int;
use core::ptr;

use landingpad_files::Result;
use landingpad_files::errno::{EEXIST, EINVAL, ENOENT};
use landingpad_files::linux::{self, O_ACCMODE, O_CREAT, O_EXCL, O_RDWR};

use super::route::{HERE, arguments, finish, items, to_path};
use super::text::Text;
use crate::system;

const BLANK: &[u8] = b"XXXXXX";

/// Fills the blank in `pattern`, before `suffix` bytes, until `make` finds the name free.
///
/// # Safety
///
/// `pattern` must be a string that may be changed, here and below.
unsafe fn fill(
    pattern: *mut u8,
    suffix: c_int,
    make: &dyn Fn(usize) -> Result<usize>,
) -> Result<usize> {
    const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    const ATTEMPTS: usize = 10_000;
    // SAFETY: The caller's promise.
    let (path, len) = (
        pattern.expose_provenance(),
        unsafe { Text::new(pattern) }.count(),
    );
    let start = usize::try_from(suffix)
        .ok()
        .and_then(|it| len.checked_sub(it + BLANK.len()));
    let blank = || {
        // SAFETY: That is within the string.
        start.map_or(Err(EINVAL), |start| unsafe {
            items::<u8>(path + start, BLANK.len())
        })
    };
    if blank()? != BLANK {
        return Err(EINVAL);
    }
    for _ in 0..ATTEMPTS {
        system::entropy(blank()?, true);
        blank()?
            .iter_mut()
            .for_each(|it| *it = LETTERS[usize::from(*it) % LETTERS.len()]);
        match make(path) {
            Err(EEXIST) => {}
            result => return result,
        }
    }
    Err(EEXIST)
}

/// # Safety
///
/// See above.
unsafe fn make_file(pattern: *mut u8, suffix: c_int, flags: u32) -> isize {
    let flags = (flags & !O_ACCMODE | O_RDWR | O_CREAT | O_EXCL) as usize;
    // SAFETY: The contract is the same.
    finish(unsafe {
        fill(pattern, suffix, &|path| {
            to_path(linux::__NR_openat, &arguments([HERE, path, flags, 0o600]))
        })
    })
}

/// Gives `pattern` a name that is free now, and returns it, or else null.
///
/// # Safety
///
/// See above.
unsafe fn choose_name(pattern: *mut u8) -> *mut u8 {
    // SAFETY: The contract is the same.
    let is_taken = |path| unsafe { to_path(linux::__NR_faccessat, &arguments([HERE, path])) };
    let take = |path| match is_taken(path) {
        Err(ENOENT) => Ok(0),
        other => other.and(Err(EEXIST)),
    };
    // SAFETY: The contract is the same.
    or_null(pattern, unsafe { fill(pattern, 0, &take) })
}

fn or_null(pattern: *mut u8, result: Result<usize>) -> *mut u8 {
    if finish(result) < 0 {
        ptr::null_mut()
    } else {
        pattern
    }
}

#[export]
unsafe extern "C-unwind" fn tmpnam(to: *mut [u8; 16]) -> *mut u8 {
    #[thread_local]
    static OWN: Cell<[u8; 16]> = Cell::new([0; _]);
    let to = if to.is_null() { OWN.as_ptr() } else { to };
    // SAFETY: The caller has room for `L_tmpnam` bytes, which is 20.
    unsafe {
        to.write(*b"/tmp/fileXXXXXX\0");
        choose_name(to.cast())
    }
}

forward! {
    fn mkstemp | mkstemp64(pattern: *mut u8) -> isize = make_file(pattern, 0, 0);
    fn mkstemps | mkstemps64(pattern: *mut u8, suffix: c_int) -> isize = make_file(pattern, suffix, 0);
    fn mkostemp | mkostemp64(pattern: *mut u8, flags: u32) -> isize = make_file(pattern, 0, flags);
    fn mkostemps | mkostemps64(pattern: *mut u8, suffix: c_int, flags: u32) -> isize = make_file(pattern, suffix, flags);
    fn mkdtemp(pattern: *mut u8) -> *mut u8 =
        or_null(pattern, fill(pattern, 0, &|path| to_path(linux::__NR_mkdirat, &arguments([HERE, path, 0o700]))));
    fn mktemp(pattern: *mut u8) -> *mut u8 = { if choose_name(pattern).is_null() { pattern.write(0) }; pattern };
}
