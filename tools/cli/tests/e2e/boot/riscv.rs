//! RISC-V, on few builds. `tools/conformance/riscv.sh` has the wider matrix.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::debugging::gdb::attach;
use crate::debugging::hangs::{
    assert_deadlock, assert_names, assert_storm, assert_threads, interrupted,
};
use crate::support::cable::{LoaderBoard, Pty, clean, loader_board};
use crate::support::emulator::Machine;
use crate::support::{NEED_CORES, Ran, image, landingpad, run};
use crate::unwinding::unwinders::{SPLIT, audit, chains};

const BOARD: &str = "virt-riscv64";
const U_BOOT: &str = "/usr/lib/u-boot/qemu-riscv64_smode/uboot.elf";

fn built(name: &str, args: &[&str]) -> PathBuf {
    image(
        &format!("riscv-{name}"),
        &[args, &["--board", BOARD]].concat(),
    )
}

pub fn selftest() -> PathBuf {
    built("selftest", &["--selftest"])
}

pub fn probe(name: &str) -> PathBuf {
    built(name, &["tools/fixtures/probes", "--bin", name])
}

/// The command has only the Image to choose the board by.
fn command(image: &Path, how: &str) -> Command {
    let mut command = landingpad();
    command.arg("run").arg(image).args(["--append", how]);
    command
}

fn virt(args: &str) -> Machine {
    Machine::of("qemu-system-riscv64", &format!("-M virt {args}"))
}

#[track_caller]
fn assert_passed(ran: &Ran, banner: &str, harts: usize) {
    let cores = if harts > 1 { "ok" } else { "ignored" };
    // Two tests need Arm's timer, and one needs to mask bus errors.
    let skipped = 3 + if harts > 1 { 0 } else { NEED_CORES };
    ran.passes_but_for(skipped).prints(&[
        banner,
        "test cxx::a_panic_passes_through_cxx_and_runs_destructors ... ok",
        "test irq::devices::a_shared_line_reaches_its_handler ... ok",
        &format!("test smp::every_core_runs_and_knows_its_number ... {cores}"),
        "test result: ok.",
    ]);
}

#[test]
fn the_self_test_passes_in_plain_qemu_from_the_least_machine_to_the_largest() {
    for (harts, memory, end) in [(1, "64M", "..0x84000000"), (4, "8G", "..0x280000000")] {
        let machine = virt(&format!("-smp {harts} -m {memory}"));
        let machine = if harts > 1 { machine.strict() } else { machine };
        assert_passed(&machine.boot(&selftest()).until_off(), end, harts);
    }
}

#[test]
fn the_self_test_passes_through_u_boots_booti() {
    let machine = virt("-smp 2 -m 512M").load(0x8400_0000, fs::read(selftest()).unwrap());
    let ran = (machine.boot(U_BOOT.as_ref()))
        .answer("autoboot", " ")
        .answer("=> ", "booti 0x84000000 - $fdtcontroladdr\n")
        .until_off();
    assert_passed(&ran, "image:   0x80200000..", 2);
}

#[test]
fn the_table_agrees_with_gimli_at_every_instruction() {
    audit(&selftest());
}

#[test]
fn the_random_chains_do_what_they_do_on_aarch64() {
    let ours = built("chains", &["tools/fixtures/chains", "--cxxflags", SPLIT]);
    let [ours, theirs] =
        [ours, chains("table", &["--cxxflags", SPLIT])].map(|it| run(&mut command(&it, "")));
    assert_eq!(ours.exits(0).stdout.lines().count(), 301);
    assert_eq!(ours.stdout, theirs.exits(0).stdout);
}

