//! The standard library, rebuilt to unwind. Built once per compiler, and shared by all programs.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use landingpad_isa::{Isa, TARGET};

use super::release::{self, Release};
use super::{CODEGEN_FLAGS, without_prefix};
use crate::host::cache;
use crate::host::process::output_of;

/// An empty crate, for whose sake Cargo builds the standard library. The level of optimisation holds
/// only for the little that is neither generic nor inlined, which is mostly formatting.
const MANIFEST: &str = r#"
[package]
name = "sysroot"
edition = "2024"
[lib]
path = "lib.rs"
[profile.release]
debug = "line-tables-only"
codegen-units = 1
opt-level = "s"
[workspace]
"#;

/// Names the way the sysroot is built, so that a change to it rebuilds what depends on it.
pub fn recipe_id() -> String {
    cache::key((MANIFEST, CODEGEN_FLAGS))
}

/// Whether the toolchain in the folder `root` has the library's sources.
pub(super) fn has_sources(root: &Path) -> bool {
    root.join("lib/rustlib/src/rust/library/core").exists()
}

/// The folder where the toolchain of `rustc` is installed, which must hold the library's sources.
pub fn toolchain_with_sources(rustc: &OsStr) -> Result<PathBuf> {
    let root = release::folder_of(rustc)?;
    ensure!(
        has_sources(&root),
        "rust-src is missing, and `core` must be rebuilt from it to unwind. \
         Run `rustup component add rust-src --toolchain {}`",
        root.file_name().unwrap_or_default().display()
    );
    Ok(root)
}

/// The sysroot of `core` and `alloc` for `rustc`, built now if this is its first use.
pub fn ensure(rustc: &OsStr, isa: &Isa) -> Result<PathBuf> {
    let name = entry_name("sysroot", rustc, &recipe_id(), isa)?;
    cache::entry(&name, |sysroot| {
        let toolchain = toolchain_with_sources(rustc)?;
        eprintln!("landingpad: building core and alloc to unwind (once; about a minute)");
        let recipe = Recipe {
            target: isa.tools.rust_target,
            manifest: MANIFEST,
            flags: &CODEGEN_FLAGS,
            crates: &["-Zbuild-std=core,alloc"],
        };
        let built = build(&toolchain, &recipe, sysroot).context("cannot build core and alloc");
        Release::of(rustc)?.judge(built.map(drop))
    })
}

/// The name in the cache of a sysroot of one `kind`.
pub(super) fn entry_name(kind: &str, rustc: &OsStr, recipe: &str, isa: &Isa) -> Result<String> {
    let name = format!("{kind}-{}-{recipe}", Release::of(rustc)?.id);
    Ok(if *isa == TARGET {
        name
    } else {
        format!("{name}-{}", isa.id)
    })
}

/// How to build a part of the standard library.
pub(super) struct Recipe<'a> {
    pub target: &'a str,
    /// That of an empty crate, with the profile to use.
    pub manifest: &'a str,
    pub flags: &'a [&'a str],
    /// Cargo's flags that say which crates to build.
    pub crates: &'a [&'a str],
}

/// The `cargo` of `toolchain`, for a build whose result is shared.
pub(super) fn plain_cargo(toolchain: &Path) -> Command {
    let mut cargo = Command::new(toolchain.join("bin/cargo"));
    // We usually run inside someone's build, whose settings must not reach a shared result.
    for (name, _) in env::vars_os() {
        let inherited = [
            "CARGO_BUILD_",
            "CARGO_PROFILE_",
            "CARGO_TARGET_",
            "CARGO_UNSTABLE_",
            "CARGO_INCREMENTAL",
            "CARGO_MAKEFLAGS",
        ];
        if inherited
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            cargo.env_remove(name);
        }
    }
    cargo
        .env("RUSTC", toolchain.join("bin/rustc"))
        .env("RUSTC_WRAPPER", "")
        .env("RUSTC_WORKSPACE_WRAPPER", "");
    cargo
}

/// Fills `sysroot`, and returns its folder of libraries.
pub(super) fn build(toolchain: &Path, recipe: &Recipe<'_>, sysroot: &Path) -> Result<PathBuf> {
    let project = crate::host::scratch::Scratch::new()?;
    fs::write(project.path().join("Cargo.toml"), recipe.manifest)?;
    fs::write(project.path().join("lib.rs"), "#![no_std]")?;

    // Users may link with LTO, which needs bitcode in every library.
    let mut flags = [recipe.flags, &["-Cembed-bitcode=yes"]].concat();
    let remap = without_prefix(&toolchain.join("lib/rustlib/src/rust"));
    flags.extend(remap.iter().map(String::as_str));
    let mut cargo = plain_cargo(toolchain);
    cargo
        .current_dir(project.path())
        .args(["build", "--release", "--target-dir", "target"])
        .args(["--target", recipe.target])
        .args(recipe.crates)
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    output_of(&mut cargo)?;

    let libraries = sysroot.join("lib/rustlib").join(recipe.target).join("lib");
    fs::create_dir_all(&libraries)?;
    let built = project.path().join("target").join(recipe.target);
    for file in fs::read_dir(built.join("release/deps"))? {
        let file = file?;
        let name = file.file_name().to_string_lossy().into_owned();
        let is_wanted = !["libsysroot-", "libpanic_unwind-"]
            .iter()
            .any(|start| name.starts_with(start));
        if name.ends_with(".rlib") && is_wanted {
            fs::copy(file.path(), libraries.join(name))?;
        }
    }
    Ok(libraries)
}
