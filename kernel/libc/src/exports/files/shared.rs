//! Mappings of files. Each is a copy, which for `MAP_SHARED` is kept in step with reads and writes.
//!
//! One that lies within another has the same addresses, and so the same bytes. Two that only overlap
//! see each other's changes after `msync`, `munmap` or a read.

use alloc::vec;
use core::ffi::c_int;
use core::ops::Range;

use landingpad_files::Result;
use landingpad_files::errno::{EACCES, EBADF, EINVAL, ENODEV, ENOSPC};
use landingpad_files::linux::{MAP_SHARED, PROT_WRITE, S_IFMT, S_IFREG, SEEK_CUR};
use landingpad_files::tree::{At, Change, Device, Handle, Last};

use super::{Files, with_files};
use crate::arch::PAGE_SIZE;
use crate::exports::mapping::{self, Keeper, Notice};
use crate::exports::route::{Arguments, items};
use crate::exports::table;

pub struct Mapping {
    /// Its own, since the program may close the file.
    handle: Handle,
    inode: u64,
    /// The part of the file, in whole pages.
    part: Range<u64>,
    address: usize,
    is_writable: bool,
}

impl Mapping {
    /// Where it meets `part` of the file, and its bytes there.
    fn bytes(&self, part: &Range<u64>) -> (u64, &'static mut [u8]) {
        let (start, end) = (part.start.max(self.part.start), part.end.min(self.part.end));
        let address = self
            .address
            .wrapping_add((start - self.part.start) as usize);
        // SAFETY: The memory lasts as long as the record. A program that uses the same bytes of a file in
        // two ways at once has a race on Linux too.
        let bytes = unsafe { items(address, end.saturating_sub(start) as usize) };
        (start, bytes.unwrap_or_default())
    }
}

impl Files {
    /// Passes what the program has changed in its mappings of `part` of a file on to the file, and to the
    /// other mappings. A change is a byte that differs from the file's.
    fn store(&mut self, at: At<'_>, part: Range<u64>) -> Result<()> {
        let status = self.tree.status(at, Last::Follow)?;
        let of_file = || self.mappings.iter().filter(|it| it.inode == status.inode);
        let mut old = vec![0; PAGE_SIZE];
        for mapping in of_file().filter(|it| it.is_writable) {
            let (start, bytes) = mapping.bytes(&(part.start..part.end.min(status.size)));
            for (offset, piece) in (start..).step_by(PAGE_SIZE).zip(bytes.chunks(PAGE_SIZE)) {
                let old = &mut old[..piece.len()];
                self.tree.read(mapping.handle, Some(offset), old)?;
                if old == piece {
                    continue;
                }
                let new = piece.to_vec();
                if self.tree.write(mapping.handle, Some(offset), &new)? < new.len() {
                    return Err(ENOSPC);
                }
                for other in of_file().filter(|it| it.address != mapping.address) {
                    let (first, theirs) = other.bytes(&(offset..offset + new.len() as u64));
                    let pairs = old.iter().zip(&new).skip((first - offset) as usize);
                    for (place, (_, &byte)) in theirs
                        .iter_mut()
                        .zip(pairs)
                        .filter(|(_, (old, new))| old != new)
                    {
                        *place = byte;
                    }
                }
            }
        }
        Ok(())
    }

    /// Copies `part` of a file into its mappings.
    fn load(&mut self, at: At<'_>, part: Range<u64>) -> Result<()> {
        let inode = self.tree.status(at, Last::Follow)?.inode;
        for mapping in self.mappings.iter().filter(|it| it.inode == inode) {
            let (offset, bytes) = mapping.bytes(&part);
            let count = self.tree.read(mapping.handle, Some(offset), bytes)?;
            bytes[count..].fill(0);
        }
        Ok(())
    }

    pub fn read(&mut self, handle: Handle, offset: Option<u64>, into: &mut [u8]) -> Result<usize> {
        if !self.mappings.is_empty() {
            let start = offset.map_or_else(|| self.tree.seek(handle, 0, SEEK_CUR), Ok)?;
            self.store(handle.into(), start..start + into.len() as u64)?;
        }
        self.tree.read(handle, offset, into)
    }

    pub fn write(&mut self, handle: Handle, offset: Option<u64>, bytes: &[u8]) -> Result<usize> {
        let count = self.tree.write(handle, offset, bytes)?;
        if !self.mappings.is_empty() {
            let end = offset.map_or_else(
                || self.tree.seek(handle, 0, SEEK_CUR),
                |it| Ok(it + count as u64),
            )?;
            self.load(handle.into(), end.saturating_sub(count as u64)..end)?;
        }
        Ok(count)
    }

