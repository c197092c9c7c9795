//! An object that GCC or Clang has given counters, and its data file.

use std::ffi::CStr;
use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use landingpad_wire::coverage::{Function, Gcc, gcc_release};

const MAGIC: u32 = u32::from_be_bytes(*b"gcda");
const FUNCTION: u32 = 0x0100_0000;
const COUNTERS: u32 = 0x01a1_0000;

pub struct Object {
    /// The data file, which lies beside the compiler's notes.
    pub data: PathBuf,
    pub is_clangs: bool,
    version: u32,
    stamp: u32,
    checksum: Option<u32>,
    functions: Vec<Function>,
}

fn name_at(image: &[u8], place: u64) -> Option<PathBuf> {
    let name = CStr::from_bytes_until_nul(image.get(place as usize..)?).ok()?;
    Some(name.to_string_lossy().into_owned().into())
}

impl Object {
    /// The one whose record is at `place`. In an Image, a pointer holds a place.
    pub fn of_gcc(image: &[u8], place: u64) -> Option<Self> {
        let read = |at: u64| {
            Some(u64::from_le_bytes(
                *image.get(at as usize..)?.first_chunk()?,
            ))
        };
        let record = Gcc::read(place, read)?;
        Some(Self {
            data: name_at(image, record.name)?,
            is_clangs: false,
            version: record.version,
            stamp: record.stamp,
            checksum: record.checksum,
            functions: record.functions(read).collect(),
        })
    }

    /// The one that the `numbers` of an event begin.
    pub fn of_clang(image: &[u8], numbers: &[u64]) -> Option<Self> {
        let [name, version, stamp] = numbers.try_into().ok()?;
        Some(Self {
            data: name_at(image, name)?,
            is_clangs: true,
            version: version as u32,
            stamp: stamp as u32,
            checksum: None,
            functions: Vec::new(),
        })
    }

    /// Adds the function that the `numbers` of an event describe.
    pub fn add(&mut self, numbers: &[u64]) {
        if let &[number, lines, graph, counters, count] = numbers {
            self.functions.push(Function {
                identity: [number, lines, graph].map(|it| it as u32),
                counters,
                count,
            });
        }
    }

    /// The release of GCC whose format it has.
    pub fn release(&self) -> u32 {
        gcc_release(self.version)
    }

    /// The compiler's notes, which say what each counter stands for.
    pub fn notes(&self) -> Result<Vec<u8>> {
        let path = self.data.with_extension("gcno");
        let (name, cure) = (path.display(), "build the program again");
        let notes = fs::read(&path)
            .with_context(|| format!("cannot read {name}, which the compiler wrote; {cure}"))?;
        ensure!(
            notes.get(8..12) == Some(&self.stamp.to_le_bytes()),
            "{name} is from a later compilation than the program; {cure}"
        );
        Ok(notes)
    }

    /// Where its counters are.
    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        (self.functions.iter()).map(|it| it.counters..it.counters + 8 * it.count)
    }

    /// The data file in which each counter has what `count` gives for its place, and what it has in
    /// the `earlier` file, unless that is of another compilation.
    pub fn contents(&self, count: impl Fn(u64) -> u64, earlier: &[u8]) -> Vec<u8> {
        let bytes =
            |words: &[u32]| -> Vec<u8> { words.iter().flat_map(|it| it.to_le_bytes()).collect() };
        let mut file = bytes(&[MAGIC, self.version, self.stamp]);
        file.extend(bytes(self.checksum.as_slice()));
        let earlier = if earlier.starts_with(&file) {
            earlier
        } else {
            &[]
        };
        // GCC 12 began to give lengths in bytes.
        let length = |words: u64| words as u32 * if self.release() >= 12 { 4 } else { 1 };
        for (function, range) in self.functions.iter().zip(self.ranges()) {
            let [number, lines, graph] = function.identity;
            let head = [FUNCTION, length(3), number, lines, graph];
            let head = bytes(&[&head[..], &[COUNTERS, length(2 * function.count)]].concat());
            let old = earlier
                .get(file.len()..)
                .and_then(|it| it.strip_prefix(&*head));
            let mut old = old.unwrap_or_default().as_chunks().0.iter();
            file.extend(head);
            for place in range.step_by(8) {
                let old = old.next().map_or(0, |it| u64::from_le_bytes(*it));
                file.extend(count(place).saturating_add(old).to_le_bytes());
            }
        }
        file.extend(bytes(&[0, 0]));
        file
    }

    /// Adds the counts to the data file, as a program on a host does.
    pub fn add_to_file(&self, count: impl Fn(u64) -> u64) -> Result<()> {
        // The program may have been built on another computer, or its source compiled again.
        if self.notes().is_err() {
            return Ok(());
        }
        let add = || {
            let mut options = File::options();
            let options = options.read(true).write(true).create(true).truncate(false);
            let (mut file, mut earlier) = (options.open(&self.data)?, Vec::new());
            file.lock()?;
            file.read_to_end(&mut earlier)?;
            file.set_len(0)?;
            file.rewind()?;
            file.write_all(&self.contents(count, &earlier))
        };
        add().with_context(|| format!("cannot write {}", self.data.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_added_to_unless_it_is_of_another_compilation() {
        let object = |stamp| {
            let mut object = Object::of_clang(b"a.gcda\0", &[0, 0x3430_382a, stamp]).unwrap();
            object.add(&[0, 1, 2, 8, 2]);
            object.add(&[1, 1, 2, 64, 1]);
            object
        };
        let first = object(1).contents(|place| place, &[]);
        let sum = object(1).contents(|place| place + 1, &[]);
        assert_eq!(object(1).contents(|_| 1, &first), sum);
        let afresh = object(2).contents(|_| 1, &[]);
        assert_eq!(object(2).contents(|_| 1, &first), afresh);
    }
}
