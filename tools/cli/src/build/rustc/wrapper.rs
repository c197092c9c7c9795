//! Stands between Cargo and the compiler, and applies the recipe to what is built for the target.
//!
//! Build scripts and procedural macros, which are built for the host, pass through untouched.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::invocation::Invocation;
use super::release::{self, Release};
use super::{
    CODEGEN_FLAGS, LINK_ARGS, doctests, hosted, on_host, prelude, sysroot, without_prefix,
};
use crate::build::sanitize::rust as sanitize;
use crate::host::cache;
use crate::host::process::{output_of, status_of};
use crate::link::{self, files, parts, stack};
use crate::sdk::{self, sources};

/// These turn the compiler's harness, which needs `std`, into an empty one, and boot ours.
const TEST_FLAGS: [&str; 3] = [
    "-Zcrate-attr=feature(custom_test_frameworks)",
    "-Zcrate-attr=test_runner(::landingpad::testing::_built_in_cases)",
    "-Clink-arg=--defsym=__landingpad_program=__landingpad_tests_main",
];

/// For a test whose crate does not plainly say `no_main`. It may still do so through `cfg_attr`.
const NO_MAIN_FLAGS: [&str; 3] = [
    "-Zcrate-attr=no_main",
    "-Aunused_attributes",
    "-Aclippy::duplicated_attributes",
];

/// The crates that every program links and boots through.
const RUNTIME: [&str; 11] = [
    "fdt",
    "landingpad",
    "landingpad_files",
    "landingpad_heap",
    "landingpad_libc",
    "landingpad_platform",
    "landingpad_sched",
    "landingpad_screen",
    "landingpad_unwind",
    "landingpad_wire",
    "linked_list_allocator",
];

/// For those in a debug build. They are compiled once, and then linked and booted after each edit,
/// which takes far longer if they are not optimised. Their checks stay on.
const QUICK_RUNTIME_FLAGS: [&str; 3] = [
    "-Copt-level=s",
    "-Cdebug-assertions=on",
    "-Ccodegen-units=1",
];

/// Runs the compiler's command line `args`, which under `cargo clippy` starts with Clippy's driver.
///
/// The compiler in turn runs this as its linker.
pub fn rustc(mut args: impl Iterator<Item = OsString>) -> Result<u8> {
    let program = args
        .next()
        .context("this is for Cargo to run, as its `build.rustc-wrapper`")?;
    if program == "-flavor" {
        let mut args = args.skip(1).collect();
        if hosted::is_chosen() {
            hosted::drop_system_libraries(&mut args);
        }
        return link::answer_rustc(&sanitize::link(&args)?);
    }
    let args: Vec<OsString> = args.collect();
    let mut command = Command::new(&program);
    command.args(&args);

    let chained = args
        .first()
        .filter(|arg| Path::new(arg).file_stem() == Some("rustc".as_ref()));
    let rustc = chained.unwrap_or(&program);
    let invocation = Invocation::new(&args);
    if invocation.has("-vV") {
        sources::restore(".".as_ref())?;
        // Cargo rebuilds everything when this answer changes.
        let mut recipe = sysroot::recipe_id();
        recipe.extend(hosted::is_chosen().then(hosted::recipe_id));
        recipe += &cache::key(release::folder_of(rustc)?);
        println!("{}landingpad-recipe: {recipe}", output_of(&mut command)?);
        return Ok(0);
    }
    sources::check_package()?;
    // The last of a repeated flag wins, so ours follow Cargo's and the user's.
    let has_std = has_std(&invocation);
    if has_std {
        hosted::add_flags(&mut command, &invocation, rustc)?;
    } else if invocation.is_for(false) {
        let sysroot = sysroot::ensure(rustc, invocation.isa())?;
        command.env("RUSTC_BOOTSTRAP", "1").args(CODEGEN_FLAGS);
        command.arg("--sysroot").arg(sysroot);
        if invocation.has("--test") {
            add_harness(&mut command, &invocation, rustc)?;
        }
    } else {
        return on_host::handle(&program, &args, &invocation)?
            .map_or_else(|| status_of(&mut command), Ok);
    }
    if invocation.codegen_option("opt-level=").is_none()
        || invocation.codegen_option("debug-assertions=on").is_some()
    {
        command.arg(super::FRAME_POINTERS);
    }
    // Whoever works on the runtime itself gets what the profile says.
    if sdk::checkout().is_none() {
        command.args(quick_runtime_flags(&invocation));
    }
    // This would turn the checks of `cfg` on, where Cargo has not.
    if invocation.values("--check-cfg").next().is_some() {
        command.arg("--check-cfg=cfg(rust_analyzer)");
    }
    // The unwind table and backtraces are made from the ELF's symbols. No Image carries them.
    command.arg("-Cstrip=none");
    let _state = super::embedded::start_afresh(&mut command, &invocation)?;
    let remaps = |arg: &OsString| arg.as_encoded_bytes().starts_with(b"--remap-path");
    if let Some(registry) = registry_folder().filter(|_| !args.iter().any(remaps)) {
        command.args(without_prefix(&registry));
    }
    let sanitizers = sanitize::Plan::new(&invocation)?;
    sanitizers.add_flags(&mut command, &invocation, rustc)?;
    add_link(&mut command, &invocation)?;
    super::counters::add_flags(&mut command, &invocation)?;
    let status = status_of(&mut command)?;
    speak_of_release(&invocation, rustc, status)?;
    if status == 0 && invocation.is_program() {
        invocation.depend_on_variable(stack::VARIABLE)?;
        for (part, _) in parts::for_cargo(invocation.is_test()) {
            invocation.depend_on_variable(part.variable)?;
        }
        // A test binary is the same on every port.
        if !invocation.is_test() {
            invocation.depend_on_variable(parts::PORT_VARIABLE)?;
            invocation.depend_on_variable(files::VARIABLE)?;
            invocation.depend_on_variable(files::ARCHIVE_VARIABLE)?;
        }
    }
    if status == 0 && has_std {
        hosted::note_inputs(&invocation)?;
    }
    super::embedded::tell_cargo(&invocation)?;
    super::counters::tell_cargo(&invocation)?;
    sanitizers.tell_cargo(&invocation)?;
    Ok(status)
}

