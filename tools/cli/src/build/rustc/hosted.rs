//! The recipe for programs that have `std`.
//!
//! They are compiled for Linux, against the real `std`, and linked with the runtime where glibc would
//! be. A crate that does not depend on the runtime is given one that was built beforehand.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cargo_metadata::Message;
use landingpad_isa::{AARCH64, Isa};

use super::invocation::Invocation;
use super::release::Release;
use super::sysroot::{self, Recipe};
use super::{CODEGEN_FLAGS, joined, sibling};
use crate::build::sanitize::{self, Sanitizers};
use crate::host::cache;
use crate::host::process::output_of;
use crate::{link, sdk};

/// Says that what is built for Linux's target is for Landing Pad, and not for Linux.
pub const VARIABLE: &str = "LANDINGPAD_STD";
/// Tells the runner that any program is a test, and one that was written for a host.
pub const UNDER_TEST: &str = "LANDINGPAD_UNDER_TEST";
/// The folder of the runtime that was built beforehand. What it holds never changes.
const RUNTIME: &str = "LANDINGPAD_RUNTIME";

/// As on Linux. Threads that C starts get a quarter.
pub(super) const STACK_SIZE: &str = "8M";

/// Flags for every crate. They are all stable, so that libraries see the stable compiler that it is.
const FLAGS: [&str; 5] = [
    "--cfg=landingpad_std",
    "-Cpanic=unwind",
    "-Cforce-unwind-tables=yes",
    "-Crelocation-model=pie",
    "-Ctarget-feature=+crt-static",
];

/// For code that may run before the MMU is on. The compiler warns of this feature.
const EARLY_FLAGS: [&str; 2] = ["-Ctarget-feature=+strict-align", "-Awarnings"];

/// The compiler makes no unaligned access on RISC-V in any case.
fn early_flags(isa: &Isa) -> &'static [&'static str] {
    if *isa == AARCH64 { &EARLY_FLAGS } else { &[] }
}

const MANIFEST: &str = r#"
[package]
name = "sysroot"
edition = "2024"
[lib]
path = "lib.rs"
[profile.release]
debug = "line-tables-only"
opt-level = 2
[workspace]
"#;

/// Without the feature `backtrace`, which looks for the program's own file. The host names frames.
const CRATES: [&str; 2] = [
    "-Zbuild-std=std,test",
    "-Zbuild-std-features=panic-unwind,compiler-builtins-mem",
];

/// The crates that are added to the standard library.
const SHIMS: [(&str, &str); 2] = [
    ("panic_unwind", include_str!("shims/panic_unwind.rs")),
    ("landingpad_test", include_str!("shims/test.rs")),
];

/// Whether this process is in a build of this kind.
pub fn is_chosen() -> bool {
    env::var_os(VARIABLE).is_some()
}

/// Names the way the sysroot is built.
pub(super) fn recipe_id() -> String {
    cache::key((MANIFEST, CRATES, SHIMS, CODEGEN_FLAGS, FLAGS, EARLY_FLAGS))
}

/// The sysroot for `rustc`, built now if this is its first use.
pub fn sysroot(rustc: &OsStr, isa: &Isa) -> Result<PathBuf> {
    let name = sysroot::entry_name("std", rustc, &recipe_id(), isa)?;
    cache::entry(&name, |folder| {
        let toolchain = sysroot::toolchain_with_sources(rustc)?;
        eprintln!("landingpad: building std from rust-src (once; about a minute)");
        Release::of(rustc)?.judge(build(&toolchain, isa, folder).context("cannot build std"))
    })
}

fn build(toolchain: &Path, isa: &Isa, folder: &Path) -> Result<()> {
    let recipe = Recipe {
        target: isa.tools.rust_linux_target,
        manifest: MANIFEST,
        flags: &[&CODEGEN_FLAGS[..], &FLAGS, early_flags(isa)].concat(),
        crates: &CRATES,
    };
    let libraries = sysroot::build(toolchain, &recipe, folder)?;
    for (name, text) in SHIMS {
        let source = folder.join(format!("{name}.rs"));
        fs::write(&source, text)?;
        let mut rustc = Command::new(toolchain.join("bin/rustc"));
        rustc.env("RUSTC_BOOTSTRAP", "1").args(recipe.flags);
        rustc.args([
            "--edition=2024",
            "--crate-type=rlib",
            "-O",
            "--target",
            recipe.target,
        ]);
        rustc.arg("--sysroot").arg(folder);
        output_of(rustc.arg("--out-dir").arg(&libraries).arg(source))?;
    }
    Ok(())
}

