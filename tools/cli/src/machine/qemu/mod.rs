//! QEMU, with the console's UART on its standard input and output.

mod banner;
mod findings;
mod greeting;
pub mod plugin;
pub mod screenshot;
mod stub;
mod tree;
pub mod via;

use std::ffi::OsString;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use landingpad_isa::Isa;
use landingpad_linker::Header;
use landingpad_platform::{Platform, Tree, UartKind};
use landingpad_wire::arguments;
use rustix::process::{Pid, Signal, kill_process};

use super::{Machine, Received, Stopped, TICK};
use crate::board::{self, Board};
use crate::host::process::{end_with_us, output_of};
use crate::host::scratch::Scratch;
use crate::host::signals::Undo;
use banner::Banner;
use findings::Findings;
use greeting::Greeting;
use stub::Stub;
use tree::GivenTree;

/// The oldest release that is accepted, which is Ubuntu 22.04's.
const OLDEST: [u32; 2] = [6, 2];
/// The machines that came later, each with its first release.
const NEWER_MACHINES: [(&str, [u32; 2]); 2] = [("raspi4b", [9, 0]), ("imx8mp-evk", [10, 0])];

/// A board as QEMU emulates it. The emulator ends when this is dropped.
pub struct Qemu {
    board: String,
    isa: &'static Isa,
    has_banner: bool,
    /// What the firmware has said, if that boots a card.
    greeting: Option<Greeting>,
    args: Vec<OsString>,
    /// Where the user's own start among them.
    extra_start: usize,
    /// What is wrong with the device tree that QEMU is given, as far as the host can tell.
    tree_problem: Option<String>,
    /// The boot arguments in that tree, which QEMU keeps unless it is given others.
    tree_bootargs: String,
    folder: Scratch,
    running: Option<Running>,
}

struct Running {
    child: Arc<Mutex<Child>>,
    /// Ends the emulator.
    _end: Undo,
    stub: Option<Stub>,
    output: Receiver<Received>,
    input: Sender<Vec<u8>>,
    complaints: Option<JoinHandle<()>>,
}

/// The installed QEMU's version, which must be new enough for `board`, or with none for any board.
pub fn checked_version(board: Option<&Board>) -> Result<String> {
    let settings = board.and_then(|board| board.qemu.as_ref());
    let machine = settings.and_then(|settings| settings.machine.split(',').next());
    let newer = NEWER_MACHINES
        .iter()
        .find(|(name, _)| Some(*name) == machine);
    let oldest @ [major, minor] = newer.map_or(OLDEST, |&(_, release)| release);
    let tools = &board
        .map_or(&landingpad_isa::TARGET, |board| board.isa)
        .tools;
    let (program, package) = (tools.qemu, tools.qemu_package);
    let mut install = format!(
        "install QEMU {major}.{minor} or later (Debian and Ubuntu: {package}; Homebrew: qemu)"
    );
    if let (Some(board), Some(_)) = (board, newer) {
        install += &format!(" to emulate the board {}", board.name);
    }
    let version = version(program).context(install.clone())?;
    ensure!(
        numbers(&version).ge(oldest),
        "{program} is version {version}; {install}"
    );
    Ok(version)
}

fn version(program: &str) -> Result<String> {
    let text = output_of(Command::new(program).arg("--version"))?;
    let mut words = text.split_whitespace().skip_while(|it| *it != "version");
    Ok(words.nth(1).unwrap_or_default().into())
}

fn numbers(version: &str) -> impl Iterator<Item = u32> {
    version.split('.').map_while(|part| part.parse().ok())
}

/// The index of the serial port that the kernel will speak on, if its tree names a UART of `kind`.
fn console_index(settings: &board::Qemu, kind: Option<UartKind>) -> usize {
    let other = match (kind, settings.console.as_str()) {
        (Some(UartKind::Pl011), "mini-uart") => Some("pl011"),
        (Some(UartKind::Mini), "pl011") => Some("mini-uart"),
        _ => None,
    };
    let mut ports = settings.serial_ports.iter();
    let index = ports.position(|port| Some(port.as_str()) == other);
    index.unwrap_or(settings.console_index())
}

