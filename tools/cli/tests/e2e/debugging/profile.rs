//! `landingpad profile`

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::job::once_there;
use crate::support::{Ran, image, landingpad, run};

fn program(board: &str) -> PathBuf {
    let args = ["tools/cli/tests/cxx/profiled.cpp", "--board", board];
    image(&format!("profiled-{board}"), &args)
}

fn profile(program: &Path, args: &[&str]) -> Ran {
    let mut command = landingpad();
    command.arg("profile").arg(program).args(args);
    run(command.args(["--", "-smp", "1"]))
}

fn counts_are_exact_and_stacks_are_right(board: &str) {
    let ran = profile(&program(board), &["--json"]);
    let report: Value = serde_json::from_str(&ran.exits(3).stdout).unwrap();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let number = |value: &Value| value.as_u64().unwrap();
    let name = |index: &Value| {
        let name = report["functions"][number(index) as usize]["name"].as_str();
        name.unwrap().to_owned()
    };
    let stacks = list(&report["stacks"]).into_iter().map(|stack| {
        let names: Vec<_> = list(&stack["functions"]).iter().map(name).collect();
        (format!(";{}", names.join(";")), number(&stack["own"]))
    });
    let stacks: Vec<_> = stacks.collect();

    for end in [
        "main;everything;catcher;guarded;Guard::~Guard();in_cleanup",
        "main;everything;catcher;after_throw",
        "main;everything;jumper;after_longjmp",
        "main;everything;interrupted;after_interrupts",
        "main;everything;switcher;after_switch",
        "worker;in_thread",
        "in_handler",
    ] {
        let leaf = format!(";{}", end.rsplit(';').next().unwrap());
        let found: Vec<_> = stacks.iter().filter(|it| it.0.ends_with(&leaf)).collect();
        let [(stack, _)] = found[..] else {
            panic!("{end}: {found:#?}");
        };
        assert!(stack.ends_with(&format!(";{end}")), "{stack}");
        assert_eq!(stack.contains(";main;"), end.starts_with("main"), "{stack}");
    }

    // The counter ran for `everything`, and for the threads and handlers that it started.
    let is_counted = |stack: &str| {
        stack.contains(";everything")
            || [
                "thread::life::",
                "irq_vector",
                ";landingpad_interrupt",
                "::begin",
            ]
            .iter()
            .any(|it| stack.contains(it))
    };
    let counted: u64 = (stacks.iter().filter(|it| is_counted(&it.0)).map(|it| it.1)).sum();
    let cycles = ran.stderr.split("cycles ").nth(1).unwrap();
    let cycles: u64 = cycles.lines().next().unwrap().parse().unwrap();
    assert!(
        cycles.abs_diff(counted) * 1000 < cycles,
        "{cycles}, {counted}"
    );
    let total: u64 = stacks.iter().map(|it| it.1).sum();
    assert_eq!(number(&report["total"]), total);

    let functions = list(&report["functions"]);
    let spin = functions.iter().find(|it| it["name"] == "in_mask").unwrap();
    assert!(
        (1_000_000..1_000_020).contains(&number(&spin["own"])),
        "{spin}"
    );
    let masked = &report["masked"];
    let length = number(&masked["instructions"]);
    assert!((1_000_000..1_000_100).contains(&length), "{masked}");
    assert_eq!(masked["inside"][0]["function"], "in_mask");
    let start = list(&masked["start"]);
    assert!(
        start.iter().any(|it| it["function"] == "masker"),
        "{masked}"
    );
}

#[test]
fn counts_are_exact_and_stacks_are_right_on_aarch64() {
    counts_are_exact_and_stacks_are_right("virt");
}

#[test]
fn counts_are_exact_and_stacks_are_right_on_riscv() {
    counts_are_exact_and_stacks_are_right("virt-riscv64");
}

#[test]
fn the_table_goes_to_standard_output_and_the_graph_replaces_only_a_graph() {
    let folder = tempfile::tempdir().unwrap();
    let graph = folder.path().join("flames, é.svg");
    let draw = || profile(&program("virt"), &["-o", graph.to_str().unwrap()]);
    let first = draw();
    let table = ["own", "inclusive", "in_mask\n", "total", "masked", "masker"];
    first.exits(3).prints(&table).complains(&["cycles"]);
    let svg = fs::read_to_string(&graph).unwrap();
    assert!(svg.contains("<title>in_mask (1,000,0") && svg.ends_with("</svg>"));
    draw().exits(3);

    fs::write(&graph, "<svg>my own</svg>").unwrap();
    draw().exits(125).complains(&["no flame graph"]);
}

#[test]
fn a_program_that_never_ends_is_profiled_until_its_timeout() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("loop.c");
    fs::write(
        &source,
        "void poll_for_ever() { for (;;); }\nint main() { poll_for_ever(); }",
    )
    .unwrap();
    let ran = once_there(5, "poll_for_ever\n", |timeout| {
        profile(&source, &["--timeout", timeout])
    });
    ran.exits(124).prints(&["poll_for_ever\n", "total"]);
}
