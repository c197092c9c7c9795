//! Plain QEMU, with none of our tools between it and the test.

use std::ffi::OsStr;
use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use landingpad_cli::card::firmware;
use landingpad_cli::machine::qemu::plugin;
use landingpad_isa::Isa;
use landingpad_wire::split::{Event, Piece, Splitter};
use tempfile::TempDir;

use crate::support::{Ran, run};

/// Only a hang takes this long, however loaded the machine is.
const PATIENCE: Duration = Duration::from_secs(300);

/// A machine that is still to be started, and a folder for its files.
pub struct Machine {
    command: Command,
    folder: TempDir,
    tree: Option<PathBuf>,
    /// Which of QEMU's serial ports the test listens to.
    port: Option<usize>,
}

impl Machine {
    /// The machine that the words of `args` describe.
    pub fn new(args: &str) -> Self {
        Self::of("qemu-system-aarch64", args)
    }

    /// The same in another `emulator`.
    pub fn of(emulator: &str, args: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(emulator);
        command
            .current_dir(&folder)
            .args(["-display", "none", "-monitor", "none", "-nic", "none"]);
        command.args(args.split_whitespace());
        Self {
            command,
            folder,
            tree: None,
            port: Some(0),
        }
    }

    /// The machine that `landingpad run` uses.
    pub fn virt() -> Self {
        Self::new("-M virt -cpu cortex-a72")
    }

    /// The Raspberry Pi `model`, 3 or 4, with its real tree, heard on the mini UART.
    pub fn pi(model: u8) -> Self {
        let tree = if model == 3 {
            "bcm2710-rpi-3-b.dtb"
        } else {
            "bcm2711-rpi-4-b.dtb"
        };
        let machine = Self::new(&format!("-M raspi{model}b")).port(Some(1));
        machine.with_tree(&firmware::tree(tree).unwrap())
    }

    /// Gives it a copy of the tree at `path`.
    pub fn with_tree(self, path: &Path) -> Self {
        let tree = Some(self.write("tree.dtb", fs::read(path).unwrap()));
        Self { tree, ..self }
    }

    /// Listens to another serial port, or to none.
    pub fn port(self, port: Option<usize>) -> Self {
        Self { port, ..self }
    }

    pub fn option(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.arg(name).arg(value);
        self
    }

    /// Loads the plugin as `--strict` does. A report then fails the test.
    pub fn strict(mut self) -> Self {
        let is_it = |isa: &Isa| self.command.get_program() == isa.tools.qemu;
        let arguments = plugin::arguments(Isa::find(is_it).unwrap(), plugin::STRICT);
        self.command.args(arguments.unwrap());
        self
    }

    /// Makes a file in the folder that QEMU runs in.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Assembles `source` to raw code.
    pub fn assemble(&self, source: &str) -> Vec<u8> {
        self.write("code.s", format!("{source}\n"));
        for (tool, args) in [
            ("as", "code.s -o code.o"),
            ("objcopy", "-O binary code.o code"),
        ] {
            let mut command = Command::new(format!("aarch64-linux-gnu-{tool}"));
            run(command.current_dir(&self.folder).args(args.split(' '))).exits(0);
        }
        fs::read(self.folder.path().join("code")).unwrap()
    }

    /// Boots `image` at `address` through a bootloader that only runs `code`. QEMU's `option`,
    /// `-kernel` or `-bios`, starts that.
    pub fn with_loader(self, option: &str, code: &str, image: &[u8], address: u64) -> Self {
        let loader = self.assemble(&format!("{code}\nldr x4, ={address}\nbr x4"));
        let loader = self.write("loader", loader);
        self.load(address, image).option(option, loader)
    }

    /// Puts `bytes` into RAM before the machine starts.
    pub fn load(self, address: u64, bytes: impl AsRef<[u8]>) -> Self {
        self.write(&format!("{address:x}"), bytes);
        self.option(
            "-device",
            format!("loader,file={address:x},addr={address:#x},force-raw=on"),
        )
    }

    /// The file of the tree that the machine will get. Unless it has one, that is QEMU's own.
    pub fn tree(&mut self) -> &Path {
        self.tree.get_or_insert_with(|| {
            let mut dump = Command::new(self.command.get_program());
            dump.current_dir(&self.folder).args(self.command.get_args());
            run(dump.args(["-M", "dumpdtb=tree.dtb"])).exits(0);
            self.folder.path().join("tree.dtb")
        })
    }

