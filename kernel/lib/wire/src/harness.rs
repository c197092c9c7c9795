//! What the test harness on the board and the runner on the host say to each other.
//!
//! The host reads each test's [`Listing`] from the image, puts an [`Order`] in the boot arguments,
//! and gets [`Report`]s back as [events](crate::event). Tests are numbered from zero as they lie in
//! the image, where the host has arranged them.

use core::fmt;
use core::ops::RangeInclusive;
use core::time::Duration;

/// Starts every listing.
const VERSION: &str = "1 ";
/// Starts an order's word.
const ORDER: &str = "landingpad.tests.2=";

/// What is known about a test without running it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listing<'a> {
    /// How long it may take, or zero for the default.
    pub timeout_ms: u32,
    /// Present if it is ignored: the reason, which may be empty.
    pub ignored: Option<&'a str>,
    /// Its path, from the crate's name on. In the text it comes last.
    pub path: &'a str,
}

impl<'a> Listing<'a> {
    /// Reads what `Display` wrote.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (timeout, rest) = text.strip_prefix(VERSION)?.split_once(' ')?;
        let (ignored, path) = rest.rsplit_once(' ')?;
        Some(Self {
            timeout_ms: timeout.parse().ok()?,
            ignored: ignored.strip_prefix("ignore "),
            path,
        })
    }

    /// Its own timeout, if it has one.
    pub fn timeout(&self) -> Option<Duration> {
        (self.timeout_ms != 0).then(|| Duration::from_millis(self.timeout_ms.into()))
    }

    /// The path without the crate's name, as libtest shows it.
    pub fn name(&self) -> &'a str {
        self.path
            .split_once("::")
            .map_or(self.path, |(_, name)| name)
    }
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{VERSION}{} ", self.timeout_ms)?;
        match self.ignored {
            Some(reason) => write!(f, "ignore {reason} {}", self.path),
            None => write!(f, "run {}", self.path),
        }
    }
}

/// How a program that has `std` numbers its tests, which only the running program can list.
///
/// Running [`LIST`](libtest::LIST) prints a [`Listing`] on a line for each. In its path, one of the
/// kinds below stands for the crate's name. The tests are numbered from 1 in that order. The numbers
/// then go round a second time, and ask for a benchmark to be measured, and not only run once.
pub mod libtest {
    /// The number that prints the list.
    pub const LIST: usize = 0;
    /// The kind of an ordinary test.
    pub const TEST: &str = "test";
    /// The kind of a test that should panic.
    pub const PANICS: &str = "panics";
    /// The kind of a benchmark.
    pub const BENCH: &str = "bench";
}

/// Which tests to run in one boot. It is one word of the boot arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order<'a> {
    /// For tests that have no timeout of their own.
    pub timeout_ms: u32,
    /// Ranges of numbers, such as `0-5,7-7`.
    pub ranges: &'a str,
}

impl<'a> Order<'a> {
    /// Starts this word, and each other one that is meant for the runtime.
    pub const PREFIX: &'static str = "landingpad.tests.";

    /// The order among `bootargs`, if there is one.
    pub fn find(bootargs: &'a str) -> Option<Self> {
        let mut words = crate::arguments::own(bootargs).split_ascii_whitespace();
        let word = words.find_map(|word| word.strip_prefix(ORDER))?;
        let (timeout, ranges) = word.split_once(':')?;
        Some(Self {
            timeout_ms: timeout.parse().ok()?,
            ranges,
        })
    }

    /// The numbers of the tests to run.
    pub fn numbers(&self) -> impl Iterator<Item = usize> {
        let parse = |range: &str| -> Option<RangeInclusive<usize>> {
            let (first, last) = range.split_once('-')?;
            Some(first.parse().ok()?..=last.parse().ok()?)
        };
        self.ranges.split(',').filter_map(parse).flatten()
    }
}

impl fmt::Display for Order<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{ORDER}{}:{}", self.timeout_ms, self.ranges)
    }
}

/// Asks the harness to hold back each test's output, but for its start. The line is slow, and
/// nobody reads what a test that passes has printed. It is one word of the boot arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capture {
    /// The end of the output follows if the test fails.
    ShowFailed,
    /// The end of the output always follows.
    ShowAll,
}

impl Capture {
    /// How many bytes are sent at once, and so outlast even a board that is lost.
    pub const START: usize = 4 << 10;
    /// How many of the last bytes are kept.
    pub const END: usize = 64 << 10;
    /// Names a word that counts the bytes held back, and after it a ring of the last of them.
    pub const SYMBOL: &'static str = "__landingpad_captured_1";

