//! Fits a user's crate and its workspace to Landing Pad, for `new`, `init` and `upgrade`.

pub mod document;
mod plan;
pub mod upgrade;

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use landingpad_isa::TARGET;
use toml_edit::{Array, InlineTable, Item, Value};

use crate::board::Board;
use crate::build::rustc::release::{SUPPORTED, Standing};
use crate::build::rustc::{self, hosted, select};
use crate::build::workspace;
use crate::sdk::sources::{self, FOLDER, VENDOR, VERSION};
use crate::sdk::{self, manifests};
use document::Document;
pub use plan::Plan;

/// The manifest of the workspace above `folder` that a crate there would belong to. Our own checkout
/// takes no crate in.
pub fn workspace_above(folder: &Path) -> Result<Option<Document>> {
    for root in folder.ancestors().skip(1) {
        let manifest = Document::open(root.join("Cargo.toml"))?;
        if manifest.get(&["workspace"]).is_some() && !manifest.lists("exclude", folder) {
            return Ok((!sdk::is_checkout(root)).then_some(manifest));
        }
    }
    Ok(None)
}

/// The root of the workspace of the crate in `folder`, which may be that folder.
pub fn root_of<'a>(plan: &mut Plan, folder: &'a Path) -> Result<&'a Path> {
    if plan.manifest(folder)?.get(&["workspace"]).is_some() {
        return Ok(folder);
    }
    let above = workspace_above(folder)?;
    let root = above.and_then(|it| folder.ancestors().find(|root| it.path.starts_with(root)));
    Ok(root.unwrap_or(folder))
}

/// Plans what makes the crate in `folder` a program for `board`, and returns its target.
pub fn fit(
    plan: &mut Plan,
    folder: &Path,
    has_std: bool,
    board: Option<&Board>,
) -> Result<&'static str> {
    let root = root_of(plan, folder)?;
    sources::check(root)?;
    let manifest = plan.manifest(folder)?;
    let entry = manifest.at(&["dependencies", "landingpad"])?;
    let is_new = entry.is_none();
    if is_new {
        *entry = format!("={VERSION}").into();
    }
    let is_supplied = manifests::requirement(entry).is_some();
    if has_std {
        if let Some(version) = entry.as_str() {
            *entry = InlineTable::from_iter([("version", version)]).into();
        }
        manifest.add_to(&["dependencies", "landingpad", "features"], "std")?;
    }

    let own = || workspace::isa_of(folder).filter(|_| !is_new);
    let isa = board.map(|board| board.isa).or_else(own).unwrap_or(&TARGET);
    let target = isa.tools.target(has_std);
    settings(plan.config(folder)?, target, has_std, board)?;
    pin_toolchain(plan, folder)?;
    if root != folder {
        join(plan, root, folder)?;
    }
    if is_supplied {
        supply(plan, root, "landingpad")?;
    }
    Ok(target)
}

/// Lays down the runtime's sources for the crate in `folder`, has the standard library built if it is
/// not yet, and warns of what would stop a build. Under Cargo that minute would pass in silence.
pub fn prepare(folder: &Path, target: &str) -> Result<()> {
    sources::restore(folder)?;
    let mut probe = Command::new(rustc::sibling("landingpad-rustc")?);
    probe.args(["rustc", "--target", target, "--print=sysroot"]);
    probe.env(hosted::VARIABLE, "1").current_dir(folder);
    if !probe.stdout(Stdio::null()).status()?.success() {
        eprintln!("warning: it will not build until that is mended");
    }
    if let Err(problem) = rustc::check_wrapper_variable() {
        eprintln!("warning: {problem}");
    }
    Ok(())
}

/// Has the workspace at `root` take our crate `name` from the command, unless its own `[patch]`
/// names another place.
fn supply(plan: &mut Plan, root: &Path, name: &str) -> Result<()> {
    let path = format!("{FOLDER}/{}", sdk::folder_of(name).expect("it is ours"));
    let manifest = plan.manifest(root)?;
    let is_outdated = |old: &str| old != path && (old.starts_with(FOLDER) || old.contains(VENDOR));
    let old = manifests::patch(&manifest.toml, name);
    if old.is_none_or(|old| manifests::text(old, "path").is_some_and(is_outdated)) {
        let why = match manifest.get(&["patch", "crates-io"]).is_none() || name == "landingpad" {
            true => {
                "Git ignores this folder. Any `landingpad` command restores it, as a first build does."
            }
            false => "",
        };
        let entry = InlineTable::from_iter([("path", path)]);
        manifest.set(&["patch", "crates-io", name], entry.into(), why)?;
    }
    let here = InlineTable::from_iter([("value", Value::from(".")), ("relative", true.into())]);
    let why =
        "With this, each clone gets the runtime's sources, even where clones share their builds.";
    (plan.config(root)?).set(&["env", "LANDINGPAD_WORKSPACE"], here.into(), why)
}

