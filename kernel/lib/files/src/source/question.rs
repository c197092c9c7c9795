//! What a source is asked, and the words for it on the serial line.

use alloc::vec::Vec;
use core::fmt;

/// A path is cut to this length in words. That is more than a name, which is all that is looked up.
const SPOKEN: usize = 1024;

/// A question, which names files and folders by the source's numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Question {
    /// The answer is a [`Start`](super::Start).
    Start,
    /// The answer is the folder's [`Entry`](super::Entry) of this name, or nothing.
    Probe(u64, Vec<u8>),
    /// The same for the first name of a path that the program wants to read. The rest serves to tell
    /// the user what was refused.
    Find(u64, Vec<u8>),
    /// The answer is every entry of the folder.
    List(u64),
    /// The answer is the file's bytes.
    Read(u64),
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, number, path) = match self {
            Self::Start => ("start", &0, &[][..]),
            Self::Probe(folder, name) => ("probe", folder, &name[..]),
            Self::Find(folder, path) => ("find", folder, &path[..]),
            Self::List(folder) => ("list", folder, &[][..]),
            Self::Read(file) => ("read", file, &[][..]),
        };
        write!(f, "{verb} {number:x} /")?;
        (path.iter().take(SPOKEN)).try_for_each(|&byte| write!(f, "{:02x}", u64::from(byte)))
    }
}

impl Question {
    /// The question that is displayed as `words`.
    pub fn parse(words: &str) -> Option<Self> {
        let (words, digits) = words.split_once(" /")?;
        let (verb, number) = words.split_once(' ')?;
        let number = u64::from_str_radix(number, 16).ok()?;
        let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        let path = (0..digits.len())
            .step_by(2)
            .map(byte)
            .collect::<Option<_>>()?;
        Some(match verb {
            "start" => Self::Start,
            "probe" => Self::Probe(number, path),
            "find" => Self::Find(number, path),
            "list" => Self::List(number),
            "read" => Self::Read(number),
            _ => return None,
        })
    }
}
