//! Stands between Cargo and the compiler, and applies the recipe to what is built for the target.
//!
//! Build scripts and procedural macros, which are built for the host, pass through untouched.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::{CODEGEN_FLAGS, LINK_ARGS, TARGET, output_of, sysroot};

/// Runs the compiler's command line `args`, which under `cargo clippy` starts with Clippy's driver.
pub fn rustc(mut args: impl Iterator<Item = OsString>) -> Result<u8> {
    let program = args
        .next()
        .context("this is for Cargo to run, as its `build.rustc-wrapper`")?;
    let args: Vec<OsString> = args.collect();
    let mut command = Command::new(&program);
    command.args(&args);

    if args.iter().any(|arg| arg == "-vV") {
        // Cargo rebuilds everything when this answer changes.
        println!(
            "{}landingpad: {}",
            output_of(&mut command)?,
            sysroot::recipe_id()
        );
        return Ok(0);
    }
    if is_for_target(&args) {
        let chained = args
            .first()
            .filter(|arg| Path::new(arg).file_stem() == Some("rustc".as_ref()));
        add_sysroot(&mut command, chained.unwrap_or(&program))?;
        // The last of a repeated flag wins, so ours follow Cargo's and the user's.
        command.args(CODEGEN_FLAGS);
        command.args(LINK_ARGS.map(|arg| format!("-Clink-arg={arg}")));
    }
    run(command)
}

/// Runs rustdoc with `args`.
pub fn rustdoc(args: impl Iterator<Item = OsString>) -> Result<u8> {
    let args: Vec<OsString> = args.collect();
    let mut command = Command::new("rustdoc");
    command.args(&args);
    if is_for_target(&args) {
        add_sysroot(
            &mut command,
            &env::var_os("RUSTC").unwrap_or("rustc".into()),
        )?;
    }
    run(command)
}

fn is_for_target(args: &[OsString]) -> bool {
    args.windows(2)
        .any(|pair| pair[0] == "--target" && pair[1] == TARGET)
        || args.iter().any(|arg| *arg == *format!("--target={TARGET}"))
}

fn add_sysroot(command: &mut Command, rustc: &OsStr) -> Result<()> {
    command
        .env("RUSTC_BOOTSTRAP", "1")
        .arg("--sysroot")
        .arg(sysroot::ensure(rustc)?);
    Ok(())
}

fn run(mut command: Command) -> Result<u8> {
    let status = command.status();
    let status =
        status.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let code = status
        .code()
        .with_context(|| format!("the compiler was stopped by {status}"))?;
    Ok(u8::try_from(code).unwrap_or(1))
}
