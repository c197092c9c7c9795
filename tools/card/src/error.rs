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
    /// A card image cannot have this size.
    BadSize(u64),
    /// The files need a larger card than the one that was asked for.
    DoesNotFit {
        /// The size that was asked for.
        size: u64,
    },
    /// Raw bytes would lie where they cannot, for this reason.
    BadPlace(String),
    /// The GPT contradicts itself in this way.
    DamagedTable(&'static str),
    /// The image does not start with a partition table.
    NoPartitionTable,
    /// The image ends before its partitions do.
    CutOff {
        /// The size of the image.
        size: u64,
        /// The end of its last partition.
        needed: u64,
    },
    /// No partition holds FAT32.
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
            Self::BadSize(size) => write!(
                f,
                "a card has a whole number of MiB, from 64 MiB to 32 GiB, and not {size} bytes"
            ),
            Self::DoesNotFit { size } => {
                write!(f, "the contents do not fit on a card of {} MiB", size >> 20)
            }
            Self::BadPlace(reason) => f.write_str(reason),
            Self::DamagedTable(how) => write!(f, "its GPT is damaged: {how}"),
            Self::NoPartitionTable => f.write_str("it has no MBR partition table"),
            Self::CutOff { size, needed } => {
                write!(f, "it is cut off after {size} of its {needed} bytes")
            }
            Self::NotFat32 => f.write_str("it has no FAT32 partition"),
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
