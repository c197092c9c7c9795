//! The bytes of a source's answers. Numbers are little-endian, and a `u16` of length precedes each text.

use alloc::vec::Vec;

/// A date, as `struct timespec` has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Time {
    /// Since 1970.
    pub seconds: i64,
    /// Less than a second's worth.
    pub nanoseconds: u32,
}

/// Who the program is, and where it starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Start<'a> {
    /// Its user. Any but 0 is held to the permissions of a file's owner.
    pub user: u32,
    /// Its group.
    pub group: u32,
    /// The path of its working directory.
    pub folder: &'a [u8],
    /// The path of its own file, or nothing.
    pub program: &'a [u8],
}

/// A file, a folder or a symbolic link in a folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Entry<'a> {
    /// The source's number for it. The names of one file share that.
    pub number: u64,
    /// Its kind and its permissions, as in `st_mode`.
    pub mode: u32,
    /// How many names it has.
    pub links: u32,
    /// Its length.
    pub size: u64,
    /// When it was last written.
    pub modified: Time,
    /// Its name in the folder.
    pub name: &'a [u8],
    /// Where a symbolic link leads.
    pub target: &'a [u8],
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn take_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = u16::from_le_bytes(take(bytes)?);
    bytes.split_off(..len.into())
}

fn put_text(bytes: &mut Vec<u8>, text: &[u8]) {
    bytes.extend((text.len() as u16).to_le_bytes());
    bytes.extend(text);
}

impl<'a> Start<'a> {
    /// Reads it from a whole answer.
    pub fn parse(mut bytes: &'a [u8]) -> Option<Self> {
        Some(Self {
            user: u32::from_le_bytes(take(&mut bytes)?),
            group: u32::from_le_bytes(take(&mut bytes)?),
            folder: take_text(&mut bytes)?,
            program: take_text(&mut bytes)?,
        })
    }

    /// The answer.
    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        bytes.extend(self.user.to_le_bytes());
        bytes.extend(self.group.to_le_bytes());
        put_text(&mut bytes, self.folder);
        put_text(&mut bytes, self.program);
        bytes
    }
}

impl<'a> Entry<'a> {
    /// Takes one off the front of `bytes`.
    pub fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        Some(Self {
            number: u64::from_le_bytes(take(bytes)?),
            mode: u32::from_le_bytes(take(bytes)?),
            links: u32::from_le_bytes(take(bytes)?),
            size: u64::from_le_bytes(take(bytes)?),
            modified: Time {
                seconds: i64::from_le_bytes(take(bytes)?),
                nanoseconds: u32::from_le_bytes(take(bytes)?),
            },
            name: take_text(bytes)?,
            target: take_text(bytes)?,
        })
    }

    /// Adds it to an answer.
    pub fn put(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.number.to_le_bytes());
        bytes.extend(self.mode.to_le_bytes());
        bytes.extend(self.links.to_le_bytes());
        bytes.extend(self.size.to_le_bytes());
        bytes.extend(self.modified.seconds.to_le_bytes());
        bytes.extend(self.modified.nanoseconds.to_le_bytes());
        put_text(bytes, self.name);
        put_text(bytes, self.target);
    }
}
