//! Coverage: gathers a program's counters over all its boots, and has the compilers' tools turn
//! them into lines.

mod gcda;
pub mod gcov;
pub mod report;
mod rust;
mod sources;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::PathBuf;
use std::{env, mem};

use anyhow::{Context, Result, bail, ensure};
use landingpad_wire::coverage::{self as wire, Kind};

use crate::build::coverage;
use crate::build::rustc::counters::{self, Counters};
use crate::host::signals::Deferral;
use crate::image::Program;
use crate::machine::Machine;
use gcda::Object;

/// Counters, by their places in the Image. One that is missing is zero.
type Counts = HashMap<u64, u64>;

/// The most that is asked of a stopped machine at once. QEMU's packets hold twice as much.
const PIECE: u64 = 1024;

/// What one boot has said.
#[derive(Default)]
struct Boot {
    base: u64,
    events: u64,
    objects: Vec<Object>,
    counts: Counts,
    /// Whether those are all of them.
    is_whole: bool,
    /// Why they could not be read from outside.
    trouble: Option<String>,
}

/// The counts of one program.
pub struct Tally<'a> {
    program: &'a Program,
    boot: Option<Boot>,
    /// By the names of their data files.
    objects: BTreeMap<PathBuf, Object>,
    total: Counts,
}

/// Whether the ELF of `program` shows that it counts its lines.
fn has_counters(program: &Program) -> bool {
    let starts = ["__landingpad_coverage", "__gcov_init", "llvm_gcov_init"];
    starts.iter().any(|name| program.has_symbol(name))
}

/// Fails if the coverage of `program` cannot be measured, as far as that shows before it has run.
pub fn check(program: &Program) -> Result<()> {
    ensure!(program.elf.is_none() || has_counters(program), NO_COUNTERS);
    match Tally::new(program).rust() {
        Some(_) => counters::tools().map(drop),
        None => Ok(()),
    }
}

impl<'a> Tally<'a> {
    /// One that has heard nothing.
    pub fn new(program: &'a Program) -> Self {
        Self {
            program,
            boot: None,
            objects: BTreeMap::new(),
            total: Counts::new(),
        }
    }

    /// Whether the running program has counters that it has not sent yet.
    pub fn awaits_counts(&self) -> bool {
        self.boot.as_ref().is_some_and(|boot| !boot.is_whole)
    }

    /// Takes the `words` of an event, and returns whether they were meant for this.
    pub fn hear(&mut self, words: &str) -> bool {
        let Some((kind, numbers)) = wire::parse(words) else {
            return false;
        };
        if kind == Kind::Start {
            self.end_boot();
        }
        let (boot, image) = (self.boot.get_or_insert_default(), &self.program.image);
        match (kind, &*numbers) {
            (Kind::Start, &[base]) => boot.base = base,
            (Kind::Gcc, &[place]) => boot.objects.extend(Object::of_gcc(image, place)),
            (Kind::Clang, _) => boot.objects.extend(Object::of_clang(image, &numbers)),
            (Kind::Function, _) => _ = boot.objects.last_mut().map(|it| it.add(&numbers)),
            (Kind::Counts, &[place, ref counts @ ..]) => {
                let places = (0..).map(|index| place.wrapping_add(8 * index));
                boot.counts.extend(places.zip(counts.iter().copied()));
            }
            (Kind::End, &[events]) => boot.is_whole = events == boot.events,
            // The count of events then shows it.
            _ => return true,
        }
        boot.events += 1;
        true
    }

    /// Stops a program that does not end, and reads its counters from outside. After a signal they
    /// are saved at once, since the process ends with the `deferral`.
    pub fn rescue(&mut self, machine: &mut dyn Machine, deferral: &Deferral) {
        self.read(machine);
        if deferral.is_signalled()
            && let Err(error) = self.save()
        {
            eprintln!("landingpad: {error:#}");
        }
    }

