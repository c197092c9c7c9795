//! Tests that have `std`. Rust's own `test` crate runs and judges each, one at a time.
//!
//! The host chooses them, keeps the clock and captures their output, so none of that is lost when a
//! test brings the machine down.

extern crate test;

use alloc::boxed::Box;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use alloc::{format, vec};
use core::time::Duration;
use std::io::{self, Write};
use std::sync::mpsc;

use landingpad_wire::harness::{Listing, Order, libtest};
use test::test::{RunStrategy, TestResult, parse_opts};
use test::{ShouldPanic, TestDescAndFn, TestFn, TestId};

use super::case::{self, Panics, Skipped, Test, Verdict};
use crate::io::{env, errors};
use crate::println;
use crate::unwind::exception::ForeignException;
use crate::unwind::{hosted, panic};

enum Case<'a> {
    /// `#[test]` or `#[bench]`
    Rusts(&'a TestDescAndFn),
    /// `#[landingpad::test]`
    Ours(&'static Test),
}

/// Takes the place of `test::test_main_static`. The host knows a test binary by this symbol.
#[unsafe(no_mangle)]
#[inline(never)]
fn __landingpad_libtest(tests: &[&TestDescAndFn]) {
    let Some(order) = Order::find(env::bootargs()) else {
        if !case::all().is_empty() && super::run() != 0 {
            test::test_main_static(tests);
            std::process::exit(test::ERROR_EXIT_CODE);
        }
        return test::test_main_static(tests);
    };
    let rusts = tests.iter().map(|test| Case::Rusts(test));
    let cases: &Vec<_> = &rusts.chain(case::all().iter().map(Case::Ours)).collect();
    let jobs = order.numbers().map(|number| {
        let case = (number != libtest::LIST).then(|| &cases[(number - 1) % cases.len()]);
        let timeout = match case {
            Some(Case::Ours(test)) => test.listing().timeout(),
            _ => None,
        };
        let run = move |limit: Duration| {
            let verdict = match case {
                None => list(cases),
                Some(Case::Rusts(test)) => run(test, number > cases.len()),
                Some(Case::Ours(test)) => test.run(Panics::Print, limit),
            };
            _ = io::stdout().flush();
            if let (Some(backtrace), Verdict::Failed) = (hosted::take_backtrace(), &verdict) {
                errors::report(backtrace);
            }
            verdict
        };
        (number, timeout, run)
    });
    super::serve(order, jobs);
}

fn list(cases: &[Case<'_>]) -> Verdict {
    for case in cases {
        let (kind, name, timeout_ms, ignored) = match case {
            Case::Rusts(TestDescAndFn { desc, testfn }) => {
                let kind = match (testfn, desc.should_panic) {
                    (TestFn::StaticBenchFn(_), _) => libtest::BENCH,
                    (_, ShouldPanic::No) => libtest::TEST,
                    _ => libtest::PANICS,
                };
                let ignored = desc.ignore.then(|| desc.ignore_message.unwrap_or_default());
                (kind, desc.name.as_slice(), 0, ignored)
            }
            Case::Ours(test) => {
                let it = test.listing();
                (libtest::TEST, it.name(), it.timeout_ms, it.ignored)
            }
        };
        let listing = Listing {
            timeout_ms,
            ignored,
            path: &format!("{kind}::{name}"),
        };
        println!("{}", listing.to_string().replace(char::is_control, " "));
    }
    Verdict::Passed
}

fn run(test: &TestDescAndFn, measure: bool) -> Verdict {
    let (overrule, overruled) = mpsc::channel();
    let testfn = match test.testfn {
        TestFn::StaticTestFn(function) => TestFn::DynTestFn(Box::new(move || {
            panic::catch_all(function).unwrap_or_else(|payload| {
                let verdict = match payload.downcast::<Skipped>() {
                    Ok(skipped) => Verdict::Skipped(skipped.0),
                    Err(payload) if payload.is::<ForeignException>() => case::foreign(),
                    Err(payload) => panic::resume_unwind(payload),
                };
                overrule.send(verdict).map_err(|error| error.to_string())
            })
        })),
        TestFn::StaticBenchFn(function) if measure => TestFn::StaticBenchFn(function),
        TestFn::StaticBenchFn(function) => TestFn::StaticBenchAsTestFn(function),
        _ => unreachable!("the compiler makes only these"),
    };
    let mut desc = test.desc.clone();
    desc.ignore = false;
    let words = vec![String::new(), "--no-capture".into()];
    let options = parse_opts(&words).and_then(Result::ok);
    let options = options.expect("these are valid");

    let (sender, results) = mpsc::channel();
    let (test, strategy) = (TestDescAndFn { desc, testfn }, RunStrategy::InProcess);
    let thread = test::run_test(&options, false, TestId(0), test, strategy, sender);
    // The destructors of its thread-locals belong to the test.
    let ended_well = thread.is_none_or(|thread| thread.join().is_ok());
    if let Ok(verdict) = overruled.try_recv() {
        return verdict;
    }
    match results.try_recv().map(|test| test.result) {
        Ok(TestResult::TrOk) if ended_well => Verdict::Passed,
        Ok(TestResult::TrBench(samples)) => {
            Verdict::Measured(test::bench::fmt_bench_samples(&samples))
        }
        Ok(TestResult::TrFailedMsg(message)) => {
            errors::report(format_args!("note: {message}\n"));
            Verdict::Failed
        }
        _ => Verdict::Failed,
    }
}
