//! Writing the user's output files.
//!
//! No list of what a build reads is ever whole. So an output looks at the file that it would
//! replace, which must be empty or an earlier output of the same [`Kind`].

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use landingpad_linker::Header;
use object::{Object, ObjectSection, ReadCache};

use crate::host::launcher;
use crate::host::scratch::Scratch;
use crate::image::elf_beside;

/// A kind of file that a command writes.
pub struct Kind {
    /// What messages call it.
    pub name: &'static str,
    /// Whether some release wrote this file, of which the first 4 KiB are given too.
    pub is_ours: fn(&File, &[u8]) -> bool,
}

/// A program's raw Image.
pub const IMAGE: Kind = Kind {
    name: "Image",
    is_ours: |_, head| Header::read(head).is_ok() || launcher::is_one(head),
};

const ELF: Kind = Kind {
    name: "ELF",
    is_ours: |file, _| {
        let file = ReadCache::new(file);
        let head = object::File::parse(&file).ok().and_then(|elf| {
            let head = elf.section_by_name(".head")?.data().ok()?;
            head.get(0x40..)?.first_chunk().copied()
        });
        head == Some(landingpad_linker::MAGIC.to_le_bytes())
    },
};

/// The flag of every command that writes an output.
#[derive(clap::Args, Clone, Copy)]
#[group(skip)]
pub struct Replace {
    /// Let an output replace a file that is not an earlier output of its kind
    #[arg(long)]
    force: bool,
}

impl Replace {
    /// The output at `path`. Ask before the work that makes it, so that a refusal comes at once.
    pub fn output(self, path: &Path, kind: &'static Kind) -> Result<Output> {
        let output = Output {
            path: path.into(),
            replaces: (!self.force).then_some(kind),
        };
        output.check().with_context(|| cannot_write(path))?;
        Ok(output)
    }

    /// The output at `path`, and the ELF beside it. Neither may be one of `inputs`, which can be
    /// earlier outputs themselves.
    pub fn with_elf<'a>(
        self,
        path: &Path,
        kind: &'static Kind,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<[Output; 2]> {
        let elf = elf_beside(path);
        ensure!(
            !is_same(path, &elf),
            "{} and the ELF beside it, {}, are one file; choose another output",
            path.display(),
            elf.display()
        );
        for input in inputs {
            for (output, which) in [(path, "the output"), (&elf, "the ELF beside the output")] {
                ensure!(
                    !is_same(output, input),
                    "{} is both {which} and an input ({}), which would be lost; choose another output",
                    output.display(),
                    input.display()
                );
            }
        }
        Ok([self.output(path, kind)?, self.output(&elf, &ELF)?])
    }
}

/// A file that a command is going to write.
pub struct Output {
    /// Where it goes.
    pub path: PathBuf,
    /// The only kind of file that may be there, unless any may.
    replaces: Option<&'static Kind>,
}

impl Output {
    /// Writes `bytes`, as [`write_whole`] does.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.write_with(|file| Ok(file.write_all(bytes)?))
    }

    /// Has `fill` write the file, as [`write_whole_with`] does.
    pub fn write_with<T>(&self, fill: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
        // A build takes long enough for a file to have come since the first look.
        write_whole_with(&self.path, |file| self.check().and_then(|()| fill(file)))
    }

    fn check(&self) -> Result<()> {
        // Opening a pipe would wait.
        if let Some(kind) = self.replaces.filter(|_| self.path.is_file()) {
            let (mut file, mut head) = (File::open(&self.path)?, Vec::new());
            (&file).take(4096).read_to_end(&mut head)?;
            file.rewind()?;
            ensure!(
                head.is_empty() || (kind.is_ours)(&file, &head),
                "the file that is there is no {} from landingpad, and would be lost; \
                 choose another output, or pass --force",
                kind.name
            );
        }
        Ok(())
    }
}

fn is_same(a: &Path, b: &Path) -> bool {
    // The comparison opens both, and opening a pipe would wait.
    a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Writes `bytes` to `path`, which afterwards holds either all of them or what it held before.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    write_whole_with(path, |file| Ok(file.write_all(bytes)?))
}

/// Has `fill` write a new file, which takes the place of `path` only if that succeeds.
pub fn write_whole_with<T>(path: &Path, fill: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    let write = || {
        // Renaming would put a file in the place of a device or a pipe.
        ensure!(!path.exists() || path.is_file(), "it is not a regular file");
        let path = path.canonicalize().or_else(|_| path::absolute(path))?;
        let scratch = Scratch::inside(path.parent().context("it names no file")?)?;
        let draft = scratch.path().join("draft");
        let result = fill(&mut File::create_new(&draft)?)?;
        // The file keeps its mode, on a file system that has modes.
        _ = (path.metadata()).and_then(|old| fs::set_permissions(&draft, old.permissions()));
        fs::rename(draft, &path)?;
        anyhow::Ok(result)
    };
    write().with_context(|| cannot_write(path))
}