    pub fn resize(&mut self, at: At<'_>, size: u64) -> Result<()> {
        let before = self.tree.status(at, Last::Follow)?.size;
        self.tree.change(at, Last::Follow, Change::Size(size))?;
        self.load_from(at, size.min(before))
    }

    /// Follows a change of a file's length, at `offset` or above.
    pub fn load_from(&mut self, at: At<'_>, offset: u64) -> Result<()> {
        self.load(at, offset..u64::MAX)
    }

    /// Fails unless a handle can be mapped so. Nothing is read or written.
    fn check(&mut self, handle: Handle, writes: bool) -> Result<()> {
        let read = self.tree.read(handle, Some(0), &mut []);
        let written = if writes {
            self.tree.write(handle, Some(0), &[])
        } else {
            Ok(0)
        };
        read.and(written)
            .map(drop)
            .map_err(|error| if error == EBADF { EACCES } else { error })
    }

    fn hear(&mut self, address: usize, notice: Notice) -> Result<()> {
        let index = self
            .mappings
            .iter()
            .position(|it| it.address == address)
            .ok_or(EINVAL)?;
        let Mapping {
            handle, ref part, ..
        } = self.mappings[index];
        let part = part.clone();
        if notice == Notice::BecomesWritable {
            return self
                .check(handle, true)
                .map(|()| self.mappings[index].is_writable = true);
        }
        let result = self.store(handle.into(), part);
        if notice == Notice::Ends {
            self.mappings.swap_remove(index);
            self.tree.close(handle);
        }
        result
    }

    /// The address at which a mapping already has `part` of a file. It is made writable by a `writer`.
    fn mapped(&mut self, inode: u64, part: &Range<u64>, writer: Option<Handle>) -> Option<usize> {
        let holds = |it: &&mut Mapping| {
            it.inode == inode && it.part.start <= part.start && part.end <= it.part.end
        };
        let mapping = self.mappings.iter_mut().find(holds)?;
        if let Some(writer) = writer.filter(|_| !mapping.is_writable) {
            let old = core::mem::replace(&mut mapping.handle, self.tree.reopen(writer).ok()?);
            self.tree.close(old);
            mapping.is_writable = true;
        }
        Some(mapping.address + (part.start - mapping.part.start) as usize)
    }
}

/// `mmap`, for a descriptor.
pub fn map(&[_, len, rights, flags, descriptor, offset]: &Arguments) -> Result<usize> {
    let handle = table::file_of(descriptor as c_int)?.or(Err(ENODEV))?;
    let is_shared = flags as u32 & MAP_SHARED != 0;
    let is_writable = is_shared && rights as u32 & PROT_WRITE != 0;
    let end = (offset.checked_add(len)).and_then(|end| end.checked_next_multiple_of(PAGE_SIZE));
    let part = offset as u64
        ..end
            .filter(|_| len != 0 && offset.is_multiple_of(PAGE_SIZE))
            .ok_or(EINVAL)? as u64;
    let keeper: Keeper = |address, notice| with_files(|files| files.hear(address, notice));

    let (address, result) = with_files(|files| {
        let status = files.tree.status(handle.into(), Last::Follow)?;
        match files.tree.device(handle) {
            Some(Device::Zero) => return Ok((mapping::map(len, None)?, Ok(()))),
            _ if status.mode & S_IFMT != S_IFREG => return Err(ENODEV),
            _ => files.check(handle, is_writable)?,
        }
        let known = files
            .mapped(status.inode, &part, is_writable.then_some(handle))
            .filter(|_| is_shared);
        if let Some(Ok(address)) = known.map(|address| mapping::map_again(address, len)) {
            return Ok((address, Ok(())));
        }
        let address = mapping::map(len, Some(is_shared.then_some(keeper)))?;
        let mut new = Mapping {
            handle,
            inode: status.inode,
            part: part.clone(),
            address,
            is_writable,
        };
        let filled = files
            .read(handle, Some(part.start), new.bytes(&part).1)
            .and_then(|_| {
                if is_shared {
                    new.handle = files.tree.reopen(handle)?;
                    files.mappings.push(new);
                }
                Ok(())
            });
        Ok((address, filled))
    })?;
    result
        .map(|()| address)
        .inspect_err(|_| _ = mapping::unmap(address, len))
}
