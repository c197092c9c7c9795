//! The lines of C and C++, from GCC's `gcov` or from `llvm-cov gcov`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use landingpad_build::compiler::Compiler;
use landingpad_isa::{Isa, TARGET};
use lcov::Report;
use serde::Deserialize;

use super::gcda::Object;
use super::report;
use crate::build::rustc::counters;
use crate::host::process::output_of;
use crate::host::scratch::Scratch;

/// What `gcov --json-format` says of one object.
#[derive(Deserialize)]
struct Json {
    current_working_directory: PathBuf,
    files: Vec<Source>,
}

#[derive(Default, Deserialize)]
struct Source {
    file: PathBuf,
    lines: Vec<Line>,
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Line {
    line_number: u32,
    count: i128,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    start_line: u32,
    execution_count: i128,
}

/// The tool that reads what `compiler` writes.
pub fn tool_of(compiler: &Compiler) -> Result<PathBuf> {
    if compiler.target_flag.is_some() {
        return llvm_cov();
    }
    let version = output_of(compiler.command().arg("-dumpversion"))?;
    let release = version.trim().split('.').next().unwrap_or_default().parse();
    gcov(&TARGET, release.context("GCC does not name its release")?)
}

/// The `gcov` of this `release` of GCC. It reads the files of any instruction set.
fn gcov(isa: &Isa, release: u32) -> Result<PathBuf> {
    if let Some(path) = env::var_os("GCOV").filter(|it| !it.is_empty()) {
        return Ok(path.into());
    }
    let target = isa.tools.gnu_target;
    let names = [format!("{target}-gcov"), "gcov".into()];
    let mut names = (names.into_iter()).flat_map(|name| [format!("{name}-{release}"), name]);
    let fits = |name: &String| {
        let said = output_of(Command::new(name).arg("--version")).unwrap_or_default();
        let first = said.lines().next().unwrap_or_default();
        first.contains(&format!(") {release}."))
    };
    names.find(fits).map(Into::into).with_context(|| {
        format!(
            "coverage of C and C++ needs the gcov of GCC {release}. Install it (Debian and Ubuntu: \
             gcc-{release}-{target}), or name it in GCOV"
        )
    })
}

/// Any `llvm-cov` reads Clang's files.
fn llvm_cov() -> Result<PathBuf> {
    let is_plain = || output_of(Command::new("llvm-cov").arg("--version")).is_ok();
    let found = counters::tool("llvm-cov").ok();
    found.or_else(|| is_plain().then(|| "llvm-cov".into())).context(
        "coverage with Clang needs llvm-cov. Install it (Debian and Ubuntu: llvm), or name it in LLVM_COV",
    )
}

/// The lines of `objects`, when the counter at each place has what `count` gives.
pub(super) fn lines(objects: &[Object], count: impl Fn(u64) -> u64, isa: &Isa) -> Result<Report> {
    let (mut report, mut tools) = (Report::new(), Vec::<(_, PathBuf)>::new());
    for object in objects {
        let kind = (object.is_clangs, object.release());
        if !tools.iter().any(|(known, _)| *known == kind) {
            tools.insert(
                0,
                (
                    kind,
                    if kind.0 {
                        llvm_cov()?
                    } else {
                        gcov(isa, kind.1)?
                    },
                ),
            );
        }
        let (_, tool) = tools.iter().find(|it| it.0 == kind).expect("it is there");
        // The data file beside the notes may hold other runs, so the tool is shown copies.
        let (scratch, notes) = (Scratch::new()?, object.data.with_extension("gcno"));
        fs::write(scratch.path().join("a.gcno"), object.notes()?)?;
        fs::write(scratch.path().join("a.gcda"), object.contents(&count, &[]))?;
        let mut tool = Command::new(tool);
        tool.current_dir(scratch.path());
        let sources = match object.is_clangs {
            true => of_clang(&mut tool, scratch.path(), &notes),
            false => of_gcc(&mut tool),
        };
        for source in sources.with_context(|| format!("cannot use {}", notes.display()))? {
            let lines = source.lines.iter().map(|it| (it.line_number, it.count));
            let functions = source.functions.into_iter();
            let functions = functions.map(|it| (it.name, it.start_line, it.execution_count));
            report::note(&mut report, source.file, lines, functions);
        }
    }
    Ok(report)
}

fn of_gcc(gcov: &mut Command) -> Result<Vec<Source>> {
    let text = output_of(gcov.args(["--json-format", "--stdout", "a.gcda"]))?;
    let mut json: Json = serde_json::from_str(&text).context("gcov has not written JSON")?;
    for source in &mut json.files {
        source.file = json.current_working_directory.join(&source.file);
    }
    Ok(json.files)
}

fn of_clang(llvm_cov: &mut Command, scratch: &Path, notes: &Path) -> Result<Vec<Source>> {
    output_of(llvm_cov.args(["gcov", "--intermediate-format", "a.gcda"]))?;
    let text = fs::read(scratch.join("a.gcda.gcov")).context("llvm-cov has written nothing")?;
    let mut sources = parse_intermediate(&String::from_utf8_lossy(&text));
    for source in &mut sources {
        source.file = find_source(&source.file, notes).unwrap_or_default();
    }
    Ok(sources)
}

/// Clang does not note the folder that it ran in. That is above its `notes`, or else is ours.
fn find_source(name: &Path, notes: &Path) -> Option<PathBuf> {
    let above = notes.ancestors().skip(1).filter(|_| !Scratch::holds(notes));
    let folders = above.map(PathBuf::from).chain(env::current_dir());
    folders.map(|it| it.join(name)).find(|path| path.is_file())
}

fn parse_intermediate(text: &str) -> Vec<Source> {
    let mut sources = Vec::<Source>::new();
    let mut take = |line: &str| {
        let (kind, rest) = line.split_once(':')?;
        if kind == "file" {
            sources.push(Source::default());
            sources.last_mut()?.file = rest.into();
            return None;
        }
        let (source, mut fields) = (sources.last_mut()?, rest.splitn(3, ','));
        let (number, count) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        match kind {
            "lcount" => source.lines.push(Line {
                line_number: number,
                count,
            }),
            "function" => source.functions.push(Function {
                name: fields.next()?.into(),
                start_line: number,
                execution_count: count,
            }),
            _ => {}
        }
        Some(())
    };
    text.lines().for_each(|line| _ = take(line));
    sources
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_looked_for_above_a_build_folder_but_not_above_a_scratch_folder() {
        let (above, name) = (tempfile::tempdir().unwrap(), Path::new("Cargo.toml"));
        let (theirs, scratch) = (
            above.path().join(name),
            Scratch::inside(above.path()).unwrap(),
        );
        fs::write(&theirs, "").unwrap();
        assert_eq!(
            find_source(name, &above.path().join("build/a.gcno")),
            Some(theirs)
        );
        assert_eq!(
            find_source(name, &scratch.path().join("a.gcno")),
            std::path::absolute(name).ok()
        );
    }
}