/// Puts a release of Rust in the `rust-toolchain.toml` of `folder`, unless that names one that will do.
fn pin_toolchain(plan: &mut Plan, folder: &Path) -> Result<()> {
    let keys = ["toolchain", "channel"];
    let document = plan.edit(folder.join("rust-toolchain.toml"))?;
    let own = document.get(&keys).and_then(Item::as_str);
    if own.is_some_and(|own| Standing::of(own) != Standing::Refused) {
        return Ok(());
    }
    let channel = match select::supported() {
        Ok((_, installed)) if installed.is_supported() => installed.name,
        _ => format!("{}.0", SUPPORTED[0]),
    };
    document.set(&keys, channel.into(), "")
}

/// Makes the crate in `folder` a member of the workspace at `root`.
fn join(plan: &mut Plan, root: &Path, folder: &Path) -> Result<()> {
    let manifest = plan.manifest(root)?;
    if !manifest.lists("members", folder) {
        let name = folder.strip_prefix(root)?.to_str();
        let name = name.context("its path is not UTF-8")?;
        manifest.add_to(&["workspace", "members"], name)?;
    }
    let (config, keys) = (plan.config(root)?, ["build", "rustc-wrapper"]);
    let theirs = config.get(&keys).and_then(Item::as_str);
    if let Some(theirs) = theirs.filter(|theirs| !theirs.ends_with("landingpad-rustc")) {
        eprintln!(
            "warning: the workspace's compiler wrapper is {theirs}, so `cargo check --workspace` \
             must leave this crate out, and a fresh clone needs `landingpad doctor` before Cargo"
        );
        return Ok(());
    }
    let why = "This has `cargo check` check Landing Pad crates for the board. It changes no other.";
    config.set(&keys, executable("landingpad-rustc")?.into(), why)
}

/// Writes a crate's Cargo settings into `config`.
fn settings(
    config: &mut Document,
    target: &str,
    has_std: bool,
    board: Option<&Board>,
) -> Result<()> {
    config.set(&["build", "target"], target.into(), "")?;
    let why = "These two supply a standard library that unwinds, the linker script and every flag.";
    config.set(
        &["build", "rustc-wrapper"],
        executable("landingpad-rustc")?.into(),
        why,
    )?;
    config.set(
        &["build", "rustdoc"],
        executable("landingpad-rustdoc")?.into(),
        "",
    )?;
    let runner = Array::from_iter([&*executable("landingpad")?, "runner"]);
    let why = "It boots in QEMU, or on the board that LANDINGPAD_BOARD and LANDINGPAD_PORT name.";
    config.set(&["target", target, "runner"], Value::Array(runner), why)?;
    if let Some(board) = board.filter(|board| board.name != board.isa.tools.board) {
        let why = "The variable of the same name overrides this.";
        match &board.file {
            None => config.set(&["env", "LANDINGPAD_BOARD"], (&board.name).into(), why)?,
            Some(file) => {
                let file = file.canonicalize()?;
                let path = file
                    .to_str()
                    .context("the board file's path is not UTF-8")?;
                config.set(&["env", "LANDINGPAD_BOARD"], path.into(), why)?;
            }
        }
    }
    if has_std {
        let why =
            "The target is Linux's, for the sake of `std`. This says that it is for Landing Pad.";
        config.set(&["env", hosted::VARIABLE], "1".into(), why)?;
    }
    let flags = config
        .get(&["target", target, "rustflags"])
        .or(config.get(&["build", "rustflags"]));
    ensure!(
        !flags.is_some_and(|flags| flags.to_string().contains("=-T")),
        "{} names a linker script in `rustflags`; take it out, since Landing Pad brings its own",
        config.path.display()
    );
    Ok(())
}

/// One of our executables: by its name, or by its path if `PATH` would not find this one.
fn executable(name: &str) -> Result<String> {
    let ours = rustc::sibling(name)?;
    let found = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .find_map(|folder| folder.join(name).canonicalize().ok());
    if found.as_ref() == Some(&ours) {
        return Ok(name.into());
    }
    let path = ours
        .to_str()
        .context("the path of landingpad is not UTF-8")?;
    Ok(path.into())
}
