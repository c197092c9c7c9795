//! The console on the screen, read back from the pixels.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;

use super::aftermath::{builds, outlives};
use crate::support::emulator::Machine;
use crate::support::picture::Picture;
use crate::support::{Ran, assert_in_order, image, landingpad, run};

const LAST_LINES: &str = "line 98\nline 99\ncafé    ¿ 20 °C\n";

/// What is given to the probe, its status, and what the screen then shows.
const CASES: [(&str, i32, &[&str]); 3] = [
    ("text", 0, &[LAST_LINES]),
    (
        "text panic",
        101,
        &[
            LAST_LINES,
            "sensor 7 is lost\nuncaught panic\nbacktrace (",
            "  0: +0x",
        ],
    ),
    (
        "text fault",
        134,
        &[
            "fault: null pointer: ",
            ", at 0x18\n ESR ",
            "SPSR",
            "  0: +0x",
        ],
    ),
];

fn screenshot(command: &mut Command, status: i32) -> Picture {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("screen.png");
    run(command.args(["--timeout=300", "--screenshot"]).arg(&file)).exits(status);
    Picture::read(&file)
}

#[track_caller]
fn assert_shows(picture: &Picture, status: i32, parts: &[&str]) -> String {
    let text = picture.text();
    assert_in_order(&text, parts);
    let last = format!("\n[The program has ended with status {status}]");
    assert!(
        text.ends_with(&last) && !text.contains("landingpad/1"),
        "{text}"
    );
    text
}

fn on_a_pi(program: &Path, how: &str) -> Command {
    let mut command = landingpad();
    command.arg("run").arg(program);
    command.args(["--board=rpi3", "--append", how]);
    command
}

#[test]
fn a_pi_shows_text_a_panic_and_a_fault() {
    for (how, status, parts) in CASES {
        let mut command = on_a_pi(&builds()[0], how);
        command.args((how == "text panic").then_some("--strict"));
        let picture = screenshot(&mut command, status);
        assert_eq!(picture.size, [1280, 720]);
        assert_shows(&picture, status, parts);
    }
    let mut on_a_pi_4 = landingpad();
    on_a_pi_4.arg("run").arg(&builds()[0]);
    on_a_pi_4.args(["--board=rpi4", "--append=text"]);
    assert_shows(&screenshot(&mut on_a_pi_4, 0), 0, &[LAST_LINES]);
}

#[test]
fn uefis_framebuffer_shows_text_a_panic_and_a_fault() {
    let folder = tempfile::tempdir().unwrap();
    let card = folder.path().join("card.img");
    for (how, status, parts) in CASES {
        let mut make = landingpad();
        make.arg("image").arg(&builds()[0]);
        run(make
            .args(["--board=virt", "--append", how, "-o"])
            .arg(&card))
        .exits(0);
        let mut boot = landingpad();
        boot.arg("run")
            .arg(&card)
            .args(["--via=uefi", "--board=virt"]);
        assert_shows(&screenshot(&mut boot, status), status, parts);
    }
}

#[test]
fn a_program_takes_a_pis_screen_and_its_failure_takes_that_back() {
    let program = image(
        "peripherals-screen",
        &["tools/fixtures/peripherals", "--screen"],
    );
    let picture = screenshot(&mut on_a_pi(&program, "screen"), 0);
    assert_eq!(picture.size, [64, 48]);
    assert!(picture.is_white.iter().all(|&it| it == Some(true)));
    let picture = screenshot(&mut on_a_pi(&program, "screen crash"), 101);
    assert_shows(&picture, 101, &["screen: ok\n", "no such step: crash"]);
}

/// `virt`, with its RAM in a file, and a framebuffer of 640 by 400 pixels in that.
struct WithScreen {
    machine: Machine,
    ram: File,
    bytes: usize,
}

impl WithScreen {
    const OFFSET: u64 = 0x600_0000;

