//! GDB on a board, over its one cable.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use rustix::process::Signal;

use crate::support::cable::{LoaderBoard, Pty, Tap, loader_board, virt};
use crate::support::job::{Job, settle};
use crate::support::{image, landingpad, probe, run};

fn debugged() -> PathBuf {
    image(
        "debugged",
        &["tools/cli/tests/cxx/debugged.cpp", "--monitor"],
    )
}

/// Runs the program on `board`, as [`attach`] does.
fn halted(board: &LoaderBoard, steps: &[&str]) -> (Job, Command) {
    let mut command = landingpad();
    command.arg("run").arg(debugged());
    attach(command.arg("--port").arg(board.port()), steps)
}

/// Starts `command` with `--gdb`, and returns its run and the GDB that will carry out `steps`.
pub fn attach(command: &mut Command, steps: &[&str]) -> (Job, Command) {
    let free = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
    let flag = format!("--gdb={}", free.unwrap().port());
    let mut job = Job::start(command.args(["--timeout", "300", &flag]));
    let said = job.until("/gdb\n");
    let words = shlex::split(said.stderr.lines().last().unwrap()).unwrap();
    let mut gdb = Command::new(&words[0]);
    gdb.args(&words[1..]).args(["-nx", "-batch"]);
    gdb.args(steps.iter().flat_map(|step| ["-ex", step]));
    (job, gdb)
}

fn whole_session(board: &LoaderBoard, when_halted: impl FnOnce()) {
    let steps = [
        "break debugged.cpp:add",
        "continue",
        "next",
        "print doubled",
        "stepi",
        "backtrace",
        "info threads",
        "delete",
        "watch total",
        "continue",
        "continue",
        "delete",
        "catch throw",
        "continue",
        "backtrace",
        "delete",
        "continue",
        "backtrace",
        "set var keep_spinning = false",
        "continue",
    ];
    let (mut job, mut gdb) = halted(board, &steps);
    when_halted();
    let gdb = Job::start(&mut gdb);
    // Output has no protection, so noise may spoil one of the two.
    job.until_any(&["caught thrown", "spinning"]);
    settle();
    gdb.interrupt(Signal::INT).prints(&[
        "Breakpoint 1, add (amount=3)",
        "total = total + doubled",
        "$1 = 6",
        "in main ()",
        "(core 0)",
        "(core 3)",
        "Hardware watchpoint 2: total",
        "Old value = 0",
        "New value = 6",
        "New value = 40",
        "(exception thrown)",
        "in fail ()",
        "in main ()",
        "SIGINT",
        "spin ()",
        "in main ()",
        "exited with code 052",
    ]);
    job.finish().exits(42);
}

#[test]
fn a_session_breaks_steps_watches_catches_interrupts_and_ends() {
    debugged();
    whole_session(&loader_board("rpi3"), || ());
}

/// Flips a bit in one byte of every few hundred, once it `is_on`.
fn noise(is_on: &Arc<AtomicBool>, flips: &Arc<AtomicUsize>) -> Tap {
    let (is_on, flips, mut count) = (Arc::clone(is_on), Arc::clone(flips), 0_usize);
    Box::new(move |bytes| {
        let flip = |&byte: &u8| {
            count += 1;
            let is_hit = is_on.load(SeqCst) && count % 701 == 0;
            flips.fetch_add(is_hit.into(), SeqCst);
            byte ^ u8::from(is_hit) << (count % 8)
        };
        bytes.iter().map(flip).collect()
    })
}

#[test]
fn the_same_session_works_with_bytes_flipped_both_ways() {
    debugged();
    let (is_on, flips) = (Arc::default(), [Arc::default(), Arc::default()]);
    let [to_board, to_host] = flips.each_ref().map(|flips| noise(&is_on, flips));
    let board = virt(to_board, to_host);
    whole_session(&board, || is_on.store(true, SeqCst));
    assert!(
        flips.iter().all(|flips| flips.load(SeqCst) >= 5),
        "{flips:?}"
    );
}

#[test]
fn a_fault_stops_in_the_debugger_and_the_board_comes_back_from_each_end() {
    debugged();
    let board = loader_board("rpi4");
    let steps = [
        "break main",
        "continue",
        "set var must_fault = true",
        "continue",
        "backtrace",
        "print *(int *)8",
        "continue",
    ];
    let (job, mut gdb) = halted(&board, &steps);
    run(&mut gdb)
        .prints(&["SIGSEGV", "stray ()", "in main ()", "exited with code 0206"])
        .complains(&["Cannot access memory at address 0x8"]);
    job.finish()
        .exits(134)
        .prints(&["fault: null pointer", "stray"]);

    let (job, mut gdb) = halted(&board, &["kill"]);
    run(&mut gdb);
    job.finish().exits(137);

    // A host that is killed leaves the board stopped, and the next one resets it.
    halted(&board, &[]).0.interrupt(Signal::KILL);

    // More breakpoints than the processor has comparators, and one in the runtime.
    let mut steps = vec![
        "with language c++ -- set var keep_spinning = false",
        "break memcpy",
        "continue",
        "delete",
    ];
    steps.extend([
        "break main",
        "break debugged.cpp:add",
        "break fail",
        "break spin",
        "break stray",
        "break puts",
        "break printf",
    ]);
    steps.extend(["continue", "detach"]);
    let (job, mut gdb) = halted(&board, &steps);
    run(&mut gdb).prints(&[
        // That is its other name. No function that the linker has dropped is taken for it.
        "Breakpoint 1, ",
        "in memmove ()",
        "Breakpoint 2, main ()",
        "detached",
    ]);
    job.finish().exits(42).prints(&["caught thrown"]);
}

#[test]
fn a_program_without_the_monitor_is_refused_with_the_cure() {
    let port = Pty::port();
    let mut command = landingpad();
    command.arg("run").arg(probe("hangs", &["--release"]));
    let ran = run(command.arg("--gdb").arg("--port").arg(&port.path));
    ran.exits(125)
        .complains(&["needs the monitor", "--monitor"]);
}
