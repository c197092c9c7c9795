//! Finds a toolchain that can build the runtime. It installs nothing.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, bail};

use super::release::{Release, SUPPORTED, Standing};
use super::sysroot;
use crate::host::process::output_of;
use crate::sdk;

/// The folder of the toolchain for a user's crate: the one that `rustc` runs here, unless that is too
/// old or lacks the library's sources. Then it is one of rustup's, and that is said.
pub fn toolchain() -> Result<PathBuf> {
    let own = match look(None) {
        Ok((root, _)) => return Ok(root),
        Err(own) => own,
    };
    let (root, release) = from_rustup(&own)?;
    eprintln!(
        "landingpad: using Rust {}, which the runtime builds with; the compiler that is selected \
         here is {}",
        release.name,
        own.as_deref().unwrap_or("not installed")
    );
    Ok(root)
}

/// The same, with nothing said.
pub fn quietly() -> Result<(PathBuf, Release)> {
    look(None).or_else(|own| from_rustup(&own))
}

/// The toolchain for our own sources. It is an untested release only if there is no other.
pub fn supported() -> Result<(PathBuf, Release)> {
    match look(None) {
        Ok(own) if own.1.is_supported() => Ok(own),
        Ok(own) => Ok(from_rustup(&None).unwrap_or(own)),
        Err(own) => from_rustup(&own),
    }
}

/// Has `command`, which runs among our sources, use that toolchain. A checkout keeps to its own.
pub fn for_sdk(command: &mut Command) -> Result<&mut Command> {
    if sdk::checkout().is_none() {
        command.env("RUSTUP_TOOLCHAIN", supported()?.0);
    }
    Ok(command)
}

/// What a toolchain is that will not do, if it is installed at all.
type Unfit = Option<String>;

const NO_SOURCES: &str = "without rust-src";

/// Looks at rustup's toolchain `name`, or at the one that `rustc` runs here.
fn look(name: Option<&str>) -> Result<(PathBuf, Release), Unfit> {
    let own = env::var_os("RUSTC").filter(|_| name.is_none());
    let mut rustc = Command::new(own.unwrap_or("rustc".into()));
    rustc.env("RUSTUP_AUTO_INSTALL", "0");
    rustc.envs(name.map(|name| ("RUSTUP_TOOLCHAIN", name)));
    let root = output_of(rustc.arg("--print=sysroot")).map_err(|_| None)?;
    let root = PathBuf::from(root.trim_end());
    let rustc = root.join("bin/rustc");
    match Release::of(rustc.as_ref()) {
        Ok(release) if sysroot::has_sources(&root) => Ok((root, release)),
        Ok(release) => Err(Some(format!("{} {NO_SOURCES}", release.name))),
        Err(_) => {
            let version = output_of(Command::new(rustc).arg("-V"));
            Err(version.ok().map(|it| it.trim_end().into()))
        }
    }
}

fn from_rustup(own: &Unfit) -> Result<(PathBuf, Release)> {
    let lacks_sources = |unfit: &Unfit| {
        let name = unfit.as_ref().and_then(|it| it.strip_suffix(NO_SOURCES));
        name.is_some_and(|name| Standing::of(name.trim_end()) == Standing::Supported)
    };
    let mut problem = lacks_sources(own);
    let mut rustup = Command::new("rustup");
    rustup.env("RUSTUP_AUTO_INSTALL", "0");
    let list = output_of(rustup.args(["toolchain", "list"])).unwrap_or_default();
    // By their names, so that a numbered release comes before `stable`.
    let names: BTreeSet<_> = list.lines().flat_map(|it| it.split(' ').next()).collect();
    for name in names {
        match look(Some(name)) {
            Ok(found) if found.1.is_supported() => return Ok(found),
            Ok(_) => {}
            Err(unfit) => problem |= lacks_sources(&unfit),
        }
    }
    bail!(
        "Landing Pad needs Rust {}, which {}. Your default can stay as it is. Run:\n  \
         rustup toolchain install {}.0 --profile minimal --component rust-src",
        SUPPORTED.join(" or "),
        if problem {
            "has no rust-src here"
        } else {
            "is not installed"
        },
        SUPPORTED[0]
    )
}
