//! The [events](crate::event) of a program that counts its lines, and where GCC keeps its counters.
//!
//! The program says at its start what only it can know, and at its end it sends its counters. The
//! host takes all else from the program's files, and so it can read the counters of a hung program
//! from outside. A place is an offset from the start of the Image.

use core::fmt;

/// The first word of each event, with the version.
const WORD: &str = "coverage/1";

/// What an event says. Numbers follow it, in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The address of the Image. It is the first event.
    Start,
    /// The place of a [`Gcc`].
    Gcc,
    /// An object of Clang's: the place of its data file's name, its version and its stamp.
    Clang,
    /// A function of that object: its number, its two checksums, and its counters' place and count.
    Function,
    /// A place, and the counters from there on. Those that are never sent are zero.
    Counts,
    /// How many events have come before this, which is the last.
    End,
}

impl Kind {
    const ALL: [(Self, &str); 6] = [
        (Self::Start, "start"),
        (Self::Gcc, "gcc"),
        (Self::Clang, "clang"),
        (Self::Function, "f"),
        (Self::Counts, "c"),
        (Self::End, "end"),
    ];
}

/// The words of an event.
pub struct Words<'a>(pub Kind, pub &'a [u64]);

impl fmt::Display for Words<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{WORD} {}", Kind::ALL[self.0 as usize].1)?;
        self.1.iter().try_for_each(|it| write!(out, " {it:x}"))
    }
}

/// The kind and the numbers in `words`, if they are those of such an event.
#[cfg(any(feature = "alloc", test))]
pub fn parse(words: &str) -> Option<(Kind, alloc::vec::Vec<u64>)> {
    let mut words = words.strip_prefix(WORD)?.strip_prefix(' ')?.split(' ');
    let name = words.next()?;
    let (kind, _) = Kind::ALL.into_iter().find(|it| it.1 == name)?;
    let numbers = words.map(|it| u64::from_str_radix(it, 16).ok());
    Some((kind, numbers.collect::<Option<_>>()?))
}

/// A function that GCC or Clang has given counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    /// Its number and its two checksums, by which `gcov` knows it.
    pub identity: [u32; 3],
    /// Where its counters are. Each has 64 bits.
    pub counters: u64,
    /// How many there are.
    pub count: u64,
}

/// The release of GCC that a format's `version` stands for: `B22*` is 12.2.
pub fn gcc_release(version: u32) -> u32 {
    match version.to_be_bytes() {
        [tens @ b'A'..=b'Z', ones, ..] => u32::from(tens - b'A') * 10 + u32::from(ones & 15),
        [ones, ..] => u32::from(ones & 15),
    }
}

/// What GCC records of one object, and passes to `__gcov_init`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gcc {
    /// That of the format.
    pub version: u32,
    /// Pairs the data file with the notes.
    pub stamp: u32,
    /// GCC has it from 12 on.
    pub checksum: Option<u32>,
    /// Where the name of the data file is.
    pub name: u64,
    address: u64,
    functions: u64,
    count: u64,
}

impl Gcc {
    /// Where the record has a word for linking it to another.
    pub const NEXT: u64 = 8;

    /// The record at `address`, in a memory whose aligned words `read` gives.
    pub fn read(address: u64, read: impl Fn(u64) -> Option<u64>) -> Option<Self> {
        let word = |index: u64| read(address.checked_add(8 * index)?);
        let (version, stamps) = (word(0)? as u32, word(2)?);
        // A slot for each kind of counter follows the name, and each release has more kinds. Only
        // the first is in use, so the count of functions is the next word that is not zero.
        let after = (5..24).find(|&index| word(index) != Some(0))?;
        Some(Self {
            version,
            stamp: stamps as u32,
            checksum: (gcc_release(version) >= 12).then_some((stamps >> 32) as u32),
            name: word(3)?,
            address,
            count: word(after)? & 0xffff_ffff,
            functions: word(after + 1)?,
        })
    }

    /// Its functions, but for those that the linker has taken from another object.
    pub fn functions(self, read: impl Fn(u64) -> Option<u64>) -> impl Iterator<Item = Function> {
        (0..self.count).filter_map(move |index| {
            let function = read(self.functions.checked_add(8 * index)?).filter(|&it| it != 0)?;
            let word = |index: u64| read(function.checked_add(8 * index)?);
            (word(0)? == self.address).then_some(Function {
                identity: [word(1)? as u32, (word(1)? >> 32) as u32, word(2)? as u32],
                count: word(3)? & 0xffff_ffff,
                counters: word(4)?,
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use alloc::string::ToString;
    use alloc::vec;
    use alloc::vec::Vec;

    use super::*;

    #[test]
    fn each_kind_of_event_is_read_back_and_no_other() {
        for (kind, _) in Kind::ALL {
            let words = Words(kind, &[0, u64::MAX]).to_string();
            assert_eq!(parse(&words), Some((kind, vec![0, u64::MAX])));
        }
        for other in ["test passed", "coverage/10 end 1", "coverage/1 end x"] {
            assert_eq!(parse(other), None);
        }
    }

    #[test]
    fn a_record_is_read_however_many_kinds_of_counter_its_release_has() {
        for (version, kinds, checksum) in [
            (b"A94*", 9, None),
            (b"B22*", 8, Some(6)),
            (b"B51*", 10, Some(6)),
        ] {
            // Three pointers, a function of this object, one of another, and the record.
            let mut memory = vec![24, 0, 64, 104, 2 << 32 | 1, 3, 4, 900, 8, 1, 1, 1, 1];
            let version = u32::from_be_bytes(*version);
            memory.extend([version.into(), 0, 6 << 32 | 5, 800, 700]);
            memory.extend(vec![0; kinds - 1].into_iter().chain([3, 0]));
            let read = |address| memory.get(address as usize / 8).copied();
            let object = Gcc::read(104, read).unwrap();
            assert_eq!((object.stamp, object.checksum), (5, checksum));
            let function = Function {
                identity: [1, 2, 3],
                counters: 900,
                count: 4,
            };
            assert_eq!(object.functions(read).collect::<Vec<_>>(), [function]);
        }
    }
}
