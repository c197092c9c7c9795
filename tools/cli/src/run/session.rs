//! One run of a program: passes its output and input through, and finds out how it ended.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail};
pub use landingpad_wire::split::Event;
use landingpad_wire::split::{Piece, Splitter};
use landingpad_wire::status::ABORTED;

use crate::host::signals::Deferral;
use crate::host::status;
use crate::host::stopwatch::Stopwatch;
use crate::image::Program;
use crate::image::symbols::Stream;
use crate::machine::TICK;
use crate::machine::{Machine, Received};
use crate::run::coverage::Tally;
use crate::run::input::Feed;
use crate::run::strict::Reports;
use crate::run::{environment, hang};

/// How long a machine may say nothing at all after it is started. A boot takes milliseconds.
pub const BOOT_PATIENCE: Duration = Duration::from_secs(20);

/// Boots `program` on `machine`, and returns the status to exit with.
pub fn run(
    machine: &mut dyn Machine,
    program: &Program,
    bootargs: &str,
    timeout: Option<Duration>,
) -> Result<u8> {
    let mut tally = Tally::new(program);
    let status = watch(machine, program, bootargs, timeout, &mut tally)?;
    tally.save().map(|()| status)
}

fn watch(
    machine: &mut dyn Machine,
    program: &Program,
    bootargs: &str,
    timeout: Option<Duration>,
    tally: &mut Tally<'_>,
) -> Result<u8> {
    machine.boot(&program.image, &environment::bootargs(program, bootargs)?)?;
    let mut started = Stopwatch::start();
    let deferral = Deferral::begin()?;
    let mut screen = Screen::for_one(program);
    let mut feed = Feed::default();
    let (mut heard, patience) = (false, BOOT_PATIENCE * machine.slowness());
    let mut reports = Reports::default();
    loop {
        let received = machine.read(TICK)?;
        let timed_out = match timeout {
            Some(timeout) => started.elapsed() >= timeout,
            None => !heard && started.elapsed() >= patience,
        };
        let mut events = Vec::new();
        if let Received::Bytes(bytes) = &received {
            heard = true;
            events = screen.show(bytes)?;
        } else if let Received::Finding(finding) = &received {
            eprint!("{}", reports.explain(finding, program));
        }
        if timed_out || received == Received::Ended {
            events.extend(screen.finish()?);
        }
        for event in events {
            match event {
                // Input that was sent any earlier could be lost.
                Event::Boot if !feed.is_connected() => {
                    feed.connect(&program.image, &screen.splitter, machine)?;
                }
                Event::Exit(_) if reports.count() != 0 => return Ok(ABORTED),
                Event::Exit(status) => return Ok(status),
                Event::Other(words) => _ = tally.hear(&words),
                _ => {}
            }
        }

        if received == Received::Ended {
            bail!("the machine stopped or was reset before the program gave an exit status");
        } else if timed_out && !heard {
            eprintln!(
                "landingpad: timed out: nothing was heard in {} s.\n{}",
                timeout.unwrap_or(patience).as_secs_f64(),
                machine.explain_silence()
            );
            return Ok(status::TIMED_OUT);
        } else if timed_out || deferral.is_signalled() {
            screen.finish()?;
            tally.rescue(machine, &deferral);
            return Ok(give_up(machine, program, deferral, timeout));
        }
        feed.pump(&screen.splitter, machine)?;
    }
}

/// Ends a run on its `timeout`, or on a signal, in which case it does not return. It says where the
/// program is, and readies the machine for the next.
pub fn give_up(
    machine: &mut dyn Machine,
    program: &Program,
    deferral: Deferral,
    timeout: Option<Duration>,
) -> u8 {
    match timeout
        .filter(|_| !deferral.is_signalled())
        .map(|it| it.as_secs_f64())
    {
        Some(waited) => {
            eprintln!("landingpad: timed out: the program was still running after {waited} s")
        }
        None => eprintln!("\nlandingpad: interrupted"),
    }
    eprint!("{}", hang::explain(machine, program));
    if let Err(error) = machine.recover() {
        eprintln!("landingpad: {error:#}");
    }
    status::TIMED_OUT
}

/// Where a console's stream goes: the output to standard output, and the events to the caller.
pub struct Screen<'elf> {
    splitter: Splitter,
    symbols: Stream<'elf>,
    error_symbols: Stream<'elf>,
    /// Whether to hide what follows an exit, which is the firmware's output and not the program's.
    one_program: bool,
    ended: bool,
}

impl<'elf> Screen<'elf> {
    /// A screen that resolves the backtraces of the program in `elf`.
    pub fn new(elf: Option<&'elf [u8]>) -> Self {
        Self {
            splitter: Splitter::default(),
            symbols: Stream::new(elf),
            error_symbols: Stream::new(elf),
            one_program: false,
            ended: false,
        }
    }

    /// A screen for one run of `program`.
    pub fn for_one(program: &'elf Program) -> Self {
        Self {
            one_program: true,
            ..Self::new(program.elf.as_deref())
        }
    }

    /// What the stream has said of itself.
    pub fn splitter(&self) -> &Splitter {
        &self.splitter
    }

    /// Shows the output in `bytes`, and returns the events.
    pub fn show(&mut self, bytes: &[u8]) -> Result<Vec<Event>> {
        let pieces = self.splitter.push(bytes);
        self.present(pieces)
    }

    /// The same for what is still held back when the stream ends.
    pub fn finish(&mut self) -> Result<Vec<Event>> {
        let pieces = self.splitter.finish();
        let events = self.present(pieces)?;
        self.flush()?;
        Ok(events)
    }

    fn flush(&mut self) -> Result<()> {
        _ = io::stderr().write_all(&self.error_symbols.finish());
        print(&self.symbols.finish())
    }

    fn present(&mut self, pieces: impl IntoIterator<Item = Piece>) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Output(_) | Piece::Errors(_) if self.ended => {}
                Piece::Errors(bytes) => {
                    _ = io::stderr().write_all(&self.error_symbols.push(&bytes))
                }
                Piece::Output(bytes) => print(&self.symbols.push(&bytes))?,
                Piece::Event(Event::Damaged(line)) => {
                    eprintln!("landingpad: a damaged event: {line:?}")
                }
                Piece::Event(event) => {
                    self.flush()?;
                    self.ended |= self.one_program && matches!(event, Event::Exit(_));
                    events.push(event);
                }
            }
        }
        Ok(events)
    }
}

fn print(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(bytes).and_then(|()| stdout.flush());
    written.context("cannot write the program's output")
}
