//! From a path to a node, asking the source for what has not been seen yet, and back.

use alloc::vec::Vec;

use super::node::{self, Body, Id, Node, ROOT};
use super::{Handle, LONGEST_NAME, LONGEST_PATH, NODE_SIZE, Tree};
use crate::errno::{EIO, ELOOP, ENAMETOOLONG, ENOENT, ENOMEM, ENOTDIR};
use crate::linux::X_OK;
use crate::source::{Entry, Question};
use crate::{Result, ensure};

/// As in Linux.
const MOST_LINKS: u32 = 40;

/// What a call is about.
#[derive(Clone, Copy, Debug)]
pub struct At<'a> {
    /// Where a relative path starts, if not in the working directory.
    pub from: Option<Handle>,
    /// Without a path, the call is about that place itself, which then need not be a folder.
    pub path: Option<&'a [u8]>,
}

impl<'a> At<'a> {
    /// What is at `path`.
    pub fn new(path: &'a [u8]) -> Self {
        Self {
            from: None,
            path: Some(path),
        }
    }
}

impl From<Handle> for At<'_> {
    fn from(handle: Handle) -> Self {
        Self {
            from: Some(handle),
            path: None,
        }
    }
}

/// What to do about a symbolic link at the end of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Last {
    /// Follow it.
    Follow,
    /// Stop at it, unless a slash follows.
    Stay,
    /// Follow it unless a slash follows, for a file that may have to be made.
    Create,
    /// Stop at it, since the name itself is to be made or removed.
    Name,
}

/// The end of a path.
pub(super) struct Found {
    pub folder: Id,
    /// It is empty for the root.
    pub name: Vec<u8>,
    pub node: Option<Id>,
    pub has_slash: bool,
}

impl Found {
    /// Whether the name is one that a folder can hold.
    pub fn is_plain(&self) -> bool {
        !matches!(&*self.name, b"" | b"." | b"..")
    }
}

fn without_slashes(path: &[u8]) -> &[u8] {
    &path[path.iter().take_while(|&&byte| byte == b'/').count()..]
}

impl Tree {
    /// Makes the source's `entry` known, unless the program has done something to that name.
    fn adopt(&mut self, folder: Id, entry: &Entry<'_>) -> Result<Id> {
        let (id, owner) = (entry.number.checked_mul(2).ok_or(EIO)?, self.owner);
        let entries = &mut self.node(folder)?.folder()?.entries;
        if !entries.contains_key(entry.name) {
            entries.insert(entry.name.into(), Some(id));
            (self.nodes.entry(id)).or_insert_with(|| Node::of(entry, folder, owner));
        }
        Ok(id)
    }

    /// What `folder` has under `name`. That is the start of `wanted`, if the program wants to read that.
    pub(super) fn child(
        &mut self,
        folder: Id,
        name: &[u8],
        wanted: Option<&[u8]>,
    ) -> Result<Option<Id>> {
        ensure(name.len() <= LONGEST_NAME, ENAMETOOLONG)?;
        let known = self.node(folder)?.folder()?;
        let origin = match (name, known.entries.get(name), node::origin(folder)) {
            (b".", ..) => return Ok(Some(folder)),
            (b"..", ..) => return Ok(Some(known.parent)),
            (_, Some(&id), _) => return Ok(id),
            // Even a listed folder is asked about a read, so that the user hears of a refusal.
            (_, None, Some(origin)) if !known.is_whole || wanted.is_some() => origin,
            _ => return Ok(None),
        };
        let is_whole = known.is_whole;
        let answer = self.source.whole(&match wanted {
            Some(path) => Question::Find(origin, path.into()),
            None => Question::Probe(origin, name.into()),
        })?;
        if answer.is_empty() || is_whole {
            return Ok(None);
        }
        let entry = Entry::take(&mut &*answer).ok_or(EIO)?;
        self.adopt(folder, &entry).map(Some)
    }