/// Says that an untested release has compiled the runtime, or has failed to.
fn speak_of_release(invocation: &Invocation, rustc: &OsStr, status: u8) -> Result<()> {
    let words = match (status, invocation.crate_name()) {
        (0, "landingpad") => Release::of(rustc)?.notice(),
        // Only these use the compiler's unstable features.
        (1.., "landingpad" | "landingpad_libc" | "unwinding") => Release::of(rustc)?.blame(),
        _ => None,
    };
    words.inspect(|words| eprintln!("landingpad: {words}"));
    Ok(())
}

fn quick_runtime_flags(invocation: &Invocation) -> Vec<&'static str> {
    let is_debug = invocation.codegen_option("opt-level=").is_none()
        && invocation.codegen_option("debug-assertions=off").is_none();
    if !is_debug || !RUNTIME.contains(&invocation.crate_name()) {
        return Vec::new();
    }
    // Backtraces need no variables or types.
    let less = (invocation.codegen_option("debuginfo=2")).map(|_| "-Cdebuginfo=limited");
    QUICK_RUNTIME_FLAGS.into_iter().chain(less).collect()
}

fn has_std(invocation: &Invocation) -> bool {
    invocation.is_for(true) && hosted::is_chosen()
}

fn add_harness(command: &mut Command, invocation: &Invocation, rustc: &OsStr) -> Result<()> {
    let runtime = invocation.dependency("landingpad").with_context(|| {
        format!(
            "{} is being tested on the target, but does not depend on `landingpad`; test it with \
             `landingpad test`, or add that to its dev-dependencies, or set `test = false`",
            env::var("CARGO_PKG_NAME").unwrap_or("a crate".into())
        )
    })?;
    prelude::add(command, invocation, rustc, runtime.as_ref())?;
    command.args(TEST_FLAGS);
    if !says_no_main(invocation) {
        command.args(NO_MAIN_FLAGS);
    }
    Ok(())
}

