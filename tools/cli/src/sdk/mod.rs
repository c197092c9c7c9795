//! The sources of the runtime and of the programs that come with it, which this command carries.

#[cfg(all(test, unix))]
mod links;
pub mod manifests;
pub mod sources;

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::host::cache;

/// Each file's path in the checkout, and its contents. `build.rs` lists them.
pub const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

/// The workspace that holds `kernel/`, `linker/` and `firmware/`: the checkout that
/// `LANDINGPAD_SDK` names, or else a copy in the cache.
pub fn root() -> Result<PathBuf> {
    let Some(root) = checkout() else {
        let name = concat!("sdk-", env!("SDK_ID"));
        return cache::entry(name, unpack);
    };
    let root = path::absolute(root).context("LANDINGPAD_SDK is not a usable path")?;
    ensure!(
        is_checkout(&root),
        "{} holds no Landing Pad sources; set LANDINGPAD_SDK to a checkout, or unset it",
        root.display()
    );
    Ok(root)
}

/// Whether `folder` is the root of our sources.
pub fn is_checkout(folder: &Path) -> bool {
    folder.join("kernel/runtime/Cargo.toml").exists()
}

/// The checkout of someone who works on the runtime itself.
pub fn checkout() -> Option<OsString> {
    env::var_os("LANDINGPAD_SDK").filter(|root| !root.is_empty())
}

/// Where the programs of [`root`] are built. Any job may build them again, so they are made and
/// read only under the lock [`TURN`].
pub fn target_dir() -> Result<PathBuf> {
    let folder = match checkout() {
        Some(_) => root()?.join("target/kernel"),
        None => cache::dir()?.join(concat!("build-", env!("SDK_ID"))),
    };
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

/// A short name for all that is in these `folders` of [`root`], for what is built from them.
pub fn key(folders: &[&str]) -> Result<String> {
    let (root, mut sources) = (root()?, Vec::new());
    for folder in folders {
        for entry in walkdir::WalkDir::new(root.join(folder)).sort_by_file_name() {
            sources.extend(fs::read(entry?.path()).ok());
        }
    }
    Ok(cache::key(sources))
}

/// The lock file in [`target_dir`].
pub const TURN: &str = "landingpad.lock";

/// The folder of the headers for C and C++.
pub fn include_dir() -> Result<PathBuf> {
    Ok(root()?.join("kernel/runtime/include"))
}

/// The contents of the file that has the path `name` in the checkout.
pub fn file(name: &str) -> &'static [u8] {
    let found = FILES.iter().find(|(path, _)| *path == name);
    found.expect("build.rs lists it").1
}

/// The folders of the crates.
fn crates() -> Vec<&'static str> {
    let names = FILES.iter().map(|(name, _)| name);
    (names.filter_map(|name| name.strip_suffix("/Cargo.toml"))).collect()
}

/// The folder of the crate `name`, if that is one of ours.
pub fn folder_of(name: &str) -> Option<&'static str> {
    let is_it = |folder: &&str| {
        let manifest = toml::from_slice::<toml::Table>(file(&format!("{folder}/Cargo.toml")));
        manifest.is_ok_and(|manifest| manifest["package"]["name"].as_str() == Some(name))
    };
    name.starts_with("landingpad")
        .then(crates)?
        .into_iter()
        .find(is_it)
}

/// Writes the files to `folder`, as a workspace.
fn unpack(folder: &Path) -> Result<()> {
    for &(name, contents) in FILES {
        write(&folder.join(name), contents)?;
    }
    for member in crates() {
        // Otherwise Cargo would have it inherit from a user's workspace above.
        let name = format!("{member}/Cargo.toml");
        let mut manifest: toml_edit::DocumentMut = str::from_utf8(file(&name))?.parse()?;
        manifest["package"]["workspace"] = "../".repeat(member.split('/').count()).into();
        write(&folder.join(name), manifest.to_string().as_bytes())?;
    }
    write(
        &folder.join("Cargo.toml"),
        workspace_of(crates())?.as_bytes(),
    )
}

/// The checkout's root manifest, for just these `members`.
fn workspace_of(members: Vec<&str>) -> Result<String> {
    let mut manifest: toml::Table = toml::from_slice(file("Cargo.toml"))?;
    let workspace = manifest["workspace"]
        .as_table_mut()
        .expect("it is a workspace");
    workspace.remove("default-members");
    workspace.insert("members".into(), members.into());
    Ok(manifest.to_string())
}

/// Writes a file, and the folders above it.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    let folder = path.parent().expect("it is a file's path");
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(path, contents));
    written.with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::host::process::output_of;

    #[test]
    fn every_source_of_a_carried_crate_is_carried() {
        let mut git = Command::new("git");
        git.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
        let tracked = output_of(git.arg("ls-files").args(crates())).unwrap();
        assert!(tracked.contains("kernel/runtime/src/lib.rs"));
        for path in tracked.lines().filter(|path| !path.contains("/tests/")) {
            let is_carried = FILES.iter().any(|(name, _)| *name == path);
            assert!(is_carried, "build.rs leaves out {path}");
        }
    }
}
