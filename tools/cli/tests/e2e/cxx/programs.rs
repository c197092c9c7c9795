//! C and C++: the self-test's group under each compiler, programs against Linux, and the failures.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use landingpad_build::compiler;
use landingpad_cli::image::elf_beside;
use landingpad_isa::{AARCH64, Isa};
use object::{Object, ObjectSection};

use crate::support::{Ran, image, landingpad, root, run, selftest, selftest_release};

const SOURCES: &str = "tools/cli/tests/cxx";
pub const HARDENED: &str = "-O2 -fstack-protector-all -D_FORTIFY_SOURCE=2 -D_GLIBCXX_ASSERTIONS";
const BOARDS: [&str; 3] = ["virt", "rpi3", "rpi4"];

pub fn boot(image: &Path, args: &[&str]) -> Ran {
    run(landingpad()
        .args(["run", "--timeout", "120"])
        .arg(image)
        .args(args))
}

/// `landingpad run ARGS` in a folder that holds `files`.
pub fn run_files(files: &[(&str, &str)], args: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    run(landingpad()
        .current_dir(&folder)
        .args(["run", "--timeout", "120"])
        .args(args))
}

const GROUP: [&str; 5] = [
    "test cxx::bad_alloc_with_the_heap_full ... ok",
    "test cxx::dynamic_cast_succeeds_or_gives_null ... ok",
    "test cxx::struct_across_two_frames ... ok",
    "test cxx::typeid_names_the_dynamic_type ... ok",
    "test result: ok.",
];

/// Builds the self-test, with its Rust unoptimised because that builds soonest, and runs the `cxx`
/// group alone on each board, and all groups on one.
fn group_passes(cxx: &str, flags: &str, unwinder: &str) {
    // With the harness's entry kept, `runner` takes the self-test for a test binary, and filters it.
    let all = format!("{flags} -frecord-gcc-switches -Wl,--undefined=__landingpad_tests_main");
    let choices = ["--cxx", cxx, "--cxxflags", &all, "--unwinder", unwinder];
    let name = format!("cxx-{cxx}-{unwinder}");
    let elf = elf_beside(&image(&name, &[&["--selftest"][..], &choices].concat()));

    let bytes = fs::read(&elf).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let record = file.section_by_name(".GCC.command.line").unwrap();
    let record = String::from_utf8_lossy(record.data().unwrap());
    assert_eq!(record.contains("clang"), cxx == "clang++", "{record}");
    for flag in flags.split(' ').filter(|flag| !flag.starts_with("-D")) {
        assert!(record.contains(flag), "no {flag} in {record}");
    }

    for board in BOARDS {
        let mut command = landingpad();
        command.env("LANDINGPAD_BOARD", board);
        command.env("LANDINGPAD_QEMU_ARGS", "-smp 4");
        run(command.arg("runner").arg(&elf).arg("cxx::"))
            .exits(0)
            .prints(&GROUP)
            .prints(&["0 failed; 0 ignored"]);
    }
    boot(&elf, &["--", "-smp", "2"])
        .exits(0)
        .prints(&["0 failed; 0 ignored"]);
}

// Between them these have each compiler unoptimised, optimised and hardened, and each unwinder.

#[test]
fn the_group_passes_from_gcc_with_the_table() {
    // The tests of booting run these two on the other boards.
    for image in [selftest(), selftest_release()] {
        boot(&image, &[]).exits(0).prints(&GROUP);
    }
}

#[test]
fn the_group_passes_from_hardened_gcc_with_dwarf() {
    let flags = format!("{HARDENED} -fstack-clash-protection");
    group_passes(compiler::DEFAULT, &flags, "dwarf");
}

#[test]
fn the_group_passes_from_clang_with_libgcc() {
    group_passes("clang++", "-O0", "libgcc");
}

#[test]
fn the_group_passes_from_hardened_clang_with_the_table() {
    let flags = format!("{HARDENED} -mbranch-protection=standard");
    group_passes("clang++", &flags, "table");
}

/// Compiles `source` once, and links it both for Linux and for the kernel.
pub fn behaves_as_on_linux(source: &str, cxx: &str, flags: &str, status: i32) {
    behaves_on(&AARCH64, source, cxx, flags, status);
}

