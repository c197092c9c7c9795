//! `--strict`, on the mistakes in `cxx/strict.c`. The runtime's own runs under it are among the others.

use std::fs;
use std::path::PathBuf;

use crate::support::emulator::Machine;
use crate::support::project::Project;
use crate::support::{image, landingpad, root, run, script};

const SOURCE: &str = "tools/cli/tests/cxx/strict.c";

/// A case, and its reports: words of the first line, and the marks of the lines that are named.
type Case<'a> = (&'a str, &'a [(&'a str, &'a str)]);

fn program(board: &str) -> PathBuf {
    let isa = if board == "virt-riscv64" {
        board
    } else {
        "virt"
    };
    image(&format!("strict-{isa}"), &[SOURCE, "--board", isa])
}

/// Each report's first line, and the marks of its lines in the source.
fn reports(text: &str) -> Vec<(&str, String)> {
    let source = fs::read_to_string(root().join(SOURCE)).unwrap();
    let mark = |rest: &str| {
        let number: usize = rest.split([':', ',']).next()?.parse().ok()?;
        Some(source.lines().nth(number - 1)?.split_once("// @")?.1)
    };
    let reports = text.split("strict: ").skip(1).map(|report| {
        assert!(report.contains("\n  On a board ") && report.contains("\n  Cure: "));
        let marks = report
            .split("strict.c:")
            .skip(1)
            .map(|it| mark(it).unwrap_or("?"));
        (
            report.lines().next().unwrap(),
            marks.collect::<Vec<_>>().join(" "),
        )
    });
    reports.collect()
}

/// Asserts that plain QEMU forgives `cases`, that `--strict` does not, and that it passes their twins.
fn assert_caught(board: &str, more: &[&str], cases: &[Case]) {
    let names = cases.iter().map(|it| it.0).collect::<Vec<_>>().join(" ");
    let boot = |strict: &[&str], words: &str| {
        let mut command = landingpad();
        command.arg("run").arg(program(board)).args(strict);
        run(command
            .args(["--board", board, "--timeout=120", "--append", words])
            .args(more))
    };
    boot(&[], &names).exits(0);
    boot(&["--strict"], &format!("mended {names}")).exits(0);

    let ran = boot(&["--strict"], &names);
    let found = reports(&ran.exits(134).stderr);
    let expected: Vec<_> = cases.iter().flat_map(|it| it.1).collect();
    assert_eq!(found.len(), expected.len(), "{}", ran.stderr);
    for (found, (words, marks)) in found.iter().zip(expected) {
        let is_it = found.0.contains(words) && found.1 == *marks;
        assert!(is_it, "{found:?} is not {words}, {marks}:\n{}", ran.stderr);
    }
}

#[test]
fn mistakes_with_caches_code_and_page_tables_are_reported_at_both_lines() {
    const DSB: &str = "before a `dsb`";
    let cases: [Case; _] = [
        ("atomic", &[("an atomic", "add")]),
        ("unaligned", &[("unaligned", "store")]),
        (
            "code",
            &[
                ("still in the data cache", "run write"),
                (DSB, "run clean"),
                ("no invalidation of the instruction cache", "run write"),
                (DSB, "run invalidate"),
                ("no `isb`", "run write"),
            ],
        ),
        // The second time, the same place is not reported again.
        (
            "dirty_read dirty_read",
            &[("an uncached read", "read fill")],
        ),
        ("dirty_store", &[("an uncached store", "uncached cached")]),
        ("stale_read", &[("a cached read", "read uncached")]),
        ("unfinished_clean", &[(DSB, "read clean")]),
        ("new_mapping", &[("a new mapping", "use map")]),
        (
            "no_invalidation",
            &[("no invalidation of the TLB", "use change")],
        ),
        ("no_break", &[("no break", "map")]),
        ("unfinished_invalidation", &[(DSB, "map invalidate")]),
        (
            "start",
            &[
                ("an uncached read", "read setting"),
                ("a store with the caches off", "store"),
                ("an atomic", "exclusive"),
                ("before the TLB", "on"),
                ("before the instruction cache", "on"),
                ("no `isb`", "on root"),
            ],
        ),
    ];
    assert_caught("virt", &[], &cases);
}

