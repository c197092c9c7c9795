//! One run of a program: passes its output and input through, and finds out how it ended.

use std::io::{self, Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use landingpad_wire::split::{Event, Piece, Splitter};

use crate::machine::{Machine, Received};
use crate::program::Program;
use crate::status;

/// How long a machine may say nothing at all after it is started. A boot takes milliseconds.
pub const BOOT_PATIENCE: Duration = Duration::from_secs(20);

/// How often input and the clock are looked at.
const TICK: Duration = Duration::from_millis(10);

/// Boots `program` on `machine`, and returns the status to exit with.
pub fn run(
    machine: &mut dyn Machine,
    program: &Program,
    bootargs: &str,
    timeout: Option<Duration>,
) -> Result<u8> {
    machine.boot(&program.image, bootargs)?;
    let started = Instant::now();
    let mut splitter = Splitter::default();
    let mut input = None;
    let mut heard = false;
    loop {
        let received = machine.read(TICK)?;
        let timed_out = match timeout {
            Some(timeout) => started.elapsed() >= timeout,
            None => !heard && started.elapsed() >= BOOT_PATIENCE,
        };
        let mut pieces = Vec::new();
        if let Received::Bytes(bytes) = &received {
            heard = true;
            pieces = splitter.push(bytes);
        }
        if timed_out || received == Received::Ended {
            pieces.extend(splitter.finish());
        }
        for piece in pieces {
            match piece {
                Piece::Output(bytes) => show(&bytes)?,
                // Input that was sent any earlier could be lost.
                Piece::Event(Event::Boot) => input = input.or_else(|| Some(standard_input())),
                Piece::Event(Event::Exit(status)) => return Ok(status),
                Piece::Event(Event::Damaged(line)) => {
                    eprintln!("landingpad: a damaged event: {line:?}")
                }
                Piece::Event(Event::Other(_)) => {}
            }
        }

        if received == Received::Ended {
            bail!("the machine stopped or was reset before the program gave an exit status");
        } else if timed_out {
            let waited = timeout.unwrap_or(BOOT_PATIENCE).as_secs_f64();
            if heard {
                eprintln!("landingpad: timed out: the program was still running after {waited} s");
            } else {
                eprintln!(
                    "landingpad: timed out: nothing was heard in {waited} s.\n{}",
                    machine.explain_silence()
                );
            }
            return Ok(status::TIMED_OUT);
        }
        for bytes in input.iter().flat_map(|input| input.try_iter().take(1)) {
            machine.write(&bytes)?;
        }
    }
}

fn show(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout
        .write_all(bytes)
        .and_then(|()| stdout.flush())
        .context("cannot write the program's output")
}

/// What is typed or piped, as it comes.
fn standard_input() -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(1);
    thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(count @ 1..) = io::stdin().read(&mut buffer) {
            if sender.send(buffer[..count].to_vec()).is_err() {
                break;
            }
        }
    });
    receiver
}
