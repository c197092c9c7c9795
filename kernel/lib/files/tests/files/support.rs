use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use landingpad_files::Result;
use landingpad_files::linux::{O_CREAT, O_RDONLY, O_TRUNC, O_WRONLY};
use landingpad_files::source::{Folders, Source, Start, Time};
use landingpad_files::tree::{At, Surroundings, Tree};

pub const CAPACITY: u64 = 1 << 20;

pub fn tree_of(source: impl Source + 'static) -> Tree {
    let surroundings = Surroundings {
        capacity: CAPACITY,
        now: Time::default,
        entropy: |_| false,
    };
    Tree::new(Box::new(source), surroundings).unwrap()
}

/// Serves `readable` to `user`, who works in `folder`.
pub fn folders(readable: &Path, folder: &Path, user: u32) -> Folders {
    let start = Start {
        user,
        folder: folder.as_os_str().as_bytes(),
        ..Start::default()
    };
    let mut folders = Folders::new(&start).unwrap();
    folders.allow(readable).unwrap();
    folders
}

pub fn at(path: &str) -> At<'_> {
    At::new(path.as_bytes())
}

pub fn read(tree: &mut Tree, path: &str) -> Result<Vec<u8>> {
    let (handle, mut bytes) = (tree.open(at(path), O_RDONLY, 0)?, vec![0; 1 << 16]);
    let count = tree.read(handle, None, &mut bytes);
    tree.close(handle);
    Ok(bytes[..count?].into())
}

pub fn write(tree: &mut Tree, path: &str, bytes: &[u8]) -> Result<usize> {
    let handle = tree.open(at(path), O_WRONLY | O_CREAT | O_TRUNC, 0o644)?;
    let count = tree.write(handle, None, bytes);
    tree.close(handle);
    count
}

pub fn names(tree: &mut Tree, path: &str) -> Result<Vec<String>> {
    let (handle, mut names) = (tree.open(at(path), O_RDONLY, 0)?, Vec::new());
    let listed = tree.list(handle, &mut |entry, _| {
        names.push(String::from_utf8_lossy(&entry.name).into_owned());
        true
    });
    tree.close(handle);
    names.retain(|name| name != "." && name != "..");
    listed.map(|()| names)
}

/// Fills `folder` with a folder, a file of several pages that has two names, and links.
pub fn populate(folder: &Path) {
    fs::create_dir_all(folder.join("a/b")).unwrap();
    let bytes: Vec<u8> = (0..10_000_u32).map(|it| (it % 251) as u8).collect();
    fs::write(folder.join("b"), bytes).unwrap();
    fs::hard_link(folder.join("b"), folder.join("a/a")).unwrap();
    fs::write(folder.join("a/b/é c"), "short").unwrap();
    symlink("a/b", folder.join("é c")).unwrap();
}

/// All that is in `folder`, with its mode and its bytes or its target.
pub fn snapshot(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
        let metadata = path.symlink_metadata().unwrap();
        let bytes = match path.read_link() {
            Ok(target) => target.as_os_str().as_bytes().into(),
            Err(_) => fs::read(&path).unwrap_or_default(),
        };
        if metadata.is_dir() {
            all.extend(snapshot(&path));
        }
        all.insert(path, (metadata.mode(), bytes));
    }
    all
}
