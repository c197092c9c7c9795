//! Open files and folders.

use alloc::vec::Vec;

use super::attributes::inode;
use super::contents::Contents;
use super::node::{Body, Device, Id};
use super::{At, LARGEST_FILE, Last, Tree};
use crate::errno::{
    EAGAIN, EBADF, EEXIST, EINVAL, EISDIR, ELOOP, ENOENT, ENOSPC, ENOSYS, ENOTDIR, ENXIO,
};
use crate::linux::{
    LOCK_EX, LOCK_SH, LOCK_UN, O_ACCMODE, O_APPEND, O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW,
    O_PATH, O_RDONLY, O_RDWR, O_TMPFILE, O_TRUNC, O_WRONLY, R_OK, S_IFMT, S_IFREG, SEEK_CUR,
    SEEK_DATA, SEEK_END, SEEK_HOLE, SEEK_SET, W_OK,
};
use crate::{Result, ensure};

/// An open file or folder, until it is [closed](Tree::close).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle(pub usize);

/// A name in a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    /// The name.
    pub name: Vec<u8>,
    /// As in [`Status`](super::Status).
    pub inode: u64,
    /// The bits of its mode that tell its kind.
    pub kind: u32,
}

pub(super) struct Opened {
    pub node: Id,
    flags: u32,
    /// In a folder, it counts entries.
    offset: u64,
    /// What `flock` was told last.
    lock: u32,
    /// A folder's names, as they were when its reading began.
    listing: Vec<Listed>,
}

impl Opened {
    fn may_read(&self) -> bool {
        matches!(self.flags & (O_ACCMODE | O_PATH), O_RDONLY | O_RDWR)
    }

    pub fn may_write(&self) -> bool {
        matches!(self.flags & (O_ACCMODE | O_PATH), O_WRONLY | O_RDWR)
    }
}

impl Tree {
    pub(super) fn opened(&mut self, handle: Handle) -> Result<&mut Opened> {
        (self.opened.get_mut(handle.0).and_then(Option::as_mut)).ok_or(EBADF)
    }

    fn hold(&mut self, node: Id, flags: u32) -> Result<Handle> {
        self.node(node)?.users += 1;
        let place = self.opened.iter().position(Option::is_none);
        let place = place.unwrap_or(self.opened.len());
        self.opened
            .extend((place == self.opened.len()).then_some(None));
        self.opened[place] = Some(Opened {
            node,
            flags,
            offset: 0,
            lock: LOCK_UN,
            listing: Vec::new(),
        });
        Ok(Handle(place))
    }

    /// Opens what is there, as `openat` does. A new file gets exactly the permissions `mode`.
    pub fn open(&mut self, at: At<'_>, mut flags: u32, mode: u32) -> Result<Handle> {
        if flags & O_PATH != 0 {
            flags &= O_PATH | O_DIRECTORY | O_NOFOLLOW;
        }
        let has = |wanted| flags & wanted == wanted;
        let (mode, empty) = (S_IFREG | mode & !S_IFMT, Body::File(Contents::default()));
        let writes = flags & O_ACCMODE != O_RDONLY;
        ensure(
            !has(O_CREAT | O_DIRECTORY) && (writes || !has(O_TMPFILE)),
            EINVAL,
        )?;
        let last = match (has(O_CREAT), has(O_NOFOLLOW) || has(O_CREAT | O_EXCL)) {
            (false, false) => Last::Follow,
            (false, true) => Last::Stay,
            (true, false) => Last::Create,
            (true, true) => Last::Name,
        };
        let found = self.walk(at, last)?;
        if has(O_CREAT) {
            ensure(!found.has_slash || !found.is_plain(), EISDIR)?;
            if found.node.is_none() {
                self.check_change(found.folder)?;
                let id = self.insert(found.folder, &found.name, mode, empty)?;
                return self.hold(id, flags);
            }
            ensure(!has(O_EXCL), EEXIST)?;
        }
        let id = self.existing(&found)?;
        ensure(self.node(id)?.is_folder() || !has(O_DIRECTORY), ENOTDIR)?;
        if has(O_PATH) {
            return self.hold(id, flags);
        } else if has(O_TMPFILE) {
            self.check_change(id)?;
            let id = self.make(mode, empty)?;
            return self.hold(id, flags);
        }
        let writes = writes || has(O_TRUNC);
        let is_file = match self.node(id)?.body {
            Body::Link(_) => Err(ELOOP),
            Body::Name => Err(ENXIO),
            Body::Folder(_) if writes || has(O_CREAT) => Err(EISDIR),
            Body::Folder(_) | Body::Device(_) => Ok(false),
            Body::File(_) => Ok(true),
        }?;
        let reads = flags & O_ACCMODE != O_WRONLY;
        self.check(id, u32::from(reads) * R_OK + u32::from(writes) * W_OK)?;
        if is_file && has(O_TRUNC) {
            self.resize(id, 0)?;
        }
        self.hold(id, flags)
    }

    /// A second handle for what is open, with its own position and no lock. It does not append.
    pub fn reopen(&mut self, handle: Handle) -> Result<Handle> {
        let &mut Opened { node, flags, .. } = self.opened(handle)?;
        self.hold(node, flags & !O_APPEND)
    }

    /// Gives up a handle.
    pub fn close(&mut self, handle: Handle) {
        if let Some(opened) = self.opened.get_mut(handle.0).and_then(Option::take) {
            self.release(opened.node);
        }
    }

