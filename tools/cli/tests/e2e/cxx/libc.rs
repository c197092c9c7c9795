//! The C library: programs against Linux, and the calls that need an operating system.

use std::fs;
use std::path::Path;

use landingpad_build::compiler;

use crate::cxx::programs::{HARDENED, behaves_as_on_linux, behaves_on, boot, run_files};
use crate::support::image;

#[test]
fn iostreams_and_the_locale_are_as_on_linux() {
    behaves_as_on_linux("streams.cpp", compiler::DEFAULT, "-O0", 0);
}

#[test]
fn the_rest_of_c_and_posix_is_as_on_linux() {
    behaves_as_on_linux("posix.c", compiler::DEFAULT, "-O0 -fno-builtin", 6);
    behaves_as_on_linux("posix.c", compiler::DEFAULT, HARDENED, 6);
}

#[test]
fn threads_and_their_locks_are_as_on_linux() {
    behaves_as_on_linux("threads.cpp", compiler::DEFAULT, "-O0 -std=c++20", 0);
    behaves_as_on_linux("threads.c", compiler::DEFAULT, "-O0", 0);
}

#[test]
fn extensions_errno_signals_cleanups_and_cancellation_are_as_on_linux() {
    // Without exceptions, a cleanup handler is of another kind.
    for flags in ["-O0 -fno-builtin", &format!("{HARDENED} -fno-exceptions")] {
        for isa in landingpad_isa::ALL {
            behaves_on(isa, "glibc.c", isa.tools.cxx, flags, 0);
        }
    }
}

#[test]
fn waits_keep_to_priorities_to_the_date_to_the_programs_own_clock_and_to_a_locked_stream() {
    for isa in landingpad_isa::ALL {
        let args = ["--board", isa.tools.board, "--cxxflags", "-fno-builtin"];
        let ran = boot(Path::new("tools/cli/tests/cxx/waits.c"), &args);
        let first: Vec<_> = ran.exits(0).stdout.lines().take(3).collect();
        assert_eq!(first, ["a handler", "unlocked", "the holder"]);
    }
}

#[test]
fn doctest_reports_as_on_linux() {
    behaves_as_on_linux("doctest.cpp", compiler::DEFAULT, "-O0", 1);
}

#[test]
fn what_needs_an_operating_system_is_noted_once_and_fails() {
    for isa in landingpad_isa::ALL {
        is_noted_and_fails_on(isa.tools.board);
    }
}

fn is_noted_and_fails_on(board: &str) {
    let ran = boot(
        Path::new("tools/cli/tests/cxx/unavailable.c"),
        &["--board", board],
    );
    let calls = "(see docs/reference/libc.md): dlopen, fork, system, wait\n";
    ran.exits(0).complains(&[calls]);
    assert_eq!(
        ran.stderr.matches("note: with no operating system").count(),
        1
    );
    let expected = "fopen 0 No such file or directory\n\
                    open -1 No such file or directory\n\
                    opendir 0 No such file or directory\n\
                    fork -1 Function not implemented\n\
                    system -1 Function not implemented\n\
                    socket -1 Function not implemented\n\
                    mmap -1 Permission denied\n\
                    wait -1 No child processes\n\
                    dlopen 0 Function not implemented\n\
                    lseek -1 Illegal seek\n\
                    fsync -1 Bad file descriptor\n\
                    fclose 0 Success\n\
                    fputs -1 Bad file descriptor\n";
    assert_eq!(ran.stdout, expected);
}

#[test]
fn a_program_that_makes_no_such_call_gets_no_note() {
    let source = "#include <iostream>\nint main() { std::cout << 1.5; }";
    let ran = run_files(&[("a.cpp", source)], &["a.cpp"]);
    assert_eq!(ran.exits(0).stdout, "1.5");
    assert!(!ran.stderr.contains("operating system"), "{}", ran.stderr);
}

#[test]
fn the_smallest_cxx_image_pays_for_none_of_this() {
    /// Its size at release 96116b4, with Debian 12's GCC.
    const RELEASED: u64 = 155_016;
    let hello = image("libc-hello", &["kernel/examples/hello.cpp", "--release"]);
    let size = fs::metadata(hello).unwrap().len();
    assert!(size <= RELEASED + 2048, "{size} bytes");
}

#[test]
fn a_link_error_lists_every_missing_symbol() {
    // The linker's habit is to stop at 20.
    let names: Vec<_> = (10..40).map(|number| format!("missing_{number}")).collect();
    let source = format!("int main() {{ {}(); return crypt(); }}", names.join("(); "));
    let ran = run_files(&[("a.c", &source)], &["a.c", "--cxxflags", "-w -std=gnu89"]);
    let all = format!("31 symbols are missing: crypt, {}\n", names.join(", "));
    ran.exits(125)
        .complains(&["a.c:1", &all, "not your own is unsupported"]);
}