#[test]
fn a_fault_is_decoded_and_has_a_backtrace() {
    for (how, cause) in [
        ("null-read", "page fault on read"),
        ("write-code", "page fault on write"),
        ("write-constant", "page fault on write"),
        ("run-heap", "page fault on instruction fetch"),
        ("null-call", "page fault on instruction fetch"),
        ("undefined", "illegal instruction"),
        ("fp-off", "illegal instruction"),
        ("breakpoint", "breakpoint"),
    ] {
        let ran = run(&mut command(&probe("failures"), how));
        ran.exits(134)
            .prints(&[cause, "sepc", "culprit", "accomplice", "failures::main"]);
        assert!(!ran.stdout.contains("OpenSBI"), "{}", ran.stdout);
    }
    // No frame probes its pages here, so only the width of the gap catches the second.
    for how in ["overflow", "large-overflow"] {
        let ran = run(&mut command(&probe("failures"), how));
        ran.exits(134)
            .prints(&["stack overflow", "recurse", "recurse"]);
    }
    run(&mut command(&probe("failures"), "status")).exits(42);
}

#[test]
fn a_hang_says_where_each_hart_and_thread_is() {
    let hang = |how| interrupted(&mut command(&probe("hangs"), how));
    assert_deadlock(&hang("deadlock"));
    assert_storm(&hang("storm"));
    let ran = hang("threads");
    assert_threads(&ran);
    // The two threads have started two harts, and the last is still with the firmware.
    assert!(!ran.stderr.contains("core 3"), "{}", ran.stderr);
    let frames = [
        "hangs::endless_loop",
        "landingpad_irq_vector",
        "hangs::main",
    ];
    assert_names(&hang("handler"), "core 0, interrupts masked:", &frames);
}

#[test]
fn gdb_gets_past_the_firmware_to_a_breakpoint() {
    let steps = [
        "break culprit",
        "continue",
        "backtrace",
        "delete",
        "continue",
    ];
    let (job, mut gdb) = attach(&mut command(&probe("failures"), "panic"), &steps);
    run(&mut gdb).prints(&[
        "first instruction, 0x80200000",
        "failures::culprit",
        "accomplice",
    ]);
    job.finish().exits(101);
}

#[test]
fn the_serial_loader_runs_programs_and_refuses_what_it_cannot_do() {
    let (ours, other) = (probe("failures"), crate::support::probe("failures", &[]));
    let loader = built("loader", &["--loader"]);
    let upload = |image: &Path, board: &LoaderBoard, flags: &[&str]| {
        let mut command = command(image, "status");
        run(command
            .arg("--port")
            .arg(board.port())
            .args(["--timeout", "300"])
            .args(flags))
    };
    LoaderBoard::assert_sound(&loader, BOARD, |board| {
        upload(&ours, board, &[]).exits(42);
    });
    let board = LoaderBoard::running(&loader, Pty::port(), BOARD, &[], clean(), clean());
    upload(&other, &board, &[])
        .exits(125)
        .complains(&["built for AArch64, and the board is RISC-V"]);
    upload(&ours, &board, &["--gdb"])
        .exits(125)
        .complains(&["no monitor for RISC-V"]);
    upload(&ours, &board, &[]).exits(42);
    drop(board);
    upload(&ours, &loader_board("virt"), &[])
        .exits(125)
        .complains(&["built for RISC-V, and the board is AArch64"]);
}

#[test]
fn an_image_for_the_other_instruction_set_is_refused_by_name() {
    let (ours, other) = (probe("failures"), crate::support::probe("failures", &[]));
    run(command(&other, "").args(["--board", BOARD]))
        .exits(125)
        .complains(&["built for AArch64, and the board virt-riscv64 is RISC-V"]);
    let folder = tempfile::tempdir().unwrap();
    for words in [
        &["run"][..],
        &["build", "-o", "out"],
        &["image", "-o", "out"],
    ] {
        let mut command = landingpad();
        run(command
            .current_dir(&folder)
            .args(words)
            .arg(&ours)
            .args(["--board", "rpi3"]))
        .exits(125)
        .complains(&["built for RISC-V, and the board rpi3 is AArch64"]);
    }
    assert!(!folder.path().join("out").exists());
    run(landingpad().arg("inspect").arg(ours))
        .exits(0)
        .prints(&["isa:           riscv64"]);
}
