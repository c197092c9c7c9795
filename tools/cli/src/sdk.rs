//! The sources of the runtime and of the programs that come with it, which this command carries.

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::cache;

/// Each file's path in the checkout, and its contents. `build.rs` lists them.
pub const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

/// The crates that are whole programs. The runtime needs none of them.
const PROGRAMS: [&str; 4] = [
    "firmware",
    "kernel/bench",
    "kernel/cmain",
    "kernel/selftest",
];

/// The workspace that holds `kernel/`, `linker/` and `firmware/`: the checkout that
/// `LANDINGPAD_SDK` names, or else a copy in the cache.
pub fn root() -> Result<PathBuf> {
    let Some(root) = env::var_os("LANDINGPAD_SDK").filter(|root| !root.is_empty()) else {
        let name = concat!("sdk-", env!("SDK_ID"));
        return cache::entry(name, |folder| unpack(folder, |_| true));
    };
    let root = path::absolute(root).context("LANDINGPAD_SDK is not a usable path")?;
    ensure!(
        root.join("kernel/runtime/Cargo.toml").exists(),
        "{} holds no Landing Pad sources; set LANDINGPAD_SDK to a checkout, or unset it",
        root.display()
    );
    Ok(root)
}

/// Where the programs of [`root`] are built.
pub fn target_dir() -> Result<PathBuf> {
    Ok(root()?.join("target/kernel"))
}

/// The contents of the file that has the path `name` in the checkout.
pub fn file(name: &str) -> &'static [u8] {
    let found = FILES.iter().find(|(path, _)| *path == name);
    found.expect("sdk/ links to it").1
}

/// Writes the runtime and the crates that it needs to `folder`, as a workspace.
pub fn vendor(folder: &Path) -> Result<()> {
    let others = ["boards", "Cargo.lock", "rust-toolchain.toml"];
    unpack(folder, |name| {
        let mut left_out = PROGRAMS.iter().chain(&others);
        !left_out.any(|path| Path::new(name).starts_with(path))
    })
}

fn unpack(folder: &Path, wanted: impl Fn(&str) -> bool) -> Result<()> {
    let files = FILES.iter().filter(|(name, _)| wanted(name));
    let crates = files
        .clone()
        .filter_map(|(name, _)| name.strip_suffix("/Cargo.toml"));
    let manifest = workspace_of(crates.collect())?;
    for &(name, contents) in files {
        let contents = if name == "Cargo.toml" {
            manifest.as_bytes()
        } else {
            contents
        };
        write(&folder.join(name), contents)?;
    }
    Ok(())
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
    use crate::toolchain::output_of;

    #[test]
    fn every_source_of_a_carried_crate_is_carried() {
        let crates = FILES
            .iter()
            .filter_map(|(name, _)| name.strip_suffix("/Cargo.toml"));
        let mut git = Command::new("git");
        git.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
        let tracked = output_of(git.arg("ls-files").args(crates)).unwrap();
        assert!(tracked.contains("kernel/runtime/src/lib.rs"));
        for path in tracked.lines().filter(|path| !path.contains("/tests/")) {
            let is_carried = FILES.iter().any(|(name, _)| *name == path);
            assert!(is_carried, "link tools/cli/sdk/ to {path}");
        }
    }
}