/// The same, for either instruction set.
pub fn behaves_on(isa: &'static Isa, source: &str, cxx: &str, flags: &str, status: i32) {
    let folder = tempfile::tempdir().unwrap();
    let (object, linux) = (folder.path().join("a.o"), folder.path().join("linux"));
    let source = root().join(SOURCES).join("linux").join(source);
    let language = compiler::Language::of(&source).unwrap();
    let mut compile = compiler::Compiler::for_isa(isa, Some(cxx.into()))
        .unwrap()
        .command();
    compile
        .args(compiler::FLAGS)
        .args(flags.split(' '))
        .args(["-w", "-c", language.flag()]);
    run(compile.arg(source).arg("-o").arg(&object)).exits(0);
    let mut link = Command::new(isa.tools.cxx);
    link.arg(&object).args(["-static", "-latomic", "-o"]);
    run(link.arg(&linux)).exits(0);

    let expected = run(Command::new(isa.tools.qemu.replace("-system", ""))
        .arg(linux)
        .args(["one", "two words"]));
    assert!(expected.exits(status).stdout.lines().count() >= 10);
    let ours = boot(
        &object,
        &["--board", isa.tools.board, "--append", "one 'two words'"],
    );
    for (ours, expected) in ours
        .exits(status)
        .stdout
        .lines()
        .zip(expected.stdout.lines())
    {
        assert_eq!(ours, expected);
    }
    assert_eq!(ours.stdout, expected.stdout);
}

#[test]
fn exceptions_and_lifetimes_are_as_on_linux() {
    behaves_as_on_linux("exceptions.cpp", compiler::DEFAULT, "-O2", 42);
    behaves_as_on_linux("exceptions.cpp", "clang++", "-O0 -std=c++17", 42);
}

#[test]
fn the_unwinders_own_interface_is_as_on_linux() {
    behaves_as_on_linux("unwind.cpp", compiler::DEFAULT, "-O1", 0);
}

#[test]
fn containers_are_as_on_linux() {
    behaves_as_on_linux("containers.cpp", compiler::DEFAULT, "-O0 -std=c++20", 0);
}

#[test]
fn firmware_is_as_on_linux() {
    // Clang, because it leaves more to the libraries than GCC does.
    behaves_as_on_linux("firmware.cpp", "clang++", "-O0 -std=c++20", 5);
}

#[test]
fn the_c_library_is_as_on_linux() {
    behaves_as_on_linux("libc.c", compiler::DEFAULT, "-O0 -fno-builtin", 3);
    behaves_as_on_linux("libc.c", compiler::DEFAULT, HARDENED, 3);
}

#[test]
fn the_bare_instruction_makes_system_calls_as_on_linux() {
    behaves_as_on_linux("system_calls.cpp", compiler::DEFAULT, "-O2", 0);
}

#[test]
fn the_memory_routines_are_right_and_can_stay_aligned() {
    let source = Path::new(SOURCES).join("memory.c");
    let flags = "-fno-builtin -mstrict-align -fno-tree-vectorize";
    let ran = boot(&source, &["--release", "--cxxflags", flags]);
    ran.exits(0).prints(&["25221 cases, 0 wrong"]);
}

fn ending_on(isa: &Isa, how: &str) -> Ran {
    let source = format!("{SOURCES}/endings.cpp");
    let flags = format!("{HARDENED} -w");
    let args = [&source, "--cxxflags", &flags, "--board", isa.tools.board];
    let image = image(&format!("cxx-endings-{}", isa.id), &args);
    boot(&image, &["--append", how])
}

fn ending(how: &str) -> Ran {
    ending_on(&AARCH64, how)
}

#[test]
fn an_uncaught_exception_is_reported_from_where_it_was_thrown() {
    let ran = ending("uncaught");
    ran.exits(134).prints(&[
        "uncaught exception of type disk::Failure<3>: sector 9 is unreadable\n",
        "backtrace",
    ]);
    assert!(!ran.stdout.contains("a destructor ran"), "{}", ran.stdout);
}

#[test]
fn each_bad_end_says_why_and_raises_sigabrt() {
    for (how, why) in [
        ("int", "uncaught exception of type int\n"),
        ("noexcept", "uncaught exception of type disk::Failure<3>"),
        (
            "heap-full",
            "uncaught exception of type std::bad_alloc: std::bad_alloc",
        ),
        ("terminate", "std::terminate was called\n"),
        ("assert_perror", "unexpected error: Cannot allocate memory"),
        ("too-many-statics", "too full to register a destructor"),
        (
            "assert",
            "int main(int, char**): assertion `length < 0` failed",
        ),
        ("pure", "a pure virtual function was called"),
        ("smash", "stack smashing detected"),
        ("memcpy", "buffer overflow detected"),
        ("sprintf", "buffer overflow detected"),
        ("strcpy", "buffer overflow detected"),
        ("index", "Assertion '__pos < this->_M_len' failed"),
        ("longjmp", "longjmp into a function that has returned"),
        ("static", "a local static that it is still initialising"),
        ("relock", "this core already holds the mutex"),
        ("upgrade", "a lock that it holds for reading"),
        ("free", "a double free"),
    ] {
        ending(how).exits(134).prints(&[why, "backtrace"]);
        // The handler aborts too, which ends the run.
        for isa in landingpad_isa::ALL {
            let ran = ending_on(isa, &format!("{how} handled"));
            let then = "the handler ran\n\nabort: the program called abort\nbacktrace";
            ran.exits(134).prints(&[why, then]);
        }
    }
}

