//! A file, a folder, a link or a device, apart from its names.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::contents::Contents;
use crate::Result;
use crate::errno::ENOTDIR;
use crate::linux::{S_IFDIR, S_IFMT, S_IFREG};
use crate::source::{Entry, Time};

/// Twice the source's number, or odd for a node that the program has made.
pub type Id = u64;

pub const ROOT: Id = 0;

/// The source's number for a node.
pub fn origin(id: Id) -> Option<u64> {
    id.is_multiple_of(2).then_some(id / 2)
}

pub struct Node {
    pub mode: u32,
    pub links: u32,
    /// Its handles, and one more for being the working directory.
    pub users: u32,
    pub owner: (u32, u32),
    pub born: Time,
    pub accessed: Time,
    pub modified: Time,
    pub changed: Time,
    pub body: Body,
}

pub enum Body {
    File(Contents),
    Folder(Folder),
    Link(Vec<u8>),
    Device(Device),
    /// A named pipe or socket, of which the tree has only the name.
    Name,
}

pub struct Folder {
    pub parent: Id,
    /// `None` hides a name that the source has.
    pub entries: BTreeMap<Vec<u8>, Option<Id>>,
    /// Whether the source has nothing more to add.
    pub is_whole: bool,
}

/// What is in `/dev`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// It is empty, and takes anything.
    Null,
    /// It has zeros without end.
    Zero,
    /// The same, but it takes nothing.
    Full,
    /// It has random bytes.
    Random,
    /// It stands for this descriptor, of which the tree knows nothing.
    Descriptor(u8),
}

impl Device {
    pub(super) const ALL: [(&str, Self); 8] = [
        ("null", Self::Null),
        ("zero", Self::Zero),
        ("full", Self::Full),
        ("random", Self::Random),
        ("urandom", Self::Random),
        ("stdin", Self::Descriptor(0)),
        ("stdout", Self::Descriptor(1)),
        ("stderr", Self::Descriptor(2)),
    ];
}

impl Folder {
    pub fn new(parent: Id, is_whole: bool) -> Self {
        Self {
            parent,
            entries: BTreeMap::new(),
            is_whole,
        }
    }
}

impl Node {
    pub fn new(mode: u32, owner: (u32, u32), time: Time, body: Body) -> Box<Self> {
        Box::new(Self {
            mode,
            links: 0,
            users: 0,
            owner,
            born: time,
            accessed: time,
            modified: time,
            changed: time,
            body,
        })
    }

    /// The node for one of the source's entries in `parent`.
    pub fn of(entry: &Entry<'_>, parent: Id, owner: (u32, u32)) -> Box<Self> {
        let body = match entry.mode & S_IFMT {
            S_IFREG => Body::File(Contents::new(entry.number, entry.size)),
            S_IFDIR => Body::Folder(Folder::new(parent, false)),
            _ => Body::Link(entry.target.into()),
        };
        let mut node = Self::new(entry.mode, owner, entry.modified, body);
        // Some file systems do not count the links of a folder.
        node.links = entry.links.max(1 + u32::from(node.is_folder()));
        node
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.body, Body::Folder(_))
    }

    pub fn folder(&mut self) -> Result<&mut Folder> {
        match &mut self.body {
            Body::Folder(folder) => Ok(folder),
            _ => Err(ENOTDIR),
        }
    }

    pub fn size(&self) -> u64 {
        match &self.body {
            Body::File(contents) => contents.size(),
            Body::Folder(_) => 4096,
            Body::Link(target) => target.len() as u64,
            Body::Device(_) | Body::Name => 0,
        }
    }

    /// Notes that it has been written.
    pub fn touch(&mut self, now: Time) {
        (self.modified, self.changed) = (now, now);
    }
}
