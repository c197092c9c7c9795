//! Runs the functions that [`test`](macro@crate::test) marks.

use alloc::vec::Vec;
use core::{ptr, slice};

use crate::{panic, print, println};

#[doc(hidden)]
pub struct Test {
    pub path: &'static str,
    pub run: fn() -> u8,
}

unsafe extern "C" {
    static __landingpad_tests_start: u8;
    static __landingpad_tests_end: u8;
}

struct Skipped(alloc::string::String);

/// Ends the running test, which is reported as ignored for `reason`.
pub fn skip(reason: impl core::fmt::Display) -> ! {
    crate::exception::throw(Skipped(alloc::format!("{reason}")))
}

/// Runs every test, and returns the status to exit with.
pub fn run() -> u8 {
    let start = (&raw const __landingpad_tests_start).expose_provenance();
    let count = ((&raw const __landingpad_tests_end).addr() - start) / size_of::<Test>();
    // SAFETY: The linker script gathers nothing but tests between the two symbols.
    let tests: &[Test] =
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(start), count) };
    let mut tests: Vec<&Test> = tests.iter().collect();
    tests.sort_by_key(|test| test.path);

    println!("running {count} tests");
    let (mut failed, mut ignored) = (0, 0);
    for test in tests {
        print!(
            "test {} ... ",
            test.path
                .split_once("::")
                .map_or(test.path, |(_, name)| name)
        );
        let outcome = panic::catch_unwind(test.run);
        if let Some(Skipped(why)) = outcome.as_ref().err().and_then(|e| e.downcast_ref()) {
            println!("ignored, {why}");
            ignored += 1;
            continue;
        }
        let passed = matches!(outcome, Ok(0));
        failed += usize::from(!passed);
        println!("{}", if passed { "ok" } else { "FAILED" });
    }
    let verdict = if failed == 0 { "ok" } else { "FAILED" };
    println!(
        "test result: {verdict}. {} passed; {failed} failed; {ignored} ignored",
        count - failed - ignored
    );
    if failed == 0 {
        0
    } else {
        crate::process::PANICKED
    }
}
