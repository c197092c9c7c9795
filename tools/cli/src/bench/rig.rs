//! Boots the programs of `kernel/bench`, and reads their figures.

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use landingpad_wire::split::{Event, Piece, Splitter};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::board::Board;
use crate::image::Program;
use crate::machine::TICK;
use crate::machine::options::given;
use crate::machine::{Machine, Options, Received};
use crate::run::session::BOOT_PATIENCE;

/// One instruction is one nanosecond and one cycle, and no time passes while QEMU starts.
const COUNT_INSTRUCTIONS: [&str; 2] = ["-icount", "shift=0,sleep=off"];

/// How many times [`BOOT_PATIENCE`] a program may take. The slowest needs a few seconds.
const PATIENCE: u32 = 15;

/// A machine that counts.
pub struct Rig {
    options: Options,
    board: Option<Board>,
    machine: Box<dyn Machine>,
}

/// What the cycle counter made of a million instructions.
#[derive(Deserialize)]
struct Calibration {
    million: u64,
}

impl Rig {
    pub fn open(mut options: Options) -> Result<Self> {
        if given(&options.port).is_none() {
            options.qemu_args.extend(COUNT_INSTRUCTIONS.map(Into::into));
        }
        let (board, machine) = options.open()?;
        Ok(Self {
            options,
            board,
            machine,
        })
    }

    pub fn is_emulated(&self) -> bool {
        given(&self.options.port).is_none()
    }

    /// Whether it is QEMU's virt, whose memory can have any size.
    pub fn is_virt(&self) -> bool {
        let is_virt = |board: &Board| board.name == "virt";
        self.is_emulated() && self.options.dtb.is_none() && self.board.as_ref().is_none_or(is_virt)
    }

    /// Whether it is one of QEMU's virt machines. Under `-icount` all cores count as one clock.
    pub fn has_any_number_of_cores(&self) -> bool {
        let is_virt = |board: &Board| board.name.starts_with("virt");
        self.is_emulated() && self.options.dtb.is_none() && self.board.as_ref().is_none_or(is_virt)
    }

    /// The same emulator with one more option.
    pub fn with_qemu_args(&self, option: [&str; 2]) -> Result<Self> {
        let mut options = self.options.clone();
        options.qemu_args.extend(option.map(Into::into));
        let (board, machine) = options.open()?;
        Ok(Self {
            options,
            board,
            machine,
        })
    }

    /// Runs `program`, and returns the lines of JSON that it prints, of which there is at least one.
    pub fn run<T: DeserializeOwned>(&mut self, program: &Program, args: &str) -> Result<Vec<T>> {
        let output = self.output_of(program, args)?;
        let mut figures = Vec::new();
        for line in output.lines().filter(|line| line.starts_with('{')) {
            match serde_json::from_str(line) {
                Ok(Calibration { million }) => ensure!(
                    million == 1_000_000 || !self.is_emulated(),
                    "QEMU does not count instructions: it made {million} of a million"
                ),
                Err(_) => figures.push(
                    serde_json::from_str(line)
                        .with_context(|| format!("the benchmark's line {line:?} is damaged"))?,
                ),
            }
        }
        ensure!(
            !figures.is_empty(),
            "the benchmark printed no figures:\n{output}"
        );
        Ok(figures)
    }

    fn output_of(&mut self, program: &Program, args: &str) -> Result<String> {
        let mut program = program.clone();
        if let Some(board) = &self.board {
            program.set_board(board);
        }
        self.machine.boot(&program.image, args)?;
        let started = Instant::now();
        let (mut splitter, mut output, mut heard) = (Splitter::default(), Vec::new(), false);
        let status = 'run: loop {
            let bytes = match self.machine.read(TICK)? {
                Received::Bytes(bytes) => bytes,
                Received::Nothing | Received::Finding(_) => Vec::new(),
                Received::Ended => break None,
            };
            heard |= !bytes.is_empty();
            for piece in splitter.push(&bytes) {
                match piece {
                    Piece::Output(bytes) | Piece::Errors(bytes) => output.extend(bytes),
                    Piece::Event(Event::Exit(status)) => break 'run Some(status),
                    Piece::Event(_) => {}
                }
            }
            if !heard && started.elapsed() > BOOT_PATIENCE {
                bail!("nothing was heard.\n{}", self.machine.explain_silence());
            } else if started.elapsed() > BOOT_PATIENCE * PATIENCE {
                break None;
            }
        };
        let output = String::from_utf8_lossy(&output).into_owned();
        match status {
            Some(0) => Ok(output),
            Some(status) => bail!("the benchmark exited with status {status}:\n{output}"),
            None => bail!("the benchmark did not finish:\n{output}"),
        }
    }
}