#[test]
fn destructors_that_are_registered_while_the_heap_is_full_run() {
    for isa in landingpad_isa::ALL {
        let ran = ending_on(isa, "late-statics");
        assert_eq!(ran.exits(7).stdout, "a destructor ran\n".repeat(33));
    }
}

#[test]
fn returning_runs_destructors_and_a_raw_exit_does_not() {
    assert_eq!(ending("return").exits(7).stdout, "a destructor ran\n");
    assert_eq!(ending("_Exit").exits(9).stdout, "");
}

fn mixed(how: &str) -> Ran {
    boot(
        &image("cxx-mixed", &["tools/fixtures/mixed"]),
        &["--append", how],
    )
}

#[test]
fn an_uncaught_exception_gives_one_report_whatever_rust_it_passes() {
    let report = "abort: uncaught exception of type std::range_error: out of reach\nbacktrace";
    mixed("throw").exits(134).prints(&[report]);
    mixed("catch").exits(134).prints(&[report]);
    mixed("finally").exits(134).prints(&["finally\n", report]);
}

#[test]
fn an_uncaught_panic_runs_cxx_destructors() {
    let parts = ["from under C++", "backtrace", "the C++ destructor ran"];
    mixed("panic").exits(101).prints(&parts);
}

#[test]
fn a_panic_that_cxx_stops_and_cannot_pass_on_terminates() {
    for how in ["noexcept", "rethrow"] {
        mixed(how)
            .exits(134)
            .prints(&["from under C++", "abort: std::terminate was called"]);
    }
}

#[test]
fn a_handler_that_wants_its_cores_lock_is_a_deadlock_and_no_hang() {
    for (how, what) in [("mutex", "a mutex"), ("static", "a local static")] {
        let report = "deadlock: a core and its interrupt handler both want ";
        mixed(how).exits(134).prints(&[report, what]);
    }
}

#[test]
fn the_example_catches_its_throw() {
    let ran = boot(Path::new("kernel/examples/hello.cpp"), &[]);
    assert_eq!(ran.exits(0).stdout, "caught: hello from bare metal\n");
}

#[test]
fn a_shell_reads_what_is_typed_and_reaches_a_device() {
    let mut terminal = crate::support::cable::Pty::port();
    let typed = b"add 2 4\x7f3\r\nid arm,pl031\rid none\nname landing-pad\nq\n";
    terminal.far.write_all(typed).unwrap();
    let mut command = landingpad();
    command.args(["run", "--timeout", "120", "--cxxflags", HARDENED]);
    run(command
        .arg(format!("{SOURCES}/shell.c"))
        .stdin(terminal.input()))
    .exits(0)
    .prints(&[
        "\n5\n> id arm,pl031\npart 0x31\n> id none\nno such device\n",
        "\n11 14 [landing]\n> q\n",
    ]);
}

#[test]
fn sources_of_all_languages_combine_however_they_are_named_and_saved() {
    let main = "\u{feff}#include <cstdio>\r\nextern \"C\" int twice(int);\r\n\
                int main() { std::puts(GREETING); return twice(21); }\r\n";
    let twice = "int add(int, int); int twice(int class) { return add(class, class); }";
    let add = "#define SUM w0\r\n.globl add\r\nadd: add SUM, w0, w1\r\nret\r\n";
    let flags = r#"-std=c11 -std=c++17 '-DGREETING="$HOME; two words"' -lm"#;
    let files = [("mon café.cpp", main), ("@twice.c", twice), ("add.S", add)];
    let names = files.map(|(name, _)| name);
    let ran = run_files(&files, &[&names[..], &["--cxxflags", flags]].concat());
    assert_eq!(ran.exits(42).stdout, "$HOME; two words\n");
}

#[test]
fn a_program_may_bring_its_own_c_functions() {
    let source =
        "#include <stdlib.h>\nint rand(void) { return 4; }\nint main(void) { return rand(); }";
    run_files(&[("a.c", source)], &["a.c"]).exits(4);
}

