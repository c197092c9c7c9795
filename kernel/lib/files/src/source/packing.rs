//! Makes an [archive](super::archive) of one of the host's folders.

use std::fs::{self, Metadata};
use std::io::{Error, Result};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::vec::Vec;
use std::{format, vec};

use super::Entry;
use super::archive::{HEADER_SIZE, MAGIC, PLACE};

/// The most that the files of an archive may hold.
const MOST_BYTES: u64 = 256 << 20;
/// The most files, folders and links that it may have.
const MOST_ENTRIES: usize = 65_536;

/// All that has been found, by number, and the entries of each folder.
struct Packer {
    items: Vec<(PathBuf, Metadata, Vec<u8>)>,
    bytes: u64,
}

fn naming(path: &Path) -> impl Fn(Error) -> Error {
    move |error| Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// The archive of `folder`. It holds no dates, so the same files give the same bytes.
pub fn pack(folder: &Path) -> Result<Vec<u8>> {
    let top = folder.canonicalize()?;
    let mut packer = Packer {
        items: vec![(top.clone(), top.metadata()?, Vec::new())],
        bytes: 0,
    };
    packer.items[0].2 = packer.add(&top, &top, &PLACE.as_bytes()[1..])?;
    // All is measured before anything is read.
    let mut number = 1;
    while let Some((path, metadata, _)) = packer.items.get(number) {
        if metadata.is_dir() {
            let listed = fs::read_dir(path).and_then(|all| all.map(|it| Ok(it?.path())).collect());
            let mut paths: Vec<PathBuf> = listed.map_err(naming(path))?;
            paths.sort();
            for path in paths {
                let name = path.file_name().unwrap_or_default().as_bytes();
                let entry = packer.add(&top, &path, name).map_err(naming(&path))?;
                packer.items[number].2.extend(entry);
            }
        }
        number += 1;
    }

    let mut archive = vec![0; HEADER_SIZE + 16 * packer.items.len()];
    for (number, (path, metadata, entries)) in packer.items.iter().enumerate() {
        let start = archive.len() as u64;
        match metadata.is_file() {
            true => archive.extend(fs::read(path).map_err(naming(path))?),
            false => archive.extend(entries),
        }
        let bounds = [start, archive.len() as u64].map(u64::to_le_bytes);
        archive[HEADER_SIZE + 16 * number..][..16].copy_from_slice(bounds.as_flattened());
    }
    let header = [MAGIC, (archive.len() as u64).to_le_bytes()];
    archive[..HEADER_SIZE].copy_from_slice(header.as_flattened());
    Ok(archive)
}

impl Packer {
    /// Numbers what is at `path`, and returns its entry.
    fn add(&mut self, top: &Path, path: &Path, name: &[u8]) -> Result<Vec<u8>> {
        let (metadata, mut target) = (path.symlink_metadata()?, PathBuf::new());
        if metadata.is_symlink() {
            target = path.read_link()?;
            if !stays_inside(top, path, &target) {
                return Err(Error::other(
                    "this link is absolute or leads out of the folder; put a copy in its place",
                ));
            }
        } else if metadata.is_file() {
            self.bytes += metadata.len();
        } else if !metadata.is_dir() {
            return Err(Error::other("it is no file, folder or link"));
        }
        if self.bytes > MOST_BYTES || self.items.len() > MOST_ENTRIES {
            return Err(Error::other(format!(
                "an Image can carry at most {} MiB, in {MOST_ENTRIES} files and folders",
                MOST_BYTES >> 20
            )));
        }
        let mut bytes = Vec::new();
        let entry = Entry {
            number: self.items.len() as u64,
            mode: metadata.mode(),
            links: 1,
            size: if metadata.is_dir() { 0 } else { metadata.len() },
            name,
            target: target.as_os_str().as_bytes(),
            ..Entry::default()
        };
        entry.put(&mut bytes);
        self.items.push((path.into(), metadata, Vec::new()));
        Ok(bytes)
    }
}

/// Whether the link at `path` can be followed without leaving `top`.
fn stays_inside(top: &Path, path: &Path, target: &Path) -> bool {
    let depth = path.components().count() - top.components().count() - 1;
    let step = |depth: usize, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        _ => None,
    };
    target.components().try_fold(depth, step).is_some()
}
