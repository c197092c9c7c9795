//! A board that nobody watches fails safe, on both instruction sets.

use std::path::PathBuf;

use crate::support::emulator::Machine;
use crate::support::{Ran, image, landingpad, probe, run};

/// The probe `name` for each instruction set, in the builds that other tests have too.
fn builds(name: &str) -> [PathBuf; 2] {
    let args = [
        "tools/fixtures/probes",
        "--bin",
        name,
        "--board",
        "virt-riscv64",
    ];
    let riscv = image(&format!("riscv-{name}"), &args);
    [probe(name, &["--release"]), riscv]
}

fn cases(name: &str, how: &str, qemu: &str) -> [Ran; 2] {
    builds(name).map(|image| {
        let mut command = landingpad();
        command.arg("run").arg(image);
        command.args(["--timeout", "60", "--append", how, "--"]);
        run(command.args(qemu.split(' ')))
    })
}

#[track_caller]
fn assert_ends(how: &str, qemu: &str, status: i32, parts: &[&str]) {
    for ran in cases("unattended", how, qemu) {
        let hooks = ran.exits(status).prints(parts).stdout.matches("motor off");
        assert_eq!(hooks.count(), usize::from(status != 0), "{}", ran.stdout);
    }
}

#[test]
fn the_hook_runs_once_on_every_fatal_path_and_on_no_other() {
    for (how, status, report) in [
        ("panic", 101, "uncaught panic"),
        ("throw", 101, "uncaught exception of type u16"),
        ("abort", 134, "abort: "),
        ("deadlock", 134, "every thread is blocked for good"),
        ("fault", 134, "null pointer"),
    ] {
        assert_ends(how, "-smp 2", status, &[report, "backtrace", "motor off"]);
    }
    assert_ends("nothing", "-smp 1", 0, &["main returns"]);
}

#[test]
fn a_panic_that_leaves_a_handler_ends_the_run_and_never_reaches_the_interrupted_code() {
    for ran in cases("unattended", "handler", "-smp 1") {
        ran.exits(101).prints(&[
            "the local was dropped",
            "an exception left the handler of the timer from ",
            " on core 0\nuncaught panic: tick 1\n",
            "unattended::interrupted",
            "motor off",
        ]);
        assert_eq!(ran.stdout.matches("was dropped").count(), 1);
    }
}

#[test]
fn a_periodic_timer_keeps_its_grid_and_counts_what_it_missed() {
    let exact = "-smp 1 -icount shift=0,sleep=off";
    assert_ends("phase", exact, 0, &["missed 2, on the grid: true"]);
}

#[test]
fn a_storm_of_timers_stops_the_one_that_is_most_to_blame() {
    let stopped = ["interrupt storm: the timer from ", "is stopped"];
    // Each instruction takes long, so the second passes quickly, and whatever the host's load.
    let exact = "-smp 1 -icount shift=9,sleep=off";
    let rest = ["had a part in it", "one is left: true, bystander: true"];
    assert_ends("timers", exact, 0, &[stopped, rest].concat());
    let rest = ["unattended::relay", "main returns"];
    assert_ends("relay", exact, 0, &[stopped, rest].concat());
}

#[test]
fn a_storm_behind_a_chained_controller_costs_only_its_own_line() {
    for ran in cases("hangs", "chained-storm", "-smp 1 -icount shift=9,sleep=off") {
        ran.exits(0).prints(&[
            "interrupt storm: line 3 of `cpus` on core 0 is switched off",
            "the controller is on: true, its other line is on: true",
        ]);
    }
}

#[test]
fn masked_waits_that_can_never_end_are_reported_and_no_others() {
    let report = "deadlock: a wait with interrupts masked can never end";
    for ran in cases("unattended", "cycle", "-smp 3") {
        ran.exits(134)
            .prints(&[report, "take_both", "take_both", "motor off"])
            .prints(&["\ncore 1:\n"])
            .prints(&["the handler of the timer from ", " on core 2:\n"]);
    }
    assert_ends("slow-holder", "-smp 2", 0, &["main returns"]);
}

#[test]
fn a_core_for_which_memory_was_short_is_used_later() {
    let cores = ["first on core 0", "then on core 1"];
    assert_ends("short-of-memory", "-smp 2", 0, &cores);
}

#[test]
fn an_armed_watchdog_ends_in_a_reset_and_leaves_the_hook_its_time() {
    // QEMU's watchdog has no counter, so RAM stands in for the block. PSCI is there, as on a Pi 5.
    let block = "/ { pm { compatible = \"brcm,bcm2712-pm\"; reg = <0 0x47000000 0 0x308>; }; };";
    let hook = "5a010000 is loaded";
    for (how, last) in [
        ("panic", hook),
        ("fault", hook),
        ("nothing", "main returns"),
    ] {
        let machine = Machine::virt().edit_tree(block);
        let machine = machine.option("-append", format!("watched-{how}"));
        let ran = machine
            .boot(&probe("unattended", &["--release"]))
            .until_off();
        ran.prints(&[last, "the board has been reset"]);
    }
}