    /// Has each write go to the end of the file, or not.
    pub fn set_appending(&mut self, handle: Handle, appends: bool) -> Result<()> {
        let opened = self.opened(handle)?;
        opened.flags = opened.flags & !O_APPEND | if appends { O_APPEND } else { 0 };
        Ok(())
    }

    /// Which device is open, if it is one.
    pub fn device(&mut self, handle: Handle) -> Option<Device> {
        let id = self.opened(handle).ok()?.node;
        match self.node(id).ok()?.body {
            Body::Device(device) => Some(device),
            _ => None,
        }
    }

    /// Reads from `offset`, or else from the handle's position, which then moves on.
    pub fn read(&mut self, handle: Handle, offset: Option<u64>, into: &mut [u8]) -> Result<usize> {
        let opened = self.opened(handle)?;
        ensure(opened.may_read(), EBADF)?;
        let (id, at) = (opened.node, offset.unwrap_or(opened.offset));
        let count = match &self.nodes.get(&id).ok_or(EBADF)?.body {
            Body::File(contents) => contents.read(&mut *self.source, at, into)?,
            Body::Device(Device::Zero | Device::Full) => {
                into.fill(0);
                return Ok(into.len());
            }
            Body::Device(Device::Random) => {
                return ensure((self.surroundings.entropy)(into), ENOSYS).map(|()| into.len());
            }
            Body::Device(_) => 0,
            _ => return Err(EISDIR),
        };
        if offset.is_none() {
            self.opened(handle)?.offset += count as u64;
        }
        Ok(count)
    }

    /// Writes in the same way. As on Linux, a handle that appends does so whatever the offset.
    pub fn write(&mut self, handle: Handle, offset: Option<u64>, bytes: &[u8]) -> Result<usize> {
        let opened = self.opened(handle)?;
        ensure(opened.may_write(), EBADF)?;
        let appends = opened.flags & O_APPEND != 0;
        let (id, at) = (opened.node, offset.unwrap_or(opened.offset));
        let node = self.nodes.get_mut(&id).ok_or(EBADF)?;
        let contents = match &mut node.body {
            Body::File(contents) if !bytes.is_empty() => contents,
            Body::Device(Device::Full) => return Err(ENOSPC),
            _ => return Ok(bytes.len()),
        };
        let at = if appends { contents.size() } else { at };
        let count = contents.write(&mut *self.source, at, bytes, &mut self.room)?;
        node.touch((self.surroundings.now)());
        if offset.is_none() {
            self.opened(handle)?.offset = at + count as u64;
        }
        Ok(count)
    }

    /// Moves the handle's position, as `lseek` does. No file seems to have a hole.
    pub fn seek(&mut self, handle: Handle, offset: i64, whence: u32) -> Result<u64> {
        let opened = self.opened(handle)?;
        ensure(opened.flags & O_PATH == 0, EBADF)?;
        let (id, now) = (opened.node, opened.offset);
        let size = self.node(id)?.size();
        let new = match whence {
            _ if self.device(handle).is_some() => Some(0),
            SEEK_SET => offset.try_into().ok(),
            SEEK_CUR => now.checked_add_signed(offset),
            SEEK_END => size.checked_add_signed(offset),
            SEEK_DATA | SEEK_HOLE if offset as u64 >= size => return Err(ENXIO),
            SEEK_DATA => Some(offset as u64),
            SEEK_HOLE => Some(size),
            _ => None,
        };
        let new = new.filter(|&new| new <= LARGEST_FILE).ok_or(EINVAL)?;
        self.opened(handle)?.offset = new;
        Ok(new)
    }

    /// Offers `take` a folder's names, each with the position after it, until it declines one.
    pub fn list(
        &mut self,
        handle: Handle,
        take: &mut dyn FnMut(&Listed, u64) -> bool,
    ) -> Result<()> {
        let opened = self.opened(handle)?;
        ensure(opened.may_read(), EBADF)?;
        let (id, begins) = (opened.node, opened.offset == 0);
        self.complete(id)?;
        ensure(self.node(id)?.links != 0, ENOENT)?;
        if begins {
            let folder = self.node(id)?.folder()?;
            let mut names = Vec::from([(b".".into(), id), (b"..".into(), folder.parent)]);
            names.extend(
                (folder.entries.iter()).filter_map(|(name, id)| Some((name.clone(), (*id)?))),
            );
            let listing = names.into_iter().map(|(name, id)| Listed {
                name,
                inode: inode(id),
                kind: self.node(id).map_or(0, |node| node.mode & S_IFMT),
            });
            self.opened(handle)?.listing = listing.collect();
        }
        let opened = self.opened(handle)?;
        while (opened.listing.get(opened.offset as usize))
            .is_some_and(|it| take(it, opened.offset + 1))
        {
            opened.offset += 1;
        }
        Ok(())
    }

    /// Takes or gives up a lock, as `flock` does.
    pub fn lock(&mut self, handle: Handle, kind: u32) -> Result<()> {
        ensure(matches!(kind, LOCK_SH | LOCK_EX | LOCK_UN), EINVAL)?;
        let opened = self.opened(handle)?;
        let id = opened.node;
        opened.lock = LOCK_UN;
        let mut others = self.opened.iter().flatten().filter(|it| it.node == id);
        let clash = |it: &Opened| {
            matches!(
                (it.lock, kind),
                (LOCK_EX, LOCK_SH | LOCK_EX) | (LOCK_SH, LOCK_EX)
            )
        };
        ensure(!others.any(clash), EAGAIN)?;
        self.opened(handle)?.lock = kind;
        Ok(())
    }
}
