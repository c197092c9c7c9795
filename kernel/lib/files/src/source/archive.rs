//! A folder that is packed into an Image.
//!
//! An archive holds the answers of a source. It begins with [`MAGIC`] and a `u64` of its length. Then come two
//! `u64` for each number, which bound the bytes of that file, or the entries of that folder. Those follow.

use super::{Entry, Question, Source, Start, piece};
use crate::Result;
use crate::errno::EIO;

/// The first bytes, of which the last is the version.
pub const MAGIC: [u8; 8] = *b"LPFILES1";
/// The length of those and of the archive's own.
pub const HEADER_SIZE: usize = 16;
/// Where the program finds the folder, which is its working directory.
pub const PLACE: &str = "/files";

/// The bytes of an archive.
pub struct Archive<'a>(pub &'a [u8]);

impl<'a> Archive<'a> {
    fn word(&self, offset: usize) -> Option<usize> {
        Some(u64::from_le_bytes(*self.0.get(offset..)?.first_chunk()?) as usize)
    }

    /// The length of all of it, for which the header is enough.
    pub fn size(&self) -> Option<usize> {
        self.word(MAGIC.len())
            .filter(|_| self.0.starts_with(&MAGIC))
    }

    fn item(&self, number: u64) -> Option<&'a [u8]> {
        let at = HEADER_SIZE + 16 * usize::try_from(u32::try_from(number).ok()?).ok()?;
        self.0.get(self.word(at)?..self.word(at + 8)?)
    }

    /// The entry for the first name of `path`, or nothing.
    fn find(&self, folder: u64, path: &[u8]) -> Option<&'a [u8]> {
        let (mut rest, name) = (self.item(folder)?, path.split(|&it| it == b'/').next()?);
        while let before @ [_, ..] = rest {
            if Entry::take(&mut rest)?.name == name {
                return before.get(..before.len() - rest.len());
            }
        }
        Some(rest)
    }
}

impl Source for Archive<'_> {
    fn answer(&mut self, question: &Question, offset: u64, into: &mut [u8]) -> Result<usize> {
        let bytes = match question {
            Question::Start => &Start {
                folder: PLACE.as_bytes(),
                ..Start::default()
            }
            .bytes(),
            Question::Probe(folder, path) | Question::Find(folder, path) => {
                self.find(*folder, path).ok_or(EIO)?
            }
            Question::List(number) | Question::Read(number) => self.item(*number).ok_or(EIO)?,
        };
        Ok(piece(bytes, offset, into))
    }
}
