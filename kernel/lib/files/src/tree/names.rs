//! Making, moving and removing names. Where several errors apply, the one is chosen that Linux gives.

use alloc::vec::Vec;

use super::contents::Contents;
use super::node::{self, Body, Folder, Id, ROOT};
use super::walk::Found;
use super::{At, LONGEST_PATH, Last, Tree};
use crate::errno::{
    EBUSY, EEXIST, EINVAL, EISDIR, ENAMETOOLONG, ENOENT, ENOTDIR, ENOTEMPTY, EPERM,
};
use crate::linux::{
    RENAME_EXCHANGE, RENAME_NOREPLACE, S_IFDIR, S_IFIFO, S_IFLNK, S_IFMT, S_IFREG, S_IFSOCK, W_OK,
};
use crate::{Result, ensure};

impl Tree {
    /// Makes `name` in `folder` stand for `new`, and keeps the counts of links. It frees nothing.
    fn set(&mut self, folder: Id, name: &[u8], new: Option<Id>) -> Result<()> {
        let now = (self.surroundings.now)();
        let entries = &mut self.node(folder)?.folder()?.entries;
        let old = match (new, node::origin(folder)) {
            (None, None) => entries.remove(name),
            _ => entries.insert(name.into(), new),
        };
        self.node(folder)?.touch(now);
        for (id, step) in [(old.flatten(), -1), (new, 1)] {
            let Some(id) = id else { continue };
            let node = self.node(id)?;
            (node.links, node.changed) = (node.links.saturating_add_signed(step), now);
            if let Body::Folder(inner) = &mut node.body {
                inner.parent = if step == 1 { folder } else { inner.parent };
                let outer = self.node(folder)?;
                outer.links = outer.links.saturating_add_signed(step).max(2);
            }
        }
        Ok(())
    }

    /// Makes a node under a name.
    pub(super) fn insert(&mut self, folder: Id, name: &[u8], mode: u32, body: Body) -> Result<Id> {
        let id = self.make(mode, body)?;
        let node = self.node(id)?;
        // A folder's `.` is a link too.
        node.links = node.is_folder().into();
        self.set(folder, name, Some(id)).map(|()| id)
    }

    /// Fails unless the program may change the names in `folder`.
    pub(super) fn check_change(&mut self, folder: Id) -> Result<()> {
        ensure(self.node(folder)?.links != 0, ENOENT)?;
        self.check(folder, W_OK)
    }

    /// The free place at the end of a path, for something of the kind `mode`.
    fn vacancy(&mut self, at: At<'_>, mode: u32) -> Result<Found> {
        let found = self.walk(at, Last::Name)?;
        ensure(found.node.is_none(), EEXIST)?;
        ensure(mode & S_IFMT == S_IFDIR || !found.has_slash, ENOENT)?;
        self.check_change(found.folder).map(|()| found)
    }

    /// Makes a folder, an empty file, or the name of a pipe or a socket.
    pub fn create(&mut self, at: At<'_>, mode: u32) -> Result<()> {
        let found = self.vacancy(at, mode)?;
        let body = match mode & S_IFMT {
            S_IFDIR => Body::Folder(Folder::new(found.folder, true)),
            S_IFREG => Body::File(Contents::default()),
            S_IFIFO | S_IFSOCK => Body::Name,
            _ => return Err(EPERM),
        };
        self.insert(found.folder, &found.name, mode, body).map(drop)
    }

    /// Makes a symbolic link.
    pub fn create_link(&mut self, target: &[u8], at: At<'_>) -> Result<()> {
        ensure(!target.is_empty(), ENOENT)?;
        ensure(target.len() <= LONGEST_PATH, ENAMETOOLONG)?;
        let (found, body) = (self.vacancy(at, S_IFLNK)?, Body::Link(target.into()));
        (self.insert(found.folder, &found.name, S_IFLNK | 0o777, body)).map(drop)
    }

    /// Where a symbolic link leads.
    pub fn read_link(&mut self, at: At<'_>) -> Result<Vec<u8>> {
        let id = self.resolve(at, Last::Stay)?;
        match &self.node(id)?.body {
            Body::Link(target) => Ok(target.clone()),
            _ => Err(EINVAL),
        }
    }

