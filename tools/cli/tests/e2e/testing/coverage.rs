//! `--coverage`, and the compilers' own flag of that name.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use lcov::Report;
use lcov::report::section::line;
use rustix::process::Signal;

use crate::support::cable::loader_board;
use crate::support::job::Job;
use crate::support::project::{Home, Project};
use crate::support::{landingpad, root, run};

const SIGN: &str =
    "int sign(int n) {\n if (n < 0)\n return -1; // runs 0\n return 1; // runs 2\n}\n";
const BUILDS_SIGN: &str = r#"fn main() { cc::Build::new().file("sign.c").compile("sign") }"#;

fn source() -> PathBuf {
    root().join("tools/cli/tests/cxx/covered.cpp")
}

/// Asserts that `report` has just the files `names`, and that each of their lines that says
/// `// runs N` has run `times` as often.
#[track_caller]
fn assert_counts(report: &Path, names: &[&str], times: u64) {
    let sections = Report::from_file(report).unwrap().sections;
    let found = sections.keys().map(|key| &key.source_file);
    let found: Vec<_> = found.map(|it| it.file_name().unwrap()).collect();
    assert_eq!(found, names);
    let mut checked = 0;
    for (key, source) in &sections {
        for (line, text) in (1..).zip(fs::read_to_string(&key.source_file).unwrap().lines()) {
            if let Some((_, runs)) = text.split_once("// runs ") {
                let count = source.lines.get(&line::Key { line }).map(|it| it.count);
                assert_eq!(count, Some(runs.parse::<u64>().unwrap() * times), "{text}");
                checked += 1;
            }
        }
    }
    assert!(checked > 2);
}

#[test]
fn the_lines_of_cpp_are_counted_however_the_program_ends() {
    let folder = tempfile::tempdir().unwrap();
    let report = folder.path().join("lcov.info");
    for (compiler, board) in [
        ("aarch64-linux-gnu-g++", "rpi3"),
        ("clang++", "virt-riscv64"),
    ] {
        let in_folder = |arguments: &str| {
            let mut command = landingpad();
            command.current_dir(&folder).args(arguments.split(' '));
            command.env("LANDINGPAD_BOARD", board);
            command
        };
        let mut build = in_folder(&format!("build -o image --board {board} --cxx {compiler}"));
        run(build
            .args([source(), source().with_extension("c")])
            .env("LANDINGPAD_COVERAGE", &report))
        .exits(0);
        let ending = |how| in_folder(&format!("run image --coverage lcov.info --append {how}"));
        for (how, status) in [("exit", 0), ("fault", 134)] {
            run(&mut ending(how))
                .exits(status)
                .complains(&["covered.cpp\n", "total\nwrote lcov.info"]);
            assert_counts(&report, &["covered.c", "covered.cpp"], 1);
        }
        let mut job = Job::start(&mut ending("hang"));
        job.until("hanging");
        job.interrupt(Signal::INT).complains(&["interrupted"]);
        assert_counts(&report, &["covered.c", "covered.cpp"], 1);
    }
    run(Command::new("genhtml").arg(&report).current_dir(&folder))
        .exits(0)
        .prints(&["lines......: "]);
}

#[test]
fn a_projects_own_flag_works_under_ctest_as_on_a_host() {
    let project = Home::new().enter("own-flag");
    project.write("covered.cpp", &fs::read_to_string(source()).unwrap());
    project.edit("covered.cpp", "first_digit(7);", "");
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(covered CXX)\nenable_testing()\n\
         add_executable(covered covered.cpp)\ntarget_link_libraries(covered gcov)\n\
         add_test(NAME one COMMAND covered)\nadd_test(NAME two COMMAND covered)\n",
    );
    let command = |line: &str| {
        let mut command = project.command(line);
        command.env("LANDINGPAD_SDK", root());
        command
    };
    // This also takes the place of the toolchain file's flags.
    let mut configure = command("cmake -B build -DCMAKE_CXX_FLAGS=--coverage --toolchain");
    run(configure.arg(root().join("kernel/build/landingpad.cmake"))).exits(0);
    run(&mut command("cmake --build build")).exits(0);
    let mut ctest = command("ctest --test-dir build -j2 --output-on-failure");
    run(&mut ctest).exits(0);
    let data = "build/CMakeFiles/covered.dir/covered.cpp.gcda";
    let ran = run(command("aarch64-linux-gnu-gcov --stdout").arg(data));
    ran.prints(&["#####:   22:    sink = fork", " 2:   49:        sink = 2;"]);

    // Its two threads may lose each other's counts, without the flag that the toolchain file adds.
    project.edit("covered.cpp", "// runs 10000", "");
    let report = project.folder.join("lcov.info");
    run(ctest.env("LANDINGPAD_COVERAGE", &report)).exits(0);
    assert_counts(&report, &["covered.cpp"], 2);
}