/// Builds the runtime with `toolchain` if it is out of date, and has the programs that `cargo`
/// builds linked with it.
pub fn supply_runtime(
    toolchain: &Path,
    isa: &Isa,
    sanitizers: Sanitizers,
    cargo: &mut Command,
) -> Result<()> {
    let target = isa.tools.rust_linux_target;
    let target_dir = sdk::target_dir()?;
    let _turn = cache::lock(&target_dir.join(sdk::TURN), "another build")?;
    let folder = target_dir.join(target);
    if !folder.join("release/liblandingpad.rlib").exists() {
        eprintln!("landingpad: building the runtime for std (once; about half a minute)");
    }
    let mut build = sysroot::plain_cargo(toolchain);
    build
        .current_dir(sdk::root()?)
        .args([
            "build",
            "--release",
            "--package=landingpad",
            "--features=std",
            "--message-format=json-render-diagnostics",
        ])
        .args(["--target", target, "--target-dir"])
        .arg(&target_dir)
        .args(sanitizers.address.then_some("--features=heap-checks"))
        .env_remove(sanitize::VARIABLE)
        .env(VARIABLE, "1")
        .env_remove("RUSTC_BOOTSTRAP")
        .env("RUSTC_WRAPPER", sibling("landingpad-rustc")?)
        // Both machine code and bitcode, since the program decides about LTO.
        .env("CARGO_PROFILE_RELEASE_LTO", "false")
        .env("CARGO_PROFILE_RELEASE_DEBUG", "line-tables-only")
        .env("CARGO_ENCODED_RUSTFLAGS", "-Cembed-bitcode=yes");
    let release = Release::of(toolchain.join("bin/rustc").as_ref())?;
    if let Some(notice) = release.notice() {
        eprintln!("landingpad: {notice}");
    }
    let messages = release.judge(output_of(&mut build).context("cannot build the runtime"))?;

    // Once our turn is over, another job may build it again. So the programs get a copy.
    let mut libraries = BTreeMap::new();
    for message in Message::parse_stream(messages.as_bytes()) {
        let Message::CompilerArtifact(built) = message? else {
            continue;
        };
        for path in built.filenames {
            let is_ours = path.extension() == Some("rlib") && path.starts_with(&folder);
            if is_ours || built.target.is_proc_macro() && path.is_file() {
                libraries.insert(path.clone(), path.metadata()?.modified()?);
            }
        }
    }
    let name = format!("runtime-{}", cache::key(&libraries));
    let folder = cache::entry_in(&target_dir, &name, |folder| {
        libraries.keys().try_for_each(|path| {
            fs::copy(path, folder.join(path.file_name().unwrap_or_default()))?;
            Ok(())
        })
    })?;
    cargo.env(RUNTIME, folder);
    Ok(())
}

/// Adds what the crate of `invocation` needs, but for the link's arguments.
pub(super) fn add_flags(
    command: &mut Command,
    invocation: &Invocation,
    rustc: &OsStr,
) -> Result<()> {
    let isa = invocation.isa();
    let sysroot = sysroot(rustc, isa)?;
    // rustdoc passes on the one that it was given.
    if invocation.values("--sysroot").next().is_none() {
        command.arg("--sysroot").arg(&sysroot);
    }
    // The compiler refuses to sanitize what it takes for a static glibc.
    let is_sanitized = sanitize::rust::Plan::new(invocation)?.instruments();
    command.args(
        FLAGS
            .iter()
            .filter(|it| !(is_sanitized && it.ends_with("crt-static"))),
    );
    // On RISC-V the instruction of a system call leads to the firmware.
    if *isa != AARCH64 {
        command.arg("--cfg=rustix_use_libc");
    }
    if is_part_of_runtime(invocation) {
        command.env("RUSTC_BOOTSTRAP", "1").args(CODEGEN_FLAGS);
        if !invocation.only_checks() {
            command.args(early_flags(isa)).arg("-Zshare-generics=no");
        }
    }
    if !invocation.is_program() {
        return Ok(());
    }
    command
        .env("RUSTC_BOOTSTRAP", "1")
        .arg("-Zunstable-options");
    let shim = sysroot
        .join("lib/rustlib")
        .join(isa.tools.rust_linux_target)
        .join("lib/liblandingpad_test.rlib");
    if invocation.has("--test") {
        command.arg(joined("--extern=noprelude,nounused:test=", &shim));
    }
    // The program need not mention the runtime, and `force` links it all the same.
    if let Some(library) = invocation.dependency("landingpad") {
        command.arg(format!("--extern=force:landingpad={library}"));
    } else if let Some(folder) = env::var_os(RUNTIME).map(PathBuf::from) {
        let library = folder.join("liblandingpad.rlib");
        command.args([
            joined("--extern=force,noprelude:__landingpad=", &library),
            joined("-Ldependency=", &folder),
            joined("-Lnative=", &sdk::root()?.join("linker")),
        ]);
    }
    Ok(())
}

/// Tells Cargo what the crate that has been compiled depends on.
pub(super) fn note_inputs(invocation: &Invocation) -> Result<()> {
    invocation.depend_on_variable(VARIABLE)?;
    if invocation.is_program() && invocation.dependency("landingpad").is_none() {
        invocation.depend_on_variable(RUNTIME)?;
    }
    Ok(())
}

/// Whether the crate is one of those that use unstable features, or run before the MMU is on.
pub(super) fn is_part_of_runtime(invocation: &Invocation) -> bool {
    let name = invocation.crate_name();
    !invocation.is_program()
        && (matches!(name, "landingpad" | "fdt" | "unwinding") || name.starts_with("landingpad_"))
}

/// Takes glibc's libraries, which `std` asks for, out of a link's arguments.
pub fn drop_system_libraries(args: &mut Vec<OsString>) {
    const GLIBC: [&str; 7] = ["c", "m", "rt", "dl", "util", "pthread", "gcc_s"];
    // These are there only with the cross compiler, and only C and C++ need them.
    const GCC: [&str; 2] = ["gcc", "gcc_eh"];
    let found = link::archives(args);
    let is_found = |name| {
        found
            .iter()
            .any(|path| path.ends_with(format!("lib{name}.a")))
    };
    args.retain(
        |arg| match arg.to_str().and_then(|arg| arg.strip_prefix("-l")) {
            Some(name) if GCC.contains(&name) => is_found(name.to_owned()),
            Some(name) => !GLIBC.contains(&name),
            None => true,
        },
    );
}
