//! Whether coverage is measured, and where its report goes.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use landingpad_build::compiler::COVERAGE_FLAGS;
pub use landingpad_build::compiler::COVERAGE_VARIABLE as VARIABLE;
use landingpad_isa::Isa;

use crate::host::cache;
use crate::host::scratch::Scratch;
use crate::image::outputs::{Kind, Replace};

const REPORT: Kind = Kind {
    name: "LCOV report",
    is_ours: |_, head| head.starts_with(b"TN:") || head.starts_with(b"SF:"),
};

/// Where the compiler's notes on C sources stay, for a program that outlives its build.
const KEPT_NOTES: &str = "landingpad-coverage";

/// The report of this command's `--coverage`, and its folder of notes.
static CHOSEN: OnceLock<[PathBuf; 2]> = OnceLock::new();

/// The `--coverage` of a command. It must live until the last program has run.
pub struct Request {
    /// The report.
    pub file: PathBuf,
    _notes: Scratch,
}

impl Request {
    /// Empties the report, to which each program that this command builds and runs then adds.
    pub fn begin(file: &Path, replace: Replace) -> Result<Self> {
        replace.output(file, &REPORT)?.write(b"")?;
        let (file, notes) = (path::absolute(file)?, Scratch::new()?);
        _ = CHOSEN.set([file.clone(), notes.path().into()]);
        Ok(Self {
            file,
            _notes: notes,
        })
    }
}

/// The report that runs add to, if coverage is measured.
pub fn file() -> Result<Option<PathBuf>> {
    if let Some([file, _]) = CHOSEN.get() {
        return Ok(Some(file.clone()));
    }
    let file = env::var_os(VARIABLE).filter(|it| !it.is_empty());
    ensure!(
        file.as_ref().is_none_or(|it| Path::new(it).is_absolute()),
        "{VARIABLE} must be the whole path of the report, such as \"$PWD/lcov.info\", since each \
         test may run in another folder"
    );
    Ok(file.map(Into::into))
}

/// Adds to the `flags` for C and C++ what gives them counters, if coverage is measured.
pub fn add_flags(flags: &mut Vec<String>) -> Result<()> {
    if file()?.is_some() {
        // The user's come later, and so may choose otherwise.
        flags.splice(..0, COVERAGE_FLAGS.map(Into::into));
    }
    Ok(())
}

/// Where the object of `source` must go, if `flags` have the compiler write notes beside it.
pub fn object_of(source: &Path, flags: &[String], isa: &Isa) -> Result<Option<PathBuf>> {
    if !(flags.iter()).any(|flag| ["--coverage", "-coverage", "-ftest-coverage"].contains(&&**flag))
    {
        return Ok(None);
    }
    let folder = match CHOSEN.get() {
        Some([_, notes]) => notes.clone(),
        None => path::absolute(KEPT_NOTES)?,
    };
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let key = cache::key((path::absolute(source)?, flags, isa.id));
    let name = source.file_stem().unwrap_or_default().display();
    Ok(Some(folder.join(format!("{name}-{key}.o"))))
}

/// Has the `cc` crate give counters to what it compiles for `target`, in the build of `cargo`.
pub fn tell_cc(cargo: &mut Command, target: &str) {
    let mut flags = COVERAGE_FLAGS.join(" ");
    if target == landingpad_isa::AARCH64.tools.rust_target {
        // The counters would call libgcc, which only a program with the C library has.
        flags += " -mno-outline-atomics";
    }
    for language in ["CFLAGS", "CXXFLAGS"] {
        let name = format!("{language}_{}", target.replace('-', "_"));
        let own = env::var(&name).unwrap_or_default();
        cargo.env(name, format!("{flags} {own}"));
    }
}