impl Qemu {
    /// Prepares to emulate `board`, with `tree` in place of the board's own. `extra` arguments come
    /// last, and so override the board's.
    pub fn new(board: &Board, tree: Option<&Path>, extra: &[OsString]) -> Result<Self> {
        let settings = board.qemu.as_ref().with_context(|| {
            format!(
                "QEMU cannot emulate the board {}; run on a real one with --port",
                board.name
            )
        })?;
        checked_version(Some(board))?;

        let mut args: Vec<OsString> = ["-machine", &settings.machine].map(Into::into).into();
        args.extend(settings.args.iter().map(Into::into));
        args.extend(["-display", "none", "-monitor", "none", "-no-reboot"].map(Into::into));

        let folder = Scratch::new()?;
        let tree = match tree {
            Some(path) => Some(path.to_owned()),
            None => settings
                .tree
                .as_ref()
                .map(|tree| tree.path(board.isa))
                .transpose()?,
        };
        let (mut tree_problem, mut console, mut tree_bootargs) = (None, None, String::new());
        if let Some(path) = tree {
            let tree = GivenTree::read(&path)
                .with_context(|| format!("cannot use {} as a device tree", path.display()))?;
            match tree.console {
                Ok(kind) => console = Some(kind),
                Err(problem) => tree_problem = Some(format!("{}: {problem}", path.display())),
            }
            if let Ok(tree) = Tree::new(&tree.bytes) {
                tree_bootargs = Platform::discover(tree).bootargs.into();
            }
            let copy = folder.path().join("tree.dtb");
            fs::write(&copy, tree.bytes)
                .with_context(|| format!("cannot write {}", copy.display()))?;
            args.extend(["-dtb".into(), copy.into()]);
        }
        for _ in 0..console_index(settings, console) {
            args.extend(["-serial", "null"].map(Into::into));
        }
        args.extend(["-serial", "stdio"].map(Into::into));
        args.extend_from_slice(extra);
        Ok(Self {
            board: format!("the board {}", board.name),
            isa: board.isa,
            // Other firmware may have a prompt.
            has_banner: settings.firmware_banner && !extra.iter().any(|arg| arg == "-bios"),
            greeting: None,
            extra_start: args.len() - extra.len(),
            args,
            tree_problem,
            tree_bootargs,
            folder,
            running: None,
        })
    }

    /// Has QEMU end by itself, so that a plugin gets to write its results. A program that `has_exited`
    /// is first given the time to power off.
    pub fn end(&mut self, has_exited: bool) -> Result<()> {
        if has_exited && self.ends_within(Duration::from_secs(2))? {
            return Ok(());
        }
        if let Some(running) = &self.running {
            let mut child = locked(&running.child);
            if child.try_wait()?.is_none() {
                kill_process(Pid::from_child(&child), Signal::TERM)?;
            }
        }
        let has_ended = self.ends_within(Duration::from_secs(60))?;
        ensure!(
            has_ended,
            "QEMU has not ended, a minute after it was told to"
        );
        Ok(())
    }

