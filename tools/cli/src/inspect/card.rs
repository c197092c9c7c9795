//! What a card image holds, and which models find on it all that they load.

use std::fmt;
use std::io::{Read, Seek};

use anyhow::{Result, ensure};
use landingpad_card::Card;
use serde::Serialize;

use super::plain;
use crate::board::{Board, Model};
use crate::sdcard::{COMMAND_LINE, CONFIG, KERNEL, setting};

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
}

#[derive(Debug, Serialize)]
struct Partition {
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
    note: Option<String>,
}

impl CardReport {
    /// Reads a card image and judges it for each built-in model.
    pub fn of(image: impl Read + Seek) -> Result<Self> {
        let mut card = Card::open(image)?;
        let config = text(&mut card, CONFIG)?.unwrap_or_default();
        let cmdline = text(&mut card, COMMAND_LINE)?;
        let mut models = Vec::new();
        for board in Board::built_in() {
            let Some(needs) = board.card else { continue };
            for model in needs.models {
                let problems = problems(&card, &config, &needs.boot_files, &model);
                let (board, boots) = (board.name.clone(), problems.is_empty());
                models.push(Verdict {
                    board,
                    name: model.name,
                    boots,
                    problems,
                    note: model.note,
                });
            }
        }
        let files = card.files().iter().map(|file| File {
            path: file.path.clone(),
            size: file.size,
        });
        Ok(Self {
            kind: "card",
            partition: Partition {
                offset: card.partition().offset(),
                size: card.partition().size(),
            },
            files: files.collect(),
            cmdline: cmdline.map(|text| text.lines().next().unwrap_or_default().into()),
            models,
        })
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

/// What would stop `model`'s firmware from starting a 64-bit program from `card`.
fn problems(
    card: &Card<impl Read + Seek>,
    config: &str,
    boot_files: &[String],
    model: &Model,
) -> Vec<String> {
    let setting = |key| setting(config, &model.filter, key);
    let has = |name: &str| card.file(name).is_some_and(|file| file.size > 0);
    let mainline = model.mainline_tree.as_deref();
    let mainline = mainline.filter(|name| setting("upstream_kernel") == Some("1") && has(name));
    let tree = setting("device_tree").or(mainline).unwrap_or(&model.tree);
    let kernel = setting("kernel").unwrap_or(KERNEL);

    let needed = boot_files
        .iter()
        .map(String::as_str)
        .chain([CONFIG, tree, kernel]);
    let mut problems: Vec<_> = needed
        .filter(|name| !has(name))
        .map(|name| format!("no {name}"))
        .collect();
    if setting("arm_64bit") == Some("0") {
        problems.push("config.txt selects 32-bit mode".into());
    }
    if !card.partition().is_bootable_type() {
        problems.push(format!(
            "the partition's type is {:#04x}",
            card.partition().kind
        ));
    }
    problems
}

impl fmt::Display for CardReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Partition { offset, size } = self.partition;
        writeln!(
            f,
            "card:    FAT32 partition of {} MiB at {offset:#x}",
            size >> 20
        )?;
        if let Some(cmdline) = self.cmdline.as_ref().filter(|cmdline| !cmdline.is_empty()) {
            writeln!(f, "cmdline: {}", plain(cmdline))?;
        }
        writeln!(f, "files:")?;
        for File { path, size } in &self.files {
            writeln!(f, "  {size:>10}  {}", plain(path))?;
        }
        writeln!(f, "boots:")?;
        for Verdict {
            name,
            boots,
            problems,
            note,
            ..
        } in &self.models
        {
            match (boots, note) {
                (true, None) => writeln!(f, "  {name:17} yes"),
                (true, Some(note)) => writeln!(f, "  {name:17} yes ({note})"),
                (false, _) => writeln!(f, "  {name:17} no ({})", plain(&problems.join(", "))),
            }?;
        }
        Ok(())
    }
}
