//! Async: `async fn main`, async tests and Embassy's tasks.

use std::process::Command;

use crate::support::emulator::Machine;
use crate::support::{image, landingpad, root, run};

#[test]
fn async_tests_pass_under_cargo_test() {
    let runner = format!(
        "target.aarch64-unknown-none.runner={:?}",
        [env!("CARGO_BIN_EXE_landingpad"), "runner"]
    );
    let mut cargo = Command::new("cargo");
    cargo
        .current_dir(root())
        .args("test -p landingpad-devices --bin tasks --target aarch64-unknown-none".split(' '))
        .args(["--target-dir", "target/kernel", "--config", &runner])
        .env("RUSTC_WRAPPER", env!("CARGO_BIN_EXE_landingpad-rustc"))
        .env("LANDINGPAD_QEMU_ARGS", "-smp 4")
        .env_remove("LANDINGPAD_BOARD")
        .env_remove("LANDINGPAD_PORT");
    run(&mut cargo)
        .exits(0)
        .prints(&["10 passed; 0 failed; 0 ignored"]);
}

#[test]
fn a_panic_in_a_task_is_reported_as_any_other() {
    let program = image("task-panics", &["tools/fixtures/devices", "--bin", "tasks"]);
    run(landingpad().arg("run").arg(program))
        .exits(101)
        .prints(&[
            "panicked at tools/fixtures/devices/src/bin/tasks.rs:",
            "in a task",
            "backtrace",
            "fails",
            "landingpad::cores::task::run",
        ]);
}

/// In emulated time, so that the order is exact. An instruction takes 4 ns, since a Pi's other cores spin all the while.
#[test]
fn the_example_takes_turns_on_virt_and_a_pi() {
    let program = image("example-tasks", &["kernel/examples", "--bin", "tasks"]);
    for machine in [Machine::virt(), Machine::pi(3)] {
        let ran = machine
            .option("-icount", "shift=2,sleep=off")
            .boot(&program)
            .until_off();
        assert_eq!(
            ran.exits(0).stdout,
            "hare 1\nhare 2\ntortoise 1\nhare 3\nthe hare has finished\n\
             tortoise 2\ntortoise 3\nthe tortoise has finished\n"
        );
    }
}
