//! Today's command, on the files that the releases wrote and that users keep.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::built::released;
use crate::support::cable::{LoaderBoard, Pty, clean};
use crate::support::project::Home;
use crate::support::{landingpad, probe, root, run};

/// The frames of `failures` when it faults or panics.
const FRAMES: [&str; 4] = [": culprit", "failures.rs", "accomplice", "failures.rs:"];

fn boot(program: &Path, append: &str) -> Command {
    let mut command = landingpad();
    command.arg("run").arg(program);
    command.args(["--timeout", "300", "--append", append]);
    command
}

fn inspect(file: &Path) -> Value {
    let ran = run(landingpad().args(["inspect", "--json"]).arg(file));
    serde_json::from_str(&ran.exits(0).stdout).unwrap()
}

#[test]
fn its_image_and_its_elf_run_unwind_and_report() {
    for program in ["failures", "failures.elf"].map(released).concat() {
        run(&mut boot(&program, "status"))
            .exits(42)
            .prints(&["[status]", "the local was dropped"]);
        run(&mut boot(&program, "panic"))
            .exits(101)
            .prints(&FRAMES)
            .prints(&["on purpose, number 7", "the local was dropped"]);
        run(&mut boot(&program, "null-read"))
            .exits(134)
            .prints(&FRAMES);
        run(landingpad().arg("inspect").arg(&program)).exits(0);
    }
}

#[test]
fn its_elf_without_its_image_gives_symbols_and_says_why_it_cannot_run() {
    let folder = TempDir::new().unwrap();
    let [elf, other, log] = ["a.elf", "a.img", "log"].map(|name| folder.path().join(name));
    fs::copy(&released("failures.elf")[0], &elf).unwrap();
    fs::copy(&released("loader")[0], &other).unwrap();
    run(&mut boot(&elf, "status"))
        .exits(125)
        .complains(&["another release", "use the Image"]);

    fs::copy(&released("failures")[0], &other).unwrap();
    run(&mut boot(&elf, "status")).exits(42);
    let image = other.with_file_name("without-symbols");
    fs::rename(other, &image).unwrap();
    fs::write(&log, run(&mut boot(&image, "panic")).stdout).unwrap();
    run(landingpad().arg("symbolize").args([elf, log]))
        .exits(0)
        .prints(&FRAMES);
}

#[test]
fn its_loader_takes_old_and_new_programs() {
    let new = probe("arguments", &["--release"]);
    for (loader, old) in released("loader").into_iter().zip(released("failures")) {
        let board = LoaderBoard::running(&loader, Pty::port(), "virt", &[], clean(), clean());
        let upload =
            |program: &Path, append| run(boot(program, append).arg("--port").arg(board.port()));
        assert_eq!(
            upload(&new, "one 'twö 2'").exits(2).stdout,
            "[one]\n[twö 2]\n"
        );
        upload(&old, "panic").exits(101).prints(&FRAMES);
        // The loader is back after each.
        upload(&new, "again").exits(1).prints(&["[again]"]);
    }
}

#[test]
fn its_card_is_understood_and_its_image_goes_on_a_new_one() {
    let folder = TempDir::new().unwrap();
    let new = folder.path().join("new.img");
    for (card, image) in released("card.img").into_iter().zip(released("failures")) {
        run(landingpad().arg("image").arg(image).arg("-o").arg(&new)).exits(0);
        let [old, new] = [&card, &new].map(|card| {
            let report = inspect(card);
            let models = report["models"].as_array().unwrap().iter();
            let booting = models.filter(|model| model["boots"] == true);
            booting
                .map(|model| model["name"].clone())
                .collect::<Vec<_>>()
        });
        assert!(old.contains(&"Pi 4 B".into()), "{old:?}");
        assert_eq!(old, new);
    }
}

#[test]
fn its_board_files_boot_programs_and_make_cards() {
    let program = probe("arguments", &["--release"]);
    for boards in released("source/boards") {
        let file = |name| boards.join(format!("{name}.toml"));
        for board in ["virt", "rpi3", "rpi4", "imx8mp-evk", "xlnx-zcu102"].map(file) {
            if board.exists() {
                run(boot(&program, "word").arg("--board").arg(board))
                    .exits(1)
                    .prints(&["[word]"]);
            }
        }
        let folder = TempDir::new().unwrap();
        let mut image = landingpad();
        image.current_dir(&folder).arg("image").arg(&program);
        for name in ["rpi3", "rpi4", "rpi5"] {
            image.arg("--board").arg(file(name));
        }
        run(&mut image).exits(0);
        let report = inspect(&folder.path().join("card.img")).to_string();
        assert!(report.contains("bcm2712-rpi-5-b.dtb"), "{report}");
    }
}

