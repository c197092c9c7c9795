//! The note about what a program has tried to read, and was not allowed to.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use super::grant::ALLOW;
use crate::host::scratch::Scratch;

/// The file in which the runners of one `landingpad test` or `ctest` leave their paths, a line for each.
const LIST: &str = "LANDINGPAD_REFUSALS";
/// How many paths are named.
const NAMED: usize = 5;

/// Has the user hear of `paths`.
pub(super) fn tell(paths: &BTreeSet<PathBuf>) {
    let line = |path: &PathBuf| path.to_string_lossy().replace(char::is_control, "?") + "\n";
    let lines: String = paths.iter().map(line).collect();
    let add = |list| {
        fs::File::options()
            .append(true)
            .open(list)?
            .write_all(lines.as_bytes())
    };
    if env::var_os(LIST).is_none_or(|list| add(list).is_err()) {
        print(&lines);
    }
}

fn print(lines: &str) {
    let paths: BTreeSet<_> = lines.lines().collect();
    if paths.is_empty() {
        return;
    }
    eprintln!("note: the program may read only its own folders, so it did not find:");
    paths
        .iter()
        .take(NAMED)
        .for_each(|path| eprintln!("    {path}"));
    if paths.len() > NAMED {
        eprintln!("    and {} more", paths.len() - NAMED);
    }
    eprintln!("To let it read a folder, give `--allow DIR`, or set {ALLOW}=DIR.");
}

/// Has `run` run `cargo`, and then gives one note for all its runners, whose output it may have hidden.
pub fn gather(cargo: &mut Command, run: fn(&mut Command) -> Result<u8>) -> Result<u8> {
    let scratch = Scratch::new()?;
    let list = scratch.path().join("refusals");
    fs::write(&list, "")?;
    let status = run(cargo.env(LIST, &list))?;
    print(&fs::read_to_string(list)?);
    Ok(status)
}

/// Gives that note for the runners of CTest, which has named their file.
pub fn print_gathered() -> Result<()> {
    let list = env::var_os(LIST).with_context(|| format!("{LIST} is not set"))?;
    print(&fs::read_to_string(list)?);
    Ok(())
}
