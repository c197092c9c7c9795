//! Where a tree's first files come from: the host's folders, or an archive in the Image.
//!
//! A source gives each file and folder a number, the root's being 0. It answers a [`Question`] with
//! bytes, which can be fetched in pieces of any size.

mod answers;
pub mod archive;
mod cache;
#[cfg(feature = "host")]
mod folders;
#[cfg(feature = "host")]
mod packing;
mod question;

use alloc::vec::Vec;

pub use answers::{Entry, Start, Time};
pub use cache::Cached;
#[cfg(feature = "host")]
pub use folders::Folders;
#[cfg(feature = "host")]
pub use packing::pack;
pub use question::Question;

use crate::Result;

/// Files that can only be read.
pub trait Source {
    /// Fills `into` with the answer's bytes from `offset` on, and returns how many. They are fewer than
    /// fit only at the answer's end.
    fn answer(&mut self, question: &Question, offset: u64, into: &mut [u8]) -> Result<usize>;

    /// All of an answer.
    fn whole(&mut self, question: &Question) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            let (start, more) = (bytes.len(), bytes.len().max(1024));
            bytes.try_reserve(more).or(Err(crate::errno::ENOMEM))?;
            bytes.resize(start + more, 0);
            let count = self.answer(question, start as u64, &mut bytes[start..])?;
            if count < more {
                bytes.truncate(start + count);
                return Ok(bytes);
            }
        }
    }
}

/// A source with no files.
pub struct Empty;

impl Source for Empty {
    fn answer(&mut self, question: &Question, offset: u64, into: &mut [u8]) -> Result<usize> {
        let start = Start {
            folder: b"/",
            ..Start::default()
        };
        let bytes = (*question == Question::Start).then(|| start.bytes());
        Ok(piece(&bytes.unwrap_or_default(), offset, into))
    }
}

/// Copies what fits of `bytes`, from `offset` on.
pub(crate) fn piece(bytes: &[u8], offset: u64, into: &mut [u8]) -> usize {
    let rest = bytes.get(offset as usize..).unwrap_or_default();
    let count = rest.len().min(into.len());
    into[..count].copy_from_slice(&rest[..count]);
    count
}
