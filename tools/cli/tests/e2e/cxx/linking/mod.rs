//! A program's own sections and definitions, the size of its stack, and link-time optimisation.

mod generated;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use landingpad_build::compiler::{self, Compiler, Language};
use landingpad_cli::image::elf_beside;
use object::{Object, ObjectSection, ObjectSymbol};

use crate::support::{Ran, image, landingpad, root, run};

fn source(name: &str) -> PathBuf {
    root().join("tools/cli/tests").join(name)
}

fn boot(inputs: &[&Path], args: &[&str]) -> Ran {
    run(landingpad()
        .args(["run", "--timeout", "120"])
        .args(inputs)
        .args(args))
}

fn boot_text(name: &str, text: &str, args: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    boot(&[&folder.path().join(name)], args)
}

/// Compiles `source` to an object in `folder`.
fn compile(cxx: &str, source: &Path, flags: &[&str], folder: &Path) -> PathBuf {
    let object = folder.join(source.file_name().unwrap()).with_extension("o");
    let mut command = Compiler::new(cxx.into()).unwrap().command();
    command.args(compiler::FLAGS).args(flags);
    command.args(["-w", "-c", Language::of(source).unwrap().flag()]);
    run(command.arg(source).arg("-o").arg(&object)).exits(0);
    object
}

fn archive(objects: &[PathBuf]) -> PathBuf {
    let path = objects[0].with_file_name("libown.a");
    run(Command::new("aarch64-linux-gnu-gcc-ar")
        .arg("rcs")
        .arg(&path)
        .args(objects))
    .exits(0);
    path
}

#[test]
fn everyday_idioms_give_their_results() {
    for (name, expected) in [
        ("section-writable.c", "6\n"),
        ("section-const.cpp", "7\n"),
        ("section-table.cpp", "2 commands\n"),
        ("section-noinit.c", "x 0\n"),
        ("ctors.c", "ready 1\n"),
        ("own-memcpy.c", "ok\n"),
    ] {
        let ran = boot(&[&source("faults").join(name)], &[]);
        assert_eq!(ran.exits(0).stdout, expected, "{name}");
    }
}

#[test]
fn noinit_is_not_cleared() {
    let folder = tempfile::tempdir().unwrap();
    let (text, image) = (folder.path().join("a.c"), folder.path().join("Image"));
    let program =
        "__attribute__((section(\".noinit\"))) volatile char kept; int main() { return kept; }";
    fs::write(&text, program).unwrap();
    run(landingpad()
        .args(["build", "--cxx", "clang++"])
        .arg(text)
        .arg("-o")
        .arg(&image))
    .exits(0);
    let elf = fs::read(elf_beside(&image)).unwrap();
    let address = object::File::parse(&*elf)
        .unwrap()
        .symbol_by_name("kept")
        .unwrap()
        .address();
    let dirt = format!(
        "loader,addr={:#x},data=42,data-len=1",
        0x4020_0000 + address
    );
    boot(&[&image], &["--", "-device", &dirt]).exits(42);
}

const OWN: &str = "own guard\nown setjmp\nown malloc\n1234 4 1\nown terminate\n";

#[test]
fn a_programs_definitions_win_from_objects_and_from_an_archive() {
    let folder = tempfile::tempdir().unwrap();
    let names = [
        "cxx/own/library.cpp",
        "cxx/own/memory.c",
        "cxx/own/terminate.cpp",
        "faults/archive-member.c",
    ];
    let object = |name| compile(compiler::DEFAULT, &source(name), &[], folder.path());
    let (main, parts) = (object("cxx/own/main.cpp"), names.map(object));
    let all: Vec<_> = parts.iter().chain([&main]).map(PathBuf::as_path).collect();
    assert_eq!(boot(&all, &[]).exits(9).stdout, OWN);
    let library = archive(&parts);
    assert_eq!(boot(&[&main, &library], &[]).exits(9).stdout, OWN);
    let ran = boot(&[&source("faults/archive-main.c"), &library], &[]);
    assert_eq!(ran.exits(0).stdout, "4\n");
}

#[test]
fn a_cmake_projects_definitions_win_under_lto() {
    let folder = tempfile::tempdir().unwrap();
    let cmake = || {
        let mut command = Command::new("cmake");
        command.current_dir(&folder).env("LANDINGPAD_SDK", root());
        command
    };
    run(cmake()
        .arg(source("cxx/own"))
        .arg("--toolchain")
        .arg(root().join("kernel/build/landingpad.cmake"))
        .arg(concat!("-DLANDINGPAD=", env!("CARGO_BIN_EXE_landingpad"))))
    .exits(0);
    let built = run(cmake().args(["--build", ".", "--verbose"]));
    built
        .exits(0)
        .prints(&["-flto", "-fstack-clash-protection"]);
    assert_eq!(
        boot(&[&folder.path().join("own")], &[]).exits(9).stdout,
        OWN
    );
}

#[test]
fn lto_inlines_across_files() {
    let folder = tempfile::tempdir().unwrap();
    let (main, other) = (
        folder.path().join("main.cpp"),
        folder.path().join("other.cpp"),
    );
    // This links only if `answer` is seen through.
    let text = "int answer(); void missing(); int main() { if (answer() != 42) missing(); \
                try { throw answer(); } catch (int n) { return n; } }";
    fs::write(&main, text).unwrap();
    fs::write(&other, "int answer() { return 42; }").unwrap();
    boot(&[&main, &other], &["--release", "--cxxflags=-flto"]).exits(42);
}

