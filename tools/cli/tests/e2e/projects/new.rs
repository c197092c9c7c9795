//! `landingpad new`, and what becomes of settings that would break its crate.

use std::fs;
use std::process::Command;

use rustix::process::Signal;

use crate::support::job::Job;
use crate::support::project::{Home, Project};
use crate::support::{Ran, run, script};

#[test]
fn a_folder_in_use_is_left_alone() {
    let home = Home::new();
    let notes = home.folder.path().join("notes.txt");
    fs::write(&notes, "mine").unwrap();
    run(&mut home.command("landingpad new ."))
        .exits(125)
        .complains(&["is not empty", "notes.txt"]);
    assert_eq!(fs::read_dir(home.folder.path()).unwrap().count(), 1);
}

#[test]
fn a_new_crate_commits_only_its_own_files_and_a_clone_boots() {
    let home = Home::new();
    let step = |line| run(&mut home.command(line));
    for line in [
        "landingpad new cloned",
        "git -C cloned init",
        "git -C cloned add .",
        "git -C cloned -c user.name=test -c user.email=test@example.com commit --no-gpg-sign -mnew",
        "git clone cloned clone",
    ] {
        step(line).exits(0);
    }
    let files = step("git -C clone ls-files").stdout;
    assert!(files.lines().count() <= 12, "{files}");
    let clone = home.enter("clone");
    run(&mut clone.command("cargo run"))
        .exits(0)
        .prints(&["caught that panic"]);

    // Cargo remembers the wrapper's answer in `target/`, and must ask again all the same.
    let sources = clone.folder.join("target/landingpad");
    for line in ["cargo tree", "cargo tree", "landingpad boards"] {
        fs::remove_dir_all(&sources).unwrap();
        run(clone.command(line).env_remove("CARGO_TARGET_DIR")).exits(0);
        assert!(sources.join("kernel/runtime/Cargo.toml").exists(), "{line}");
    }
}

#[test]
fn ctrl_c_leaves_a_whole_crate_or_room_for_one() {
    let home = Home::new();
    let mut job = Job::start(&mut home.command("landingpad new stopped"));
    while !home.folder.path().join("stopped/src").exists() && !job.has_ended() {}
    job.interrupt(Signal::INT);
    run(&mut home.command("landingpad new stopped"));
    let project = home.enter("stopped");
    run(&mut project.command("cargo tree"))
        .exits(0)
        .prints(&["landingpad v"]);
}

#[test]
fn the_target_may_come_from_the_environment() {
    let project = Project::new("elsewhere");
    let mut init = project.command("landingpad init --dry-run");
    run(init.env("CARGO_BUILD_TARGET", "riscv64gc-unknown-none-elf"))
        .exits(0)
        .prints(&["+target = \"riscv64gc-"]);
}

#[test]
fn flags_that_forbid_unwinding_do_not_stop_it() {
    let flags = "-Cpanic=abort -Cforce-unwind-tables=no -Crelocation-model=static -Cstrip=symbols";
    run(Project::new("abort")
        .command("cargo run")
        .env("CARGO_PROFILE_DEV_PANIC", "abort")
        .env("RUSTFLAGS", flags))
    .exits(0)
    .prints(&["caught that panic"]);
}

/// `cargo run`, with a compiler that answers `question` with `answer`, and with nothing cached.
fn with_compiler(project: &Project, question: &str, answer: &str) -> Ran {
    let real = run(Command::new("rustc").arg("--print=sysroot")).stdout;
    let lines = format!(
        "[ \"$*\" = '{question}' ] && echo '{answer}' || exec '{}/bin/rustc' \"$@\"",
        real.trim()
    );
    let rustc = project.folder.join("mock/rustc");
    script(&rustc, &lines);
    run(project
        .command("cargo run")
        .env("RUSTC", rustc)
        .env("CARGO_TARGET_DIR", project.folder.join("target"))
        .env("LANDINGPAD_CACHE", project.folder.join("cache")))
}

#[test]
fn a_toolchain_that_cannot_work_gets_one_message_with_the_cure() {
    let project = Project::new("toolchain");
    for (question, answer, cure) in [
        (
            "-V",
            "rustc 1.80.1 (3f5fd8dd4 2024-08-06)",
            "rustup toolchain install",
        ),
        (
            "--print=sysroot",
            "/nowhere",
            "rustup component add rust-src",
        ),
    ] {
        let ran = with_compiler(&project, question, answer);
        assert_eq!(
            ran.exits(125).stderr.matches(cure).count(),
            1,
            "{}",
            ran.stderr
        );
        assert!(!ran.stderr.contains("Compiling"), "{}", ran.stderr);
    }
}

#[test]
fn cargo_is_told_to_rebuild_for_a_copy_of_the_toolchain() {
    let project = Home::new().enter("copies");
    script(
        &project.folder.join("rustc"),
        "[ $1 = -vV ] || echo $FOLDER",
    );
    let answer = |folder| {
        let mut command = project.command("landingpad-rustc ./rustc -vV");
        run(command.env("FOLDER", folder)).exits(0).stdout.clone()
    };
    assert_eq!(answer("/stable"), answer("/stable"));
    assert_ne!(answer("/stable"), answer("/1.95.0"));
}

#[test]
fn another_compiler_wrapper_is_named_as_the_trouble() {
    let home = Home::new();
    for line in ["landingpad new wrapped", "landingpad doctor"] {
        let ran = run(home.command(line).env("RUSTC_WRAPPER", "sccache"));
        assert!(
            (ran.stdout + &ran.stderr).contains("RUSTC_WRAPPER overrides"),
            "{line}"
        );
    }
}
