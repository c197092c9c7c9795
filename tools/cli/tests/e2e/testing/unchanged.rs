//! `landingpad test`, on a library that knows nothing of Landing Pad.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::time::UNIX_EPOCH;

use walkdir::WalkDir;

use crate::support::cable::loader_board;
use crate::support::job::once_there;
use crate::support::project::{Home, Project};
use crate::support::{Ran, root, run, script};

/// A copy of `rust/library`.
fn library() -> Project {
    let project = Home::new().enter("library");
    let source = root().join("tools/cli/tests/rust/library");
    for name in files_in(&source) {
        let text = fs::read_to_string(source.join(&name)).unwrap();
        project.write(name.trim_end_matches(".in"), &text);
    }
    project
}

fn files_in(folder: &Path) -> Vec<String> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    let files = entries.map(Result::unwrap).filter(|it| it.path().is_file());
    let name = |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().into();
    files.map(|file| name(file.path())).collect()
}

fn test(project: &Project, arguments: &str) -> Command {
    let mut command = project.command("landingpad test");
    command
        .args(arguments.split_whitespace())
        // Cargo puts no hash in the file names of a `cdylib`'s crate, so copies cannot share a folder.
        .env("CARGO_TARGET_DIR", project.folder.join("../target"))
        .env("LANDINGPAD_SDK", root());
    command
}

