//! Something that boots an Image and talks over a serial line.

pub mod cable;
mod registers;

pub mod attachments;
pub mod options;
pub mod qemu;

use std::time::Duration;

use anyhow::{Result, bail};
use landingpad_wire::input::Excess;
pub use options::Options;
pub use registers::{Registers, column};

/// How often input and the clock are looked at.
pub const TICK: Duration = Duration::from_millis(10);

/// What one read from a machine gave.
#[derive(Debug, PartialEq, Eq)]
pub enum Received {
    /// Bytes from the console, as they were sent.
    Bytes(Vec<u8>),
    /// A report of `--strict`, whose places are offsets in the Image.
    Finding(String),
    /// Nothing came in time.
    Nothing,
    /// Nothing more can come: the machine is off, or the program on it is gone.
    Ended,
}

/// An emulator, or a board at the end of a serial cable.
pub trait Machine {
    /// Starts `image` with `bootargs`. Calling it again restarts an emulator, and waits for a
    /// board to reset itself into the loader.
    fn boot(&mut self, image: &[u8], bootargs: &str) -> Result<()>;

    /// Waits at most `wait` for console output.
    fn read(&mut self, wait: Duration) -> Result<Received>;

    /// Types `bytes` at the console.
    fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// Whether [`store`](Self::store) works.
    fn can_store(&self) -> bool {
        false
    }

    /// Writes each of `pieces` at its address in the program's memory, all in one moment of the program's.
    fn store(&mut self, _pieces: &[(u64, &[u8])]) -> Result<()> {
        bail!("this machine's memory cannot be written")
    }

    /// What becomes of input for which the console's UART has no room.
    fn excess_input(&self) -> Excess {
        Excess::Waits
    }

    /// How many times longer than usual it may take to reach the program.
    fn slowness(&self) -> u32 {
        1
    }

    /// What to check when a booted image has said nothing at all.
    fn explain_silence(&self) -> String;

    /// Stops the program wherever it is. It is not meant to go on.
    fn stop(&mut self) -> Result<Box<dyn Stopped + '_>> {
        bail!("this machine cannot be stopped")
    }

    /// Ends a program that does not end by itself. An error says that the machine will not boot
    /// again without help.
    fn recover(&mut self) -> Result<()> {
        Ok(())
    }
}

/// A core of a stopped machine.
pub enum Core {
    /// It has not been started.
    Off,
    /// It runs on, since only an interrupt could stop it.
    Masked,
    /// The start of GDB's packet of its registers, as far as the mask of interrupts.
    Stopped(Vec<u8>),
}

/// A machine whose program has been stopped.
pub trait Stopped {
    /// Its cores, by number.
    fn cores(&mut self) -> Result<Vec<Core>>;

    /// Where it has `image`.
    fn base(&mut self, image: &[u8], cores: &[Core]) -> Result<u64>;

    /// The bytes at `address`, if it has them.
    fn read(&mut self, address: u64, size: usize) -> Result<Option<Vec<u8>>>;
}
