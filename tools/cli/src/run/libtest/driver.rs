//! Takes a machine through a queue of tests, and restarts it after each that brings it down.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use landingpad_wire::harness::{Capture, Order, Report};
use landingpad_wire::split::{Event, Piece, Splitter};
use landingpad_wire::status::ABORTED;

use super::catalogue::Test;
use super::{MORE_TIME, SLOW, Verdict};
use crate::host::signals::Deferral;
use crate::host::stopwatch::Stopwatch;
use crate::image::Program;
use crate::image::symbols::Stream;
use crate::machine::TICK;
use crate::machine::{Machine, Received};
use crate::run::coverage::Tally;
use crate::run::environment::{self, Surroundings};
use crate::run::hang;
use crate::run::input::Feed;
use crate::run::session::{self, BOOT_PATIENCE};
use crate::run::strict::Reports;

/// Keeps an order well within any limit on boot arguments. Further ranges get another boot.
const MAX_RANGES: usize = 512;

/// The harness judges a test by its own clock. This much longer lets its verdict get here.
const GRACE: Duration = Duration::from_secs(1);

/// For the output that was held back, which takes 6 s at 115200 baud.
const RELEASE_PATIENCE: Duration = Duration::from_secs(60);

/// Hears of the running test.
pub trait Sink {
    /// Takes what it prints.
    fn output(&mut self, bytes: &[u8]) -> Result<()>;

    /// Takes what it prints to standard error, if that is kept apart.
    fn errors(&mut self, bytes: &[u8]) -> Result<()> {
        self.output(bytes)
    }

    /// Learns that it has run for [`SLOW`], and may go on.
    fn slow(&mut self, _: &Test) -> Result<()> {
        Ok(())
    }
}

impl Sink for Vec<u8> {
    fn output(&mut self, bytes: &[u8]) -> Result<()> {
        self.extend_from_slice(bytes);
        Ok(())
    }
}

pub struct Driver<'a> {
    machine: Box<dyn Machine>,
    program: &'a Program,
    queue: &'a [Test],
    timeout: Duration,
    slow: Duration,
    /// Whether the board holds output back.
    pub capture: Option<Capture>,
    /// The date, the variables and the streams that the tests get.
    pub surroundings: Surroundings,
    /// Standard input, if the tests are to have it.
    pub feed: Option<Feed>,
    /// How long the last test took, without the boot and the sending of what was held back.
    pub took: Duration,
    /// How many tests of the queue the running boot was told to run.
    ordered: usize,
    /// The running boot's stream, if there is one.
    line: Option<Line<'a>>,
    /// What went wrong outside any test.
    complaint: Option<String>,
    reports: Reports,
    tally: Tally<'a>,
}

struct Line<'a> {
    splitter: Splitter,
    symbols: Stream<'a>,
    error_symbols: Stream<'a>,
    pieces: VecDeque<Piece>,
    ended: bool,
    heard: bool,
    deferral: Deferral,
}

/// What ends a wait.
enum News {
    Words(String),
    Exited(u8),
    Stopped,
    TimedOut,
    /// The harness has found a test late, and is resetting the board.
    GaveUp,
}

impl News {
    fn report(&self) -> Option<Report<'_>> {
        match self {
            Self::Words(words) => Report::parse(words),
            _ => None,
        }
    }

    fn describe(&self, limit: Duration) -> String {
        match self {
            Self::Words(words) => format!("the harness said `{words}` out of turn"),
            Self::Exited(status) => format!("the program exited with status {status}"),
            Self::Stopped => "the machine stopped or was reset".into(),
            Self::TimedOut | Self::GaveUp => format!("timed out after {} s", limit.as_secs_f64()),
        }
    }
}

impl<'a> Driver<'a> {
    pub fn new(
        machine: Box<dyn Machine>,
        program: &'a Program,
        queue: &'a [Test],
        timeout: Duration,
    ) -> Self {
        Self {
            machine,
            program,
            queue,
            timeout,
            slow: SLOW,
            capture: None,
            surroundings: Surroundings::default(),
            feed: None,
            took: Duration::ZERO,
            ordered: 0,
            line: None,
            complaint: None,
            reports: Reports::default(),
            tally: Tally::new(program),
        }
    }

