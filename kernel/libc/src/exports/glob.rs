//! `<glob.h>`, `<fnmatch.h>` and `<libgen.h>`.

use alloc::vec;
use alloc::vec::Vec;
use core::ffi::c_int;
use core::{mem, ptr};

use landingpad_files::linux::{self, S_IFDIR, S_IFMT};

use super::folder::names_in;
use super::malloc::{free, malloc, realloc};
use super::path::{lstat, stat};
use super::string::put;
use super::text::Text;
use crate::portable::names::{self, NO_ESCAPE, PERIOD};

const MARK: c_int = 2;
const KEEP_PATTERN: c_int = 16;
const APPEND: c_int = 32;
const LITERAL_BACKSLASH: c_int = 64;
const HIDDEN_TOO: c_int = 128;
/// Those, and `GLOB_ERR`, `GLOB_NOSORT` and `GLOB_TILDE`, which change nothing here.
const KNOWN: c_int = MARK | KEEP_PATTERN | APPEND | LITERAL_BACKSLASH | HIDDEN_TOO | 1 | 4 | 4096;

const NO_SPACE: c_int = 1;
const NO_MATCH: c_int = 3;
const UNSUPPORTED: c_int = 4;

/// The start of `glob_t`.
#[repr(C)]
struct Matches {
    count: usize,
    paths: *mut *mut u8,
}

/// Whether `path` is a folder, if it is anything.
fn is_folder(path: &[u8]) -> Option<bool> {
    let path = [path, b"\0"].concat();
    // SAFETY: The path has a terminator, and the status only numbers.
    unsafe {
        let mut status = mem::zeroed::<linux::stat>();
        let (at, to) = (
            path.as_ptr().expose_provenance(),
            (&raw mut status).expose_provenance(),
        );
        (stat(at, to) == 0 || lstat(at, to) == 0).then_some(status.st_mode & S_IFMT == S_IFDIR)
    }
}

fn expand(pattern: &[u8], flags: c_int) -> Vec<Vec<u8>> {
    let rules = c_int::from(flags & LITERAL_BACKSLASH != 0) * NO_ESCAPE
        + c_int::from(flags & HIDDEN_TOO == 0) * PERIOD;
    let mut paths = vec![Vec::new()];
    for part in pattern.split_inclusive(|&byte| byte == b'/') {
        let (name, slash) = part.split_at(part.len() - usize::from(part.ends_with(b"/")));
        let mut longer = Vec::new();
        for path in paths {
            let mut found = vec![name.to_vec()];
            if name.iter().any(|byte| b"*?[\\".contains(byte)) {
                found = names_in(&[&path[..], b".\0"].concat()).unwrap_or_default();
                found.retain(|it| names::matches(name, it, rules));
            }
            longer.extend(found.iter().map(|name| [&path[..], name, slash].concat()));
        }
        paths = longer;
    }
    paths.retain_mut(|path| {
        let is_marked = |it: &bool| *it && flags & MARK != 0 && !path.ends_with(b"/");
        let kind = is_folder(path);
        path.extend(kind.filter(is_marked).map(|_| b'/'));
        kind.is_some()
    });
    paths.sort_unstable();
    paths
}

#[export]
unsafe extern "C-unwind" fn glob(
    pattern: Text<'_>,
    flags: c_int,
    _on_error: usize,
    matches: *mut Matches,
) -> c_int {
    // SAFETY: It is a `glob_t`, which an earlier call has filled if this one appends. Each block is made long
    // enough for what is put into it.
    unsafe {
        if flags & APPEND == 0 {
            matches.write(Matches {
                count: 0,
                paths: ptr::null_mut(),
            });
        }
        if flags & !KNOWN != 0 {
            return UNSUPPORTED;
        }
        let (matches, mut paths) = (&mut *matches, expand(pattern.all(), flags));
        paths.extend((paths.is_empty() && flags & KEEP_PATTERN != 0).then(|| pattern.all().into()));
        let list = realloc(
            matches.paths.cast(),
            (matches.count + paths.len() + 1) * size_of::<usize>(),
        );
        if list.is_null() {
            return NO_SPACE;
        }
        matches.paths = list.cast();
        for path in &paths {
            let copy = malloc(path.len() + 1);
            matches.paths.add(matches.count).write(copy);
            if copy.is_null() {
                return NO_SPACE;
            }
            put(copy, path, 1);
            matches.count += 1;
        }
        matches.paths.add(matches.count).write(ptr::null_mut());
        if paths.is_empty() { NO_MATCH } else { 0 }
    }
}

/// Ends the string `path` at the end of `part`, and returns that part, or `.` if it is empty.
///
/// # Safety
///
/// The part must lie in the string, which must be writable unless the part reaches its end.
unsafe fn cut(
    path: Option<Text<'_>>,
    part: impl Fn(&[u8]) -> core::ops::Range<usize>,
) -> *const u8 {
    let Some((path, part)) = path
        .map(|it| (it, part(it.all())))
        .filter(|it| !it.1.is_empty())
    else {
        return c".".as_ptr().cast();
    };
    if part.end < path.count() {
        // SAFETY: The caller's promise.
        unsafe { path.at(Some(part.end)).write(0) };
    }
    path.at(Some(part.start))
}

forward! {
    fn glob64(pattern: Text<'_>, flags: c_int, on_error: usize, matches: *mut Matches) -> c_int = glob(pattern, flags, on_error, matches);
    fn globfree | globfree64(matches: &mut Matches) = {
        (0..mem::take(&mut matches.count)).for_each(|index| free(*matches.paths.add(index)));
        free(mem::take(&mut matches.paths).cast())
    };
    fn fnmatch(pattern: Text<'_>, name: Text<'_>, flags: c_int) -> c_int = match flags & !(names::PATH | NO_ESCAPE | PERIOD | names::ANY_CASE) {
        0 => (!names::matches(pattern.all(), name.all(), flags)).into(),
        _ => -1,
    };
    fn dirname(path: Option<Text<'_>>) -> *const u8 = cut(path, |path| 0..names::halves(path).0);
    fn __xpg_basename(path: Option<Text<'_>>) -> *const u8 = cut(path, |path| names::halves(path).1);
    // GNU's, which `<string.h>` declares.
    fn basename(path: Text<'_>) -> *mut u8 = path.at(Some(path.all().iter().rposition(|&it| it == b'/').map_or(0, |it| it + 1)));
}