    fn new(is_riscv: bool, format: &str, bytes: usize, edits: &str) -> Self {
        let (machine, start) = match is_riscv {
            true => (Machine::of("qemu-system-riscv64", "-M virt"), 0x8000_0000),
            false => (Machine::virt(), 0x4000_0000),
        };
        let (address, pitch) = (start + Self::OFFSET, 640 * bytes + 16);
        let reg = format!("reg = <0 {address} 0 {}>;", 400 * pitch);
        let cells = "#address-cells = <2>; #size-cells = <2>; ranges;";
        let machine = machine.option("-smp", "2").edit_tree(&format!(
            "/ {{ reserved-memory {{ {cells} pixels {{ {reg} }}; }};
                chosen {{ {cells} framebuffer {{ compatible = \"simple-framebuffer\"; {reg}
                    width = <640>; height = <400>; stride = <{pitch}>; format = \"{format}\"; }}; }};
                {edits} }};"
        ));
        let ram = File::open(machine.write("ram", "")).unwrap();
        let backend = "memory-backend-file,id=ram,size=128M,mem-path=ram,share=on";
        let machine = (machine.option("-object", backend)).option("-M", "memory-backend=ram");
        Self {
            machine,
            ram,
            bytes,
        }
    }

    fn plain() -> Self {
        Self::new(false, "a8r8g8b8", 4, "")
    }

    /// Runs until the exit, or with "off" in `how` until the power goes.
    fn run(self, program: &Path, how: &str) -> (Ran, Picture) {
        let running = self.machine.option("-append", how).boot(program);
        let ran = match how.starts_with("off") {
            true => running.until_off(),
            false => running.until_exit(),
        };
        let pitch = 640 * self.bytes + 16;
        let mut memory = vec![0; 400 * pitch];
        self.ram.read_exact_at(&mut memory, Self::OFFSET).unwrap();
        (ran, Picture::of(&memory, [640, 400], pitch, self.bytes))
    }
}

#[test]
fn a_trees_framebuffer_is_enough_for_a_console() {
    let no_uart = "pl011@9000000 { compatible = \"vendor,uart\"; };";
    let (ran, picture) =
        WithScreen::new(false, "r5g6b5", 2, no_uart).run(&builds()[0], "off text abort");
    assert_eq!(ran.stdout, "");
    assert_shows(
        &picture,
        134,
        &[LAST_LINES, "abort: the program called abort"],
    );
    let (_, picture) = WithScreen::new(true, "r8g8b8", 3, "").run(&builds()[1], "interrupts text");
    assert_shows(&picture, 0, &[LAST_LINES]);
}

#[test]
fn a_long_report_keeps_its_first_line_over_what_the_program_drew() {
    let (_, picture) = WithScreen::plain().run(&builds()[0], "text draw");
    assert!(picture.is_white.iter().all(|&it| it == Some(true)));
    let (_, picture) = WithScreen::plain().run(&builds()[0], "text draw overflow");
    let text = assert_shows(&picture, 134, &[]);
    assert!(
        text.trim_start().starts_with("fault: stack overflow"),
        "{text}"
    );
}

#[test]
fn the_board_stays_on_under_a_report() {
    outlives(WithScreen::plain().machine, "outlive panic");
}

#[test]
fn an_armed_watchdog_still_resets_a_board_that_shows_a_report() {
    let block = "pm { compatible = \"brcm,bcm2712-pm\"; reg = <0 0x47000000 0 0x308>; };";
    let machine = WithScreen::new(false, "a8r8g8b8", 4, block).machine;
    let machine = machine.option("-append", "watched panic");
    let mut running = machine.boot(&builds()[0]);
    running.until(|ran| ran.stdout.matches("is lost").count() > 1);
}

#[test]
fn a_handlers_text_appears_by_itself_and_painting_delays_no_timer() {
    let mut screen = WithScreen::plain();
    screen.machine = screen.machine.option("-icount", "shift=0,sleep=off");
    // Once the program has the screen, nothing more is painted, not even at the end.
    let (ran, picture) = screen.run(&builds()[0], "lateness handler leave");
    assert!(
        picture.text().ends_with("\nfrom a handler"),
        "{}",
        picture.text()
    );
    let (_, rest) = ran.exits(0).stdout.split_once("late by ").unwrap();
    // The limit is that of a program without a screen.
    for instructions in rest.split(' ').take(2).map(|it| it.parse().unwrap()) {
        assert!((1..=1000).contains(&instructions), "{rest}");
    }
}
