//! What can go wrong with a card.

use std::{fmt, io};

use crate::{MAX_CONTENTS, MAX_ENTRIES};

/// Why a card cannot be written or read.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The image could not be read or written.
    Io(io::Error),
    /// FAT cannot store this path.
    BadName {
        /// The path on the card.
        path: String,
        /// The rule that it breaks.
        reason: String,
    },
    /// The card already has something at this path, if case is ignored.
    Duplicate(String),
    /// The files are more than a card image holds.
    TooLarge,
    /// There are more files and folders than the limit.
    TooManyFiles,
    /// This folder has more names than FAT allows.
    FolderFull(String),
    /// The image does not start with a partition table.
    NoPartitionTable,
    /// The image ends before its partitions do.
    CutOff {
        /// The size of the image.
        size: u64,
        /// The end of its last partition.
        needed: u64,
    },
    /// The first partition holds something other than FAT32.
    NotFat32,
    /// The file system contradicts itself in this way.
    Damaged(String),
    /// The card has no file at this path.
    NotFound(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::BadName { path, reason } => write!(f, "FAT cannot store {path:?}: {reason}"),
            Self::Duplicate(path) => write!(f, "the card already has {path:?} (FAT ignores case)"),
            Self::TooLarge => {
                write!(
                    f,
                    "the files exceed the limit of {} MiB",
                    MAX_CONTENTS >> 20
                )
            }
            Self::TooManyFiles => write!(f, "there are more than {MAX_ENTRIES} files and folders"),
            Self::FolderFull(path) => {
                write!(
                    f,
                    "the folder of {path:?} has more names than FAT can store"
                )
            }
            Self::NoPartitionTable => f.write_str("it has no MBR partition table"),
            Self::CutOff { size, needed } => {
                write!(f, "it is cut off after {size} of its {needed} bytes")
            }
            Self::NotFat32 => f.write_str("its first partition is not FAT32"),
            Self::Damaged(how) => write!(f, "its file system is damaged: {how}"),
            Self::NotFound(path) => write!(f, "the card has no {path:?}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
