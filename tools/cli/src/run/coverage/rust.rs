//! The lines of Rust, from LLVM's tools.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use lcov::{Reader, Report};

use super::report;
use crate::build::rustc::counters;
use crate::host::process::output_of;
use crate::host::scratch::Scratch;

/// The lines of the program `elf`, by the raw `profile` of its runs.
pub fn lines(elf: &[u8], profile: &[u8]) -> Result<Report> {
    let (scratch, [profdata, cov]) = (Scratch::new()?, counters::tools()?);
    fs::write(scratch.path().join("elf"), elf)?;
    fs::write(scratch.path().join("raw"), profile)?;
    let run = |tool, args: &str| {
        output_of(
            Command::new(tool)
                .current_dir(scratch.path())
                .args(args.split(' ')),
        )
    };
    run(profdata, "merge --sparse raw -o merged")?;
    let text = run(
        cov,
        "export --format=lcov --skip-branches --instr-profile=merged elf",
    )?;
    let theirs = Report::from_reader(Reader::new(text.as_bytes()));
    let mut ours = Report::new();
    for (key, source) in theirs.context("llvm-cov has not written LCOV")?.sections {
        let lines = source
            .lines
            .iter()
            .map(|(at, it)| (at.line, it.count.into()));
        let functions = source.functions.into_iter();
        let functions =
            functions.filter_map(|(key, it)| Some((key.name, it.start_line?, it.count.into())));
        report::note(&mut ours, key.source_file, lines, functions);
    }
    Ok(ours)
}
