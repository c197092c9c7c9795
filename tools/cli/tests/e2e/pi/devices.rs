//! `landingpad-pi` on QEMU's Raspberry Pis, checked from outside the guest.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Ran, image, landingpad, picture, root, run, script};

/// Each board, and the address of its GPIO block.
const BOARDS: [(&str, u64); 2] = [("rpi3", 0x3f20_0000), ("rpi4", 0xfe20_0000)];

/// Where the partition of a test's card starts.
const PARTITION: usize = 1 << 20;

fn on(board: &str, program: &Path) -> Command {
    let mut command = landingpad();
    command.arg("run").arg(program);
    command.args(["--board", board, "--timeout", "120"]);
    command.env("LANDINGPAD_STRICT", "1");
    command
}

fn example(board: &str, name: &str) -> Command {
    let args = ["kernel/examples", "--bin", name];
    on(board, &image(&format!("example-{name}"), &args))
}

/// The kernel `tools/fixtures/peripherals`, taking these steps.
fn steps(board: &str, steps: &str) -> Command {
    let mut command = on(
        board,
        &image("peripherals", &["tools/fixtures/peripherals"]),
    );
    command.args(["--append", steps]);
    command
}

/// A running guest, and a socket of ours to which its QEMU has connected.
struct Watched {
    child: Child,
    stdout: BufReader<ChildStdout>,
    printed: String,
    socket: BufReader<UnixStream>,
    _folder: TempDir,
}

impl Watched {
    /// Runs `command` with the QEMU arguments `args`, which use the character device `ours`.
    fn start(mut command: Command, args: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let listener = UnixListener::bind(&path).unwrap();
        command.args(["--", "-chardev"]);
        command.arg(format!("socket,id=ours,path={}", path.display()));
        command.args(args).stdin(Stdio::piped());
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        listener.set_nonblocking(true).unwrap();
        let socket = loop {
            if let Ok((socket, _)) = listener.accept() {
                break socket;
            }
            assert_eq!(child.try_wait().unwrap(), None, "QEMU never connected");
            std::thread::sleep(std::time::Duration::from_millis(10));
        };
        socket.set_nonblocking(false).unwrap();
        Self {
            stdout: BufReader::new(child.stdout.take().unwrap()),
            child,
            printed: String::new(),
            socket: BufReader::new(socket),
            _folder: folder,
        }
    }

    /// The same with QMP on the socket.
    fn monitored(command: Command, args: &[&str]) -> Self {
        let args = [&["-mon", "chardev=ours,mode=control"], args].concat();
        let mut guest = Self::start(command, &args);
        guest.execute("qmp_capabilities", json!({}));
        guest
    }

    /// In one write, since QEMU obeys at the last brace, and may then end.
    fn send(&mut self, message: &Value) {
        let line = format!("{message}\n");
        self.socket.get_mut().write_all(line.as_bytes()).unwrap();
    }

    fn execute(&mut self, command: &str, arguments: Value) -> Value {
        let message = json!({"execute": command, "arguments": arguments});
        self.send(&message);
        for line in (&mut self.socket).lines() {
            let reply: Value = serde_json::from_str(&line.unwrap()).unwrap();
            assert!(reply["error"].is_null(), "{message}: {reply}");
            if let Some(result) = reply.get("return") {
                return result.clone();
            }
        }
        panic!("QEMU ended before {message}");
    }

    /// The word at a physical address.
    fn peek(&mut self, address: u64) -> u32 {
        let line = json!({"command-line": format!("xp /1wx {address:#x}")});
        let text = self.execute("human-monitor-command", line);
        let (_, word) = text.as_str().unwrap().trim().rsplit_once(" 0x").unwrap();
        u32::from_str_radix(word, 16).unwrap()
    }

    fn expect(&mut self, words: &str) {
        while !self.printed.contains(words) {
            let count = self.stdout.read_line(&mut self.printed).unwrap();
            assert_ne!(count, 0, "{words:?} is missing in:\n{}", self.printed);
        }
    }

    fn press_enter(&mut self) {
        writeln!(self.child.stdin.as_ref().unwrap()).unwrap();
    }