    /// Gives a file a further name.
    pub fn link(&mut self, old: At<'_>, last: Last, new: At<'_>) -> Result<()> {
        let id = self.resolve(old, last)?;
        let found = self.vacancy(new, S_IFREG)?;
        ensure(!self.node(id)?.is_folder(), EPERM)?;
        self.set(found.folder, &found.name, Some(id))
    }

    fn check_empty(&mut self, folder: Id) -> Result<()> {
        self.complete(folder)?;
        let entries = &self.node(folder)?.folder()?.entries;
        ensure(entries.values().all(Option::is_none), ENOTEMPTY)
    }

    /// Follows the loss of one of a node's names.
    fn bury(&mut self, id: Id) -> Result<()> {
        let node = self.node(id)?;
        node.links = if node.is_folder() { 0 } else { node.links };
        self.sweep(id);
        Ok(())
    }

    /// Removes the name of anything but a folder.
    pub fn unlink(&mut self, at: At<'_>) -> Result<()> {
        let found = self.walk(at, Last::Name)?;
        ensure(found.is_plain(), EISDIR)?;
        let id = self.existing(&found)?;
        self.check_change(found.folder)?;
        ensure(!self.node(id)?.is_folder(), EISDIR)?;
        self.set(found.folder, &found.name, None)?;
        self.bury(id)
    }

    /// Removes an empty folder.
    pub fn remove_folder(&mut self, at: At<'_>) -> Result<()> {
        let found = self.walk(at, Last::Name)?;
        let id = match &*found.name {
            b"" => Err(EBUSY),
            b"." => Err(EINVAL),
            b".." => Err(ENOTEMPTY),
            _ => found.node.ok_or(ENOENT),
        }?;
        self.check_change(found.folder)?;
        self.check_empty(id)?;
        self.set(found.folder, &found.name, None)?;
        self.bury(id)
    }

    /// Whether `folder` is `outer`, or lies in it.
    fn is_within(&mut self, mut folder: Id, outer: Id) -> Result<bool> {
        while folder != outer && folder != ROOT {
            folder = self.node(folder)?.folder()?.parent;
        }
        Ok(folder == outer)
    }

    /// Moves a name, as `renameat2` does.
    pub fn rename(&mut self, old: At<'_>, new: At<'_>, flags: u32) -> Result<()> {
        ensure(
            matches!(flags, 0 | RENAME_NOREPLACE | RENAME_EXCHANGE),
            EINVAL,
        )?;
        let (keeps, swaps) = (flags == RENAME_NOREPLACE, flags == RENAME_EXCHANGE);
        let (old, new) = (self.walk(old, Last::Name)?, self.walk(new, Last::Name)?);
        ensure(old.is_plain(), EBUSY)?;
        ensure(new.is_plain(), if keeps { EEXIST } else { EBUSY })?;
        let id = old.node.ok_or(ENOENT)?;
        ensure(self.node(new.folder)?.links != 0, ENOENT)?;
        ensure(!keeps || new.node.is_none(), EEXIST)?;
        if swaps {
            self.existing(&new)?;
        }
        let is_folder = self.node(id)?.is_folder();
        ensure(
            is_folder || !old.has_slash && (swaps || !new.has_slash),
            ENOTDIR,
        )?;
        ensure(!self.is_within(new.folder, id)?, EINVAL)?;
        if let Some(other) = new.node {
            let error = if swaps { EINVAL } else { ENOTEMPTY };
            ensure(!self.is_within(old.folder, other)?, error)?;
        }
        if new.node == Some(id) {
            return Ok(());
        }
        self.check_change(old.folder)?;
        self.check_change(new.folder)?;
        let replaced = new.node.filter(|_| !swaps);
        match replaced {
            Some(other) if is_folder => self.check_empty(other)?,
            Some(other) => ensure(!self.node(other)?.is_folder(), EISDIR)?,
            None => {}
        }
        self.set(old.folder, &old.name, new.node.filter(|_| swaps))?;
        self.set(new.folder, &new.name, Some(id))?;
        replaced.map_or(Ok(()), |other| self.bury(other))
    }
}