    /// Runs the first test of the queue. An error means that the machine failed, and not the test.
    pub fn next(&mut self, sink: &mut dyn Sink) -> Result<Verdict> {
        if self.ordered == 0 {
            self.end_boot()?;
            self.boot()?;
        }
        let (test, reported) = (&self.queue[0], self.reports.count());
        (self.queue, self.ordered) = (&self.queue[1..], self.ordered - 1);

        let (mut limit, mut when) = (self.timeout.max(BOOT_PATIENCE), "before the test began");
        let (mut news, mut advice) = (self.wait(limit, sink)?, "");
        self.took = Duration::ZERO;
        if news.report() == Some(Report::Started(test.number)) {
            let started = Instant::now();
            (limit, when) = (test.timeout.unwrap_or(self.timeout), "in this test");
            let allowed = limit.saturating_add(GRACE);
            let first = if limit > self.slow {
                self.slow
            } else {
                allowed
            };
            news = self.wait(first, sink)?;
            if matches!(news, News::TimedOut) && first < allowed {
                sink.slow(test)?;
                news = self.wait(allowed - first, sink)?;
            }
            self.took = started.elapsed();
            if news.report() == Some(Report::Releasing) {
                news = self.wait(RELEASE_PATIENCE, sink)?;
            }
            match news.report() {
                Some(Report::Passed | Report::Skipped(_) | Report::Measured(_))
                    if self.reports.count() > reported =>
                {
                    return Ok(Verdict::Failed);
                }
                Some(Report::Passed) => return Ok(Verdict::Passed),
                Some(Report::Failed) => return Ok(Verdict::Failed),
                Some(Report::Skipped(reason)) => return Ok(Verdict::Ignored(reason.into())),
                Some(Report::Measured(result)) => return Ok(Verdict::Measured(result.into())),
                Some(Report::TimedOut) => news = News::GaveUp,
                _ => {}
            }
            if matches!(news, News::TimedOut | News::GaveUp) && test.timeout.is_none() {
                advice = MORE_TIME;
            }
        }
        sink.output(format!("\nnote: {} {when}\n{advice}", news.describe(limit)).as_bytes())?;
        sink.output(self.abandon(&news).as_bytes())?;
        self.ordered = 0;
        Ok(Verdict::Failed)
    }

    /// Leaves a boot that has ended in `news`. If it hangs, returns where.
    fn abandon(&mut self, news: &News) -> String {
        let mut text = String::new();
        if let (News::GaveUp, true) = (news, self.tally.awaits_counts()) {
            // They follow the harness's word. If they do not come, the tally says so.
            _ = self.wait(RELEASE_PATIENCE, &mut Vec::new());
        }
        if let (News::TimedOut, Some(line)) = (news, &self.line) {
            self.tally.rescue(&mut *self.machine, &line.deferral);
            text = hang::explain(&mut *self.machine, self.program);
        }
        if let News::TimedOut | News::Words(_) = news
            && let Err(error) = self.machine.recover()
        {
            text += &format!("note: {error:#}\n");
        }
        self.line = None;
        text
    }

    /// Waits for the program's end, and returns what went wrong outside any test.
    pub fn finish(mut self) -> Result<Option<String>> {
        self.end_boot()?;
        self.tally.save()?;
        Ok(self.complaint)
    }

    fn boot(&mut self) -> Result<()> {
        let runs = self
            .queue
            .chunk_by(|a, b| a.number + 1 == b.number)
            .take(MAX_RANGES);
        self.ordered = runs.clone().map(<[_]>::len).sum();
        let range = |run: &[Test]| format!("{}-{}", run[0].number, run[run.len() - 1].number);
        let order = Order {
            timeout_ms: self.timeout.as_millis().try_into().unwrap_or(u32::MAX),
            ranges: &runs.map(range).collect::<Vec<_>>().join(","),
        };
        let words = format!("{order} {}", self.capture.map_or("", Capture::word));
        let words = self.surroundings.after(&words)?;
        let bootargs = environment::bootargs(self.program, &words)?;
        self.machine.boot(&self.program.image, &bootargs)?;
        self.line = Some(Line {
            splitter: Splitter::default(),
            symbols: Stream::new(self.program.elf.as_deref()),
            error_symbols: Stream::new(self.program.elf.as_deref()),
            pieces: VecDeque::new(),
            ended: false,
            heard: false,
            deferral: Deferral::begin()?,
        });
        Ok(())
    }

