//! An emulated board that runs the serial loader, at the end of a cable that is a pty.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Write};
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use landingpad_cli::board::Board;
use landingpad_cli::machine::qemu::plugin;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::{pty, termios};

use crate::support::image;

/// A pty: what is written to `far` can be read at `path`, and the other way round.
pub struct Pty {
    pub far: File,
    /// Kept open, so that the far end is not hung up between two users.
    pub near: File,
    pub path: PathBuf,
}

impl Pty {
    /// With the settings of a terminal at a shell's prompt.
    pub fn terminal() -> Self {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let far = rustix::fs::open("/dev/ptmx", flags, Mode::empty()).unwrap();
        pty::grantpt(&far).unwrap();
        pty::unlockpt(&far).unwrap();
        let path = PathBuf::from(OsStr::from_bytes(
            pty::ptsname(&far, []).unwrap().as_bytes(),
        ));
        let near = rustix::fs::open(&path, flags, Mode::empty()).unwrap();
        Self {
            far: far.into(),
            near: near.into(),
            path,
        }
    }

    /// With no echo, like a port that nobody has open.
    pub fn port() -> Self {
        let pty = Self::terminal();
        let mut settings = termios::tcgetattr(&pty.near).unwrap();
        settings.make_raw();
        termios::tcsetattr(&pty.near, termios::OptionalActions::Now, &settings).unwrap();
        pty
    }

    /// For a command's standard input.
    pub fn input(&self) -> File {
        self.near.try_clone().unwrap()
    }

    /// Every setting, to compare.
    pub fn settings(&self) -> String {
        format!("{:?}", termios::tcgetattr(&self.near).unwrap())
    }

    /// Sends `bytes` from the far end, unless the last ones have not been read.
    pub fn offer(&mut self, bytes: &[u8]) {
        if rustix::io::ioctl_fionread(&self.near) == Ok(0) {
            self.far.write_all(bytes).unwrap();
        }
    }
}

/// Changes the bytes that pass one way along the cable.
pub type Tap = Box<dyn FnMut(&[u8]) -> Vec<u8> + Send>;

/// A tap that changes nothing.
pub fn clean() -> Tap {
    Box::new(<[u8]>::to_vec)
}

/// The emulator, which ends when this is dropped.
pub struct LoaderBoard {
    qemu: Child,
    /// Dropping the sender ends the thread.
    rester: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    pty: Pty,
}

/// The Image of the serial loader.
pub fn loader() -> PathBuf {
    image("loader", &["--loader"])
}

/// The built-in board `name`, with the loader running on it.
pub fn loader_board(name: &str) -> LoaderBoard {
    LoaderBoard::start(Pty::port(), name, &[], clean(), clean())
}

/// The same for `virt`, with a tap on each direction of the cable.
pub fn virt(to_board: Tap, to_host: Tap) -> LoaderBoard {
    LoaderBoard::start(Pty::port(), "virt", &[], to_board, to_host)
}

impl LoaderBoard {
    /// Asserts that `--strict` is silent while `work` has `loader` start one program on the board
    /// `name`. The checks cannot follow a reset, so the board stops there.
    pub fn assert_sound(loader: &Path, name: &str, work: impl FnOnce(&Self)) {
        let arguments = plugin::arguments(Board::load(name).unwrap().isa, plugin::STRICT).unwrap();
        let [option, plugin] = arguments.each_ref().map(|it| it.to_str().unwrap());
        let arguments = [option, plugin, "-no-reboot", "-no-shutdown"];
        let (sender, heard) = mpsc::channel();
        let tap = Box::new(move |bytes: &[u8]| {
            _ = sender.send(bytes.to_vec());
            bytes.to_vec()
        });
        let board = Self::running(loader, Pty::port(), name, &arguments, clean(), tap);
        work(&board);
        let heard: Vec<u8> = heard.try_iter().flatten().collect();
        let heard = String::from_utf8_lossy(&heard);
        assert!(heard.contains("landingpad/1 exit"), "{heard}");
        assert!(!heard.contains("strict: "), "{heard}");
    }

    /// Switches on a board at the far end of `pty`. `extra` arguments go to QEMU.
    pub fn start(pty: Pty, name: &str, extra: &[&str], to_board: Tap, to_host: Tap) -> Self {
        Self::running(&loader(), pty, name, extra, to_board, to_host)
    }

    /// As [`start`](Self::start), with the loader that is in the file `loader`.
    pub fn running(
        loader: &Path,
        pty: Pty,
        name: &str,
        extra: &[&str],
        to_board: Tap,
        to_host: Tap,
    ) -> Self {
        let board = Board::load(name).unwrap();
        let settings = board.qemu.unwrap();
        let mut command = Command::new(board.isa.tools.qemu);
        command
            .args(["-machine", &settings.machine])
            .args(&settings.args);
        // With a thread each, the cores that wait in a spin table would starve everything else.
        command.args([
            "-accel",
            "tcg,thread=single",
            "-display",
            "none",
            "-monitor",
            "none",
        ]);
        for _ in 0..settings.console_index() {
            command.args(["-serial", "null"]);
        }
        command.args(["-serial", "stdio"]);
        // Firmware finds the loader on a card.
        if !extra.contains(&"-bios") {
            command.arg("-kernel").arg(loader);
        }
        if let Some(tree) = &settings.tree {
            command.arg("-dtb").arg(tree.path(board.isa).unwrap());
        }
        command
            .args(extra)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        landingpad_cli::host::process::end_with_us(&mut command);
        let mut qemu = command.spawn().unwrap();
        carry(
            pty.far.try_clone().unwrap(),
            to_board,
            qemu.stdin.take().unwrap(),
        );
        carry(
            qemu.stdout.take().unwrap(),
            to_host,
            pty.far.try_clone().unwrap(),
        );
        let (stay, is_over) = mpsc::channel();
        let (process, near) = (Pid::from_child(&qemu), pty.input());
        let rester = thread::spawn(move || rest_while_unheard(process, &near, &is_over));
        let rester = Some((stay, rester));
        Self { qemu, rester, pty }
    }

    /// The value for `--port`.
    pub fn port(&self) -> &Path {
        &self.pty.path
    }
}

impl Drop for LoaderBoard {
    fn drop(&mut self) {
        if let Some((stay, rester)) = self.rester.take() {
            drop(stay);
            _ = rester.join();
        }
        let _ = self.qemu.kill();
        let _ = self.qemu.wait();
    }
}

/// An idle loader keeps a core busy, as while a program for it is built. So the emulator stands still
/// once nobody has read from the port for a second, until somebody does.
fn rest_while_unheard(qemu: Pid, near: &File, is_over: &mpsc::Receiver<()>) {
    const TICK: Duration = Duration::from_millis(50);
    const PATIENCE: u32 = 20;
    let (mut before, mut ticks) = (0, 0);
    while is_over.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
        let unread = rustix::io::ioctl_fionread(near).unwrap_or(0);
        let is_unheard = unread != 0 && unread >= mem::replace(&mut before, unread);
        if !is_unheard && ticks >= PATIENCE {
            _ = kill_process(qemu, Signal::CONT);
        }
        ticks = if is_unheard { ticks + 1 } else { 0 };
        if ticks == PATIENCE {
            _ = kill_process(qemu, Signal::STOP);
        }
    }
}

fn carry(mut from: impl Read + Send + 'static, mut tap: Tap, mut to: impl Write + Send + 'static) {
    thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            if to.write_all(&tap(&buffer[..count])).is_err() {
                break;
            }
        }
    });
}