#[test]
fn bad_sources_and_flags_are_refused_by_name() {
    let files = [
        ("a.cpp", "int main() { return nothing; }"),
        ("notes.txt", ""),
        ("empty.c", ""),
    ];
    for (args, complaint) in [
        (&["a.cpp"][..], "cannot compile a.cpp"),
        (&["empty.c"], "the program has no `main`"),
        (&["b.cpp"], "cannot use b.cpp"),
        (&["a.cpp", "notes.txt"], "notes.txt is no C or C++ source"),
        (
            &["a.cpp", "--cxx", "no-such-g++"],
            "cannot run the C++ compiler no-such-g++",
        ),
        (
            &["--selftest", "--cxx", "no-such-g++"],
            "cannot run the C++ compiler no-such-g++",
        ),
        (&["a.cpp", "--cxxflags", "'-DA"], "a quote is left open"),
        (&["a.cpp", "--bin", "a"], "--bin applies only to a crate"),
    ] {
        run_files(&files, args).exits(125).complains(&[complaint]);
    }
}

#[test]
fn without_a_compiler_the_self_test_says_what_it_leaves_out() {
    let mut command = landingpad();
    command.env(compiler::COMPILER_VARIABLE, "no-such-g++");
    run(command.args(["run", "--selftest", "--timeout", "120"]))
        .exits(0)
        .complains(&["leaving out the C++ tests", "no-such-g++"])
        .prints(&["test cxx::all ... ignored, built without the C++ cross compiler"]);
}

#[test]
fn a_cmake_project_builds_and_its_tests_boot() {
    cmake_project(&[]);
    cmake_project(&["-DCMAKE_C_COMPILER=clang", "-DCMAKE_CXX_COMPILER=clang++"]);
}

fn cmake_project(settings: &[&str]) {
    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let folder = tempfile::Builder::new()
        .prefix("a build ")
        .tempdir()
        .unwrap();
    let secret = tempfile::NamedTempFile::new().unwrap();
    fs::write(&secret, "kept\n").unwrap();
    let outside = secret.path().to_str().unwrap();
    let tool = |name| {
        let mut command = Command::new(name);
        command.current_dir(&folder).env("LANDINGPAD_SDK", root());
        command
    };
    run(tool("cmake")
        .arg(root().join(SOURCES).join("cmake"))
        .args(settings)
        .args(["-DLANDINGPAD_FILES=.", &format!("-DOUTSIDE={outside}")])
        .arg("--toolchain")
        .arg(root().join("kernel/build/landingpad.cmake"))
        .arg(concat!("-DLANDINGPAD=", env!("CARGO_BIN_EXE_landingpad"))))
    .exits(0);
    let built = run(tool("cmake").args(["--build", "."]));
    let said = &built.exits(0).stderr;
    assert_eq!(
        said.contains("Finished"),
        said.contains("Compiling"),
        "{said}"
    );
    let hosts = [("SHARED", "same"), ("CI", "yes"), ("SECRET", "kept")];
    run(tool("ctest")
        .args(["--verbose", "--timeout", "120"])
        .envs(hosts))
    .exits(8)
    .prints(&[
        "the area is 12.566",
        "28.274",
        "50.265",
        "the unit: it's a metre",
    ])
    .prints(&[
        "SIDE is 5",
        "SHARED is same",
        "CI is yes",
        "SECRET is unset",
    ])
    .prints(&[
        "#include <math.h>",
        "# This is the CMakeCache",
        "3 tests failed out of 11",
    ])
    .prints(&[
        "crashes (Subprocess aborted)",
        "hangs (Subprocess killed)",
        "never_starts (Subprocess killed)",
    ]);
    let quiet = run(tool("ctest").args(["-R", "reads_outside"]));
    let said = format!("{}{}", quiet.exits(0).stdout, quiet.stderr);
    assert_eq!(said.matches(outside).count(), 1, "{said}");

    let (shapes, before) = (folder.path().join("shapes"), now());
    let ran = run(Command::new(&shapes).arg("surroundings"));
    assert!((before..=now()).contains(&ran.exits(0).stderr.parse().unwrap()));
    assert!(ran.stdout.ends_with("SECRET is unset\n"), "{}", ran.stdout);
    let mut carried = landingpad();
    run(carried
        .arg("run")
        .arg(&shapes)
        .arg("--append=first-line area.c"))
    .exits(0);
    // As a program that is no test, it has one stream and no date.
    let ran = run(landingpad()
        .arg("run")
        .arg(&shapes)
        .arg("--append=surroundings"));
    let date = ran.exits(0).stdout.lines().last().unwrap();
    assert!(date.parse::<u64>().unwrap() < 600);
}