    /// Its word, which has the [prefix](Order::PREFIX) that hides it from the program.
    pub const fn word(self) -> &'static str {
        match self {
            Self::ShowFailed => "landingpad.tests.capture.1=failed",
            Self::ShowAll => "landingpad.tests.capture.1=all",
        }
    }

    /// The one among `bootargs`, if there is one.
    pub fn find(bootargs: &str) -> Option<Self> {
        let words = crate::arguments::own(bootargs).split_ascii_whitespace();
        let is_given = |way: &Self| words.clone().any(|word| word == way.word());
        [Self::ShowFailed, Self::ShowAll].into_iter().find(is_given)
    }
}

/// The word of the boot arguments that asks for standard error to be [marked](crate::event::ERRORS).
pub const ERRORS_APART: &str = "landingpad.tests.errors.1";
/// Starts the word that gives the host's date, in nanoseconds since 1970.
pub const DATE: &str = "landingpad.tests.date.1=";

/// The harness's progress. What is printed between a start and its verdict is that test's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report<'a> {
    /// The test of this number begins.
    Started(usize),
    /// It is over, and its time with it. The output that was [held back](Capture) follows.
    Releasing,
    /// It has passed.
    Passed,
    /// It has failed.
    Failed,
    /// It has overstayed, and the board is about to reset itself.
    TimedOut,
    /// It cannot run here, for this reason.
    Skipped(&'a str),
    /// It is a benchmark, and this is its result, as libtest words it.
    Measured(&'a str),
    /// Every test of the order has had its verdict.
    Finished,
}

impl<'a> Report<'a> {
    /// Reads an event's words.
    pub fn parse(words: &'a str) -> Option<Self> {
        let words = words.strip_prefix("test ")?;
        Some(match words.split_once(' ').unwrap_or((words, "")) {
            ("started", number) => Self::Started(number.parse().ok()?),
            ("releasing", "") => Self::Releasing,
            ("passed", "") => Self::Passed,
            ("failed", "") => Self::Failed,
            ("timed", "out") => Self::TimedOut,
            ("skipped", reason) => Self::Skipped(reason),
            ("measured", result) => Self::Measured(result),
            ("finished", "") => Self::Finished,
            _ => return None,
        })
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Started(number) => write!(f, "test started {number}"),
            Self::Releasing => f.write_str("test releasing"),
            Self::Passed => f.write_str("test passed"),
            Self::Failed => f.write_str("test failed"),
            Self::TimedOut => f.write_str("test timed out"),
            Self::Skipped(reason) => write!(f, "test skipped {reason}"),
            Self::Measured(result) => write!(f, "test measured {result}"),
            Self::Finished => f.write_str("test finished"),
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::string::ToString;
    use alloc::vec::Vec;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn listings_orders_and_reports_are_read() {
        let listing = Listing::parse("1 2500 ignore needs a card demo::sd::reads").unwrap();
        assert_eq!(
            (listing.timeout_ms, listing.ignored, listing.name()),
            (2500, Some("needs a card"), "sd::reads")
        );
        assert_eq!(Listing::parse("1 0 run demo::a").unwrap().ignored, None);
        assert_eq!(Listing::parse("2 0 run demo::a"), None);

        let order = Order::find("quiet landingpad.tests.2=60000:0-1,4-4 x").unwrap();
        let chosen: Vec<_> = order.numbers().collect();
        assert_eq!(order.to_string(), "landingpad.tests.2=60000:0-1,4-4");
        assert_eq!((order.timeout_ms, chosen), (60000, [0, 1, 4].into()));

        assert_eq!(Report::parse("test started 7"), Some(Report::Started(7)));
        assert_eq!(Report::parse("test passed twice"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_reason_comes_back(reason in "[ a\né:]{0,9}", ignored: bool, timeout_ms: u32, number: usize) {
            let listing = Listing { timeout_ms, ignored: ignored.then_some(&reason), path: "a::b" };
            let text = listing.to_string();
            prop_assert_eq!(Listing::parse(&text), Some(listing));
            for report in [Report::Started(number), Report::Releasing, Report::Passed, Report::Failed, Report::TimedOut, Report::Skipped(&reason), Report::Measured(&reason), Report::Finished] {
                let text = report.to_string();
                prop_assert_eq!(Report::parse(&text), Some(report));
            }
        }
    }
}