    /// Sees a boot that has run all its tests to its summary and its exit.
    fn end_boot(&mut self) -> Result<()> {
        if self.line.is_none() {
            return Ok(());
        }
        let (limit, mut output) = (self.timeout.max(BOOT_PATIENCE), Vec::new());
        let reported = self.reports.count();
        let mut news = self.wait(limit, &mut output)?;
        let finished = news.report() == Some(Report::Finished);
        if finished {
            news = self.wait(limit, &mut output)?;
        }
        if matches!(news, News::Exited(0)) && self.reports.count() > reported {
            news = News::Exited(ABORTED);
        }
        if !(finished && matches!(news, News::Exited(0))) {
            let (output, what) = (String::from_utf8_lossy(&output), news.describe(limit));
            let place = self.abandon(&news);
            let complaint = format!("{output}error: {what} after the last test\n{place}");
            self.complaint = Some(complaint.trim_end().into());
        }
        self.line = None;
        Ok(())
    }

    /// Passes output on until something happens.
    fn wait(&mut self, limit: Duration, sink: &mut dyn Sink) -> Result<News> {
        let line = self.line.as_mut().expect("the machine was booted");
        let mut started = Stopwatch::start();
        let news = loop {
            match line.pieces.pop_front() {
                Some(Piece::Output(bytes)) => sink.output(&line.symbols.push(&bytes))?,
                Some(Piece::Errors(bytes)) => sink.errors(&line.error_symbols.push(&bytes))?,
                Some(Piece::Event(Event::Boot)) => {
                    line.heard = true;
                    if let Some(feed) = &mut self.feed {
                        feed.connect(&self.program.image, &line.splitter, &*self.machine)?;
                    }
                }
                Some(Piece::Event(Event::Other(words))) if self.tally.hear(&words) => {}
                Some(Piece::Event(Event::Other(words))) => break News::Words(words),
                Some(Piece::Event(Event::File(_))) => {}
                Some(Piece::Event(Event::Exit(status))) => break News::Exited(status),
                Some(Piece::Event(Event::Damaged(text))) => {
                    sink.output(format!("\nnote: a damaged event: {text:?}\n").as_bytes())?;
                }
                None if line.ended => break News::Stopped,
                None if line.deferral.is_signalled() => {
                    let deferral = self.line.take().expect("it was just used").deferral;
                    self.tally.rescue(&mut *self.machine, &deferral);
                    session::give_up(&mut *self.machine, self.program, deferral, None);
                    bail!("interrupted");
                }
                None => {
                    let limit = if line.heard { limit } else { BOOT_PATIENCE };
                    let Some(left) = limit.checked_sub(started.elapsed()) else {
                        break News::TimedOut;
                    };
                    if let Some(feed) = self.feed.as_mut().filter(|_| line.heard) {
                        feed.pump(&line.splitter, &mut *self.machine)?;
                    }
                    match self.machine.read(left.min(TICK))? {
                        Received::Bytes(bytes) => line.pieces.extend(line.splitter.push(&bytes)),
                        Received::Finding(finding) => {
                            sink.output(self.reports.explain(&finding, self.program).as_bytes())?;
                        }
                        Received::Nothing => {}
                        Received::Ended => {
                            line.pieces.extend(line.splitter.finish());
                            line.ended = true;
                        }
                    }
                }
            }
        };
        sink.output(&line.symbols.finish())?;
        sink.errors(&line.error_symbols.finish())?;
        match news {
            News::TimedOut if !line.heard => {
                bail!(
                    "the board did not boot.\n{}",
                    self.machine.explain_silence()
                )
            }
            _ if !line.heard => bail!("the board did not boot: {}", news.describe(limit)),
            _ => Ok(news),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::rc::Rc;

    use super::*;

    /// Plays one script for each boot, and notes the boot arguments.
    #[derive(Default)]
    struct Scripted {
        boots: VecDeque<&'static str>,
        playing: VecDeque<Vec<u8>>,
        orders: Rc<RefCell<Vec<String>>>,
    }

    impl Machine for Scripted {
        fn boot(&mut self, _: &[u8], bootargs: &str) -> Result<()> {
            self.orders.borrow_mut().push(bootargs.into());
            let Some(script) = self.boots.pop_front() else {
                bail!("no loader answers");
            };
            self.playing.clear();
            for words in script.split_terminator(", ") {
                let mut text = String::new();
                landingpad_wire::event::write(&mut text, format_args!("{words}"))?;
                self.playing.push_back(text.into());
            }
            Ok(())
        }

        fn read(&mut self, _: Duration) -> Result<Received> {
            let next = self.playing.pop_front();
            Ok(next.map_or(Received::Ended, Received::Bytes))
        }

        fn write(&mut self, _: &[u8]) -> Result<()> {
            bail!("tests get no input")
        }

        fn explain_silence(&self) -> String {
            String::new()
        }
    }

    /// The verdicts, the complaint, and the ranges of each boot.
    fn drive(
        numbers: &[usize],
        boots: &[&'static str],
    ) -> Result<(Vec<Verdict>, Option<String>, Vec<String>)> {
        let test = |&number| Test {
            number,
            ..Test::default()
        };
        let tests: Vec<Test> = numbers.iter().map(test).collect();
        let orders = Rc::default();
        let machine = Box::new(Scripted {
            boots: boots.iter().copied().collect(),
            playing: VecDeque::new(),
            orders: Rc::clone(&orders),
        });
        let program = Program::default();
        let mut driver = Driver::new(machine, &program, &tests, Duration::from_secs(60));
        let verdicts = numbers.iter().map(|_| driver.next(&mut Vec::new()));
        let verdicts = verdicts.collect::<Result<_>>()?;
        let ranges = |order: &String| Order::find(order).unwrap().ranges.into();
        let complaint = driver.finish()?;
        Ok((
            verdicts,
            complaint,
            orders.take().iter().map(ranges).collect(),
        ))
    }

    #[test]
    fn a_test_that_exits_with_zero_fails_and_the_rest_get_a_new_boot() {
        let boots = [
            "boot, test started 0, exit 0",
            "boot, test started 1, test passed, test started 5, test skipped no card, test finished, exit 0",
        ];
        let (verdicts, complaint, ranges) = drive(&[0, 1, 5], &boots).unwrap();
        let ignored = Verdict::Ignored("no card".into());
        assert_eq!(verdicts, [Verdict::Failed, Verdict::Passed, ignored]);
        assert_eq!(complaint, None);
        assert_eq!(ranges, ["0-1,5-5", "1-1,5-5"]);
    }

    #[test]
    fn a_boot_without_a_summary_or_with_a_bad_end_is_a_failure() {
        for script in [
            "boot, test started 0, test passed, exit 0",
            "boot, test started 0, test passed, test finished",
            "boot, test started 0, test passed, test finished, exit 134",
        ] {
            assert!(drive(&[0], &[script]).unwrap().1.is_some(), "{script}");
        }
    }

    #[test]
    fn another_tests_verdict_is_not_taken() {
        let verdicts = drive(&[0], &["boot, test started 1, test passed"])
            .unwrap()
            .0;
        assert_eq!(verdicts, [Verdict::Failed]);
    }

    #[test]
    fn a_board_that_does_not_come_back_is_an_error_and_no_verdict() {
        assert!(drive(&[0, 1], &["boot, test started 0, exit 134"]).is_err());
        assert!(drive(&[0], &["exit 125"]).is_err());
    }

    #[test]
    fn a_slow_test_is_announced_and_goes_on() {
        struct Notices(usize);

        impl Sink for Notices {
            fn output(&mut self, _: &[u8]) -> Result<()> {
                Ok(())
            }

            fn slow(&mut self, _: &Test) -> Result<()> {
                self.0 += 1;
                Ok(())
            }
        }

        for (slow, expected) in [(Duration::ZERO, 1), (SLOW, 0)] {
            let (program, tests) = (Program::default(), [Test::default()]);
            let machine = Box::new(Scripted {
                boots: ["boot, test started 0, test releasing, test passed"].into(),
                ..Scripted::default()
            });
            let mut driver = Driver::new(machine, &program, &tests, SLOW * 10);
            driver.slow = slow;
            let mut notices = Notices(0);
            assert_eq!(driver.next(&mut notices).unwrap(), Verdict::Passed);
            assert_eq!(notices.0, expected);
        }
    }

    #[test]
    fn a_scattered_choice_is_spread_over_boots() {
        let numbers: Vec<usize> = (0..=MAX_RANGES).map(|n| n * 2).collect();
        let script = |numbers: &[usize]| -> &'static str {
            let tests = numbers
                .iter()
                .map(|n| format!("test started {n}, test passed, "));
            format!("boot, {}test finished, exit 0", tests.collect::<String>()).leak()
        };
        let boots: Vec<_> = numbers.chunks(MAX_RANGES).map(script).collect();
        let (verdicts, complaint, ranges) = drive(&numbers, &boots).unwrap();
        assert_eq!(verdicts, vec![Verdict::Passed; numbers.len()]);
        assert_eq!((complaint, ranges[1].as_str()), (None, "1024-1024"));
    }
}