    fn finish(mut self) -> Ran {
        self.stdout.read_to_string(&mut self.printed).unwrap();
        Ran {
            status: self.child.wait().unwrap().code(),
            stdout: self.printed.clone(),
            stderr: String::new(),
        }
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_pin_has_the_level_that_it_was_given_and_one_owner() {
    for (board, gpio) in BOARDS {
        let mut guest = Watched::monitored(steps(board, "pins"), &[]);
        for (state, levels, function) in [
            ("17 is high", 1 << 17, 1),
            ("27 is high", 1 << 27, 1),
            ("both are free", 1 << 27, 0),
        ] {
            guest.expect(state);
            assert_eq!(guest.peek(gpio + 0x34), levels, "{board}: {state}");
            for select in [gpio + 4, gpio + 8] {
                assert_eq!(guest.peek(select), function << 21, "{board}: {state}");
            }
            guest.press_enter();
        }
        guest.finish().exits(0).prints(&[
            "GPIO 17 is in use",
            "GPIO 14 belongs to the console",
            "GPIO 15 belongs to the console",
            "no GPIO 28",
            "pins: ok",
        ]);
    }
}

#[test]
fn blink_blinks_on_a_pi_and_refuses_another_board() {
    for (board, _) in BOARDS {
        run(&mut example(board, "blink"))
            .exits(0)
            .prints(&["on", "off"].repeat(3));
    }
    run(&mut example("virt", "blink"))
        .exits(1)
        .prints(&["this board is not a Raspberry Pi"]);
}

#[test]
fn thermometer_reads_what_the_sensor_was_set_to() {
    for ((board, _), (value, text)) in BOARDS
        .into_iter()
        .zip([(36_500, "36.5"), (-12_000, "-12.0")])
    {
        let sensor = "tmp105,id=sensor,bus=i2c-bus.1,address=0x48";
        let mut guest =
            Watched::monitored(example(board, "thermometer"), &["-S", "-device", sensor]);
        let setting = json!({"path": "sensor", "property": "temperature", "value": value});
        guest.execute("qom-set", setting);
        guest.send(&json!({"execute": "cont"}));
        guest.finish().exits(0).prints(&[&format!("{text} °C")]);

        run(&mut example(board, "thermometer"))
            .exits(1)
            .prints(&["no acknowledge from I2C address 0x48"]);
    }
}

#[test]
fn draw_puts_its_pixels_on_the_screen() {
    for (board, _) in BOARDS {
        let folder = tempfile::tempdir().unwrap();
        let png = folder.path().join("the, scréen.png");
        run(example(board, "draw").arg("--screenshot").arg(&png))
            .exits(0)
            .prints(&["drew 640 by 360"]);
        let (size, pixels) = picture::decode(&png);
        assert_eq!(size, [640, 360]);
        for (x, y, color) in [
            (0, 0, [255, 0, 0]),
            (320, 11, [0, 255, 0]),
            (639, 0, [0, 0, 255]),
            (320, 12, [16, 24, 48]),
            (319, 60, [255, 176, 0]),
            (319, 149, [255, 255, 255]),
            (639, 359, [16, 24, 48]),
        ] {
            assert_eq!(pixels[3 * (640 * y + x)..][..3], color, "{board}: {x}, {y}");
        }
    }
}

/// A tool of Debian's, which keeps some where only root's PATH looks.
fn tool(name: &str) -> Command {
    let mut command = Command::new(name);
    let path = std::env::var("PATH").unwrap();
    command.env("PATH", format!("{path}:/usr/sbin:/sbin"));
    command
}

/// A card of `size` bytes with a 40 MiB FAT32 volume, and that volume's name for mtools.
fn card(folder: &Path, size: u64) -> (PathBuf, String) {
    let (path, table) = (folder.join("a: cärd,1.img"), folder.join("table"));
    File::create(&path).unwrap().set_len(size).unwrap();
    fs::write(&table, "start=1MiB, size=40MiB, type=c").unwrap();
    run(tool("sfdisk").arg(&path).stdin(File::open(table).unwrap())).exits(0);
    let format = ["-F32", "-s1", "-nLABEL", "--offset=2048"];
    run(tool("mkfs.fat").args(format).arg(&path).arg("40960")).exits(0);
    let volume = format!("{}@@{PARTITION}", path.display());
    let copy = ["-i", &volume, "LICENSE-MIT", "::A long name.txt"];
    run(tool("mcopy").current_dir(root()).args(copy)).exits(0);
    run(tool("mmd").args(["-i", &volume, "::LOGS"])).exits(0);
    (path, volume)
}

#[test]
fn a_file_that_the_guest_wrote_is_on_a_sound_card() {
    // Up to 2 GiB a card counts in bytes, and above that in sectors.
    for (board, size) in [("rpi3", 64 << 20), ("rpi4", 64 << 20), ("rpi4", 4 << 30)] {
        let folder = tempfile::tempdir().unwrap();
        let (path, volume) = card(folder.path(), size);
        run(steps(board, "sectors file").arg("--card").arg(&path))
            .exits(0)
            .prints(&[
                &format!("{} sectors", size / 512),
                "sectors: ok",
                "file: ok",
            ]);

        let read = tool("mtype").args(["-i", &volume, "::COUNT.BIN"]).output();
        let expected: Vec<u8> = (0..5000u32).flat_map(u32::to_le_bytes).collect();
        assert!(read.unwrap().stdout == expected, "{board}");
        let mut bytes = vec![0; PARTITION + (40 << 20)];
        File::open(&path).unwrap().read_exact(&mut bytes).unwrap();
        let sectors = b"\0abc\0".map(|letter| [letter; 512]);
        assert!(bytes[4 * 512..9 * 512] == *sectors.as_flattened());
        let alone = folder.path().join("volume");
        fs::write(&alone, &bytes[PARTITION..]).unwrap();
        let checked = run(tool("fsck.fat").arg("-n").arg(alone));
        assert_eq!(checked.exits(0).stdout.lines().count(), 2, "{checked:?}");

        let listed = run(example(board, "files").arg("--card").arg(&path));
        let names: Vec<_> = listed.exits(0).stdout.lines().collect();
        assert!(names.ends_with(&["A long name.txt", "LOGS/", "COUNT.BIN"]));
        assert!(!names.contains(&"LABEL"));
    }
}

#[test]
fn crashlog_prints_at_the_next_boot_what_it_has_saved() {
    let folder = tempfile::tempdir().unwrap();
    let (path, volume) = card(folder.path(), 64 << 20);
    let boot = || run(example("rpi3", "crashlog").arg("--card").arg(&path));
    let saved = || run(tool("mtype").args(["-i", &volume, "::CRASH.TXT"]));
    let first = boot();
    first
        .exits(101)
        .prints(&["the index is 3", "crashlog::main"]);
    saved().prints(&["panicked at ", "the index is 3", "backtrace (build "]);
    let expected = format!("The last run crashed:\n{}", first.stdout);
    assert_eq!(boot().exits(0).stdout, expected);
    saved().exits(1);
}

#[test]
fn the_other_devices_work_or_say_why_not() {
    let rng = ["rng: ok", "rng: the random number generator is not in"];
    for (((board, _), revision), rng) in BOARDS.into_iter().zip(["a02082", "b03115"]).zip(rng) {
        let eeprom = "at24c-eeprom,bus=i2c-bus.1,address=0x50,rom-size=4096";
        let mut command = steps(board, "firmware eeprom spi edges led pwm file rng");
        run(command.args(["--", "-device", eeprom]))
            .exits(0)
            .prints(&[
                &format!("revision {revision}"),
                "25 degrees",
                "700000000 Hz",
                "Err(no acknowledge from I2C address 0x51)",
                "Ok(())",
                "Forty-one bytes that outgrow a small FIFO",
                "spi: ok",
                "edges: timed out waiting for an edge",
                "led: ok",
                "pwm: timed out waiting for the PWM clock to start",
                "file: no SD card is in the slot",
                rng,
            ]);
        run(&mut steps(board, "watchdog"))
            .exits(125)
            .complains(&["was reset before the program gave an exit status"]);
    }
}

#[test]
fn the_spare_uart_talks_both_ways() {
    for (board, _) in BOARDS {
        // QEMU's first serial port is the PL011, which the usual board files leave unconnected.
        let folder = tempfile::tempdir().unwrap();
        let wired = folder.path().join("wired.toml");
        let usual = fs::read_to_string(root().join(format!("boards/{board}.toml"))).unwrap();
        let ports = "args = ['-serial', 'chardev:ours']\nserial-ports = [";
        fs::write(&wired, usual.replace("serial-ports = [\"pl011\",", ports)).unwrap();
        let mut guest = Watched::start(steps(wired.to_str().unwrap(), "uart"), &[]);
        let uart = guest.socket.get_mut();
        let mut line = [0; 6];
        uart.read_exact(&mut line).unwrap();
        assert_eq!(&line, b"name?\n");
        uart.write_all(b"tux!\n").unwrap();
        uart.read_exact(&mut line[..5]).unwrap();
        assert_eq!(&line[..5], b"TUX!\n");
        guest
            .finish()
            .prints(&["uart: timed out waiting for input"]);
    }
}

#[test]
fn run_refuses_a_card_or_a_screenshot_that_cannot_work() {
    let folder = tempfile::tempdir().unwrap();
    let card = folder.path().join("card.img");
    let refuses = |command: &mut Command, words| {
        run(command).exits(125).complains(&[words]);
    };
    let with_card = |board, card: &Path| {
        let mut command = steps(board, "");
        command.arg("--card").arg(card);
        command
    };
    refuses(&mut with_card("rpi3", &card), "card.img: No such file");
    refuses(&mut with_card("rpi3", folder.path()), "a regular file");
    fs::write(&card, [7; 3000]).unwrap();
    refuses(&mut with_card("rpi3", &card), "truncate -s 4096");
    fs::write(&card, [7; 4096]).unwrap();
    refuses(&mut with_card("virt", &card), "--board rpi3");
    let mut both = with_card("rpi3", &card);
    refuses(both.arg("--screenshot").arg(&card), "would be lost");
    assert_eq!(fs::read(&card).unwrap(), [7; 4096]);

    // A reset must still end the run, though QEMU is told to outlive the machine.
    let mut reset = steps("rpi3", "watchdog");
    let picture = folder.path().join("screen.png");
    refuses(reset.arg("--screenshot").arg(picture), "was reset");
}

#[test]
fn run_opens_a_window_if_its_qemu_has_one() {
    for (kinds, words) in [("sdl", "-display sdl"), ("curses", "qemu-system-gui")] {
        let folder = tempfile::tempdir().unwrap();
        let qemu = folder.path().join("qemu-system-aarch64");
        let lines = format!(
            "case $1 in --version) echo version 10.0.0;; \
             -display) echo none; echo {kinds};; *) echo \"$*\" >&2;; esac"
        );
        script(&qemu, &lines);
        let mut command = example("rpi3", "draw");
        command.env_remove("LANDINGPAD_STRICT");
        run(command.arg("--screen").env("PATH", folder.path())).complains(&[words]);
    }
}