    /// Makes all of a folder's entries known.
    pub(super) fn complete(&mut self, folder: Id) -> Result<()> {
        if let (false, Some(origin)) = (self.node(folder)?.folder()?.is_whole, node::origin(folder))
        {
            let mut rest = &*self.source.whole(&Question::List(origin))?;
            // An entry takes about 64 bytes here, and far more once it is adopted.
            let need = rest.len() as u64 / 64 * NODE_SIZE;
            ensure(need <= self.surroundings.capacity, ENOMEM)?;
            while !rest.is_empty() {
                self.adopt(folder, &Entry::take(&mut rest).ok_or(EIO)?)?;
            }
            self.node(folder)?.folder()?.is_whole = true;
        }
        Ok(())
    }

    fn start(&mut self, at: At<'_>) -> Result<Id> {
        at.from
            .map_or(Ok(self.working), |it| Ok(self.opened(it)?.node))
    }

    /// Goes to the last name of a path, which need not exist.
    pub(super) fn walk(&mut self, at: At<'_>, last: Last) -> Result<Found> {
        let mut path = at.path.filter(|it| !it.is_empty()).ok_or(ENOENT)?.to_vec();
        ensure(path.len() <= LONGEST_PATH, ENAMETOOLONG)?;
        let mut folder = if path[0] == b'/' {
            ROOT
        } else {
            self.start(at)?
        };
        let (mut position, mut links) = (0, 0);
        loop {
            let rest = without_slashes(&path[position..]);
            let len = rest.iter().take_while(|&&byte| byte != b'/').count();
            let (name, after) = rest.split_at(len);
            let (is_last, has_slash) = (without_slashes(after).is_empty(), !after.is_empty());
            self.node(folder)?.folder()?;
            self.check(folder, X_OK)?;
            let is_read = !is_last || matches!(last, Last::Follow | Last::Stay);
            let node = match name {
                b"" => Some(folder),
                _ => self.child(folder, name, is_read.then_some(rest))?,
            };
            let follows = match last {
                _ if !is_last => true,
                Last::Follow => true,
                Last::Stay => has_slash,
                Last::Create => !has_slash,
                Last::Name => false,
            };
            if let (true, Some(id)) = (follows, node)
                && let Body::Link(target) = &self.node(id)?.body
            {
                links += 1;
                ensure(links <= MOST_LINKS, ELOOP)?;
                (path, position) = ([target, after].concat(), 0);
                folder = if path.starts_with(b"/") { ROOT } else { folder };
            } else if is_last {
                return Ok(Found {
                    folder,
                    name: name.into(),
                    node,
                    has_slash,
                });
            } else {
                (folder, position) = (node.ok_or(ENOENT)?, path.len() - after.len());
            }
        }
    }

    /// The node at the end of a walk, which must exist.
    pub(super) fn existing(&mut self, found: &Found) -> Result<Id> {
        let id = found.node.ok_or(ENOENT)?;
        ensure(self.node(id)?.is_folder() || !found.has_slash, ENOTDIR)?;
        Ok(id)
    }

    pub(super) fn resolve(&mut self, at: At<'_>, last: Last) -> Result<Id> {
        if at.path.is_none() {
            return self.start(at);
        }
        let found = self.walk(at, last)?;
        self.existing(&found)
    }

    /// Changes the working directory.
    pub fn enter(&mut self, at: At<'_>, last: Last) -> Result<()> {
        let id = self.resolve(at, last)?;
        self.node(id)?.folder()?;
        self.check(id, X_OK)?;
        self.node(id)?.users += 1;
        let left = core::mem::replace(&mut self.working, id);
        self.release(left);
        Ok(())
    }

    /// The absolute path, without links and dots, of what is at `path`.
    pub fn real_path(&mut self, path: &[u8]) -> Result<Vec<u8>> {
        let found = self.walk(At::new(path), Last::Follow)?;
        let (mut id, mut path) = (self.existing(&found)?, Vec::new());
        if !self.node(id)?.is_folder() {
            (id, path) = (found.folder, [b"/", &*found.name].concat());
        }
        while id != ROOT {
            let parent = self.node(id)?.folder()?.parent;
            let mut entries = self.node(parent)?.folder()?.entries.iter();
            let (name, _) = entries.find(|it| *it.1 == Some(id)).ok_or(ENOENT)?;
            (id, path) = (parent, [b"/", &**name, &path].concat());
        }
        path.extend(path.is_empty().then_some(b'/'));
        Ok(path)
    }
}
