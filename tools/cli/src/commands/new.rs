//! `landingpad new`

use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::{sdk, toolchain};

/// Names that Cargo or the compiler refuse for a program, or that the program's code needs.
const TAKEN: [&str; 8] = [
    "alloc",
    "build",
    "core",
    "deps",
    "examples",
    "incremental",
    "std",
    "test",
];

/// Start a crate in which `cargo run` and `cargo test` boot on bare metal
#[derive(clap::Args)]
#[command(after_help = "Example:
  landingpad new demo && cd demo && cargo run

The crate gets its own copy of the runtime, in vendor/landingpad.")]
pub struct Args {
    /// The crate's folder, which must be new or hold only hidden files
    dir: PathBuf,
}

/// Runs the command.
pub fn run(args: Args) -> Result<u8> {
    let shown = args.dir.display();
    let dir = args
        .dir
        .canonicalize()
        .or_else(|_| path::absolute(&args.dir))?;
    let name = package_name(&dir.file_name().unwrap_or_default().to_string_lossy());
    let manifest = include_str!("../../template/Cargo.toml.in").replace("{{name}}", &name);
    let config = config()?;
    let files: [(&str, &[u8]); 5] = [
        ("Cargo.toml", manifest.as_bytes()),
        // The dependencies start at the versions that the runtime was tested with.
        ("Cargo.lock", sdk::file("Cargo.lock")),
        ("rust-toolchain.toml", sdk::file("rust-toolchain.toml")),
        (".cargo/config.toml", config.as_bytes()),
        ("src/main.rs", include_bytes!("../../template/main.rs")),
    ];
    if dir.exists() {
        for entry in fs::read_dir(&dir).with_context(|| format!("cannot use {shown}"))? {
            let name = entry?.file_name();
            let is_spare = name.as_encoded_bytes().starts_with(b".") && name != ".cargo";
            ensure!(
                is_spare,
                "{shown} is not empty: it holds {}",
                name.display()
            );
        }
    }

    sdk::vendor(&dir.join("vendor/landingpad"))?;
    for (name, contents) in files {
        sdk::write(&dir.join(name), contents)?;
    }
    if !dir.join(".gitignore").exists() {
        sdk::write(&dir.join(".gitignore"), b"/target\n")?;
    }
    eprintln!("made the crate `{name}` in {shown}");
    if !prepare_toolchain(&dir)? {
        eprintln!("warning: it will not build until that is mended");
    }
    if let Err(problem) = toolchain::check_wrapper_variable() {
        eprintln!("warning: {problem}");
    }
    Ok(0)
}

/// Has `core` built now if it is not yet. Under Cargo that minute would pass in silence.
fn prepare_toolchain(dir: &Path) -> Result<bool> {
    let mut probe = Command::new(toolchain::sibling("landingpad-rustc")?);
    probe.args(["rustc", "--target", toolchain::TARGET, "--print=sysroot"]);
    Ok(probe
        .current_dir(dir)
        .stdout(Stdio::null())
        .status()?
        .success())
}

/// The Cargo settings. They name our executables by path only if `PATH` would not find these ones.
fn config() -> Result<String> {
    let mut text = include_str!("../../template/config.toml.in").to_owned();
    for (key, name) in [
        ("{{rustc}}", "landingpad-rustc"),
        ("{{rustdoc}}", "landingpad-rustdoc"),
        ("{{landingpad}}", "landingpad"),
    ] {
        let ours = toolchain::sibling(name)?;
        let found = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .find_map(|folder| folder.join(name).canonicalize().ok());
        let value = match found == Some(ours.clone()) {
            true => name,
            false => ours
                .to_str()
                .context("the path of landingpad is not UTF-8")?,
        };
        text = text.replacen(key, &toml::Value::from(value).to_string(), 1);
    }
    Ok(text)
}

/// A name that Cargo takes, as near to the folder's as may be.
fn package_name(folder: &str) -> String {
    let words = folder.split(|c: char| !c.is_alphanumeric() && c != '_');
    let name = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    let name = name.replace(|c: char| !c.is_ascii(), "_").to_lowercase();
    match name.chars().next() {
        Some('a'..='z') if !TAKEN.contains(&name.as_str()) && !name.starts_with("landingpad") => {
            name
        }
        _ if !name.contains(char::is_alphanumeric) => "app".into(),
        _ => format!("app-{name}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_a_name_that_cargo_takes() {
        for (folder, name) in [
            ("my_demo", "my_demo"),
            ("My \"café\" 2", "my-caf_-2"),
            ("4b", "app-4b"),
            ("test", "app-test"),
            ("landingpad-heap", "app-landingpad-heap"),
            ("内核", "app"),
            ("", "app"),
        ] {
            assert_eq!(package_name(folder), name);
        }
    }
}
