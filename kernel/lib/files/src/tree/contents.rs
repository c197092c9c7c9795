//! The bytes of a file: the pages that have been written, over the source's bytes, over zeros.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::LARGEST_FILE;
use crate::errno::{EFBIG, EIO, ENOSPC};
use crate::source::{Question, Source};
use crate::{Result, ensure};

const PAGE: usize = 4096;

#[derive(Default)]
pub struct Contents {
    size: u64,
    /// The source's number for the file, and how many of its bytes there still count.
    origin: u64,
    inherited: u64,
    /// By their offsets. What lies in them beyond the size is zero.
    pages: BTreeMap<u64, Vec<u8>>,
}

/// The page that holds `offset`, the place in that, and how many of `len` bytes are in it from there.
fn locate(offset: u64, len: usize) -> (u64, usize, usize) {
    let within = (offset % PAGE as u64) as usize;
    (offset - within as u64, within, len.min(PAGE - within))
}

impl Contents {
    pub fn new(origin: u64, size: u64) -> Self {
        Self {
            size,
            origin,
            inherited: size,
            pages: BTreeMap::new(),
        }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    fn read_below(&self, source: &mut dyn Source, offset: u64, into: &mut [u8]) -> Result<()> {
        let count = self.inherited.saturating_sub(offset).min(into.len() as u64) as usize;
        into[count..].fill(0);
        let question = Question::Read(self.origin);
        // The host's file may have shrunk.
        ensure(
            count == 0 || source.answer(&question, offset, &mut into[..count])? == count,
            EIO,
        )
    }

    pub fn read(&self, source: &mut dyn Source, offset: u64, into: &mut [u8]) -> Result<usize> {
        let total = self.size.saturating_sub(offset).min(into.len() as u64) as usize;
        let mut done = 0;
        while done < total {
            let at = offset + done as u64;
            let (page, within, count) = locate(at, total - done);
            let part = &mut into[done..done + count];
            match self.pages.get(&page) {
                Some(page) => part.copy_from_slice(&page[within..within + count]),
                None => self.read_below(source, at, part)?,
            }
            done += count;
        }
        Ok(total)
    }

    fn page(&mut self, source: &mut dyn Source, offset: u64, room: &mut u64) -> Result<&mut [u8]> {
        if !self.pages.contains_key(&offset) {
            let mut page = Vec::new();
            ensure(
                *room >= PAGE as u64 && page.try_reserve_exact(PAGE).is_ok(),
                ENOSPC,
            )?;
            page.resize(PAGE, 0);
            self.read_below(source, offset, &mut page)?;
            self.pages.insert(offset, page);
            *room -= PAGE as u64;
        }
        Ok(self.pages.get_mut(&offset).ok_or(EIO)?)
    }

    /// Writes as much as it can, and fails only if that is nothing.
    pub fn write(
        &mut self,
        source: &mut dyn Source,
        offset: u64,
        bytes: &[u8],
        room: &mut u64,
    ) -> Result<usize> {
        ensure(offset < LARGEST_FILE, EFBIG)?;
        let total = (LARGEST_FILE - offset).min(bytes.len() as u64) as usize;
        let mut done = 0;
        while done < total {
            let (page, within, count) = locate(offset + done as u64, total - done);
            match self.page(source, page, room) {
                Ok(page) => {
                    page[within..within + count].copy_from_slice(&bytes[done..done + count])
                }
                Err(error) if done == 0 => return Err(error),
                Err(_) => break,
            }
            done += count;
            self.size = self.size.max(offset + done as u64);
        }
        Ok(done)
    }

    pub fn resize(&mut self, size: u64, room: &mut u64) {
        while let Some(last) = self.pages.last_entry().filter(|it| *it.key() >= size) {
            last.remove();
            *room += PAGE as u64;
        }
        let (page, within, _) = locate(size, 0);
        if let Some(page) = self.pages.get_mut(&page) {
            page[within..].fill(0);
        }
        (self.size, self.inherited) = (size, self.inherited.min(size));
    }
}
