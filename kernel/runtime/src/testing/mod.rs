//! The harness behind [`#[landingpad::test]`](macro@crate::test).
//!
//! Under `cargo test` the host chooses the tests, keeps the clock and prints the results. Booted in
//! any other way, a test binary runs all tests that are not ignored, and prints the results itself.

mod capture;
mod case;
#[cfg(feature = "std")]
mod libtest;
mod watchdog;

use alloc::format;
use alloc::vec::Vec;
use core::fmt::Display;
use core::time::Duration;

#[doc(hidden)]
pub use case::Test;
use case::{Panics, Skipped, Verdict};
use landingpad_wire::harness::{Capture, Order, Report};

use crate::io::env;
use crate::report::{console, end};
use crate::unwind::exception;
use crate::{print, println};

const BETWEEN_TESTS: Duration = Duration::from_secs(20);

/// Ends the running test, which is reported as ignored for `reason`.
///
/// This is for what only the machine can tell, such as that it lacks a device.
pub fn skip(reason: impl Display) -> ! {
    exception::throw(Skipped(format!("{reason}")))
}

/// Runs the program's tests, and returns the status to exit with.
///
/// `cargo test` needs no call to this. It is for a program with a `main` of its own, which must be
/// compiled with `--cfg test` to have tests.
pub fn run() -> u8 {
    match Order::find(env::bootargs()) {
        Some(order) => run_for_host(order),
        None => run_alone(&by_path()),
    }
}

fn by_path() -> Vec<&'static Test> {
    let named = case::all().iter().map(|test| (test.listing().path, test));
    let mut tests: Vec<_> = named.collect();
    tests.sort_unstable_by_key(|(path, _)| *path);
    tests.into_iter().map(|(_, test)| test).collect()
}

/// Takes the place of `main` in a test binary. The compiler's wrapper tells the linker so.
#[unsafe(no_mangle)]
extern "C-unwind" fn __landingpad_tests_main() -> u8 {
    run()
}

/// What the wrapper names as the compiler's `test_runner`. Our tests do not pass through it.
#[doc(hidden)]
pub fn _built_in_cases(_: &[&()]) {}

/// Looks at no test but those that it runs.
fn run_for_host(order: Order<'_>) -> u8 {
    // Only the C library has an environment, and the start of `std` has done all this.
    #[cfg(not(feature = "std"))]
    env::take_surroundings(|_| {});
    let found = order
        .numbers()
        .map_while(|number| Some((number, case::all().get(number)?)));
    let jobs = found.map(|(number, test)| {
        let run = |limit| test.run(Panics::Print, limit);
        (number, test.listing().timeout(), run)
    });
    serve(order, jobs)
}

/// Runs `jobs`, and tells the host. Each has its number, its own timeout if any, and its work.
fn serve(
    order: Order<'_>,
    jobs: impl Iterator<Item = (usize, Option<Duration>, impl FnOnce(Duration) -> Verdict)>,
) -> u8 {
    let report = |report: Report<'_>| console::event(format_args!("{report}"));
    let captures = Capture::find(env::bootargs());
    watchdog::start();
    for (number, timeout, run) in jobs {
        report(Report::Started(number));
        let limit = timeout.unwrap_or(Duration::from_millis(order.timeout_ms.into()));
        watchdog::allow(limit);
        if captures.is_some() {
            capture::begin();
        }
        let verdict = run(limit);
        // This bounds the destructors at exit too.
        watchdog::allow(BETWEEN_TESTS);
        match (captures, &verdict) {
            (Some(Capture::ShowAll), _) | (_, Verdict::Failed) => capture::release(),
            _ => _ = capture::end(),
        }
        report(match &verdict {
            Verdict::Passed => Report::Passed,
            Verdict::Failed => Report::Failed,
            Verdict::Skipped(reason) => Report::Skipped(reason),
            #[cfg(feature = "std")]
            Verdict::Measured(result) => Report::Measured(result),
        });
    }
    report(Report::Finished);
    0
}

fn run_alone(tests: &[&Test]) -> u8 {
    let plural = if tests.len() == 1 { "" } else { "s" };
    println!("running {} test{plural}", tests.len());
    let (mut passed, mut failed, mut ignored) = (0, 0, 0);
    for test in tests {
        // The name comes first, so that it is on the screen if the test hangs.
        let listing = test.listing();
        print!("test {} ... ", listing.name());
        console::reserve_line();
        let verdict = match listing.ignored {
            Some(reason) => Verdict::Skipped(reason.into()),
            None => test.run(
                Panics::KeepQuiet,
                listing.timeout().unwrap_or(Duration::MAX),
            ),
        };
        if !console::release_line() {
            print!("test {} ... ", listing.name());
        }
        let (count, word, reason) = match &verdict {
            Verdict::Passed => (&mut passed, "ok", ""),
            Verdict::Failed => (&mut failed, "FAILED", ""),
            #[cfg(feature = "std")]
            Verdict::Measured(result) => (&mut passed, "ok", result.as_str()),
            Verdict::Skipped(reason) => (&mut ignored, "ignored", reason.as_str()),
        };
        *count += 1;
        let comma = if reason.is_empty() { "" } else { ", " };
        println!("{word}{comma}{reason}");
    }
    let (word, status) = match failed {
        0 => ("ok", 0),
        _ => ("FAILED", end::PANICKED),
    };
    println!("test result: {word}. {passed} passed; {failed} failed; {ignored} ignored");
    status
}
