//! Keeps a doctest that should panic, or should not compile, from passing on just any failure.
//!
//! rustdoc asks only whether the compiler or the runner failed, and tells neither what it expects.
//! So it is made to list the doctests first, and then to run both of those steps through us.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{hosted, sibling};
use crate::host::process::{output_of, status_of};
use crate::host::scratch::Scratch;
use crate::host::status;
use crate::link;

/// Set for the steps. It names a folder with a file for each [`Doctest`], and the [`FAILURES`].
pub const FOLDER: &str = "LANDINGPAD_DOCTESTS";
/// What rustdoc would not show: why doctests that expect a failure have failed.
const FAILURES: &str = "failures";

#[derive(Deserialize)]
struct List {
    doctests: Vec<Doctest>,
}

#[derive(Deserialize, Serialize)]
struct Doctest {
    name: String,
    file: String,
    line: usize,
    doctest_attributes: Attributes,
}

#[derive(Deserialize, Serialize)]
struct Attributes {
    should_panic: bool,
    compile_fail: bool,
    no_run: bool,
}

/// Runs the doctests. `rustdoc` makes the command, to which Cargo's `args` are still to be added.
pub fn run(rustdoc: impl Fn() -> Command, args: &[OsString]) -> Result<u8> {
    let (scratch, us) = (Scratch::new()?, sibling("landingpad-rustdoc")?);
    let folder = scratch.path();
    let command = || {
        let mut command = rustdoc();
        for arg in args {
            command.arg(arg);
            if arg == "--test-runtool" {
                command.arg(&us).arg("--test-runtool-arg");
            }
        }
        // Merged doctests would each need a process.
        command.args(["-Zunstable-options", "--merge-doctests=no"]);
        // For `--shuffle` and its kin. libtest refuses the flag if it comes twice.
        if !link::values(args, "--test-args").any(|it| it.as_encoded_bytes().starts_with(b"-Z")) {
            command.args(["--test-args", "-Zunstable-options"]);
        }
        command
    };
    let list = output_of(command().arg("--output-format=doctest"))?;
    let list: List = serde_json::from_str(&list).context("cannot read the list of doctests")?;
    for doctest in list.doctests {
        // rustdoc names the folder of the program so, with a count at the end.
        let file = (doctest.file).replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        let name = format!("{file}_{}", doctest.line);
        fs::write(folder.join(name), serde_json::to_vec(&doctest)?)?;
    }
    let mut tests = command();
    tests.arg("--persist-doctests").arg(folder.join("programs"));
    for wrapper in [&us, &sibling("landingpad-rustc")?] {
        tests.arg("--test-builder-wrapper").arg(wrapper);
    }
    let status = status_of(tests.env(FOLDER, folder).env(hosted::UNDER_TEST, "1"))?;
    let failures = fs::read(folder.join(FAILURES)).unwrap_or_default();
    eprint!("{}", String::from_utf8_lossy(&failures));
    Ok(status)
}

/// Runs `words`, the command line of a doctest's compiler or runner.
pub fn step(folder: &Path, words: &[OsString]) -> Result<u8> {
    let (tool, args) = words.split_first().context("there is nothing to run")?;
    let built = link::values(args, "-o").last();
    let program = built.or(args.last().map(OsString::as_os_str));
    let program = PathBuf::from(program.unwrap_or_default());
    let read = || {
        let (name, _) = program.parent()?.file_name()?.to_str()?.rsplit_once('_')?;
        serde_json::from_slice::<Doctest>(&fs::read(folder.join(name)).ok()?).ok()
    };
    let doctest = read().with_context(|| format!("{} is of no doctest", program.display()))?;
    let (marks, compiles) = (&doctest.doctest_attributes, built.is_some());

    let mut command = Command::new(tool);
    command.args(args);
    // rustdoc links even these once it is to keep the programs.
    if compiles && marks.no_run && !marks.compile_fail {
        command.arg("--emit=metadata");
    }
    let name = &doctest.name;
    let status = match compiles {
        true if marks.compile_fail => expect_failure(command, name, folder, is_refusal),
        false if marks.should_panic => {
            expect_failure(command, name, folder, |it, _| status::is_verdict(it))
        }
        _ => status_of(&mut command)?,
    };
    if !compiles {
        _ = fs::remove_file(program);
    }
    Ok(status)
}

/// Whether the compiler has found fault with the code, and was not let down by us as its linker.
fn is_refusal(status: u8, complaint: &str) -> bool {
    status == 1 && !complaint.contains(&format!("failed: exit status: {}", status::FAILED))
}

/// Runs `command`, and passes its failure on only if that `counts`, by its status and complaint.
/// Any other is noted and called a success, for which rustdoc fails the doctest.
fn expect_failure(
    mut command: Command,
    name: &str,
    folder: &Path,
    counts: fn(u8, &str) -> bool,
) -> u8 {
    let what = match command.stdin(Stdio::inherit()).output() {
        Ok(output) => {
            let [said, complaint] =
                [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
            let status = output.status.code().and_then(|it| u8::try_from(it).ok());
            if let Some(status) = status.filter(|&it| it == 0 || counts(it, &complaint)) {
                _ = io::stdout().write_all(&output.stdout);
                eprint!("{complaint}");
                return status;
            }
            format!("{said}{complaint}note: it ended with {}", output.status)
        }
        Err(error) => format!("cannot run {}: {error}", command.get_program().display()),
    };
    let why = "a timeout, a crash or a failure of the tool is not the failure that it expects";
    let note = format!("---- {name} ----\n{what}\nnote: {why}\n\n");
    let file = fs::File::options()
        .create(true)
        .append(true)
        .open(folder.join(FAILURES));
    _ = file.and_then(|mut file| file.write_all(note.as_bytes()));
    0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_compilers_own_refusal_is_passed_on() {
        let folder = tempfile::tempdir().unwrap();
        for (script, expected) in [
            ("exit 1", 1),
            ("exit 101", 0),
            ("exit 125", 0),
            ("kill -KILL $$", 0),
            (
                "echo 'linking with `us` failed: exit status: 125' >&2; exit 1",
                0,
            ),
        ] {
            let mut compiler = Command::new("sh");
            compiler.args(["-c", script]);
            let status = expect_failure(compiler, "a", folder.path(), is_refusal);
            assert_eq!(status, expected, "{script}");
        }
        let failures = fs::read_to_string(folder.path().join(FAILURES)).unwrap();
        assert_eq!(failures.matches("---- a ----").count(), 4);
    }
}