#[test]
fn the_compilers_routine_for_new_code_is_enough_on_an_old_core_and_on_a_new_one() {
    for cpu in ["cortex-a53", "max"] {
        let mut command = landingpad();
        command.arg("run").arg(program("virt"));
        run(command.args(["--strict", "--append=cleared", "--", "-cpu", cpu])).exits(0);
    }
}

#[test]
fn mistakes_with_a_pis_mailbox_are_reported() {
    let reports = &[
        ("a device is given", "ring fill"),
        ("a cache line holds both", "beside ring"),
        ("a cached read", "answer ring"),
    ];
    assert_caught("rpi3", &[], &[("mailbox", reports)]);
}

#[test]
fn mistakes_with_a_virtio_queue_are_reported_as_far_as_the_tree_makes_them_mistakes() {
    let barrier = ("no barrier", "ring offer");
    let device = ["--", "-device", "virtio-rng-device"];
    assert_caught("virt", &device, &[("virtio", &[barrier])]);

    let edit = "/ { /delete-property/ dma-coherent; virtio_mmio@a003e00 { /delete-property/ dma-coherent; }; };";
    let mut machine = Machine::virt().edit_tree(edit);
    let more = [&["--dtb", machine.tree().to_str().unwrap()][..], &device].concat();
    let reports = [
        ("a device is given", "ring fill"),
        barrier,
        ("a cached read", "answer ring"),
    ];
    assert_caught("virt", &more, &[("virtio", &reports)]);
}

#[test]
fn missing_fences_are_reported_on_risc_v() {
    let cases: [Case; _] = [
        ("code", &[("no `fence.i`", "run write")]),
        ("new_mapping", &[("no invalidation of the TLB", "use map")]),
        (
            "no_invalidation",
            &[("no invalidation of the TLB", "use change")],
        ),
    ];
    assert_caught("virt-riscv64", &[], &cases);
}

#[test]
fn a_report_fails_just_its_test() {
    let project = Project::new("strict").with_test("strict");
    let ran = run(&mut project.command("landingpad test --strict --board rpi3 --test strict"));
    ran.exits(101).prints(&[
        "test a_mistake ... FAILED",
        "test its_twin ... ok",
        "strict: a device is given bytes that are still in the cache",
        "tests/strict.rs:",
        "1 passed; 1 failed",
    ]);
}

#[test]
fn the_runner_takes_the_variable_and_a_port_is_refused() {
    let runner = |value| {
        let mut command = landingpad();
        command.arg("runner").arg(program("virt")).arg("atomic");
        run(command.env("LANDINGPAD_STRICT", value))
    };
    // It ends by a signal, so that CTest's `WILL_FAIL` is not satisfied.
    assert_eq!(runner("1").complains(&["strict: an atomic"]).status, None);
    runner("0").exits(0);
    for command in ["run", "test"] {
        let ran = run(landingpad().args([command, "--strict", "--port", "no-such-port"]));
        ran.exits(125).complains(&["cannot apply to a board"]);
    }
}

#[test]
fn a_qemu_that_cannot_load_the_plugin_is_named_by_run_and_by_doctor() {
    let folder = tempfile::tempdir().unwrap();
    let qemu = folder.path().join("qemu-system-aarch64");
    for (version, why) in [
        ("9.1.3", "is version 9.1.3"),
        ("11.1.0", "is version 11.1.0"),
        ("10.0.0", "has no plugins"),
    ] {
        script(
            &qemu,
            &format!("[ $1 = --version ] && echo QEMU version {version}"),
        );
        let [mut boot, mut doctor] = [landingpad(), landingpad()];
        boot.args(["run", "--strict"]).arg(program("virt"));
        let words = ["--strict and `profile` need QEMU 9.2 to 11.0", why];
        run(boot.env("PATH", folder.path()))
            .exits(125)
            .complains(&words);
        run(doctor.arg("doctor").env("PATH", folder.path())).prints(&words);
    }
}
