//! The first release's examples and self-test, on today's runtime.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::built::released;
use crate::support::project::Home;
use crate::support::{landingpad, root, run};

/// Puts the release's programs in a workspace whose other crates are today's, and builds them.
/// Returns the folder of their ELF files.
fn build() -> PathBuf {
    let workspace = Path::new(env!("CARGO_TARGET_TMPDIR")).join("released-programs");
    let _ = fs::remove_dir_all(&workspace);
    fs::create_dir_all(&workspace).unwrap();
    let programs = ["examples", "selftest"];
    for program in programs {
        let source = released("source/kernel")[0].join(program);
        run(Command::new("cp").arg("-Rp").arg(source).arg(&workspace)).exits(0);
        edit(&workspace.join(program).join("Cargo.toml"), |manifest| {
            for table in ["dependencies", "build-dependencies"] {
                let table = manifest.get_mut(table).and_then(toml::Value::as_table_mut);
                let all = table.into_iter().flatten();
                for path in all.filter_map(|(_, dependency)| dependency.get_mut("path")) {
                    let ours = root().join("kernel").join(&path.as_str().unwrap()[3..]);
                    *path = ours.to_str().unwrap().into();
                }
            }
        });
    }
    // As the changelog says, what leaves a handler now ends the run.
    for file in ["cxx.rs", "unwinding.rs"] {
        let path = workspace.join("selftest/src/irq").join(file);
        let (text, test) = (fs::read_to_string(&path).unwrap(), "fn what_escapes");
        fs::write(path, text.replace(test, &format!("#[ignore]\n{test}"))).unwrap();
    }
    fs::copy(root().join("Cargo.lock"), workspace.join("Cargo.lock")).unwrap();
    let manifest = workspace.join("Cargo.toml");
    fs::copy(&released("source/Cargo.toml")[0], &manifest).unwrap();
    edit(&manifest, |manifest| {
        manifest.remove("profile");
        for key in ["members", "default-members"] {
            manifest["workspace"][key] = programs.to_vec().into();
        }
    });

    let home = Home::new();
    // One at a time, since only the self-test links C++.
    for package in ["examples", "selftest --features cxx"] {
        let line = format!("cargo build --target aarch64-unknown-none -p landingpad-{package}");
        let mut cargo = home.command(&line);
        cargo.env("RUSTC_WRAPPER", env!("CARGO_BIN_EXE_landingpad-rustc"));
        run(cargo.current_dir(&workspace)).exits(0);
    }
    workspace.with_file_name("projects/aarch64-unknown-none/debug")
}

fn edit(path: &Path, change: impl FnOnce(&mut toml::Table)) {
    let mut manifest = toml::from_slice(&fs::read(path).unwrap()).unwrap();
    change(&mut manifest);
    fs::write(path, manifest.to_string()).unwrap();
}

fn boot(name: &str) -> Command {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(build);
    let mut command = landingpad();
    command.arg("run").arg(BUILT.join(name));
    command.args(["--timeout", "600"]);
    command
}

#[test]
fn its_selftest_passes_with_the_cxx_group() {
    // On a busy host, the interrupts of its fastest timers would outlast their period.
    run(boot("selftest").args(["--", "-icount", "shift=2,sleep=off"]))
        .passes_but_for(2)
        .prints(&["test cxx::"]);
}

#[test]
fn its_examples_do_what_they_did() {
    run(boot("hello").args(["--append", "one 'twö words'"]))
        .exits(0)
        .prints(&["dummy-virt", "argument: one", "argument: twö words"]);
    for (name, output) in [
        ("catch", &["caught: index out of", "reading 2 is 42"][..]),
        ("clock", &["found /pl031@", " UTC"]),
        ("alarm", &["the alarm rang"]),
        ("workers", &["Some(5050)", "no luck", "alerted: true"]),
    ] {
        run(&mut boot(name)).exits(0).prints(output);
    }

    let input = tempfile::NamedTempFile::new().unwrap();
    fs::write(&input, "one\n\n").unwrap();
    run(boot("echo").stdin(File::open(&input).unwrap()))
        .exits(0)
        .prints(&["you said: one"]);
}

#[test]
fn its_cxx_example_builds_and_runs() {
    let [source, _] = released("source/kernel/examples/hello.cpp");
    run(landingpad().arg("run").arg(source))
        .exits(0)
        .prints(&["caught: hello from bare metal"]);
}
