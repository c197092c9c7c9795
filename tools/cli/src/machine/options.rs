//! The flags that choose a machine, for every command that boots a program.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::Machine;
use super::cable::Serial;
use super::qemu::{Qemu, plugin};
use crate::board::Board;

/// The variable that stands for `--strict`.
pub const STRICT: &str = "LANDINGPAD_STRICT";
/// The answer to `--strict` with `--port`.
pub const STRICT_NEEDS_QEMU: &str = "--strict (or LANDINGPAD_STRICT) checks a program in QEMU, \
                                     and cannot apply to a board (--port or LANDINGPAD_PORT)";

/// Which machine to boot on.
#[derive(clap::Args, Clone, Debug, Default)]
#[group(skip)]
pub struct Options {
    /// The board: a name from `landingpad boards`, or a .toml file [default in QEMU: virt]
    #[arg(long, env = "LANDINGPAD_BOARD")]
    pub board: Option<OsString>,

    /// Give QEMU this device tree
    #[arg(long, value_name = "FILE")]
    pub dtb: Option<PathBuf>,

    /// Boot on the board behind this serial port, whose card holds the loader
    #[arg(long, value_name = "DEV", env = "LANDINGPAD_PORT")]
    pub port: Option<OsString>,

    /// A shell command that switches that board off and on, for when nothing else brings it back
    #[arg(long, value_name = "COMMAND", env = "LANDINGPAD_POWER_CYCLE")]
    pub power_cycle: Option<OsString>,

    /// Further arguments for QEMU
    #[arg(last = true, value_name = "QEMU ARGS")]
    pub qemu_args: Vec<OsString>,

    /// Whether silicon's rules are checked.
    #[arg(skip)]
    pub is_strict: bool,

    /// How long to wait for the loader each time, if not a minute.
    #[arg(skip)]
    pub patience: Option<Duration>,

    /// The program's instruction set, which chooses the board if none is named.
    #[arg(skip)]
    pub isa: Option<&'static landingpad_isa::Isa>,
}

/// A flag's value, unless it is empty, which is how a variable is switched off for one command.
pub fn given(value: &Option<OsString>) -> Option<&OsString> {
    value.as_ref().filter(|value| !value.is_empty())
}

/// Whether the variable [`STRICT`] asks for the checks.
pub fn is_strict_by_variable() -> Result<bool> {
    match std::env::var_os(STRICT).unwrap_or_default().to_str() {
        Some("1") => Ok(true),
        Some("" | "0") => Ok(false),
        _ => bail!("{STRICT} must be 1 or 0"),
    }
}

impl Options {
    /// The board, if one was named.
    pub fn board(&self) -> Result<Option<Board>> {
        given(&self.board).map(Board::load).transpose()
    }

    /// The board behind the port, if one was named.
    pub fn open_port(&self) -> Result<Option<Serial>> {
        let Some(port) = given(&self.port) else {
            return Ok(None);
        };
        ensure!(
            self.dtb.is_none() && self.qemu_args.is_empty(),
            "--dtb and QEMU arguments cannot apply to the board on {} (--port or LANDINGPAD_PORT)",
            port.display()
        );
        ensure!(!self.is_strict, "{STRICT_NEEDS_QEMU}");
        let mut serial = Serial::open(port.as_ref(), self.board()?, self.patience)?;
        serial.power_cycle = given(&self.power_cycle).cloned();
        Ok(Some(serial))
    }

    /// The board that was named, or else the usual one.
    pub fn emulated_board(&self) -> Result<Board> {
        let usual = self.isa.unwrap_or(&landingpad_isa::TARGET).tools.board;
        self.board()?.map_or_else(|| Board::load(usual), Ok)
    }

    /// QEMU, for that board.
    pub fn emulator(&self) -> Result<Qemu> {
        let board = self.emulated_board()?;
        let mut args = self.qemu_args.clone();
        if self.is_strict {
            args.extend(plugin::arguments(board.isa, plugin::STRICT)?);
        }
        Qemu::new(&board, self.dtb.as_deref(), &args)
    }

    /// The board, if one was named, and the machine. Give the board to `Program::set_board`.
    pub fn open(&self) -> Result<(Option<Board>, Box<dyn Machine>)> {
        let board = self.board()?;
        let machine: Box<dyn Machine> = if let Some(serial) = self.open_port()? {
            Box::new(serial)
        } else {
            Box::new(self.emulator()?)
        };
        Ok((board, machine))
    }
}
