//! `landingpad doctor`: checks the set-up, and names the cure for whatever is wrong.
//!
//! It downloads, builds and opens nothing. The checks are those that the commands make themselves.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::Command;
use std::{env, path::Path};

use anyhow::{Context, Error, Result, ensure};
use landingpad_build::compiler::Compiler;

use crate::board::Board;
use crate::build::rustc::release::Release;
use crate::build::rustc::{self, counters, sysroot};
use crate::card::firmware::{SOURCE_VARIABLE, Source};
use crate::host::process::output_of;
use crate::host::{cache, status};
use crate::machine::qemu;
use crate::run::coverage::gcov;
use crate::sdk;

/// Check the set-up, and say how to mend it
#[derive(clap::Args)]
#[command(
    after_help = "The status is 125 if something that `landingpad run` needs is wrong, and otherwise 0."
)]
pub struct Args {}

/// A check says what it found, or fails with the cure.
type Check = (&'static str, fn() -> Result<String>);

const NEEDED: [Check; 6] = [
    ("Rust", || {
        let release = Release::of(&rustc());
        let release = release.context("install Rust with rustup (https://rustup.rs)")?;
        Ok(release.notice().unwrap_or(release.name))
    }),
    ("rust-src", || {
        sysroot::toolchain_with_sources(&rustc()).map(|root| shown(&root))
    }),
    ("Cargo", || {
        version(&mut rustc::cargo()?).context("install Rust with rustup (https://rustup.rs)")
    }),
    ("cache", writable_cache),
    ("runtime", || sdk::root().map(|root| shown(&root))),
    ("QEMU", || qemu::checked_version(None)),
];

const OPTIONAL: [Check; 9] = [
    ("QEMU's boards", emulated_boards),
    ("--strict", || {
        qemu::plugin::check(&landingpad_isa::TARGET).map(|()| "QEMU can load the plugin".into())
    }),
    ("cargo run", || {
        rustc::check_wrapper_variable().map(|()| "no other compiler wrapper is set".into())
    }),
    ("C and C++", || {
        let compiler = Compiler::from_env().map_err(Error::msg)?;
        compiler.library("libstdc++.a").map_err(Error::msg)?;
        version(&mut compiler.command())
    }),
    ("Rust coverage", || {
        counters::tools().map(|tools| tools.map(|it| shown(&it)).join(", "))
    }),
    ("C coverage", || {
        let compiler = Compiler::from_env().map_err(Error::msg)?;
        gcov::tool_of(&compiler).map(|tool| shown(&tool))
    }),
    ("debugger", || {
        version(&mut Command::new("gdb-multiarch")).context(
            "for `run --gdb`, install a GDB that knows AArch64 (Debian and Ubuntu: gdb-multiarch)",
        )
    }),
    ("Pi firmware", firmware),
    ("serial ports", serial_ports),
];

/// Runs the command.
pub fn run(_: Args) -> Result<u8> {
    let failures = report(&NEEDED, "FAILED")?;
    report(&OPTIONAL, "warning")?;
    Ok(if failures == 0 { 0 } else { status::FAILED })
}

/// Prints a line for each check, and counts those that fail.
fn report(checks: &[Check], failed: &str) -> Result<usize> {
    let mut failures = 0;
    for (name, check) in checks {
        let (verdict, text) = check().map_or_else(
            |error| (failed, format!("{error:#}")),
            |found| ("ok", found),
        );
        failures += usize::from(verdict == failed);
        writeln!(io::stdout(), "{verdict:8} {name:13} {text}")?;
    }
    Ok(failures)
}

fn rustc() -> OsString {
    env::var_os("RUSTC").unwrap_or("rustc".into())
}

fn shown(path: &Path) -> String {
    path.display().to_string()
}

fn version(command: &mut Command) -> Result<String> {
    let text = output_of(command.arg("--version"))?;
    Ok(text.lines().next().unwrap_or_default().into())
}

fn writable_cache() -> Result<String> {
    let cure = "set LANDINGPAD_CACHE to a folder that you may write to";
    let dir = cache::dir().context(cure)?;
    tempfile::tempfile_in(&dir)
        .with_context(|| format!("{cure}: cannot write to {}", dir.display()))?;
    Ok(shown(&dir))
}

fn emulated_boards() -> Result<String> {
    let mut names = Vec::new();
    for board in Board::built_in()
        .into_iter()
        .filter(|board| board.qemu.is_some())
    {
        match qemu::checked_version(Some(&board)) {
            Ok(_) => names.push(board.name),
            // Only those who want another instruction set need its emulator.
            Err(_) if *board.isa != landingpad_isa::TARGET => {}
            Err(error) => return Err(error),
        }
    }
    Ok(names.join(", "))
}

fn firmware() -> Result<String> {
    let source = Source::usual();
    if let Some(tools) = source.download_needs()? {
        for tool in tools {
            version(&mut Command::new(tool)).with_context(|| {
                format!("install {tool}, or set {SOURCE_VARIABLE} to a Pi's boot folder")
            })?;
        }
        return Ok("will be downloaded when it is first needed".into());
    }
    let check = || {
        let firmware = source.open()?;
        for card in Board::built_in().into_iter().filter_map(|board| board.card) {
            for name in &card.boot_files {
                firmware.read(name)?;
            }
            for model in &card.models {
                firmware.read(firmware.tree_name(model)?)?;
            }
        }
        anyhow::Ok(shown(firmware.dir()))
    };
    match source {
        Source::Folder(_) => check()
            .with_context(|| format!("set {SOURCE_VARIABLE} to a whole boot folder, or unset it")),
        _ => check(),
    }
}

fn serial_ports() -> Result<String> {
    let mut ports = serial2::SerialPort::available_ports().context("cannot list them")?;
    // Linux lists these whether or not the computer has the sockets.
    ports.retain(|port| !shown(port).starts_with("/dev/ttyS"));
    ports.sort();
    ensure!(
        !ports.is_empty(),
        "to run on a board, plug in a 3.3 V USB serial adapter: none was found"
    );
    #[cfg(unix)]
    for port in &ports {
        use rustix::fs::{Access, access};
        access(port, Access::READ_OK | Access::WRITE_OK).with_context(|| {
            let port = port.display();
            format!("join the group that owns {port} (often `sudo usermod -aG dialout $USER`), and log in again")
        })?;
    }
    Ok(ports
        .iter()
        .map(|port| shown(port))
        .collect::<Vec<_>>()
        .join(", "))
}
