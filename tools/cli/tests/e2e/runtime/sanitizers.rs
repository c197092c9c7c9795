//! The sanitizers: each planted mistake is reported at its line, and nothing else is.

use std::fs;
use std::path::Path;
use std::process::Command;

use landingpad_isa::{Isa, RISCV64};

use crate::support::{Ran, image, landingpad, probe, root, run};

const CXX: &str = "tools/cli/tests/cxx/sanitized.cpp";
const RUST: &str = "tools/fixtures/probes/src/bin/sanitized.rs";
const RISCV: &str = "--board=virt-riscv64";

/// The name of a mistake, and the parts of its report.
type Mistake = (&'static str, &'static [&'static str]);

const MADE: &str = "it was allocated here";
const FREED: &str = "it was freed here";

#[rustfmt::skip]
const IN_ANY_LANGUAGE: [Mistake; 5] = [
    ("heap", &["heap-buffer-overflow: a write of 1 byte", "byte 13 of the block of 13 bytes", MADE, "maker"]),
    ("stack", &["stack-buffer-overflow: a write of 4 bytes", "byte 40 of the variable `local` of 40 bytes"]),
    ("static", &["global-buffer-overflow: a read of 4 bytes", "byte 40 of the static `", "` of 40 bytes"]),
    ("freed", &["heap-use-after-free: a read of 1 byte", "byte 7 of", MADE, "maker", FREED, "dropper"]),
    ("double-free", &["a double free of the block of 13 bytes", MADE, "maker", FREED, "dropper"]),
];

#[rustfmt::skip]
const UNDEFINED: [Mistake; 5] = [
    ("overflow", &["signed overflow: 2000000000 + 2000000000 does not fit 'int'"]),
    ("shift", &["bad shift: 1 is shifted by 40, and 'int' has 32 bits"]),
    ("misaligned", &["misaligned pointer: a load of 'int' at 0x", "1, which is no multiple of 4"]),
    ("null", &["null pointer: a reference to 'int'"]),
    ("class", &["wrong class: a cast involving 'Square'"]),
];

#[rustfmt::skip]
const FURTHER: [Mistake; 10] = [
    ("before", &["heap-buffer-overflow: a read of 1 byte", "byte -1 of the block of 13 bytes"]),
    ("thread", &["in thread 1: ", "stack-buffer-overflow", "byte 40 of the variable `local`"]),
    ("alloca", &["dynamic-stack-buffer-overflow: a write of 1 byte"]),
    ("scope", &["stack-use-after-scope", "byte 0 of the variable `inner`"]),
    ("thrown", &["stack-use-after-scope: a read of 1 byte"]),
    ("memcpy", &["heap-buffer-overflow: a write of 14 bytes", "byte 13 of"]),
    ("strcpy", &["heap-buffer-overflow: a write of 14 bytes", "byte 13 of"]),
    ("strtod", &["heap-use-after-free: a read of", FREED, "dropper"]),
    ("wcscmp", &["heap-use-after-free: a read of 4 bytes", FREED, "dropper"]),
    ("printf", &["heap-use-after-free: a read of", FREED, "dropper"]),
];

fn boot(image: &Path, how: &str, flags: &[&str]) -> Ran {
    let is_riscv = Isa::of_file(&fs::read(image).unwrap()) == Some(&RISCV64);
    let mut command = landingpad();
    command
        .arg("run")
        .arg(image)
        .args(is_riscv.then_some(RISCV));
    run(command.args(["--append", how]).args(flags))
}

#[track_caller]
fn assert_reported(image: &Path, source: &str, mistakes: &[Mistake]) {
    let text = fs::read_to_string(root().join(source)).unwrap();
    for &(how, parts) in mistakes {
        let mark = format!("// {}", how.replace("thread", "stack"));
        let line = text.lines().position(|it| it.ends_with(&mark)).unwrap() + 1;
        let ran = boot(image, how, &[]);
        let (_, backtrace) = ran
            .exits(134)
            .prints(parts)
            .stdout
            .rsplit_once("backtrace (")
            .unwrap();
        // The first of the program's own frames.
        let (_, place) = backtrace.split_once(source).unwrap_or_default();
        assert!(
            place.starts_with(&format!(":{line}:")),
            "{how} is on line {line}:\n{}",
            ran.stdout
        );
    }
}

fn assert_all_reported(image: &Path, further: &[Mistake]) {
    boot(image, "rightly", &[]).exits(0).prints(&["abc ab"]);
    assert_reported(
        image,
        CXX,
        &[&IN_ANY_LANGUAGE[..], &UNDEFINED, further].concat(),
    );
}

#[test]
fn gcc_reports_each_mistake_at_its_line_and_nothing_else() {
    let image = image("sanitized", &[CXX, "--sanitize=address,undefined"]);
    assert_all_reported(&image, &FURTHER);
    // A Pi's RAM starts at 0, and the shadow's tables follow silicon's rules.
    boot(&image, "rightly", &["--board=rpi3"]).exits(0);
    boot(&image, "rightly", &["--strict"]).exits(0);
    // With emulated time, an interrupt can come between any two instructions.
    boot(
        &image,
        "interrupted",
        &["--", "-icount", "shift=0,sleep=off"],
    )
    .exits(0);
}

#[test]
fn so_does_clang_on_risc_v_with_optimisation_and_the_usual_flags() {
    let flags = "--cxxflags=-O1 -fsanitize=address,undefined";
    let image = image("sanitized-riscv", &[CXX, RISCV, "--cxx=clang++", flags]);
    assert_all_reported(&image, &FURTHER[..2]);
}

#[test]
fn so_does_either_compiler_under_cmake_by_the_variable_or_by_the_projects_own_flags() {
    let own = "target_compile_options(sanitized PRIVATE -g -fsanitize=address,undefined)";
    for (setting, variable, line, further) in [
        (
            "-DCMAKE_CXX_COMPILER=clang++",
            "address,undefined",
            "",
            &FURTHER[..],
        ),
        ("-DLANDINGPAD_BOARD=virt-riscv64", "", own, &FURTHER[..2]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let project = format!(
            "cmake_minimum_required(VERSION 3.21)\nset(CMAKE_CXX_COMPILER_WORKS ON)\nproject(sanitized CXX)\n\
             add_executable(sanitized \"{}\")\n{line}\n",
            root().join(CXX).display()
        );
        fs::write(folder.path().join("CMakeLists.txt"), project).unwrap();
        let cmake = || {
            let mut command = Command::new("cmake");
            command.current_dir(&folder).env("LANDINGPAD_SDK", root());
            command
        };
        run(cmake()
            .env("LANDINGPAD_SANITIZE", variable)
            .args([
                ".",
                setting,
                concat!("-DLANDINGPAD=", env!("CARGO_BIN_EXE_landingpad")),
            ])
            .arg("--toolchain")
            .arg(root().join("kernel/build/landingpad.cmake")))
        .exits(0);
        run(cmake().args(["--build", "."])).exits(0);
        assert_all_reported(&folder.path().join("sanitized.elf"), further);
    }
}

#[test]
fn rust_reports_each_mistake_at_its_line_and_only_while_it_is_asked_to() {
    for board in ["--board=virt", RISCV] {
        let image = probe("sanitized", &["--sanitize=address", board]);
        boot(&image, "rightly", &[]).exits(0);
        assert_reported(&image, RUST, &IN_ANY_LANGUAGE);
    }
    boot(&probe("sanitized", &[]), "freed", &[]).exits(0);
}

#[test]
fn the_undefined_behaviour_sanitizer_works_alone_in_a_release_build() {
    let image = image(
        "sanitized-undefined",
        &[
            CXX,
            "--release",
            "--sanitize=undefined",
            "--cxxflags=-DNO_POISON",
        ],
    );
    assert_reported(&image, CXX, &UNDEFINED[..1]);
    boot(&image, "freed", &[]).exits(3);
}

#[test]
fn what_cannot_work_is_refused_with_the_cure() {
    let folder = tempfile::tempdir().unwrap();
    let build = |args: &[&str]| {
        let mut command = landingpad();
        run(command
            .current_dir(&folder)
            .arg("build")
            .args(args)
            .args(["-o", "image"]))
    };
    fs::write(
        folder.path().join("a.c"),
        "int main(int, char **words) { return !*words; }",
    )
    .unwrap();
    let mut gcc = Command::new("aarch64-linux-gnu-gcc");
    run(gcc
        .current_dir(&folder)
        .args(["-fsanitize=address", "-c", "a.c"]))
    .exits(0);
    for (args, cure) in [
        (&["a.o"][..], "compiled with Linux's address sanitizer"),
        (
            &["a.c", "--cxxflags=-fsanitize=thread"],
            "only the sanitizers `address` and `undefined`",
        ),
        (&["a.c", "--sanitize=leak"], "there is no sanitizer `leak`"),
        (
            &["a.c", "--sanitize=address", "--heap-checks=off"],
            "needs the heap checks",
        ),
    ] {
        build(args).exits(125).complains(&[cure]);
    }
}
