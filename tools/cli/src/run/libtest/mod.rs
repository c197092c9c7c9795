//! The host's half of `cargo test`: libtest's command line and output, for tests on a machine.

mod arguments;
mod benchmarks;
mod catalogue;
mod driver;
mod hosted;
mod junit;
pub mod kept;
mod printer;
mod shuffle;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
pub use arguments::Arguments;
pub use catalogue::is_test_binary;

use crate::image::{Program, is_framed};
use crate::machine::Machine;
use crate::run::coverage::Tally;
use crate::run::environment::Surroundings;
use crate::run::input::Feed;
use catalogue::{Kind, Test};
use driver::Driver;
use printer::Printer;

/// libtest's status when a test has failed.
const FAILED: u8 = landingpad_wire::status::PANICKED;

/// When a test is said to be still running, as in libtest.
pub const SLOW: Duration = Duration::from_secs(60);

/// Follows the report of a test that has overstayed the common limit.
pub const MORE_TIME: &str =
    "note: `landingpad test --timeout S` or LANDINGPAD_TEST_TIMEOUT gives tests more time\n";

/// What libtest says of the test `name` after [`SLOW`].
pub fn slow_notice(name: &str) -> String {
    let seconds = SLOW.as_secs();
    format!("test {name} has been running for over {seconds} seconds\n")
}

/// How a test ended.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Verdict {
    Passed,
    Failed,
    /// With the reason, which may be empty.
    Ignored(String),
    /// With a benchmark's result.
    Measured(String),
}

/// Lists or runs the tests of `program`, whose ELF is at `path`, and returns the status to exit with.
/// The machine is opened only if it is needed. `timeout` is for tests that have none of their own.
pub fn run(
    mut program: Program,
    path: &Path,
    arguments: &Arguments,
    timeout: Duration,
    mut open: impl FnMut() -> Result<Box<dyn Machine>>,
) -> Result<u8> {
    let has_std = program.has_symbol(hosted::SYMBOL);
    let all = match has_std {
        true => kept::list(path, || hosted::ask(open()?, &program, timeout))
            .and_then(|list| hosted::parse(&list, arguments.bench)),
        false => catalogue::read(&program),
    };
    let all = all.context("cannot read the list of tests")?;
    if arguments.only_measures() && !has_std && !arguments.list {
        return benchmarks::refuse();
    }
    let mut chosen: Vec<&Test> = all.iter().filter(|test| arguments.chooses(test)).collect();
    if chosen.iter().all(|test| test.ignored.is_some()) {
        // It may never be booted, and its lines still count.
        Tally::new(&program).save()?;
    }
    let mut printer = Printer::new(arguments, path);
    if arguments.list {
        printer.list(&chosen)?;
        return Ok(0);
    }

    let seed = arguments.seed();
    if let Some(seed) = seed {
        // Measurements stay last.
        let count = chosen.partition_point(|test| !arguments.bench || test.kind != Kind::Bench);
        shuffle::shuffle(&mut chosen[..count], seed);
    }
    let runs = |test: &Test| {
        (test.ignored.is_none() || arguments.runs_ignored())
            && (test.kind == Kind::Bench || !arguments.only_measures())
    };
    let mut queue: Vec<Test> = chosen
        .iter()
        .copied()
        .filter(|test| runs(test))
        .cloned()
        .collect();
    let mut driver = None;
    if !queue.is_empty() {
        if !has_std {
            catalogue::arrange(&mut program, &mut queue)?;
        }
        let driver = driver.insert(Driver::new(open()?, &program, &queue, timeout));
        driver.capture = arguments.capture();
        // What is captured is one text, as in libtest.
        driver.surroundings = Surroundings::of_test(has_std, &[], arguments.no_capture);
        driver.feed = is_framed(&program.image).then(Feed::default);
    }
    let started = Instant::now();
    printer.begin(chosen.len(), seed)?;
    for &test in &chosen {
        printer.begin_test(test)?;
        let verdict = match &mut driver {
            Some(driver) if runs(test) => match driver.next(&mut printer) {
                Ok(verdict) => verdict,
                Err(error) => {
                    printer.abandon()?;
                    return Err(error);
                }
            },
            _ => Verdict::Ignored(test.ignored.clone().unwrap_or_default()),
        };
        let has_run = !matches!(verdict, Verdict::Ignored(_));
        let took = driver.as_ref().filter(|_| has_run).map(|it| it.took);
        printer.end_test(test, verdict, took)?;
    }
    let complaint = driver.map(Driver::finish).transpose()?.flatten();
    let passed = printer.end(all.len() - chosen.len(), started.elapsed(), complaint)?;
    Ok(if passed { 0 } else { FAILED })
}
