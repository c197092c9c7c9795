//! A file system in memory, laid over a [`Source`].
//!
//! Besides the source's files it has `/tmp`, a few devices in `/dev`, and `/proc/self/exe`. Reading a file
//! leaves its time of access alone.

mod attributes;
mod contents;
mod handles;
mod names;
mod node;
mod walk;

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;

pub use attributes::{Change, Status};
pub use handles::{Handle, Listed};
pub use node::Device;
use node::{Body, Folder, Id, Node, ROOT};
pub use walk::{At, Last};

use crate::errno::{EACCES, EIO, ENOENT, ENOSPC};
use crate::linux::{S_IFCHR, S_IFDIR, S_IFLNK};
use crate::source::{Question, Source, Start, Time};
use crate::{Result, ensure};

/// The longest name.
pub const LONGEST_NAME: usize = 255;
/// The longest path.
pub const LONGEST_PATH: usize = 4095;
/// The most that a file's length may be. Holes take no memory.
pub const LARGEST_FILE: u64 = 1 << 44;

/// What a tree needs of the machine.
#[derive(Clone, Copy)]
pub struct Surroundings {
    /// The bytes of memory that new files and changes may take.
    pub capacity: u64,
    /// Gives the date.
    pub now: fn() -> Time,
    /// Fills a buffer for `/dev/urandom`, and returns whether it could.
    pub entropy: fn(&mut [u8]) -> bool,
}

/// A file system, with one working directory and one user.
pub struct Tree {
    source: Box<dyn Source>,
    surroundings: Surroundings,
    /// All that has been looked at or made.
    nodes: BTreeMap<Id, Box<Node>>,
    next: Id,
    opened: Vec<Option<handles::Opened>>,
    working: Id,
    owner: (u32, u32),
    /// What is left of the capacity.
    room: u64,
}

/// What a new node counts for, with its name.
const NODE_SIZE: u64 = 512;

impl Tree {
    /// The files of `source`.
    pub fn new(mut source: Box<dyn Source>, surroundings: Surroundings) -> Result<Self> {
        let start = source.whole(&Question::Start)?;
        let start = Start::parse(&start).ok_or(EIO)?;
        let mut tree = Self {
            source,
            surroundings,
            nodes: BTreeMap::new(),
            next: 1,
            opened: Vec::new(),
            working: ROOT,
            owner: (start.user, start.group),
            room: surroundings.capacity,
        };
        let folder = Body::Folder(Folder::new(ROOT, false));
        let mut root = Node::new(S_IFDIR | 0o755, tree.owner, Time::default(), folder);
        (root.links, root.users) = (2, 1);
        tree.nodes.insert(ROOT, root);
        tree.furnish(start.program)?;
        tree.enter(At::new(start.folder), Last::Follow)?;
        Ok(tree)
    }

    /// Adds what programs expect to find, unless the source has it.
    fn furnish(&mut self, program: &[u8]) -> Result<()> {
        let folder = |parent| Body::Folder(Folder::new(parent, true));
        let mut provide = |parent, name: &[u8], mode, body| match self.child(parent, name, None)? {
            Some(id) => Ok(id),
            None => self.insert(parent, name, mode, body),
        };
        provide(ROOT, b"tmp", S_IFDIR | 0o1777, folder(ROOT))?;
        let processes = provide(ROOT, b"proc", S_IFDIR | 0o555, folder(ROOT))?;
        let devices = provide(ROOT, b"dev", S_IFDIR | 0o755, folder(ROOT))?;
        for (name, device) in Device::ALL {
            provide(
                devices,
                name.as_bytes(),
                S_IFCHR | 0o666,
                Body::Device(device),
            )?;
        }
        // A source that has the host's `/proc` has the wrong process there.
        let own = self.insert(processes, b"self", S_IFDIR | 0o555, folder(processes))?;
        if !program.is_empty() {
            self.insert(own, b"exe", S_IFLNK | 0o777, Body::Link(program.into()))?;
        }
        Ok(())
    }

    /// The program's user and group.
    pub fn owner(&self) -> (u32, u32) {
        self.owner
    }

    /// The capacity, and what is left of it.
    pub fn space(&self) -> (u64, u64) {
        (self.surroundings.capacity, self.room)
    }

    fn node(&mut self, id: Id) -> Result<&mut Node> {
        self.nodes
            .get_mut(&id)
            .map(|node| &mut **node)
            .ok_or(ENOENT)
    }

    /// Fails unless the user has `rights`, a sum of `R_OK`, `W_OK` and `X_OK`.
    fn check(&mut self, id: Id, rights: u32) -> Result<()> {
        ensure(
            self.owner.0 == 0 || self.node(id)?.mode >> 6 & rights == rights,
            EACCES,
        )
    }

    /// Makes a node that has no name yet.
    fn make(&mut self, mode: u32, body: Body) -> Result<Id> {
        self.room = self.room.checked_sub(NODE_SIZE).ok_or(ENOSPC)?;
        self.next += 2;
        let node = Node::new(mode, self.owner, (self.surroundings.now)(), body);
        self.nodes.insert(self.next, node);
        Ok(self.next)
    }

    /// Frees a node if it has neither a name nor a user.
    fn sweep(&mut self, id: Id) {
        if self.node(id).is_ok_and(|it| it.links == 0 && it.users == 0)
            && let Some(mut node) = self.nodes.remove(&id)
        {
            self.room += if node::origin(id).is_none() {
                NODE_SIZE
            } else {
                0
            };
            if let Body::File(contents) = &mut node.body {
                contents.resize(0, &mut self.room);
            }
        }
    }

    /// Counts one user of a node less.
    fn release(&mut self, id: Id) {
        if let Ok(node) = self.node(id) {
            node.users -= 1;
        }
        self.sweep(id);
    }
}
