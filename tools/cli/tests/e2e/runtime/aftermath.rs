//! A program's own outputs, hooks, ending and trap handler, on both instruction sets.

use std::path::PathBuf;

use crate::support::emulator::{Machine, Running};
use crate::support::{Ran, image, landingpad, probe, run};

/// The probe for AArch64 and for RISC-V. It has the screen, which a plain `virt` lacks.
pub fn builds() -> [PathBuf; 2] {
    let args = [
        "tools/fixtures/probes",
        "--bin=aftermath",
        "--screen",
        "--board=virt-riscv64",
    ];
    [
        probe("aftermath", &["--release", "--screen"]),
        image("riscv-aftermath", &args),
    ]
}

fn cases(how: &str) -> [Ran; 2] {
    builds().map(|image| {
        let mut command = landingpad();
        run(command
            .arg("run")
            .arg(image)
            .args(["--timeout=300", "--append", how]))
    })
}

fn start(machine: Machine, how: &str) -> Running {
    machine.option("-append", how).boot(&builds()[0])
}

/// Asserts that a second core of `machine` still runs some time after the exit.
pub fn outlives(machine: Machine, how: &str) {
    let mut running = start(machine, how);
    running.until(|ran| ran.status.is_some()).exits(101);
    (running.answer("", "\n")).until(|ran| ran.stdout.contains("still on"));
}

#[test]
fn an_output_gets_every_byte_of_threads_handlers_and_the_report() {
    for how in ["output text fault", "interrupts output handler text panic"] {
        let ran = start(Machine::virt(), how).until_off();
        let (before, rest) = ran.stdout.split_once("output: ").unwrap();
        let add = |sum: usize, byte| (sum * 31 + usize::from(byte)) % 1_000_003;
        let sum = before.bytes().fold(0, add);
        assert_eq!(rest, format!("{} bytes, sum {sum}\n", before.len()));
        assert!(before.contains("backtrace"));
    }
}

#[test]
fn the_hook_reads_the_cause_the_registers_and_just_the_report() {
    for (how, first, told) in [
        ("panic", "panicked at ", "Panic 101 None"),
        ("abort", "abort: ", "Abort 134 None"),
        ("fault", "fault: ", "Fault 134 Some((Read, 18))"),
    ] {
        let ran = start(Machine::virt(), &format!("hooks caught text {how}")).until_off();
        let (printed, saved) = ran.stdout.split_once("saving ").unwrap();
        let report = &printed[printed.rfind(first).unwrap()..];
        assert!(report.contains("backtrace") && report.ends_with("motor off\n"));
        assert_eq!(saved, format!("{told}\n<{report}>\n"));
    }
}

#[test]
fn a_failure_ends_as_the_program_has_chosen() {
    start(Machine::virt(), "reset panic").until(|ran| ran.stdout.matches("is lost").count() > 1);
    start(Machine::virt(), "reset").until_off().exits(0);
    outlives(Machine::virt().option("-smp", "2"), "halt outlive panic");
}

#[test]
fn a_handler_serves_calls_and_mends_faults_and_what_it_declines_is_reported() {
    for ran in cases("hooks traps interrupts traps fault") {
        ran.exits(134).prints(&[
            "SystemCall at 0x0\nthe sum is 42\nRead at 0x",
            "Write at 0x20\nBreakpoint at 0x0\nkept 1.5\n",
            "the sum is 42\nWrite at 0x20\nBreakpoint at 0x0\nkept 1.5\n",
            "Read at 0x18\n\nfault: null pointer: ",
            "aftermath::main",
            "saving Fault 134 Some((Read, 18))",
        ]);
    }
    for ran in cases("nested") {
        ran.exits(134)
            .prints(&["at 0x28", "faulty_handler", "call_on"]);
    }
}

#[test]
fn riscv_speaks_through_sifives_uart_or_else_the_firmware() {
    let machine = |name| Machine::of("qemu-system-riscv64", &format!("-M {name}"));
    let unnamed = "/ { /delete-node/ aliases; chosen { /delete-property/ stdout-path; }; };";
    for (machine, console) in [
        (machine("sifive_u -smp 2"), "sifive,uart0"),
        (machine("virt").edit_tree(unnamed), "sbi"),
    ] {
        let running = machine.option("-append", "console echo").boot(&builds()[1]);
        let ran = running.answer("the console is", "héllo\r").until_exit();
        let said = format!("\nthe console is {console}\n");
        ran.exits(0).prints(&[&said, "got ", "\"héllo\""]);
    }
}