fn add_link(command: &mut Command, invocation: &Invocation) -> Result<()> {
    let has_std = has_std(invocation);
    // A linker that is set for Linux's target is meant for Linux.
    if has_std || invocation.codegen_option("linker=").is_none() {
        let mut linker = OsString::from("-Clinker=");
        linker.push(env::current_exe().context("cannot tell where landingpad is installed")?);
        command.arg(linker).arg("-Clinker-flavor=ld.lld");
    }
    let usual = has_std.then(|| stack::Size::parse(hosted::STACK_SIZE));
    let stack = stack::Size::from_env()?.or(usual.transpose()?);
    let stack = stack.map(stack::Size::argument);
    for (part, is_wanted) in parts::for_cargo(invocation.is_test()) {
        command.args(is_wanted.then(|| format!("-Clink-arg={}", part.argument())));
    }
    let files = files::for_cargo(invocation.is_test() || env::var_os(doctests::FOLDER).is_some());
    command.args(files.iter().map(|arg| format!("-Clink-arg={arg}")));
    // The script comes last, so that it provides only the symbols that no argument defines.
    let own = invocation.isa().tools.link_flags.iter().copied();
    let arguments = stack.iter().map(String::as_str).chain(own).chain(LINK_ARGS);
    command.args(arguments.map(|arg| format!("-Clink-arg={arg}")));
    Ok(())
}

/// Runs rustdoc with `args`.
pub fn rustdoc(args: impl Iterator<Item = OsString>) -> Result<u8> {
    let args: Vec<OsString> = args.collect();
    if let Some(folder) = env::var_os(doctests::FOLDER) {
        return doctests::step(folder.as_ref(), &args);
    }
    let invocation = Invocation::new(&args);
    let rustc = env::var_os("RUSTC").unwrap_or("rustc".into());
    // Its own release, whichever toolchain the folder asks for.
    let beside = Path::new(&rustc).with_file_name("rustdoc");
    let program = match beside.is_absolute() && beside.exists() {
        true => beside,
        false => "rustdoc".into(),
    };
    let sysroot = if has_std(&invocation) {
        hosted::sysroot(&rustc, invocation.isa())?
    } else if !invocation.is_for(false) {
        return status_of(Command::new(program).args(&args));
    } else if invocation.has("--test") {
        eprintln!(
            "landingpad: skipping doctests: rustdoc builds them for `std`, which the target lacks"
        );
        return Ok(0);
    } else {
        sysroot::ensure(&rustc, invocation.isa())?
    };
    let rustdoc = || {
        let mut command = Command::new(&program);
        command.env("RUSTC_BOOTSTRAP", "1");
        command.arg("--sysroot").arg(&sysroot);
        command
    };
    match invocation.has("--test") {
        true => doctests::run(rustdoc, &args),
        false => status_of(rustdoc().args(&args)),
    }
}

/// The folder of downloaded crates that the crate being compiled is in, if it is.
fn registry_folder() -> Option<PathBuf> {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?);
    let folder = package.parent()?;
    (folder.parent()?.ends_with("registry/src")).then(|| folder.into())
}

/// Whether the crate's root has `#![no_main]` among its opening lines. A second one is a lint, which
/// the crate's own `#![warn(clippy::all)]` would turn on whatever our flags allow.
fn says_no_main(invocation: &Invocation) -> bool {
    let text = invocation
        .source()
        .and_then(|root| std::fs::read_to_string(root).ok())
        .unwrap_or_default();
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    lines
        .take_while(|line| line.is_empty() || line.starts_with("//") || line.starts_with("#!["))
        .any(|line| line.starts_with("#![no_main]"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_runtime_of_a_plain_debug_build_is_optimised() {
        let flags = |line: &str| {
            let args: Vec<_> = line.split(' ').map(OsString::from).collect();
            quick_runtime_flags(&Invocation::new(&args)).join(" ")
        };
        let usual = flags("--crate-name landingpad -C debuginfo=2");
        assert!(
            usual.contains("-Copt-level=s -Cdebug-assertions=on") && usual.ends_with("limited")
        );
        assert!(!flags("--crate-name fdt").contains("debuginfo"));
        assert_eq!(flags("--crate-name landingpad_demo -C debuginfo=2"), "");
        assert_eq!(flags("--crate-name landingpad -C opt-level=1"), "");
        assert_eq!(flags("--crate-name landingpad -C debug-assertions=off"), "");
    }
}
