//! A program that does not end says where it is, and its board comes back.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::process::Signal;

use crate::support::cable::{LoaderBoard, Pty, clean, loader, loader_board};
use crate::support::job::{Job, once_there, settle};
use crate::support::project::Project;
use crate::support::{Ran, landingpad, probe, run, with_monitor_on};

const BOARDS: [&str; 3] = ["virt", "rpi3", "rpi4"];

/// It is optimised, since an emulated UART takes ten seconds over a debug build.
pub fn hangs() -> PathBuf {
    probe("hangs", &["--monitor", "--release"])
}

fn command(how: &str) -> Command {
    let mut command = landingpad();
    command.arg("run").arg(hangs()).args(["--append", how]);
    command
}

fn on(board: &LoaderBoard, how: &str) -> Command {
    let mut command = command(how);
    command.arg("--port").arg(board.port());
    command
}

/// Presses Ctrl-C once the program hangs, which no fixed timeout could be sure of.
pub fn interrupted(command: &mut Command) -> Ran {
    let mut job = Job::start(command.args(["--timeout", "120"]));
    job.until("ready\n");
    settle();
    job.interrupt(Signal::INT)
}

/// What is said of one core or thread.
#[track_caller]
fn part<'a>(ran: &'a Ran, title: &str) -> &'a str {
    let Some((_, rest)) = ran.stderr.split_once(title) else {
        panic!("{title:?} is missing in:\n{}", ran.stderr);
    };
    let ends = ["\ncore ", "\nthread ", "\nthe "].map(|next| rest.find(next));
    &rest[..ends.into_iter().flatten().min().unwrap_or(rest.len())]
}

#[track_caller]
pub fn assert_names(ran: &Ran, title: &str, functions: &[&str]) {
    crate::support::assert_in_order(part(ran, title), functions);
}

pub fn assert_loop(ran: &Ran) {
    let frames = ["hangs::endless_loop", "hangs.rs:", "hangs::main"];
    assert_names(ran, "core 0, interrupts on:", &frames);
}

pub fn assert_deadlock(ran: &Ran) {
    assert_names(ran, "core 0, ", &["lock", "hangs::takes_first_first"]);
    assert_names(ran, "core 1, ", &["lock", "hangs::takes_second_first"]);
}

pub fn assert_storm(ran: &Ran) {
    ran.prints(&[
        "interrupt storm: the line of `",
        "is switched off",
        "hangs::never_lowers_its_line\n",
        "ready",
    ]);
    assert_loop(ran);
}

pub fn assert_threads(ran: &Ran) {
    assert_names(ran, "core 0, interrupts on:", &["hangs::endless_loop"]);
    assert_names(ran, "thread 1", &["hangs::waits_for_good"]);
    assert!(!ran.stderr.contains("thread 2"), "{}", ran.stderr);
}

#[test]
fn each_kind_names_its_function_in_qemu() {
    for board in BOARDS {
        let hang = |how| interrupted(command(how).args(["--board", board]));
        assert_loop(&hang("loop"));
        assert_names(
            &hang("masked"),
            "core 0, interrupts masked:",
            &["hangs::endless_loop", "hangs::main"],
        );
        assert_deadlock(&hang("deadlock"));
        assert_storm(&hang("storm"));
    }
}

#[test]
fn threads_and_the_code_under_a_handler_are_shown() {
    let ran = interrupted(&mut command("threads"));
    assert_threads(&ran);
    let ran = interrupted(&mut command("handler"));
    assert_names(
        &ran,
        "core 0, interrupts masked:",
        &["hangs::endless_loop", "landingpad_interrupt", "hangs::main"],
    );
}

#[test]
fn a_timeout_says_the_same_of_a_release_build_that_has_no_monitor() {
    let ran = once_there(3, "endless_loop", |timeout| {
        let mut command = landingpad();
        command.arg("run").arg(probe("hangs", &["--release"]));
        run(command.args(["--append", "masked", "--timeout", timeout]))
    });
    ran.exits(124).complains(&[
        "timed out",
        "core 0, interrupts masked:",
        "hangs::endless_loop",
    ]);
    assert!(!ran.stderr.contains("core 1"), "{}", ran.stderr);
}

fn assert_is_back(board: &LoaderBoard) {
    run(on(board, "well").args(["--timeout", "120"]))
        .exits(0)
        .prints(&["well"]);
}

fn comes_back_after_each_kind(name: &str) {
    hangs();
    let board = loader_board(name);
    // Each run is the proof that the board has come back from the one before.
    let hang = |how| interrupted(&mut on(&board, how));
    assert_loop(&hang("loop"));
    hang("masked").complains(&[
        "core 0, interrupts masked: it cannot be stopped",
        "core 3, interrupts on",
    ]);
    assert_deadlock(&hang("deadlock"));
    assert_storm(&hang("storm"));
    if name == "virt" {
        assert_threads(&hang("threads"));
    }
    assert_is_back(&board);
}

#[test]
fn over_the_cable_each_kind_is_named_and_virt_comes_back() {
    comes_back_after_each_kind("virt");
}