#[test]
fn what_cannot_work_is_refused_by_name() {
    for (text, complaint) in [
        (
            r#"asm(".section both, \"awxR\"\nret\n.text");"#,
            "`both` is both writable and executable",
        ),
        (
            r#"asm(".section .init, \"ax\"\nnop\n.text");"#,
            "never run the section `.init`",
        ),
        (
            r#"asm(".section .head, \"aR\"\n.word 1\n.text");"#,
            "`.head` is the runtime's",
        ),
        (
            r#"asm(".section go, \"axR\"\nhere: ldr x0, =here\n.text");"#,
            "`go` (at `here`) holds an absolute address",
        ),
        (
            "_Alignas(8192) __attribute__((used, retain)) char wide[9];",
            "`.bss.wide` is aligned to 8192",
        ),
        (
            "static void *pick(void) { return 0; } void chosen(void) __attribute__((ifunc(\"pick\")));\
             __attribute__((constructor)) void early(void) { chosen(); }",
            "the ifunc `chosen`",
        ),
        (
            "#include <stdlib.h>\nvoid *malloc(size_t n) { return 0; } void free(void *p) {}\
             __attribute__((constructor)) void early(void) { void *volatile p = aligned_alloc(64, 64); free(p); p = malloc(1); }",
            "also calls `aligned_alloc`",
        ),
    ] {
        let text = format!("{text}\nint main(void) {{}}");
        boot_text("a.c", &text, &[])
            .exits(125)
            .complains(&[complaint]);
    }
}

#[test]
fn an_elf_from_another_link_is_checked_too() {
    let image = image(
        "section-writable",
        &["tools/cli/tests/faults/section-writable.c"],
    );
    let mut elf = fs::read(elf_beside(&image)).unwrap();
    let file = object::File::parse(&*elf).unwrap();
    let index = file.section_by_name(".settings").unwrap().index().0;
    let constants = file.section_by_name(".rodata").unwrap().address();
    let headers = u64::from_le_bytes(*elf[0x28..].first_chunk().unwrap()) as usize;
    elf[headers + 64 * index + 16..][..8].copy_from_slice(&constants.to_le_bytes());
    let path = image.with_file_name("section-misplaced.elf");
    fs::write(&path, elf).unwrap();
    run(landingpad().arg("runner").arg(path))
        .exits(125)
        .complains(&[
            "the section `.settings`",
            "outside the image's writable data",
        ]);
}

#[test]
fn the_stack_has_the_size_that_is_asked_for() {
    let deep = source("faults/deep-stack.c");
    boot(&[&deep], &[]).exits(134).prints(&["stack overflow"]);
    let folder = tempfile::tempdir().unwrap();
    let map = folder.path().join("a.map");
    let defsym = format!(
        "--cxxflags=-Wl,--defsym=__landingpad_stack_size=8388608,-Map={}",
        map.display()
    );
    for flag in ["--stack-size=8M", &defsym] {
        assert_eq!(boot(&[&deep], &[flag]).exits(0).stdout, "3000\n");
    }
    assert!(fs::read_to_string(map).unwrap().contains(".text.deep"));
}

#[test]
fn the_cortex_a53s_errata_are_worked_around_without_a_warning() {
    // 835769 is a multiply-accumulate after a load. 843419 is this sequence at the end of a page.
    let text = r#"
        __attribute__((noinline)) long sum(long *p, long a, long b) { long c = *p; return (a + a * b) ^ c; }
        asm(".section page, \"axR\"\n.balign 4096\n.skip 4088\n"
            "adrp x0, sum\nldr x1, [x2]\nldr x0, [x0]\nret\n.text");
        int main(int count, char **words) { return sum((long *)words, count, count); }"#;
    let folder = tempfile::tempdir().unwrap();
    let (file, image) = (folder.path().join("a.c"), folder.path().join("Image"));
    fs::write(&file, text).unwrap();
    for cxx in [compiler::DEFAULT, "clang++"] {
        let args = ["build", "--release", "--cxxflags=-Werror", "--cxx", cxx];
        run(landingpad().args(args).arg(&file).arg("-o").arg(&image)).exits(0);
        let (elf, image) = (
            fs::read(elf_beside(&image)).unwrap(),
            fs::read(&image).unwrap(),
        );
        let elf = object::File::parse(&*elf).unwrap();
        assert!(
            elf.symbols()
                .any(|it| it.name().unwrap().starts_with("__CortexA53843419"))
        );
        let sum = elf.symbol_by_name("sum").unwrap();
        let code = &image[sum.address() as usize..][..sum.size() as usize];
        assert!(
            code.as_chunks().0.contains(&0xd503_201f_u32.to_le_bytes()),
            "{cxx}: no nop"
        );
    }
}

#[test]
fn a_crate_has_sections_an_allocator_and_c_functions_of_its_own() {
    let folder = "tools/fixtures/linked";
    let lto = image("linked-lto", &[folder, "--release", "--cxxflags=-flto"]);
    let clang = image("linked-clang", &[folder, "--cxx=clang++"]);
    for image in [&lto, &clang] {
        boot(&[image], &[]).exits(0).prints(&[
            "blocks before main: 0\n2 commands, 7 relocated 6 421\n",
            "cleaned up\ncaught: true\nown allocator: true\nown memory routines: true\nDMA leaves 0 bytes\n",
            "a thread's job and outcome: 2 blocks\n",
            "caught when full: true\n",
        ]);
        assert!(
            fs::metadata(image).unwrap().len() < 4 << 20,
            ".noinit is in the file"
        );
        boot(&[image], &["--append=big-frame"])
            .exits(134)
            .prints(&["stack overflow"]);
    }
    let big = ["--cxx=clang++", "--append=big-frame"];
    let ran = boot(
        &[folder.as_ref()],
        &[&big[..], &["--stack-size=3M"]].concat(),
    );
    ran.exits(0).prints(&["scribble"]);
    boot(&[folder.as_ref()], &big)
        .exits(134)
        .prints(&["stack overflow"]);
}
