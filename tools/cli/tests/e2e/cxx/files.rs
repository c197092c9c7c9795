//! `--files`: a program's files are Linux's, however they reach it, and the host's stay as they are.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use landingpad_build::compiler;
use landingpad_isa::{AARCH64, Isa, RISCV64};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::cxx::programs::run_files;
use crate::support::cable::loader_board;
use crate::support::{Ran, landingpad, root, run};

/// A folder whose `the é folder` is what `files.cpp` expects, and which has a `secret` beside that.
fn folders() -> (TempDir, PathBuf) {
    let top = tempfile::tempdir().unwrap();
    let folder = top.path().canonicalize().unwrap().join("the é folder");
    fs::create_dir_all(folder.join("data")).unwrap();
    fs::write(
        folder.join("data/words.txt"),
        "\u{feff}first\r\n\x1e\x05second\n",
    )
    .unwrap();
    let large: Vec<u8> = (0..20_000_u32).map(|it| (it % 253) as u8).collect();
    fs::write(folder.join("data/large"), large).unwrap();
    symlink("data/words.txt", folder.join("near")).unwrap();
    fs::write(top.path().join("secret"), "hidden").unwrap();
    (top, folder)
}

fn snapshot(folder: &Path) -> BTreeMap<PathBuf, (u32, i64, Vec<u8>)> {
    let describe = |entry: walkdir::DirEntry| {
        let path = entry.into_path();
        let metadata = path.symlink_metadata().unwrap();
        let bytes = fs::read(&path).unwrap_or_default();
        (path, (metadata.mode(), metadata.ctime_nsec(), bytes))
    };
    WalkDir::new(folder)
        .into_iter()
        .map(Result::unwrap)
        .map(describe)
        .collect()
}

/// The object of `files.cpp`, and what it prints on Linux.
fn compiled(isa: &'static Isa) -> &'static (PathBuf, String) {
    static DONE: [OnceLock<(PathBuf, String)>; 2] = [const { OnceLock::new() }; 2];
    DONE[usize::from(*isa == RISCV64)].get_or_init(|| {
        let linux =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("files-{}", isa.tools.board));
        let (object, source) = (
            linux.with_extension("o"),
            root().join("tools/cli/tests/cxx/linux/files.cpp"),
        );
        let mut compile = Command::new(isa.tools.cxx);
        compile.args(compiler::FLAGS).args(["-w", "-c"]).arg(source);
        run(compile.arg("-o").arg(&object)).exits(0);
        let mut link = Command::new(isa.tools.cxx);
        run(link
            .arg(&object)
            .args(["-static", "-latomic", "-o"])
            .arg(&linux))
        .exits(0);
        let (_top, folder) = folders();
        let mut emulator = Command::new(isa.tools.qemu.replace("-system", ""));
        let ran = run(emulator.arg(linux).current_dir(folder));
        ran.exits(0).prints(&["SIGPIPE", "remove_all"]);
        (object, ran.stdout)
    })
}

fn serve(isa: &'static Isa, folder: &Path, args: &[&str]) -> Ran {
    let mut command = landingpad();
    command.args(["run", "--timeout", "120", "--board", isa.tools.board]);
    run(command
        .arg(&compiled(isa).0)
        .arg("--files")
        .arg(folder)
        .args(args))
}

#[track_caller]
fn assert_as_on_linux(isa: &'static Isa, ran: &Ran) {
    let lines = ran.exits(0).stdout.lines().zip(compiled(isa).1.lines());
    assert_eq!(
        lines
            .filter(|(ours, linux)| ours != linux)
            .collect::<Vec<_>>(),
        []
    );
    assert_eq!(ran.stdout, compiled(isa).1);
    assert!(!ran.stderr.contains("note:"), "{}", ran.stderr);
}

#[test]
fn files_streams_descriptors_and_mappings_are_as_on_linux() {
    let (top, folder) = folders();
    let before = snapshot(top.path());
    for isa in landingpad_isa::ALL {
        assert_as_on_linux(isa, &serve(isa, &folder, &["--", "-smp", "2"]));
    }
    assert!(snapshot(top.path()) == before);
}

#[test]
fn they_are_the_same_over_the_cable() {
    let ((_top, folder), board) = (folders(), loader_board("virt"));
    let ran = serve(
        &AARCH64,
        &folder,
        &["--port", board.port().to_str().unwrap()],
    );
    assert_as_on_linux(&AARCH64, &ran);
}

#[test]
fn an_image_carries_them() {
    let (top, folder) = folders();
    let (object, image) = (&compiled(&AARCH64).0, top.path().join("Image"));
    run(landingpad()
        .arg("build")
        .arg(object)
        .arg("--files")
        .arg(&folder)
        .arg("-o")
        .arg(&image))
    .exits(0);
    fs::remove_dir_all(folder).unwrap();
    assert_as_on_linux(
        &AARCH64,
        &run(landingpad().args(["run", "--timeout", "120"]).arg(&image)),
    );
    let mut again = landingpad();
    again
        .arg("build")
        .arg(&image)
        .arg("--files")
        .arg(top.path());
    run(again.arg("-o").arg(top.path().join("other")))
        .exits(125)
        .complains(&["already built", "--files"]);
}

#[test]
fn a_program_that_destroys_all_changes_nothing_and_reads_nothing_outside() {
    let (top, folder) = folders();
    let secret = folder.with_file_name("secret");
    symlink(&secret, folder.join("out")).unwrap();
    let before = snapshot(top.path());
    let paths = shlex::try_join(["near", "../secret", "out", secret.to_str().unwrap()]).unwrap();
    let ran = serve(&AARCH64, &folder, &["--append", &paths]);
    let results = |ran: &Ran| {
        ran.stdout
            .lines()
            .map(|it| it.ends_with(": 1 "))
            .collect::<Vec<_>>()
    };
    assert_eq!(results(ran.exits(0)), [true, false, false, false, true]);
    ran.complains(&["did not find:", "secret\n", "--allow DIR"]);
    assert_eq!(ran.stderr.matches("secret").count(), 1);

    let ran = serve(
        &AARCH64,
        &folder,
        &["--append", &paths, "--allow", top.path().to_str().unwrap()],
    );
    assert_eq!(results(ran.exits(0)), [true; 5]);
    assert!(snapshot(top.path()) == before);
}

#[test]
fn only_a_program_that_has_files_and_looks_for_them_links_the_file_system() {
    let source = r#"#include <stdio.h>
        #include <unistd.h>
        int main(void) { int ends[2]; char byte; pipe(ends); write(ends[1], "7", 1); read(ends[0], &byte, 1);
        return byte - '0' + LOOK; }"#;
    let try_it = |look: &str, more: &[&str]| {
        run_files(
            &[("a.c", &source.replace("LOOK", look))],
            &[&["a.c", "--cxxflags=-w"], more].concat(),
        )
    };
    let look = r#"!!fopen("a.c", "r")"#;
    try_it(look, &[])
        .exits(7)
        .complains(&["will find none; --files DIR"]);
    try_it(look, &["--files", "."]).exits(8);
    try_it("0", &["--files", "a.c"])
        .exits(125)
        .complains(&["a.c: it is not a folder"]);
    let plain = run_files(&[("a.c", "int main(void) {}")], &["a.c", "--files", "."]);
    plain.exits(0).complains(&["--files has no effect"]);
}