#[test]
fn the_boots_of_tests_without_std_add_up_in_qemu_and_over_the_cable() {
    let project = Project::new("measured").with_test("covered");
    let report = project.folder.join("lcov.info");
    let mut test = project.command("cargo test --test covered");
    run(test.env("LANDINGPAD_COVERAGE", &report))
        .exits(101)
        .prints(&["timed out", "2 passed; 3 failed"]);
    assert_counts(&report, &["covered.rs"], 1);

    let board = loader_board("virt");
    run(test.env("LANDINGPAD_PORT", board.port())).prints(&["2 passed; 3 failed"]);
    drop(board);
    assert_counts(&report, &["covered.rs"], 2);

    // Cargo must build it again, and the report is of no use to it.
    let ran = run(&mut project.command("cargo test --test covered -- a_pass"));
    let elf = ran.exits(0).stderr.split(['(', ')']).nth_back(1).unwrap();
    run(project
        .command("landingpad run --coverage lcov.info")
        .arg(elf))
    .exits(125)
    .complains(&["built without counters"]);
    run(&mut project.command("landingpad run --coverage Cargo.toml"))
        .exits(125)
        .complains(&["no LCOV report", "would be lost"]);
}

#[test]
fn c_from_the_cc_crate_is_counted_in_a_crate_without_the_c_library() {
    let project = Project::new("bare-lines");
    let manifest = project.read("Cargo.toml") + "\n[build-dependencies]\ncc = '1'\n";
    project.write("Cargo.toml", &manifest);
    project.write("build.rs", BUILDS_SIGN);
    project.write("sign.c", SIGN);
    project.write(
        "src/main.rs",
        "#![no_std]
         #![no_main]
         unsafe extern \"C\" { safe fn sign(n: i32) -> i32; }
         #[cfg_attr(test, landingpad::test)]
         fn signs() {
             assert_eq!(sign(1), sign(2)); // runs 1
         }
         #[landingpad::main] fn main() { signs() }",
    );
    let mut test = project.command("landingpad test --coverage lcov.info");
    run(test.env("CC_aarch64_unknown_none", "aarch64-linux-gnu-gcc")).exits(0);
    assert_counts(&project.folder.join("lcov.info"), &["sign.c", "main.rs"], 1);
}

#[test]
fn rust_with_std_and_the_c_that_it_calls_are_in_one_report() {
    let project = Home::new().enter("mixed-lines");
    let manifest = "[package]\nname = 'mixed-lines'\nedition = '2024'\n\
                    [dependencies]\nfnv = '1'\n[build-dependencies]\ncc = '1'\n";
    project.write("Cargo.toml", manifest);
    project.write("build.rs", BUILDS_SIGN);
    project.write("sign.c", SIGN);
    project.write(
        "src/lib.rs",
        "unsafe extern \"C\" { safe fn sign(n: i32) -> i32; }
         /// ```
         /// assert_eq!(mixed_lines::word(2), \"plus\");
         /// ```
         pub fn word(n: i32) -> &'static str {
             let _ = fnv::FnvHasher::default();
             if sign(n) < 0 {
                 return \"minus\"; // runs 0
             }
             \"plus\" // runs 2
         }
         #[test] #[should_panic] fn fails() { assert_eq!(word(1), \"\") }",
    );
    let mut test = project.command("landingpad test --coverage lcov.info");
    run(test.env("LANDINGPAD_SDK", root()))
        .exits(0)
        .complains(&["  sign.c\n", "  src/lib.rs\n", "wrote lcov.info"]);
    assert_counts(&project.folder.join("lcov.info"), &["sign.c", "lib.rs"], 1);
}
