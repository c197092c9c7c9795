//! The user's own files for a card.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use landingpad_card::{Contents, Error, MAX_ENTRIES};
use landingpad_linker::Header;
use landingpad_platform::Tree;

use super::{COMMAND_LINE, CONFIG, INITRD, KERNEL, TREE};
use crate::host::sniff;
use crate::image::truncation;

/// Files of the user's, each with its path on the card. They are found at once and read later.
#[derive(Debug, Default)]
pub struct Extras {
    files: Vec<(String, PathBuf)>,
    visited: usize,
}

impl Extras {
    /// Puts each of `paths` into the card's root under its own name; a folder, with all it holds.
    pub fn find(paths: &[PathBuf]) -> Result<Self> {
        let mut extras = Self::default();
        for path in paths {
            extras.visit(path, "")?;
        }
        for (name, instead) in [
            (KERNEL, "PROGRAM"),
            (CONFIG, "--config"),
            (COMMAND_LINE, "--append"),
            (TREE, "--dtb"),
            (INITRD, "--initrd"),
        ] {
            ensure!(
                extras.source_of(name).is_none(),
                "cannot add {name}: it is made from {instead}"
            );
        }
        Ok(extras)
    }

    /// Adds a device tree, which every kind of firmware is to pass on in place of its own.
    pub fn add_tree(&mut self, path: &Path) -> Result<()> {
        let check = || {
            let (file, mut bytes) = sniff::open(path)?;
            if Tree::total_size(&bytes).is_err() {
                sniff::refuse(path, &bytes)?;
            }
            let size = Tree::total_size(&bytes)?;
            file.take(size as u64).read_to_end(&mut bytes)?;
            Ok::<_, anyhow::Error>(Tree::new(&bytes).map(drop)?)
        };
        check().with_context(|| format!("cannot use {} as a device tree", path.display()))?;
        self.add_file(TREE, path)
    }

    /// Adds an initial RAM disk.
    pub fn add_initrd(&mut self, path: &Path) -> Result<()> {
        sniff::open(path).with_context(|| cannot_add(path))?;
        self.add_file(INITRD, path)
    }

    fn add_file(&mut self, name: &str, path: &Path) -> Result<()> {
        // It is read again later, which a pipe would not bear.
        ensure!(
            path.is_file(),
            "{}: it is not a regular file",
            cannot_add(path)
        );
        self.files.push((name.into(), path.into()));
        Ok(())
    }

    fn visit(&mut self, path: &Path, folder: &str) -> Result<()> {
        let (name, children) = self.look_at(path).with_context(|| cannot_add(path))?;
        let name = format!("{folder}{name}");
        match children {
            // The system's limit on links in a path ends a loop of links.
            Some(children) => children
                .iter()
                .try_for_each(|c| self.visit(c, &format!("{name}/")))?,
            None => self.files.push((name, path.into())),
        }
        Ok(())
    }

    /// The name of `path`, and what it holds if it is a folder.
    fn look_at(&mut self, path: &Path) -> Result<(String, Option<Vec<PathBuf>>)> {
        self.visited += 1;
        ensure!(self.visited <= MAX_ENTRIES, Error::TooManyFiles);
        // `.` and `..` have a name only once they are resolved.
        let resolved = path.canonicalize()?;
        let name = path
            .file_name()
            .or(resolved.file_name())
            .context("it has no name")?;
        let name = name.to_str().context("its name is not Unicode")?.to_owned();
        if resolved.is_file() {
            Ok((name, None))
        } else if resolved.is_dir() {
            let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
            let mut children = entries.collect::<Result<Vec<_>>>()?;
            children.sort();
            Ok((name, Some(children)))
        } else {
            bail!("it is neither a file nor a folder")
        }
    }

    /// Where they are read from.
    pub fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|(_, source)| source)
    }

    pub(super) fn source_of(&self, name: &str) -> Option<&Path> {
        let found = self
            .files
            .iter()
            .find(|(other, _)| other.eq_ignore_ascii_case(name));
        found.map(|(_, source)| &**source)
    }

    pub(super) fn add_to(&self, contents: &mut Contents) -> Result<()> {
        for (name, source) in &self.files {
            let mut add = || {
                let (file, mut bytes) = (File::open(source)?, Vec::new());
                ensure!(file.metadata()?.len() <= contents.room(), Error::TooLarge);
                file.take(contents.room() + 1).read_to_end(&mut bytes)?;
                // `kernel=` can choose an added program.
                if Header::read(&bytes).is_ok() {
                    truncation::check(&bytes)?;
                }
                Ok(contents.add(name, bytes)?)
            };
            add().with_context(|| cannot_add(source))?;
        }
        Ok(())
    }
}

fn cannot_add(path: &Path) -> String {
    format!("cannot add {}", path.display())
}
