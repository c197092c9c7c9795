//! The report: an LCOV file to which each program adds, and its table.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};
use lcov::report::section::{Key, function, line};
use lcov::{Reader, Report};

use super::sources;
use crate::host::cache;
use crate::image::outputs;

/// Adds the counts of lines and of functions in `file`, if that is the user's own.
pub(super) fn note(
    report: &mut Report,
    file: PathBuf,
    lines: impl Iterator<Item = (u32, i128)>,
    functions: impl Iterator<Item = (String, u32, i128)>,
) {
    let Some(source_file) = file.canonicalize().ok().filter(|it| sources::is_own(it)) else {
        return;
    };
    // Most counts are worked out from others, as if each call returned. So one in a function that
    // was cut short may be below zero, which some tools give as a number of 64 bits.
    let sound = |count: i128| (count as i64).max(0) as u64;
    let key = Key {
        test_name: String::new(),
        source_file,
    };
    let source = report.sections.entry(key).or_default();
    for (line, count) in lines {
        source.lines.entry(line::Key { line }).or_default().count += sound(count);
    }
    for (name, line, count) in functions {
        let function = source.functions.entry(function::Key { name }).or_default();
        function.start_line = Some(line);
        function.count += sound(count);
    }
}

fn read(file: &Path) -> Result<Report> {
    let read = || match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Report::new()),
        bytes => Report::from_reader(Reader::new(&*bytes?)).context("it is no LCOV report"),
    };
    read().with_context(|| format!("cannot add coverage to {}", file.display()))
}

/// Adds `lines` to the report in `file`. Many tests may do so at once.
pub(super) fn add(file: &Path, lines: Report) -> Result<()> {
    let turn = File::create(cache::dir()?.join("coverage.lock"))?;
    turn.lock()?;
    let mut report = read(file)?;
    // The lines of a source that has been edited since have moved.
    let changed = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    let (written, now) = (changed(file), Some(std::time::SystemTime::now()));
    report.sections.retain(|key, _| {
        let edited = changed(&key.source_file);
        edited.is_some() && (edited <= written || edited > now)
    });
    report.merge_lossy(lines);
    report.sections.retain(|_, source| !source.lines.is_empty());
    let text: String = report.into_records().map(|it| format!("{it}\n")).collect();
    outputs::write_whole(file, text.as_bytes())
}

/// Prints how many lines of each source have run, by the report in `file`.
pub fn show(file: &Path) -> Result<()> {
    let here = env::current_dir().and_then(|it| it.canonicalize());
    let here = here.unwrap_or_default();
    let name = file.strip_prefix(&here).unwrap_or(file).display();
    eprint!("\n{}wrote {name}\n", table(&read(file)?, &here));
    Ok(())
}

fn table(report: &Report, here: &Path) -> String {
    let mut text = String::from("  lines  covered        %  file\n");
    let mut row = |all: usize, covered: usize, name: &Path| {
        // Rounded down, so that 100.0 means every line.
        let share = (covered * 1000).checked_div(all).unwrap_or(0) as f64 / 10.0;
        _ = writeln!(text, "{all:7} {covered:8} {share:8.1}  {}", name.display());
    };
    let mut total = (0, 0);
    for (Key { source_file, .. }, source) in &report.sections {
        let all = source.lines.len();
        let covered = source.lines.values().filter(|it| it.count != 0).count();
        row(
            all,
            covered,
            source_file.strip_prefix(here).unwrap_or(source_file),
        );
        total = (total.0 + all, total.1 + covered);
    }
    row(total.0, total.1, "total".as_ref());
    text
}

#[cfg(test)]
mod tests {
    use std::iter;
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn runs_add_up_until_the_source_is_edited() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path().canonicalize().unwrap();
        let (source, file) = (folder.join("é, a.c"), folder.join("lcov.info"));
        fs::write(&source, "").unwrap();
        let run = |counts: [i128; 3]| {
            let mut lines = Report::new();
            note(&mut lines, source.clone(), (1..).zip(counts), iter::empty());
            add(&file, lines).unwrap();
            table(&read(&file).unwrap(), &folder)
        };
        assert!(run([1, -1, u64::MAX.into()]).contains("      3        1     33.3  é, a.c\n"));
        assert!(run([0, 2, 0]).ends_with("      3        2     66.6  total\n"));
        let earlier = SystemTime::now() - Duration::from_secs(60);
        File::open(&file).unwrap().set_modified(earlier).unwrap();
        assert!(run([0, 0, 0]).ends_with("      3        0      0.0  total\n"));
    }

    #[test]
    fn a_file_that_is_no_report_is_left_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "int main() {}\n").unwrap();
        assert!(add(file.path(), Report::new()).is_err());
        assert_eq!(fs::read(&file).unwrap(), b"int main() {}\n");
    }
}
