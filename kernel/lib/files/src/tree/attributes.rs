//! What `stat` tells of a node, and the calls that change it.

use super::node::{Body, Id};
use super::{At, LARGEST_FILE, Last, Tree};
use crate::errno::{EACCES, EFBIG, EINVAL, EISDIR, EOPNOTSUPP, EPERM};
use crate::linux::{S_IFLNK, S_IFMT, W_OK, X_OK};
use crate::source::Time;
use crate::{Result, ensure};

/// The description of a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// No other node has it, and it is not zero.
    pub inode: u64,
    /// Its kind and its permissions.
    pub mode: u32,
    /// How many names it has.
    pub links: u32,
    /// Its user and its group.
    pub owner: (u32, u32),
    /// Its length.
    pub size: u64,
    /// When it was made.
    pub born: Time,
    /// When it was read.
    pub accessed: Time,
    /// When it was written.
    pub modified: Time,
    /// When anything about it changed.
    pub changed: Time,
}

/// A change to a node. What is `None` stays as it is.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    /// Its permissions.
    Mode(u32),
    /// Its user and its group.
    Owner(Option<u32>, Option<u32>),
    /// When it was read, and when it was written.
    Times(Option<Time>, Option<Time>),
    /// Its length.
    Size(u64),
}

pub(super) fn inode(id: Id) -> u64 {
    id + 2
}

impl Tree {
    /// Describes what is there.
    pub fn status(&mut self, at: At<'_>, last: Last) -> Result<Status> {
        let id = self.resolve(at, last)?;
        let node = self.node(id)?;
        Ok(Status {
            inode: inode(id),
            mode: node.mode,
            links: node.links,
            owner: node.owner,
            size: node.size(),
            born: node.born,
            accessed: node.accessed,
            modified: node.modified,
            changed: node.changed,
        })
    }

    /// Fails unless the user has `rights` there, as `access` does.
    pub fn access(&mut self, at: At<'_>, last: Last, rights: u32) -> Result<()> {
        ensure(rights < 8, EINVAL)?;
        let id = self.resolve(at, last)?;
        let node = self.node(id)?;
        // Not even root may run a file that nobody may.
        ensure(
            rights & X_OK == 0 || node.is_folder() || node.mode & 0o111 != 0,
            EACCES,
        )?;
        self.check(id, rights)
    }

    pub(super) fn resize(&mut self, id: Id, size: u64) -> Result<()> {
        ensure(size <= LARGEST_FILE, EFBIG)?;
        let node = self.nodes.get_mut(&id).ok_or(EINVAL)?;
        match &mut node.body {
            Body::File(contents) => contents.resize(size, &mut self.room),
            Body::Folder(_) => return Err(EISDIR),
            _ => return Err(EINVAL),
        }
        node.touch((self.surroundings.now)());
        Ok(())
    }

    /// Changes what is there.
    pub fn change(&mut self, at: At<'_>, last: Last, change: Change) -> Result<()> {
        let id = self.resolve(at, last)?;
        let (now, own) = ((self.surroundings.now)(), self.owner);
        let node = self.node(id)?;
        match change {
            Change::Mode(_) if node.mode & S_IFMT == S_IFLNK => return Err(EOPNOTSUPP),
            Change::Mode(mode) => node.mode = node.mode & S_IFMT | mode & !S_IFMT,
            Change::Owner(user, group) => {
                let new = (user.unwrap_or(node.owner.0), group.unwrap_or(node.owner.1));
                ensure(own.0 == 0 || new == own, EPERM)?;
                node.owner = new;
            }
            Change::Times(accessed, modified) => {
                node.accessed = accessed.unwrap_or(node.accessed);
                node.modified = modified.unwrap_or(node.modified);
            }
            Change::Size(size) => {
                match at.from.filter(|_| at.path.is_none()) {
                    Some(handle) => ensure(self.opened(handle)?.may_write(), EINVAL)?,
                    None if node.is_folder() => return Err(EISDIR),
                    None => self.check(id, W_OK)?,
                }
                return self.resize(id, size);
            }
        }
        node.changed = now;
        Ok(())
    }
}