#[test]
fn its_cmake_file_builds_a_project_whose_tests_boot() {
    for source in released("source") {
        let folder = TempDir::new().unwrap();
        let tool = |name| {
            let mut command = Command::new(name);
            command.current_dir(&folder).env("LANDINGPAD_SDK", root());
            command
        };
        run(tool("cmake")
            .arg(source.join("tools/cli/tests/cxx/cmake"))
            .arg("--toolchain")
            .arg(source.join("kernel/build/landingpad.cmake"))
            .arg(concat!("-DLANDINGPAD=", env!("CARGO_BIN_EXE_landingpad"))))
        .exits(0);
        run(tool("cmake").args(["--build", "."])).exits(0);
        run(tool("ctest").args(["--verbose", "--timeout", "120"]))
            .exits(0)
            .prints(&["the area is 12.566", "100% tests passed"]);
    }
}

#[test]
fn its_crate_runs_and_tests_after_an_upgrade_that_deletes_nothing() {
    // Where each release has a crate that has since moved.
    let wires = ["kernel/wire", "kernel/lib/wire"];
    for (number, (made, wire)) in released("old-crate").iter().zip(wires).enumerate() {
        let project = Home::new().enter("old-crate");
        run(Command::new("cp").arg("-R").arg(made).arg(&project.folder)).exits(0);
        let more = format!(
            "[dependencies]\nwire = {{ package = 'landingpad-wire', path = 'vendor/landingpad/{wire}' }}"
        );
        project.edit("Cargo.toml", "[dependencies]", &more);
        let unused = "[target.'cfg(windows)'.build-dependencies.landingpad-build]\n\
                      path = 'vendor/landingpad/kernel/build'\n[workspace]";
        project.edit("Cargo.toml", "[workspace]", unused);
        project.edit("Cargo.toml", "old-crate", &format!("upgraded-{number}"));
        let wrapper = "\"landingpad-rustc\"";
        let edited = "vendor/landingpad/kernel/runtime/src/lib.rs";
        project.write(edited, "// Mine.");

        let step = |line| run(&mut project.command(line));
        for line in ["cargo run", "landingpad run"] {
            let ran = step(line);
            assert_eq!(
                ran.exits(125)
                    .stderr
                    .matches("`landingpad upgrade`")
                    .count(),
                1
            );
        }
        project.edit(".cargo/config.toml", wrapper, "'/gone/landingpad-rustc'");
        let shown = step("landingpad upgrade --dry-run").stdout;
        let ran = step("landingpad upgrade");
        assert_eq!(ran.exits(0).complains(&["no longer used"]).stdout, shown);
        assert_eq!(project.read(edited), "// Mine.");
        fs::remove_dir_all(project.folder.join("vendor")).unwrap();
        step("cargo run")
            .exits(0)
            .prints(&["caught that panic", "4 cakes each"]);
        step("cargo test").exits(0).prints(&["ok. 2 passed"]);
        step("landingpad upgrade").exits(0).complains(&["already"]);
    }
}

#[test]
fn its_runtime_sees_neither_the_marker_on_a_card_nor_escapes_in_its_input() {
    let input = tempfile::NamedTempFile::new().unwrap();
    fs::write(&input, "a\x1e\x1fb\x1e\x04.").unwrap();
    let folder = TempDir::new().unwrap();
    let card = folder.path().join("card.img");
    for image in released("failures") {
        let mut write = landingpad();
        write.args(["image", "--board=virt", "--append=one", "-o"]);
        run(write.arg(&card).arg(&image)).exits(0);
        let marked = inspect(&card)["cmdline"].as_str().unwrap().to_owned();
        let mut by_uefi = landingpad();
        by_uefi.args(["run", "--via=uefi", "--timeout=300"]);
        run(by_uefi.arg(&card)).prints(&["[one]\nthe local was dropped\n"]);
        assert_eq!(
            run(&mut boot(&image, &marked)).stdout,
            "[one]\nthe local was dropped\n"
        );
        run(boot(&image, "copy").stdin(input.reopen().unwrap()))
            .exits(42)
            .prints(&["[copy]\na\x1e\x1fb\x1e\x04."]);
    }
}