#[test]
fn over_the_cable_each_kind_is_named_and_raspi3b_comes_back() {
    comes_back_after_each_kind("rpi3");
}

#[test]
fn over_the_cable_each_kind_is_named_and_raspi4b_comes_back() {
    comes_back_after_each_kind("rpi4");
}

/// A board of one core, which QEMU resets when the file `switch` appears.
fn with_a_switch(folder: &Path, switch: &Path, test: impl FnOnce(&LoaderBoard)) {
    use std::io::Write;
    use std::os::unix::net::UnixListener;

    let socket = folder.join("monitor");
    let listener = UnixListener::bind(&socket).unwrap();
    let monitor = format!("unix:{}", socket.display());
    let board = LoaderBoard::start(
        Pty::port(),
        "virt",
        &["-smp", "1", "-monitor", &monitor],
        clean(),
        clean(),
    );
    let (mut qemu, _) = listener.accept().unwrap();
    let (alive, ended) = mpsc::channel::<()>();
    let switch = switch.to_owned();
    thread::spawn(move || {
        while ended.recv_timeout(Duration::from_millis(20)) == Err(mpsc::RecvTimeoutError::Timeout)
        {
            if fs::remove_file(&switch).is_ok() {
                qemu.write_all(b"system_reset\n").unwrap();
            }
        }
    });
    test(&board);
    drop(alive);
}

#[test]
fn a_board_that_no_break_in_reaches_is_reported_or_has_its_power_cycled() {
    hangs();
    loader();
    let folder = tempfile::tempdir().unwrap();
    let switch = folder.path().join("the switch");
    let cycle = format!("touch '{}'", switch.display());
    with_a_switch(folder.path(), &switch, |board| {
        let lost = [
            "has not come back",
            "Last stage heard: a program that hung",
            "off and on",
        ];
        let ran = interrupted(&mut on(board, "all-masked"));
        ran.complains(&["no core answers the break-in"])
            .complains(&lost);

        let ran = run(on(board, "well").args(["--timeout", "0.5"]));
        ran.exits(125).complains(&lost);
        assert!(!ran.stderr.contains("3.3 V"), "{}", ran.stderr);
        let ran = run(on(board, "well").args(["--power-cycle", "exit 3"]));
        ran.exits(125)
            .complains(&["the power-cycle command `exit 3` failed"]);

        // Once to begin, and once for its own hang.
        let ran = interrupted(on(board, "all-masked").args(["--power-cycle", &cycle]));
        ran.complains(&[
            "off and on with `touch",
            "no core answers",
            "off and on with `touch",
        ]);
        assert!(!ran.stderr.contains("has not come back"), "{}", ran.stderr);
        assert_is_back(board);
    });
}

#[test]
fn a_test_that_hangs_on_a_board_is_named_and_a_lost_board_leaves_the_results_so_far() {
    let project = Project::new("hanging").with_test("hanging");
    run(&mut project.command("cargo test --test hanging --no-run")).exits(0);
    loader();
    let board = LoaderBoard::start(Pty::port(), "virt", &["-smp", "1"], clean(), clean());
    let mut command = project.command("cargo test --test hanging");
    let ran = run(command.env("LANDINGPAD_PORT", board.port()));
    ran.exits(125)
        .complains(&["has not come back", "a program that hung"]);
    ran.prints(&[
        "a_loops ... FAILED",
        "b_passes ... ok",
        "c_loops_masked ... FAILED",
        "d_is_not_reached ... not run",
        "---- a_loops",
        "timed out after 0.2 s",
        "core 0, interrupts on:",
        "hanging::a_loops",
        "---- c_loops_masked",
        "no core answers the break-in",
        "results so far: 1 passed; 2 failed; 0 ignored",
    ]);
}

#[test]
fn a_program_whose_allocator_is_set_up_in_main_runs_over_the_cable() {
    let program = probe("late-allocator", &["--monitor"]);
    let (board, mut command) = (loader_board("virt"), landingpad());
    command.args(["run", "--timeout=120"]).arg(program);
    run(command.arg("--port").arg(board.port()))
        .exits(0)
        .prints(&["the monitor is off", "[1, 2]"]);
}

#[test]
fn the_monitor_arms_and_feeds_the_watchdog_of_a_real_pi() {
    // QEMU's watchdog has no counter, so RAM stands in for the block, and the program looks at it.
    let bytes = with_monitor_on("watched", "tools/cli/tests/cxx/watched.c");
    let switched_on = tempfile::NamedTempFile::new().unwrap();
    fs::write(&switched_on, bytes).unwrap();
    let block = "/ { pm { compatible = \"brcm,bcm2712-pm\"; reg = <0 0x47000000 0 0x308>; }; };";
    let machine = crate::support::emulator::Machine::new("-M virt -cpu cortex-a72,cntfrq=54000000")
        .edit_tree(block);
    // With the watchdog armed, the run ends in a reset.
    let machine = machine.option("-action", "reboot=shutdown");
    let ran = machine.boot(switched_on.path()).until_off();
    ran.exits(0)
        .prints(&["control 5a000122, counter 5a0f8000\nfed\n"]);
}
