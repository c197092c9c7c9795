//! Some folders of the host, as a source.
//!
//! A program can only name what an earlier answer has numbered, and one name within that. No link is ever
//! followed here: the program gets the link, and follows it by further questions. So it can reach the
//! folders, and of all else only the *way* to them, which is the folders and links that their paths pass.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Component, Path, PathBuf};
use std::vec;
use std::vec::Vec;

use super::{Entry, Question, Source, Start, Time, piece};
use crate::errno::{EACCES, EINVAL, EIO, ENOENT, EOVERFLOW};
use crate::{Result, ensure};

/// The most entries of a folder that can be listed.
const MOST_ENTRIES: usize = 1 << 20;

/// The host's end.
pub struct Folders {
    start: Vec<u8>,
    readable: Vec<PathBuf>,
    way: BTreeSet<PathBuf>,
    temporary: PathBuf,
    /// By number, each with its device and inode.
    paths: Vec<(PathBuf, (u64, u64))>,
    /// A folder is known by its path too, since it may be mounted twice.
    numbers: HashMap<((u64, u64), Option<PathBuf>), u64>,
    /// The answer that is being fetched.
    last: Option<(Question, Vec<u8>)>,
    refused: BTreeSet<PathBuf>,
}

/// The host's numbers of errors need not be Linux's.
fn errno(error: io::Error) -> u32 {
    match error.kind() {
        io::ErrorKind::NotFound => ENOENT,
        io::ErrorKind::PermissionDenied => EACCES,
        _ => EIO,
    }
}

/// Adds all that the absolute `path` passes to `way`, and returns where it leads.
fn trace(path: &Path, way: &mut BTreeSet<PathBuf>) -> io::Result<PathBuf> {
    // This also refuses a circle of links, which would never end below.
    let end = path.canonicalize()?;
    let mut at = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            at.pop();
            continue;
        }
        let next = at.join(part);
        way.insert(next.clone());
        at = match next.read_link() {
            Ok(target) => trace(&at.join(target), way)?,
            Err(_) => next,
        };
    }
    Ok(end)
}

impl Folders {
    /// Serves nothing yet but the way to the working directory in `start`, whose path is absolute.
    pub fn new(start: &Start<'_>) -> io::Result<Self> {
        let mut way = BTreeSet::new();
        trace(OsStr::from_bytes(start.folder).as_ref(), &mut way)?;
        // The program's own temporary folder then has a number, so a refusal in it is noted too.
        let temporary = trace("/tmp".as_ref(), &mut way).unwrap_or_default();
        Ok(Self {
            start: start.bytes(),
            readable: Vec::new(),
            way,
            temporary,
            paths: vec![("/".into(), (0, 0))],
            numbers: HashMap::new(),
            last: None,
            refused: BTreeSet::new(),
        })
    }

    /// Lets the program read all that is in `folder`.
    pub fn allow(&mut self, folder: &Path) -> io::Result<()> {
        let folder = trace(&std::path::absolute(folder)?, &mut self.way)?;
        self.readable.push(folder);
        Ok(())
    }

    /// What the program has tried to read, and was told that it is not there, though it is.
    pub fn refused(&self) -> &BTreeSet<PathBuf> {
        &self.refused
    }

    fn is_readable(&self, path: &Path) -> bool {
        self.readable.iter().any(|folder| path.starts_with(folder))
    }

    /// The path of a number, unless something else has taken that place on the host.
    fn path(&self, number: u64, is_right: fn(&fs::Metadata) -> bool) -> Result<PathBuf> {
        let (path, _) = self.paths.get(number as usize).ok_or(EINVAL)?;
        ensure(is_right(&path.symlink_metadata().map_err(errno)?), EINVAL)?;
        Ok(path.clone())
    }

