//! Landing Pad crates in a build for the host, as under `cargo check --workspace`.
//!
//! Stable Cargo has one target for all members. So such a crate is checked for the board by a Cargo
//! of its own, whose findings are passed on, and the host's build gets an empty crate in its place.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use landingpad_isa::TARGET;
use serde_json::Value;

use super::invocation::Invocation;
use super::{hosted, select, sibling, sysroot};
use crate::build::workspace;

/// Deals with the crate if it cannot be compiled for the host, and then returns the status.
pub fn handle(program: &OsStr, args: &[OsString], invocation: &Invocation) -> Result<Option<u8>> {
    let is_runtime = match invocation.crate_name() {
        "landingpad" => true,
        "landingpad_libc" => features(invocation).any(|feature| feature == "exports"),
        "unwinding" => env::var("CARGO_PKG_VERSION").is_ok_and(|version| version == "0.2.8"),
        name => name.starts_with("landingpad_") && invocation.dependency("landingpad").is_some(),
    };
    let Some(source) = invocation
        .source()
        .filter(|_| invocation.target().is_none())
    else {
        return Ok(None);
    };
    if is_runtime {
        return compile_nothing(program, args, source).map(Some);
    } else if invocation.dependency("landingpad").is_none() {
        return Ok(None);
    }
    let name = env::var("CARGO_PKG_NAME").unwrap_or_default();
    let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    ensure!(
        invocation.only_checks(),
        "`{name}` is for the board, and from here it can only be checked. Run Cargo in {}, \
         or leave it out with `--exclude {name}` or `default-members`",
        folder.display()
    );
    if !check_for_board(invocation, &folder, source)? {
        return Ok(Some(1));
    }
    let status = compile_nothing(program, args, source)?;
    // Only the other Cargo knows the sources, so it is asked every time.
    invocation.depend_on_value("LANDINGPAD_NEVER_SET", Some("1"))?;
    Ok(Some(status))
}

fn features(invocation: &Invocation) -> impl Iterator<Item = &str> {
    (invocation.values("--cfg")).filter_map(|cfg| cfg.strip_prefix("feature=\"")?.strip_suffix('"'))
}

/// Passes on what is found in the crate whose root is `source`, and returns whether it compiles.
fn check_for_board(invocation: &Invocation, folder: &Path, source: &str) -> Result<bool> {
    let toolchain = select::supported()?.0;
    let outputs = invocation
        .output("d")
        .context("Cargo has named no folder")?;
    let has_std = workspace::has_std(folder);
    let target = workspace::isa_of(folder)
        .unwrap_or(&TARGET)
        .tools
        .target(has_std);
    let mut cargo = sysroot::plain_cargo(&toolchain);
    cargo
        .current_dir(folder)
        .env("RUSTUP_TOOLCHAIN", &toolchain)
        .env("RUSTC_WRAPPER", sibling("landingpad-rustc")?)
        .envs(has_std.then_some((hosted::VARIABLE, "1")))
        .args([
            "check",
            "--quiet",
            "--message-format=json",
            "--target",
            target,
        ])
        .args(["--no-default-features", "--features"])
        .arg(features(invocation).collect::<Vec<_>>().join(","))
        .arg("--target-dir")
        .arg(outputs.with_file_name("landingpad"));
    // Under `cargo clippy` this is Clippy's driver, which works only with its own toolchain.
    if let Some(driver) = env::var_os("RUSTC_WORKSPACE_WRAPPER")
        && Path::new(&driver).starts_with(&toolchain)
    {
        cargo.env("RUSTC_WORKSPACE_WRAPPER", driver);
    }
    let source = Path::new(source).canonicalize()?;
    if invocation.is_test() || !source.starts_with(folder.canonicalize()?.join("src")) {
        cargo.arg("--all-targets");
    }
    let output = cargo.output().context("cannot run cargo")?;
    let lines = String::from_utf8_lossy(&output.stdout);
    for line in lines
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
    {
        let root = line["target"]["src_path"].as_str().map(Path::new);
        let is_ours = root.and_then(|root| root.canonicalize().ok()).as_ref() == Some(&source);
        let message = &line["message"];
        if message.is_object() && (is_ours || message["level"] == "error") {
            eprintln!("{message}");
        }
    }
    if !output.status.success() {
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
    }
    Ok(output.status.success())
}

/// Runs the compiler on an empty program in place of `source`.
fn compile_nothing(program: &OsStr, args: &[OsString], source: &str) -> Result<u8> {
    let words = args
        .iter()
        .map(|arg| if arg == source { "-".as_ref() } else { &**arg });
    let mut compiler = Command::new(program);
    compiler.args(words).arg("-Awarnings").stdin(Stdio::piped());
    let mut child = compiler.spawn().context("cannot run the compiler")?;
    child
        .stdin
        .take()
        .expect("it was piped")
        .write_all(b"fn main() {}")?;
    Ok((!child.wait()?.success()).into())
}
