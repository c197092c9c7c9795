//! Seeded comparisons with the host's glibc: patterns, and the halves of a path.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::ffi::{CStr, CString, c_char};

use fastrand::Rng;
use landingpad_libc::portable::names::{self, ANY_CASE, NO_ESCAPE, PATH, PERIOD};

unsafe extern "C" {
    fn fnmatch(pattern: *const c_char, name: *const c_char, flags: i32) -> i32;
    fn dirname(path: *mut u8) -> *const c_char;
    fn __xpg_basename(path: *mut u8) -> *const c_char;
}

fn text(rng: &mut Rng, parts: &[&str], most: usize) -> String {
    (0..rng.usize(..=most))
        .map(|_| parts[rng.usize(..parts.len())])
        .collect()
}

#[test]
fn patterns_match_as_in_glibc() {
    let parts = [
        "a",
        "B",
        ".",
        "/",
        "*",
        "*",
        "?",
        "[a-c]",
        "[!a]",
        "[]B]",
        "[[:upper:].]",
        "\\a",
        "\\*",
    ];
    let (mut rng, mut matched) = (Rng::with_seed(1), 0);
    for _ in 0..50_000 {
        let (pattern, name) = (
            text(&mut rng, &parts, 4),
            text(&mut rng, &["a", "a", "b", "B", ".", "/", "*", "\\"], 4),
        );
        let flags = rng.i32(0..32) & (PATH | NO_ESCAPE | PERIOD | ANY_CASE);
        // After a star and a question mark, glibc takes the next period for the first of a name.
        if flags & PERIOD != 0 && pattern.contains("*?") {
            continue;
        }
        let [c_pattern, c_name] = [&pattern, &name].map(|it| CString::new(&**it).unwrap());
        // SAFETY: Both are strings.
        let expected = unsafe { fnmatch(c_pattern.as_ptr(), c_name.as_ptr(), flags) } == 0;
        assert_eq!(
            names::matches(pattern.as_bytes(), name.as_bytes(), flags),
            expected,
            "{pattern} {name} {flags}"
        );
        matched += usize::from(expected);
    }
    assert!(matched > 2000);
}

#[test]
fn a_path_is_halved_as_in_glibc() {
    let mut rng = Rng::with_seed(1);
    // POSIX lets a path that starts with two slashes mean something else.
    let paths = (0..2000).map(|_| text(&mut rng, &["a", "/", "."], 6));
    for path in paths.filter(|it| !it.starts_with("//")) {
        let expected = [dirname, __xpg_basename].map(|half| {
            let mut copy = format!("{path}\0").into_bytes();
            // SAFETY: It is a string that may be changed, and the result is one that lasts as long.
            unsafe {
                CStr::from_ptr(half(copy.as_mut_ptr()))
                    .to_str()
                    .unwrap()
                    .to_owned()
            }
        });
        let (folder, name) = names::halves(path.as_bytes());
        let ours = [&path[..folder], &path[name]].map(|it| if it.is_empty() { "." } else { it });
        assert_eq!(ours, expected, "{path}");
    }
}