    fn read(&mut self, machine: &mut dyn Machine) {
        let rust = self.rust();
        let Some(boot) = self.boot.as_mut().filter(|boot| !boot.is_whole) else {
            return;
        };
        let ranges = boot.objects.iter().flat_map(Object::ranges);
        let ranges = joined(ranges.chain(rust.map(|it| it.range)).collect());
        let mut read = || {
            let mut stopped = machine.stop()?;
            for range in &ranges {
                for place in range.clone().step_by(PIECE as usize) {
                    let size = PIECE.min(range.end - place) as usize;
                    let bytes = stopped.read(boot.base.wrapping_add(place), size)?;
                    let bytes = bytes.context("its memory cannot be read")?;
                    let counts = bytes.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it));
                    boot.counts.extend((place..).step_by(8).zip(counts));
                }
            }
            anyhow::Ok(())
        };
        boot.trouble = read().err().map(|error| format!("{error:#}"));
        boot.is_whole = boot.trouble.is_none();
    }

    fn rust(&self) -> Option<Counters<'a>> {
        Counters::find(self.program.elf.as_deref()?)
    }

    fn end_boot(&mut self) {
        let Some(boot) = self.boot.take() else {
            return;
        };
        if !boot.is_whole {
            // Most counts are sums and differences of others, so a part of them would give wrong lines.
            let why = "the machine was reset, or a part of them was damaged on the line";
            let why = boot.trouble.as_deref().unwrap_or(why);
            return eprintln!("landingpad: the coverage of one boot is lost: {why}");
        }
        let objects = boot.objects.into_iter();
        self.objects.extend(objects.map(|it| (it.data.clone(), it)));
        for (place, count) in boot.counts {
            let total = self.total.entry(place).or_default();
            *total = total.saturating_add(count);
        }
    }

    /// Adds the counts to the report. If none is asked for, those of C and C++ go to the compiler's
    /// data files, as on a host.
    pub fn save(&mut self) -> Result<()> {
        self.end_boot();
        let objects: Vec<_> = mem::take(&mut self.objects).into_values().collect();
        let total = mem::take(&mut self.total);
        let count = |place| total.get(&place).copied().unwrap_or(0);
        let Some(file) = coverage::file()? else {
            return objects.iter().try_for_each(|it| it.add_to_file(count));
        };
        let mut lines = gcov::lines(&objects, count, self.program.isa())?;
        if let (Some(counters), Some(elf)) = (self.rust(), &self.program.elf) {
            lines.merge_lossy(rust::lines(elf, &counters.profile(count))?);
        } else if objects.is_empty() && !total.is_empty() {
            bail!("coverage of Rust needs the ELF beside the Image");
        } else if objects.is_empty()
            && !has_counters(self.program)
            && env::var_os("CARGO").is_none()
        {
            // Under Cargo it is a doctest that calls nothing of its crate.
            eprintln!("landingpad: {NO_COUNTERS}");
        }
        report::add(&file, lines)
    }
}

/// What to say of a program that is to be measured and cannot be.
const NO_COUNTERS: &str = "the program was built without counters for coverage. Compile C and \
    C++ with --coverage (in CMake: -DLANDINGPAD_COVERAGE=ON), and Rust with LANDINGPAD_COVERAGE set";

/// `ranges` in order, with those that lie close together as one: each read takes a round trip.
fn joined(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let is_close = next.start <= last.end + 32;
        if is_close {
            last.end = last.end.max(next.end);
        }
        is_close
    });
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    fn total(events: &str) -> Vec<(u64, u64)> {
        let program = Program::default();
        let mut tally = Tally::new(&program);
        for words in events.split(", ") {
            assert!(tally.hear(&format!("coverage/1 {words}")));
        }
        tally.end_boot();
        BTreeMap::from_iter(tally.total).into_iter().collect()
    }

    #[test]
    fn boots_add_up_but_for_one_that_lacks_a_line_or_its_end() {
        let whole = "start 1000, c 8 1 2, end 2";
        assert_eq!(total(&[whole; 2].join(", ")), [(8, 2), (16, 4)]);
        for part in ["start 0, c 8 5, end 3", "start 0, c 8 5"] {
            assert_eq!(total(&format!("{part}, {whole}")), [(8, 1), (16, 2)]);
        }
    }

    #[test]
    fn only_close_ranges_are_joined() {
        assert_eq!(
            joined(vec![96..104, 0..24, 8..16, 40..48]),
            [0..48, 96..104]
        );
    }
}
