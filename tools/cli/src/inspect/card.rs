//! What a card image holds, and which kinds of firmware find on it all that they load.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{Read, Seek};

use anyhow::{Result, ensure};
use landingpad_card::Card;
use serde::Serialize;

use super::{bootloaders, parameters, plain};
use crate::board::{Board, Model};
use crate::card::contents::{COMMAND_LINE, CONFIG, KERNEL, extlinux, setting, settings};

/// Far above any real `config.txt`.
const MAX_TEXT: u32 = 1 << 20;

/// A card image.
#[derive(Debug, Serialize)]
pub struct CardReport {
    kind: &'static str,
    partition: Partition,
    files: Vec<File>,
    cmdline: Option<String>,
    models: Vec<Verdict>,
    bootloaders: [bootloaders::Verdict; 2],
}

#[derive(Debug, Serialize)]
struct Partition {
    table: &'static str,
    offset: u64,
    size: u64,
}

#[derive(Debug, Serialize)]
struct File {
    path: String,
    size: u32,
}

#[derive(Debug, Serialize)]
struct Verdict {
    board: String,
    name: String,
    boots: bool,
    /// Why not.
    problems: Vec<String>,
    /// What will not be as it was meant, though it boots.
    warnings: Vec<String>,
    note: Option<String>,
}

impl CardReport {
    /// Reads a card image and judges it for each built-in model.
    pub fn of(image: impl Read + Seek) -> Result<Self> {
        Self::for_boards(image, &Board::built_in())
    }

    /// Reads a card image and judges it for each model of `boards`.
    pub fn for_boards(image: impl Read + Seek, boards: &[Board]) -> Result<Self> {
        let mut card = Card::open(image)?;
        let config = text(&mut card, CONFIG)?.unwrap_or_default();
        let cmdline = text(&mut card, COMMAND_LINE)?;
        let mut models = Vec::new();
        for board in boards {
            let Some(needs) = &board.card else { continue };
            for model in &needs.models {
                let problems = problems(&mut card, &config, &needs.boot_files, model);
                models.push(Verdict {
                    board: board.name.clone(),
                    name: model.name.clone(),
                    boots: problems.is_empty(),
                    problems,
                    warnings: warnings(&mut card, &config, model),
                    note: model.note.clone(),
                });
            }
        }
        let mut paths = extlinux::PATHS.into_iter();
        let path = paths.find(|path| card.file(path).is_some());
        let for_u_boot = path.map(|path| text(&mut card, path)).transpose()?;
        let bootloaders = bootloaders::verdicts(&mut card, path.zip(for_u_boot.flatten()));
        let files = card.files().iter().map(|file| File {
            path: file.path.clone(),
            size: file.size,
        });
        Ok(Self {
            kind: "card",
            partition: Partition {
                table: if is_gpt(&card) { "gpt" } else { "mbr" },
                offset: card.partition().offset(),
                size: card.partition().size(),
            },
            files: files.collect(),
            cmdline: cmdline.map(|text| text.lines().next().unwrap_or_default().into()),
            models,
            bootloaders,
        })
    }

    /// The name, the problems, the warnings and the note of each model and bootloader.
    fn verdicts(&self) -> impl Iterator<Item = (&str, &[String], &[String], Option<&str>)> {
        let models = self.models.iter();
        let models = models.map(|it| (&*it.name, &*it.problems, &*it.warnings, it.note.as_deref()));
        let others = self.bootloaders.iter();
        models.chain(others.map(|it| (it.name, &*it.problems, &*it.warnings, None)))
    }

    /// Each problem and warning once, behind the models that it is about.
    pub fn warnings(&self) -> Vec<String> {
        let mut found = BTreeMap::<_, Vec<&str>>::new();
        for (name, problems, warnings, _) in self.verdicts() {
            let problems = (problems.iter()).map(|why| format!("the card will not boot: {why}"));
            for text in problems.chain(warnings.iter().cloned()) {
                found.entry(text).or_default().push(name);
            }
        }
        let line =
            |(text, names): (String, Vec<&str>)| plain(&format!("{}: {text}", names.join(", ")));
        found.into_iter().map(line).collect()
    }
}

fn text(card: &mut Card<impl Read + Seek>, name: &str) -> Result<Option<String>> {
    let Some(file) = card.file(name) else {
        return Ok(None);
    };
    ensure!(
        file.size <= MAX_TEXT,
        "its {name} is larger than the limit of 1 MiB"
    );
    Ok(Some(String::from_utf8_lossy(&card.read(name)?).into()))
}

