//! libtest's command line.

use std::env;
use std::io::{self, IsTerminal};
use std::time::UNIX_EPOCH;

use landingpad_wire::harness::Capture;

use super::catalogue::{Kind, Test};

/// Run Landing Pad tests. LANDINGPAD_BOARD and LANDINGPAD_PORT say where.
#[derive(clap::Parser, Debug)]
#[command(
    bin_name = "cargo test --",
    no_binary_name = true,
    args_override_self = true
)]
pub struct Arguments {
    /// Run only the tests whose name contains one of these
    filters: Vec<String>,

    /// Leave out the tests whose name contains this
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,

    /// Filters must match whole names
    #[arg(long)]
    exact: bool,

    /// List the tests, and run none
    #[arg(long)]
    pub(super) list: bool,

    /// Run only the ignored tests
    #[arg(long, conflicts_with = "include_ignored")]
    ignored: bool,

    /// Run the ignored tests too
    #[arg(long)]
    include_ignored: bool,

    /// Show output as it comes
    #[arg(
        long,
        alias = "nocapture",
        env = "RUST_TEST_NOCAPTURE",
        value_parser = clap::builder::FalseyValueParser::new()
    )]
    pub(super) no_capture: bool,

    /// Show the output of the tests that pass
    #[arg(long)]
    pub(super) show_output: bool,

    /// The same as --format terse
    #[arg(short, long)]
    quiet: bool,

    /// How to print the results
    #[arg(long, value_enum)]
    format: Option<Format>,

    /// Show how long each test took
    #[arg(long)]
    pub(super) report_time: bool,

    /// Run the tests in a random order
    #[arg(
        long,
        env = "RUST_TEST_SHUFFLE",
        value_parser = clap::builder::FalseyValueParser::new()
    )]
    shuffle: bool,

    /// Run the tests in the order that this seed gives, which is the same on a host
    #[arg(long, value_name = "SEED", env = "RUST_TEST_SHUFFLE_SEED")]
    shuffle_seed: Option<u64>,

    /// When to use colour
    #[arg(long, value_enum, default_value_t)]
    pub(super) color: clap::ColorChoice,

    /// Has no effect: tests run one after another
    #[arg(long, value_name = "N")]
    test_threads: Option<usize>,

    /// Measure the benchmarks, and run no tests
    #[arg(long)]
    pub(super) bench: bool,

    /// Run the tests, even with --bench
    #[arg(long)]
    test: bool,

    /// Leave out the tests that should panic (only with `std`)
    #[arg(long)]
    exclude_should_panic: bool,

    /// Editors pass `-Z unstable-options` along with `--format json`.
    #[arg(short = 'Z', hide = true)]
    unstable: Vec<String>,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Pretty,
    Terse,
    Json,
    Junit,
}

impl Arguments {
    pub(super) fn format(&self) -> Format {
        let default = if self.quiet {
            Format::Terse
        } else {
            Format::Pretty
        };
        self.format.unwrap_or(default)
    }

    /// The seed to shuffle with, if any. Unless it was given, it is new at each call.
    pub(super) fn seed(&self) -> Option<u64> {
        let now = || UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        self.shuffle_seed.or(self.shuffle.then(now))
    }

    /// What the board may hold back of the tests' output.
    pub(super) fn capture(&self) -> Option<Capture> {
        // cargo-nextest always passes `--nocapture`, and then captures our output itself.
        if env::var_os("NEXTEST").is_some() && !io::stdout().is_terminal() {
            return Some(Capture::ShowAll);
        }
        (!self.no_capture && !self.show_output).then_some(Capture::ShowFailed)
    }

    /// Whether `test` is not filtered out.
    pub(super) fn chooses(&self, test: &Test) -> bool {
        let matches = |filter: &String| match self.exact {
            true => test.name == *filter,
            false => test.name.contains(filter),
        };
        (self.filters.is_empty() || self.filters.iter().any(matches))
            && !self.skip.iter().any(matches)
            && (!self.ignored || test.ignored.is_some())
            && !(self.exclude_should_panic && test.kind == Kind::ShouldPanic)
    }

    pub(super) fn only_measures(&self) -> bool {
        self.bench && !self.test
    }

    pub(super) fn runs_ignored(&self) -> bool {
        self.ignored || self.include_ignored
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn filters_choose_as_libtests_do() {
        let tests = ["a::one", "a::one_more", "b::slow"].map(|name| Test {
            name: name.into(),
            ignored: name.ends_with("slow").then(String::new),
            ..Test::default()
        });
        for (line, expected) in [
            ("", "a::one a::one_more b::slow"),
            ("more slow", "a::one_more b::slow"),
            ("--exact a::one", "a::one"),
            ("one --exact", ""),
            ("--skip more --skip b::", "a::one"),
            ("--exact --skip a::one", "a::one_more b::slow"),
            ("--ignored --nocapture --nocapture", "b::slow"),
        ] {
            let arguments = Arguments::parse_from(line.split_whitespace());
            let chosen = tests.iter().filter(|test| arguments.chooses(test));
            let names: Vec<_> = chosen.map(|test| test.name.as_str()).collect();
            assert_eq!(names.join(" "), expected, "{line}");
        }
    }
}