#[test]
fn its_tests_doctests_and_benchmarks_run_and_nothing_is_added() {
    let project = library();
    let mut files = files_in(&project.folder);
    // Settings for Linux itself must not be taken for ours.
    let settings = "[target.aarch64-unknown-linux-gnu]\nlinker = 'absent'\nrunner = ['absent', '-L']\n[env]\nCONFIGURED = 'é'";
    project.write("../.cargo/config.toml", settings);
    let step = |arguments| run(test(&project, arguments).env("LANDINGPAD_CXX", "absent"));
    step("")
        .exits(0)
        .prints(&[
            "test tests::odd - should panic ... ok",
            "ok. 4 passed",
            "no harness, and the arguments []",
            "compile fail ... ok",
        ])
        .prints(&["compile ... ok", "ok. 4 passed"]);
    for flags in [
        "--doc -- --shuffle --report-time --list",
        "--doc -- -Z unstable-options --list",
    ] {
        step(flags).exits(0).prints(&["4 tests"]);
    }
    step("--test own_main -- --board é")
        .exits(0)
        .prints(&[r#"["--board", "é"]"#]);
    let now = || UNIX_EPOCH.elapsed().unwrap().as_secs();
    let (mut command, before) = (test(&project, "--test own_main -- surroundings"), now());
    let ran = run(command.envs([("CI", "yes"), ("CARGO_REGISTRY_TOKEN", "kept")]));
    let frames = [
        "0: own_main::trace\n",
        "own_main.rs:7",
        "1: own_main::main\n",
    ];
    ran.exits(0)
        .prints(&[
            "CARGO_MANIFEST_DIR=/",
            "CARGO_PKG_VERSION=0.1.0",
            "CI=yes",
            "CONFIGURED=é",
        ])
        .prints(&[&frames[..], &frames, &["disabled backtrace"]].concat());
    for absent in ["TOKEN", "\nPATH=", "HOME=", "LANDINGPAD", "the date"] {
        assert!(!ran.stdout.contains(absent), "{}", ran.stdout);
    }
    let date = ran.stderr.split_once("the date is ").unwrap().1;
    assert!((before..=now()).contains(&date.parse().unwrap()));
    step("--benches -- --list")
        .exits(0)
        .prints(&["halving: benchmark\nno_benchmark: test\n\n1 test, 1 benchmark\n"]);
    step("--bench halves")
        .exits(0)
        .prints(&["test halving ... ok", "2 passed"]);
    step("--bench halves -- --bench").exits(0).prints(&[
        "test halving ... bench:",
        "ns/iter",
        "1 ignored; 1 measured",
    ]);

    assert!(!step("--lib system").exits(0).stdout.contains("greeting"));
    let mut command = test(&project, "--lib system --board rpi4 -- --nocapture");
    run(command.envs([("LANDINGPAD_ENV", "GREET*"), ("GREETING", "it's  $me")]))
        .exits(0)
        .prints(&[
            r#"the greeting is Ok("it's  $me")"#,
            "1 passed",
            "3 filtered out",
        ]);

    files.insert(0, "Cargo.lock".into());
    assert_eq!(files_in(&project.folder), files);
}

#[test]
fn its_tests_read_the_workspace_and_the_build_folder_and_change_nothing() {
    let project = Home::new().enter("workspace");
    let build = r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made", "by build.rs").unwrap() }"#;
    for (name, text) in [
        ("../outside", "hidden"),
        (
            "Cargo.toml",
            "[workspace]\nmembers = ['member é']\nresolver = '3'",
        ),
        (
            "member é/Cargo.toml",
            "[package]\nname = 'reader'\nedition = '2024'",
        ),
        ("member é/build.rs", build),
        ("member é/src/lib.rs", ""),
        (
            "member é/tests/files.rs",
            include_str!("../../rust/files.rs"),
        ),
        ("member é/fixtures/a", "one\r\n"),
        ("member é/fixtures/b", "two"),
    ] {
        project.write(name, text);
    }
    let member = project.folder.join("member é");
    let before = files_in(&member);
    let ran = run(&mut test(&project, "--test files"));
    ran.exits(0).prints(&["3 passed"]);
    ran.complains(&["did not find:", "/outside\n", "--allow DIR"]);
    run(&mut test(&project, "--test files --allow .. outside"))
        .exits(101)
        .prints(&["nothing_outside_is_there ... FAILED"]);
    assert_eq!(files_in(&member), before);
}

fn assert_each_verdict(ran: &Ran) {
    ran.exits(101).prints(&[
        "test a_pass ... ok",
        "test i_ignored ... ignored, takes a day",
        "test j_last_pass ... ok",
        "---- b_failed_assert stdout ----",
        "said before the flood",
        "bytes are left out",
        "said after the flood",
        "left: 2",
        "an unfinished line\nbacktrace (build",
        "0: verdicts::b_failed_assert\n",
        "tests/verdicts.rs:25",
        "---- c_wrong_panic",
        "did not contain expected string",
        "---- d_data_abort",
        "said before the fault",
        "data abort",
        "verdicts::d_data_abort",
        "---- e_stack_overflow",
        "stack overflow",
        "verdicts::e_stack_overflow::deep",
        "---- g_error",
        "returned on purpose",
        "---- h_early_exit",
        "exited with status 0",
        "---- k_deadlock",
        "deadlock",
        "more with the same stack",
        "FAILED. 2 passed; 7 failed; 1 ignored",
    ]);
    assert!(!ran.stdout.contains("said by the first") && !ran.stdout.contains("run_test"));
}

#[test]
fn each_way_to_fail_fails_just_its_test() {
    let project = library();
    let step = |more: &str| run(test(&project, "--test verdicts").args(more.split_whitespace()));
    assert_each_verdict(&step("-- --skip f_endless"));
    step("--nextest --no-fail-fast -- --skip f_endless")
        .exits(100)
        .complains(&["9 tests run: 2 passed, 7 failed, 2 skipped"]);
    step("--nextest --timeout 1 f_endless")
        .exits(100)
        .complains(&["1 test run: 0 passed, 1 failed"]);
    let endless = |timeout: &str| step(&format!("--timeout {timeout} -- f_endless g_error"));
    once_there(2, "said before the loop", endless)
        .exits(101)
        .prints(&[
            "---- f_endless",
            "timed out after 2",
            "--timeout",
            "said before the loop",
            "more with the same stack",
            "returned on purpose",
        ]);

    step("-- _pass g_error --shuffle-seed 3 --report-time")
        .exits(101)
        .prints(&[
            "running 3 tests (shuffle seed: 3)",
            "j_last_pass ... ok <",
            "s>\ntest g_error ... FAILED <",
        ]);
    step("-- j_last g_error -Zunstable-options --format junit")
        .exits(101)
        .prints(&[
            "<?xml",
            r#"failures="1" tests="2""#,
            r#"classname="integration" name="g_error""#,
        ])
        .prints(&["<failure", "returned on purpose", "</testsuites>\n"]);
    // With NEXTEST, the second error is among what the board holds back.
    for name in ["UNUSED", "NEXTEST"] {
        let mut command = test(&project, "--test verdicts j_last -- --nocapture");
        let ran = run(command.envs([("LANDINGPAD_ENV", "LOUD"), ("LOUD", ""), (name, "1")]));
        ran.exits(0).complains(&["the first errorthe second error"]);
        ran.prints(&[&"the output\n".repeat(1000)]);
    }

    project.write("input", "é\n");
    let input = fs::File::open(project.folder.join("input")).unwrap();
    run(test(&project, "--test verdicts j_last -- --show-output").stdin(input))
        .exits(0)
        .prints(&[r#"the input is "é\n""#]);

    let board = loader_board("virt");
    let over_the_cable = |timeout: &str| {
        let mut command = test(
            &project,
            &format!("--test verdicts --timeout {timeout} --port"),
        );
        run(command.arg(board.port()).args(["--", "_pass", "f_endless"]))
    };
    once_there(3, "2 passed", over_the_cable)
        .exits(101)
        .prints(&[
            "a_pass ... ok",
            "f_endless ... FAILED",
            "j_last_pass ... ok",
        ]);
}

#[test]
fn a_doctest_passes_only_on_the_failure_that_it_expects() {
    let project = library();
    let doctests = |more| test(&project, &format!("--doc --features failures {more}"));
    run(&mut doctests("failures"))
        .exits(101)
        .prints(&["0 passed; 2 failed"])
        .complains(&["(line 3) ----", "data abort"]);
    // This one does panic, if it gets that far.
    let panics = "7) -- --skip failures";
    let halted = [
        ("LANDINGPAD_QEMU_ARGS", "-S"),
        ("LANDINGPAD_TEST_TIMEOUT", "0.1"),
    ];
    run(doctests(panics).envs(halted))
        .exits(101)
        .prints(&["(line 7) ... FAILED"])
        .complains(&["timed out", "--timeout"]);
    run(doctests(panics).env("LANDINGPAD_QEMU_ARGS", "-cpu none-such"))
        .exits(101)
        .prints(&["(line 7) ... FAILED"])
        .complains(&["none-such"]);
}

#[test]
fn the_runtime_in_use_stays_as_it_is_when_another_job_builds_it_again() {
    let project = library();
    // In the place of a test, this says which runtime the job was given.
    project.write(
        "build.rs",
        r#"fn main() { panic!("<{}>", env!("LANDINGPAD_RUNTIME")) }"#,
    );
    let ran = run(test(&project, "--lib").env("RUSTC_BOOTSTRAP", "1"));
    let runtime = ran.stderr.split(['<', '>']).find(|it| it.starts_with('/'));
    let library = Path::new(runtime.unwrap()).join("liblandingpad.rlib");
    // Cargo's own results have a second name in `deps`, and are replaced at each build.
    assert_eq!(library.metadata().unwrap().nlink(), 1);
    let files = files_in(library.parent().unwrap());
    assert!(
        files
            .iter()
            .any(|it| it.starts_with("liblandingpad_macros"))
    );
}

#[test]
fn a_newer_release_is_tried_and_its_failure_names_those_that_work() {
    let project = library();
    let (mock, real) = (project.folder.join("mock"), env!("CARGO"));
    project.write("mock/lib/rustlib/src/rust/library/core/lib.rs", "");
    let rustc = "[ $1 = -V ] && echo 'rustc 1.999.0 (abc 2140-01-01)' || echo \"${0%/bin/*}\"";
    let cargo =
        format!("[ $1 = metadata ] && exec '{real}' \"$@\"; echo 'error: gone' >&2; exit 1");
    script(&mock.join("bin/rustc"), rustc);
    script(&mock.join("bin/cargo"), &cargo);
    let ran = run(test(&project, "--lib").env("RUSTC", mock.join("bin/rustc")));
    ran.exits(125).complains(&[
        "Rust 1.999.0 cannot build the runtime",
        "works with Rust 1.95 and 1.96",
        "error: gone",
    ]);
    assert_eq!(ran.stderr.matches("works with").count(), 1);
}

#[test]
fn our_toolchain_is_selected_or_the_command_for_it_is_given() {
    let project = library();
    project.write("rust-toolchain.toml", "[toolchain]\nchannel = '1.60.0'\n");
    // Rustup may have it under any name.
    let toolchains = project.folder.join("../rustup/toolchains");
    let ours = run(Command::new("rustc").arg("--print=sysroot")).stdout;
    fs::create_dir_all(&toolchains).unwrap();
    std::os::unix::fs::symlink(ours.trim(), toolchains.join("mine")).unwrap();
    let mut command = test(&project, "--lib odd");
    command.env("RUSTUP_HOME", toolchains.parent().unwrap());
    run(command.env_remove("RUSTUP_TOOLCHAIN"))
        .exits(0)
        .complains(&["using Rust 1.95.0", "selected here"])
        .prints(&["1 passed"]);

    let mock = project.folder.join("mock");
    script(&mock.join("rustc"), "exit 1");
    let mut command = Command::new(env!("CARGO_BIN_EXE_landingpad"));
    run(command
        .arg("test")
        .current_dir(&project.folder)
        .env("PATH", mock))
    .exits(125)
    .complains(&["rustup toolchain install 1.95.0", "rust-src"]);
}
