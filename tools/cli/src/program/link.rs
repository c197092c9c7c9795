//! Linking C and C++ with the runtime, and saying why that failed.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::{sdk, toolchain};

/// Links `inputs` and the static library `runtime` into `elf`.
pub fn run(runtime: &Path, inputs: &[OsString], elf: &Path) -> Result<()> {
    let sdk = sdk::root()?;
    let libraries = toolchain::output_of(
        Command::new("rustc")
            .current_dir(&sdk)
            .arg("--print=target-libdir"),
    )?;
    let linker = Path::new(libraries.trim_end()).with_file_name("bin/rust-lld");
    let mut command = Command::new(&linker);
    command
        .args(["-flavor", "gnu", "--gc-sections", "-Bstatic", "-L"])
        .arg(sdk.join("linker"))
        .args(toolchain::LINK_ARGS)
        // First and whole, so that the compiler's libraries supply only what the runtime does not.
        .arg("--whole-archive")
        .arg(runtime)
        .arg("--no-whole-archive")
        .args(inputs)
        .arg("-o")
        .arg(elf);
    let cannot_run = || format!("cannot run {}", linker.display());
    let output = command.output().with_context(cannot_run)?;
    let complaint = String::from_utf8_lossy(&output.stderr);

    if let Some((message, symbol)) = unsupported(&complaint) {
        // The linker blames the runtime, which holds the message. Asked again, it names the callers.
        command.arg(format!("--why-live={symbol}"));
        let answer = command.output().with_context(cannot_run)?.stdout;
        let callers = callers(&String::from_utf8_lossy(&answer));
        bail!("{message} (see docs/cpp.md){callers}");
    }
    eprint!("{}{complaint}", String::from_utf8_lossy(&output.stdout));
    ensure!(
        !complaint.contains("undefined symbol: main\n"),
        "the program has no `main`. (With GCC's -flto, add -ffat-lto-objects.)"
    );
    ensure!(
        !complaint.contains("undefined symbol"),
        "cannot link the program. A symbol above that is not your own is unsupported \
         (see docs/cpp.md)"
    );
    ensure!(output.status.success(), "cannot link the program");
    Ok(())
}

/// The first of the runtime's messages about a symbol that is left out, and that symbol.
fn unsupported(complaint: &str) -> Option<(&str, &str)> {
    let (before, after) = complaint.split_once("(.rodata.unsupported.")?;
    let message = before.rsplit_once("undefined symbol: ")?.1.lines().next()?;
    Some((message, after.split_once('+')?.0))
}

/// A line for each function in the linker's answer to `--why-live`.
fn callers(answer: &str) -> String {
    let names = answer.lines().filter_map(|line| {
        let place = line.strip_prefix(">>> referenced by: ")?;
        place.rsplit_once(":(")?.1.strip_suffix(')')
    });
    names
        .take_while(|name| !name.starts_with("__landingpad_"))
        .map(|name| format!("\n  needed by {name}"))
        .collect()
}