    /// Adds the entry for `path` to `answer`, if the program may see it. Devices, pipes and sockets are hidden.
    fn describe(&mut self, path: &Path, answer: &mut Vec<u8>) -> Result<()> {
        let is_readable = self.is_readable(path);
        if !is_readable && !self.way.contains(path) {
            return Ok(());
        }
        let metadata = match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            other => other.map_err(errno)?,
        };
        let target = match metadata.file_type() {
            kind if kind.is_symlink() => path.read_link().map_err(errno)?,
            kind if kind.is_file() || kind.is_dir() => PathBuf::new(),
            _ => return Ok(()),
        };
        let identity = (metadata.dev(), metadata.ino());
        let key = (identity, metadata.is_dir().then(|| path.into()));
        let number = *self.numbers.entry(key).or_insert_with(|| {
            self.paths.push((path.into(), identity));
            self.paths.len() as u64 - 1
        });
        let entry = Entry {
            number,
            mode: metadata.mode(),
            links: metadata.nlink() as u32,
            size: metadata.len(),
            modified: Time {
                seconds: metadata.mtime(),
                nanoseconds: metadata.mtime_nsec() as u32,
            },
            name: path.file_name().unwrap_or_default().as_bytes(),
            target: target.as_os_str().as_bytes(),
        };
        entry.put(answer);
        Ok(())
    }

    fn find(&mut self, folder: u64, path: &[u8], is_read: bool) -> Result<Vec<u8>> {
        let name = path.split(|&byte| byte == b'/').next().unwrap_or_default();
        ensure(!matches!(name, b"" | b"." | b".."), EINVAL)?;
        let (folder, mut answer) = (self.path(folder, fs::Metadata::is_dir)?, Vec::new());
        self.describe(&folder.join(OsStr::from_bytes(name)), &mut answer)?;
        let wanted = folder.join(OsStr::from_bytes(path));
        // What the host lacks as well makes no difference to the program.
        if is_read && answer.is_empty() && !self.is_readable(&folder) && wanted.exists() {
            self.refused.insert(wanted);
        }
        Ok(answer)
    }

    fn list(&mut self, folder: u64) -> Result<Vec<u8>> {
        let (folder, mut answer) = (self.path(folder, fs::Metadata::is_dir)?, Vec::new());
        let paths: Vec<_> = if self.is_readable(&folder) {
            let entries = fs::read_dir(&folder).map_err(errno)?.take(MOST_ENTRIES + 1);
            let paths = entries.map(|entry| Ok(entry?.path()));
            paths.collect::<io::Result<_>>().map_err(errno)?
        } else {
            // The program has a temporary folder of its own there.
            self.refused
                .extend((folder != self.temporary).then(|| folder.clone()));
            let inside = self.way.iter().filter(|it| it.parent() == Some(&folder));
            inside.cloned().collect()
        };
        ensure(paths.len() <= MOST_ENTRIES, EOVERFLOW)?;
        for path in paths {
            self.describe(&path, &mut answer)?;
        }
        Ok(answer)
    }

    fn read(&self, number: u64, offset: u64, into: &mut [u8]) -> Result<usize> {
        let file = File::open(self.path(number, fs::Metadata::is_file)?).map_err(errno)?;
        let metadata = file.metadata().map_err(errno)?;
        ensure(
            (metadata.dev(), metadata.ino()) == self.paths[number as usize].1,
            EIO,
        )?;
        let count = (metadata.len().saturating_sub(offset)).min(into.len() as u64) as usize;
        file.read_exact_at(&mut into[..count], offset)
            .map_err(errno)?;
        Ok(count)
    }
}

impl Source for Folders {
    fn answer(&mut self, question: &Question, offset: u64, into: &mut [u8]) -> Result<usize> {
        let bytes = match (self.last.take(), question) {
            (Some((last, bytes)), _) if offset != 0 && last == *question => bytes,
            (_, Question::Start) => self.start.clone(),
            (_, Question::Probe(folder, name)) => self.find(*folder, name, false)?,
            (_, Question::Find(folder, path)) => self.find(*folder, path, true)?,
            (_, Question::List(folder)) => self.list(*folder)?,
            (_, Question::Read(file)) => return self.read(*file, offset, into),
        };
        Ok(piece(
            &self.last.insert((question.clone(), bytes)).1,
            offset,
            into,
        ))
    }
}