    fn ends_within(&mut self, patience: Duration) -> Result<bool> {
        let started = Instant::now();
        while started.elapsed() < patience {
            if self.read(TICK)? == Received::Ended {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Copies QEMU's standard error to ours, less the warnings that it gives on every sound run.
fn pass_on_complaints(stderr: impl Read) {
    const ROUTINE: [&str; 3] = [
        "warning: bcm2711 dtc: ",
        "icount sleep disabled",
        "terminating on signal",
    ];
    for line in BufReader::new(stderr).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        if !ROUTINE.iter().any(|words| line.contains(words)) {
            let _ = writeln!(io::stderr(), "{line}");
        }
    }
}

impl Machine for Qemu {
    fn boot(&mut self, image: &[u8], bootargs: &str) -> Result<()> {
        crate::build::isa::check(image, self.isa, &self.board)?;
        let program = self.isa.tools.qemu;
        self.running = None;
        let path = self.folder.path().join("Image");
        fs::write(&path, image).with_context(|| format!("cannot write {}", path.display()))?;

        let bootargs = match (bootargs, &*self.tree_bootargs) {
            ("", theirs) if !theirs.is_empty() => &format!(
                "{theirs} {}",
                arguments::marker(Header::read(image)?.version)
            ),
            _ => bootargs,
        };
        let mut command = Command::new(program);
        if self.greeting.is_none() {
            (command.arg("-kernel").arg(path)).args(["-append", bootargs]);
        }
        command.args(&self.args);
        end_with_us(&mut command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        // Ctrl-C is for us alone, so that the guest is still there to be looked at.
        command.stderr(Stdio::piped()).process_group(0);
        let stub = stub::is_free(&self.args).then(|| Stub::attach(&mut command, self.isa));
        let stub = stub.transpose().context("cannot make a socket for QEMU")?;
        let started = Undo::after(|| {
            let child = Arc::new(Mutex::new(command.spawn()?));
            Ok((Arc::clone(&child), move || {
                let mut child = locked(&child);
                let _ = child.kill().and_then(|()| child.wait());
            }))
        });
        let (shared, _end) = started.with_context(|| format!("cannot run {program}"))?;
        let mut child = locked(&shared);

        let stderr = child.stderr.take().expect("it was piped");
        let complaints = Some(thread::spawn(move || pass_on_complaints(stderr)));
        // Each pipe has a thread, so that a guest that reads no input cannot block us.
        let mut stdout = child.stdout.take().expect("it was piped");
        let (sender, output) = mpsc::sync_channel(256);
        let mut banner = Banner::new(self.has_banner);
        let mut findings = (self.args.iter().any(|arg| arg == "-plugin")).then(Findings::default);
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = stdout.read(&mut buffer) {
                let parts = match &mut findings {
                    Some(findings) => findings.push(&buffer[..count]),
                    None => vec![Received::Bytes(buffer[..count].into())],
                };
                for mut part in parts {
                    if let Received::Bytes(bytes) = &mut part {
                        *bytes = banner.push(bytes);
                    }
                    if part != Received::Bytes(Vec::new()) && sender.send(part).is_err() {
                        return;
                    }
                }
            }
            if let rest @ [_, ..] = &*banner.rest() {
                _ = sender.send(Received::Bytes(rest.into()));
            }
        });
        let mut stdin = child.stdin.take().expect("it was piped");
        let (input, typed) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || typed.iter().try_for_each(|bytes| stdin.write_all(&bytes)));

        drop(child);
        self.running = Some(Running {
            child: shared,
            _end,
            stub,
            output,
            input,
            complaints,
        });
        Ok(())
    }

    fn read(&mut self, wait: Duration) -> Result<Received> {
        let Some(running) = &mut self.running else {
            return Ok(Received::Ended);
        };
        let received = match running.output.recv_timeout(wait) {
            Ok(received) => received,
            Err(RecvTimeoutError::Timeout) => Received::Nothing,
            Err(RecvTimeoutError::Disconnected) => {
                let status = locked(&running.child).wait()?;
                // Its last words say why it failed, so they go before ours.
                running.complaints.take().map(JoinHandle::join);
                ensure!(
                    status.success(),
                    "{} failed ({status})",
                    self.isa.tools.qemu
                );
                Received::Ended
            }
        };
        match &mut self.greeting {
            Some(greeting) => greeting.filter(received),
            None => Ok(received),
        }
    }

    fn slowness(&self) -> u32 {
        if self.greeting.is_some() { 6 } else { 1 }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if let Some(running) = &self.running {
            // If QEMU has ended, the next read says so.
            let _ = running.input.send(bytes.to_vec());
        }
        Ok(())
    }

    fn can_store(&self) -> bool {
        stub::is_free(&self.args)
    }

    fn store(&mut self, pieces: &[(u64, &[u8])]) -> Result<()> {
        let stub = self.running.as_mut().and_then(|it| it.stub.as_mut());
        stub.context("QEMU's GDB stub is taken")?.store(pieces)
    }

    fn stop(&mut self) -> Result<Box<dyn Stopped + '_>> {
        let stub = self.running.as_mut().and_then(|it| it.stub.as_mut());
        let stub = stub.context("QEMU's GDB stub is taken, by GDB or by semihosting")?;
        stub.interrupt()?;
        Ok(Box::new(stub))
    }

    fn explain_silence(&self) -> String {
        if let Some(greeting) = &self.greeting {
            return format!(
                "The firmware has not reached the program, or the tree names no console that has a driver. {}",
                greeting.last_words()
            );
        }
        let rule = "The kernel finds its console in the device tree. With no tree or a damaged one it \
                    parks without touching a device, unless it was built with --board.";
        match &self.tree_problem {
            Some(problem) => format!("{rule}\nThe device tree is the cause. {problem}"),
            None => format!(
                "{rule}\nRun again with --board to hear the reason. Check that the board file's \
                 `console` is the UART that `landingpad inspect FILE.dtb` names, and that no QEMU \
                 argument halts the machine."
            ),
        }
    }
}

fn locked(child: &Mutex<Child>) -> MutexGuard<'_, Child> {
    child.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `path` as the value of one of QEMU's options, where a comma is doubled and `x:` is a protocol.
pub fn option_value(path: &Path) -> Result<String> {
    let path = std::path::absolute(path)?;
    let text = path.to_str().context("QEMU needs a path in UTF-8")?;
    Ok(text.replace(',', ",,"))
}