fn is_gpt(card: &Card<impl Read + Seek>) -> bool {
    card.partition().kind == landingpad_card::Partition::GPT
}

fn has(card: &Card<impl Read + Seek>, name: &str) -> bool {
    card.file(name).is_some_and(|file| file.size > 0)
}

/// The name of the tree that `model`'s firmware loads.
fn tree<'a>(card: &Card<impl Read + Seek>, config: &'a str, model: &'a Model) -> &'a str {
    let setting = |key| setting(config, &model.filter, key);
    let mainline = model.mainline_tree.as_deref();
    let mainline =
        mainline.filter(|name| setting("upstream_kernel") == Some("1") && has(card, name));
    setting("device_tree").or(mainline).unwrap_or(&model.tree)
}

/// What `model`'s firmware would pass over in silence.
fn warnings(card: &mut Card<impl Read + Seek>, config: &str, model: &Model) -> Vec<String> {
    let overlay = |name: &str| format!("overlays/{name}.dtbo");
    let mut warnings = Vec::new();
    // A model without its tree has a problem already.
    let Ok(tree) = card.read(tree(card, config, model)) else {
        return warnings;
    };
    let settings = settings(config, &model.filter);
    for name in parameters::unknown(settings, &tree, |name| card.read(&overlay(name)).ok()) {
        warnings.push(format!(
            "dtparam={name} has no effect: the tree has no such parameter (mainline trees, such as Debian's, have none)"
        ));
    }
    // The overlay mends nodes of the vendor's tree, and cannot be applied to a mainline one.
    if let Some(revision) = &model.revision
        && parameters::has_any(&tree)
        && !has(card, &overlay(&revision.overlay))
    {
        warnings.push(format!(
            "{} needs {}, which is not on the card; the vendor's firmware has it (--firmware raspberrypi)",
            revision.name,
            overlay(&revision.overlay)
        ));
    }
    warnings
}

/// What would stop `model`'s firmware from starting a 64-bit program from `card`.
fn problems(
    card: &mut Card<impl Read + Seek>,
    config: &str,
    boot_files: &[String],
    model: &Model,
) -> Vec<String> {
    let setting = |key| setting(config, &model.filter, key);
    let tree = tree(card, config, model);
    let kernel = setting("kernel").unwrap_or(KERNEL);

    let needed = boot_files.iter().map(String::as_str).chain([CONFIG, tree]);
    let mut problems: Vec<_> = needed
        .filter(|name| !has(card, name))
        .map(|name| format!("no {name}"))
        .collect();
    problems.extend(bootloaders::problem_with(card, kernel));
    if setting("arm_64bit") == Some("0") {
        problems.push("config.txt selects 32-bit mode".into());
    }
    if is_gpt(card) {
        // The later models' EEPROMs do.
        if boot_files.iter().any(|name| name == "bootcode.bin") {
            problems.push("its boot ROM reads no GPT".into());
        }
    } else if !card.partition().is_bootable_type() {
        problems.push(format!(
            "the partition's type is {:#04x}",
            card.partition().kind
        ));
    }
    problems
}

impl fmt::Display for CardReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Partition {
            table,
            offset,
            size,
        } = self.partition;
        writeln!(
            f,
            "card:    FAT32 partition of {} MiB at {offset:#x}, in the {}",
            size >> 20,
            table.to_uppercase()
        )?;
        if let Some(cmdline) = self.cmdline.as_ref().filter(|cmdline| !cmdline.is_empty()) {
            writeln!(f, "cmdline: {}", plain(cmdline))?;
        }
        writeln!(f, "files:")?;
        for File { path, size } in &self.files {
            writeln!(f, "  {size:>10}  {}", plain(path))?;
        }
        writeln!(f, "boots:")?;
        for (name, problems, warnings, note) in self.verdicts() {
            match (problems.is_empty(), note) {
                (true, None) => writeln!(f, "  {name:17} yes"),
                (true, Some(note)) => writeln!(f, "  {name:17} yes ({note})"),
                (false, _) => writeln!(f, "  {name:17} no ({})", plain(&problems.join(", "))),
            }?;
            for warning in warnings {
                writeln!(f, "  {:17} warning: {}", "", plain(warning))?;
            }
        }
        Ok(())
    }
}
