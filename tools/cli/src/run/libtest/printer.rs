//! libtest's output, which people and tools know how to read.

use std::io::{self, Stdout, Write};
use std::mem;
use std::path::Path;
use std::time::Duration;

use anstream::AutoStream;
use anyhow::Result;
use clap::builder::styling::AnsiColor;
use serde_json::json;

use super::arguments::{Arguments, Format};
use super::catalogue::{Kind, Test};
use super::driver::Sink;
use super::{Verdict, junit, slow_notice};

/// How much of one test's output is kept. Past it the middle goes, since a crash comes last.
const MAX_CAPTURE: usize = 16 << 20;

pub struct Printer<'a> {
    arguments: &'a Arguments,
    out: Stdout,
    coloured: bool,
    /// The output of the running test.
    captured: Vec<u8>,
    /// The name and the output of each test that passed, and of each that failed.
    passed: Vec<(&'a str, String)>,
    failed: Vec<(&'a str, String)>,
    ignored: usize,
    measured: usize,
    junit: Option<junit::Report>,
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl<'a> Printer<'a> {
    pub fn new(arguments: &'a Arguments, elf: &Path) -> Self {
        let out = io::stdout();
        let coloured = match arguments.color {
            clap::ColorChoice::Auto => AutoStream::choice(&out) != anstream::ColorChoice::Never,
            choice => choice == clap::ColorChoice::Always,
        };
        Self {
            arguments,
            out,
            coloured,
            captured: Vec::new(),
            passed: Vec::new(),
            failed: Vec::new(),
            ignored: 0,
            measured: 0,
            junit: (arguments.format() == Format::Junit).then(|| junit::Report::new(elf)),
        }
    }

    pub fn list(&mut self, chosen: &[&Test]) -> Result<()> {
        let mut benches = 0;
        for test in chosen {
            let is_bench = test.kind == Kind::Bench;
            benches += usize::from(is_bench);
            let noun = if is_bench { "benchmark" } else { "test" };
            writeln!(self.out, "{}: {noun}", test.name)?;
        }
        if self.arguments.format() == Format::Pretty {
            let gap = if chosen.is_empty() { "" } else { "\n" };
            let tests = counted(chosen.len() - benches, "test");
            writeln!(self.out, "{gap}{tests}, {}", counted(benches, "benchmark"))?;
        }
        Ok(())
    }

    /// `seed` is that of a shuffled run.
    pub fn begin(&mut self, count: usize, seed: Option<u64>) -> Result<()> {
        self.print(match (self.arguments.format(), seed) {
            (Format::Json, _) => {
                let mut line = json!({"type": "suite", "event": "started", "test_count": count});
                if let Some(seed) = seed {
                    line["shuffle_seed"] = seed.into();
                }
                line.to_string() + "\n"
            }
            (Format::Junit, _) => String::new(),
            (_, Some(seed)) => format!(
                "\nrunning {} (shuffle seed: {seed})\n",
                counted(count, "test")
            ),
            (_, None) => format!("\nrunning {}\n", counted(count, "test")),
        })
    }

    pub fn begin_test(&mut self, test: &Test) -> Result<()> {
        self.print(match self.arguments.format() {
            Format::Pretty if test.kind == Kind::ShouldPanic && test.ignored.is_none() => {
                format!("test {} - should panic ... ", test.name)
            }
            Format::Pretty => format!("test {} ... ", test.name),
            Format::Terse | Format::Junit => String::new(),
            Format::Json => {
                json!({"type": "test", "event": "started", "name": test.name}).to_string() + "\n"
            }
        })
    }

    pub fn end_test(
        &mut self,
        test: &'a Test,
        verdict: Verdict,
        took: Option<Duration>,
    ) -> Result<()> {
        let mut output = String::from_utf8_lossy(&mem::take(&mut self.captured)).into_owned();
        if verdict != Verdict::Failed && !self.arguments.show_output {
            output = String::new();
        }
        if let Some(junit) = &mut self.junit {
            junit.add(&test.name, &verdict, took.unwrap_or_default(), &output);
        }
        let seconds = took
            .filter(|_| self.arguments.report_time)
            .map(|it| it.as_secs_f64());
        let time = seconds.map_or(String::new(), |seconds| format!(" <{seconds:.3}s>"));
        let (word, sign, event, colour) = match &verdict {
            Verdict::Passed => ("ok", ".", "ok", AnsiColor::Green),
            Verdict::Failed => ("FAILED", "F", "failed", AnsiColor::Red),
            Verdict::Ignored(_) => ("ignored", "i", "ignored", AnsiColor::Yellow),
            Verdict::Measured(result) => return self.measured(test, result),
        };
        let reason = match &verdict {
            Verdict::Ignored(reason) => reason.as_str(),
            _ => "",
        };
        self.print(match self.arguments.format() {
            Format::Pretty if reason.is_empty() => self.paint(colour, word) + &time + "\n",
            Format::Pretty => self.paint(colour, &format!("{word}, {reason}")) + "\n",
            Format::Terse => self.paint(colour, sign),
            Format::Junit => String::new(),
            Format::Json => {
                let mut line = json!({"type": "test", "event": event, "name": test.name});
                if let Some(seconds) = seconds {
                    line["exec_time"] = seconds.into();
                }
                for (key, text) in [("stdout", output.as_str()), ("message", reason)] {
                    if !text.is_empty() {
                        line[key] = text.into();
                    }
                }
                line.to_string() + "\n"
            }
        })?;
        match verdict {
            Verdict::Passed => self.passed.push((&test.name, output)),
            Verdict::Failed => self.failed.push((&test.name, output)),
            _ => self.ignored += 1,
        }
        Ok(())
    }

    /// Takes a result such as `1,204.50 ns/iter (+/- 3.10)`.
    fn measured(&mut self, test: &Test, result: &str) -> Result<()> {
        self.measured += 1;
        let line = format!("{}: {result}\n", self.paint(AnsiColor::Cyan, "bench"));
        self.print(match self.arguments.format() {
            Format::Pretty => line,
            Format::Junit => String::new(),
            Format::Terse => format!("test {} ... {line}", test.name),
            Format::Json => {
                let digits = result.replace([',', ')'], "");
                let mut numbers = digits.split(' ').filter_map(|word| word.parse::<f64>().ok());
                let (median, deviation) = (numbers.next(), numbers.next());
                let line = json!({"type": "bench", "name": test.name, "median": median, "deviation": deviation});
                line.to_string() + "\n"
            }
        })
    }

    /// Prints the results so far, of a run whose machine has failed.
    pub fn abandon(mut self) -> Result<()> {
        let (passed, failed, ignored) = (self.passed.len(), self.failed.len(), self.ignored);
        if let Some(junit) = self.junit.take() {
            return self
                .print(junit.finish(Some("the machine failed, and the other tests were not run")));
        } else if self.arguments.format() == Format::Json || passed + failed == 0 {
            return Ok(());
        }
        let failures = (failed != 0).then(|| section("failures", &self.failed));
        self.print(format!(
            "not run\n{}\nresults so far: {passed} passed; {failed} failed; {ignored} ignored\n\n",
            failures.unwrap_or_default()
        ))
    }

    /// Prints the summary, and returns whether the run has passed.
    pub fn end(
        mut self,
        filtered_out: usize,
        time: Duration,
        complaint: Option<String>,
    ) -> Result<bool> {
        let (passed, failed, ignored) = (self.passed.len(), self.failed.len(), self.ignored);
        let (ok, seconds) = (failed == 0 && complaint.is_none(), time.as_secs_f64());
        if let Some(complaint) = &complaint {
            eprintln!("{complaint}");
        }
        if let Some(junit) = self.junit.take() {
            return self.print(junit.finish(complaint.as_deref())).map(|()| ok);
        }
        if self.arguments.format() == Format::Json {
            let summary = json!({
                "type": "suite", "event": if ok { "ok" } else { "failed" },
                "passed": passed, "failed": failed, "ignored": ignored, "measured": self.measured,
                "filtered_out": filtered_out, "exec_time": seconds,
            });
            return self.print(summary.to_string() + "\n").map(|()| ok);
        }

        let mut text = String::new();
        if self.arguments.show_output {
            text += &section("successes", &self.passed);
        }
        if failed != 0 {
            text += &section("failures", &self.failed);
        }
        let verdict = match ok {
            true => self.paint(AnsiColor::Green, "ok"),
            false => self.paint(AnsiColor::Red, "FAILED"),
        };
        self.print(format!(
            "{text}\ntest result: {verdict}. {passed} passed; {failed} failed; {ignored} ignored; \
             {} measured; {filtered_out} filtered out; finished in {seconds:.2}s\n\n",
            self.measured
        ))?;
        Ok(ok)
    }

    fn paint(&self, colour: AnsiColor, text: &str) -> String {
        let style = colour.on_default();
        match self.coloured {
            true => format!("{style}{text}{style:#}"),
            false => text.into(),
        }
    }

    fn print(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        self.out.write_all(text.as_ref())?;
        Ok(self.out.flush()?)
    }
}

impl Sink for Printer<'_> {
    fn output(&mut self, bytes: &[u8]) -> Result<()> {
        if self.arguments.no_capture {
            return self.print(bytes);
        }
        self.captured.extend(bytes);
        if self.captured.len() > MAX_CAPTURE {
            let note = "\n[only the start and the end are kept; --no-capture shows all]\n";
            self.captured
                .splice(MAX_CAPTURE / 4..MAX_CAPTURE / 4 * 3, note.bytes());
        }
        Ok(())
    }

    fn errors(&mut self, bytes: &[u8]) -> Result<()> {
        _ = io::stderr().write_all(bytes);
        Ok(())
    }

    fn slow(&mut self, test: &Test) -> Result<()> {
        if self.arguments.format() == Format::Json {
            let line = json!({"type": "test", "event": "timeout", "name": test.name});
            return self.print(line.to_string() + "\n");
        } else if self.junit.is_some() {
            eprint!("{}", slow_notice(&test.name));
            return Ok(());
        }
        self.print(format!("\n{}", slow_notice(&test.name)))?;
        self.begin_test(test)
    }
}

/// When the machine fails, what it said last is the best clue.
impl Drop for Printer<'_> {
    fn drop(&mut self) {
        let _ = io::stderr().write_all(&self.captured);
    }
}

fn section(title: &str, tests: &[(&str, String)]) -> String {
    let (mut outputs, mut names) = (String::new(), String::new());
    for (name, output) in tests {
        if !output.is_empty() {
            outputs += &format!("---- {name} stdout ----\n{output}\n");
        }
        names += &format!("    {name}\n");
    }
    let gap = if outputs.is_empty() { "" } else { "\n" };
    format!("\n{title}:\n{gap}{outputs}\n{title}:\n{names}")
}