    /// Merges `source`, in the syntax of a `.dts` file, into the machine's tree.
    pub fn edit_tree(mut self, source: &str) -> Self {
        let tree = self.tree().to_owned();
        edit_tree(&tree, source, &tree);
        self
    }

    /// Starts `image` as QEMU starts Linux.
    pub fn boot(self, image: &Path) -> Running {
        self.option("-kernel", image).start()
    }

    pub fn start(mut self) -> Running {
        if let Some(tree) = &self.tree {
            self.command.arg("-dtb").arg(tree);
        }
        for port in 0..=self.port.unwrap_or(0) {
            self.command.args([
                "-serial",
                if Some(port) == self.port {
                    "stdio"
                } else {
                    "null"
                },
            ]);
        }
        let complaints = fs::File::create(self.folder.path().join("stderr")).unwrap();
        self.command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(complaints);
        let mut child = self.command.spawn().unwrap();
        let (mut stdout, (sender, output)) = (child.stdout.take().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = stdout.read(&mut buffer) {
                let _ = sender.send(buffer[..count].to_vec());
            }
        });
        let (splitter, deadline) = (Splitter::default(), Instant::now() + PATIENCE);
        Running {
            machine: self,
            child,
            output,
            splitter,
            deadline,
            heard: Vec::new(),
            status: None,
        }
    }
}

/// Writes the tree at `from` to `to`, with `source` merged into it.
pub fn edit_tree(from: &Path, source: &str, to: &Path) {
    let dtc = |args: &str| {
        let mut dtc = Command::new("dtc");
        dtc.args(args.split(' '));
        dtc
    };
    let (original, edited) = (
        run(dtc("-q -I dtb -O dts").arg(from)),
        to.with_extension("dts"),
    );
    fs::write(&edited, format!("{}\n{source}", original.exits(0).stdout)).unwrap();
    run(dtc("-q -I dts -O dtb -o").arg(to).arg(edited)).exits(0);
}

/// A machine that runs until this is dropped.
pub struct Running {
    machine: Machine,
    child: Child,
    output: Receiver<Vec<u8>>,
    splitter: Splitter,
    deadline: Instant,
    heard: Vec<u8>,
    status: Option<u8>,
}

impl Running {
    /// Takes in more output, and returns false if QEMU has ended.
    fn listen(&mut self) -> bool {
        let mut bytes = match self
            .output
            .recv_timeout(self.deadline.saturating_duration_since(Instant::now()))
        {
            Ok(bytes) if Instant::now() < self.deadline => bytes,
            Err(RecvTimeoutError::Disconnected) => return false,
            _ => panic!(
                "{:?} hangs after:\n{}",
                self.machine.command,
                self.so_far().stdout
            ),
        };
        bytes.extend(self.output.try_iter().take(1 << 16).flatten());
        for piece in self.splitter.push(&bytes) {
            match piece {
                Piece::Output(bytes) | Piece::Errors(bytes) => self.heard.extend(bytes),
                Piece::Event(Event::Exit(status)) => self.status = Some(status),
                Piece::Event(_) => {}
            }
        }
        true
    }

    fn so_far(&self) -> Ran {
        Ran {
            status: self.status.map(i32::from),
            stdout: String::from_utf8_lossy(&self.heard).replace("\r\n", "\n"),
            stderr: fs::read_to_string(self.machine.folder.path().join("stderr")).unwrap(),
        }
    }

    /// Waits until `done` accepts what the machine has said.
    pub fn until(&mut self, done: impl Fn(&Ran) -> bool) -> Ran {
        loop {
            let ran = self.so_far();
            if done(&ran) {
                return ran;
            }
            assert!(
                self.listen(),
                "QEMU ended early:\n{}\n{}",
                ran.stdout,
                self.so_far().stderr
            );
        }
    }

    /// Waits for `prompt`, and then types `text`.
    pub fn answer(mut self, prompt: &str, text: &str) -> Self {
        self.until(|ran| ran.stdout.contains(prompt));
        self.child
            .stdin
            .as_ref()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
        self
    }

    /// Waits for the exit status of a program that has no way to power off.
    pub fn until_exit(mut self) -> Ran {
        self.until(|ran| ran.status.is_some())
    }

    /// Waits for the program to power the machine off. The status is the one that it sent.
    pub fn until_off(mut self) -> Ran {
        while self.listen() {}
        let ran = self.so_far();
        assert!(!ran.stdout.contains("strict: "), "{}", ran.stdout);
        assert!(
            self.child.wait().unwrap().success(),
            "{}\n{}",
            ran.stdout,
            ran.stderr
        );
        ran
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
