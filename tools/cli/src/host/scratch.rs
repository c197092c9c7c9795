//! Temporary folders that outlive neither their use nor an interruption.
//!
//! Nothing can be done on SIGKILL or a power cut. So a folder is locked while it is in use, and
//! whoever makes the next one in the same place removes those that nobody holds.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};

use crate::host::signals::Undo;

const PREFIX: &str = ".landingpad-scratch-";

/// A folder that is removed when this is dropped, unless it has been renamed.
pub struct Scratch {
    path: PathBuf,
    _removal: Undo,
    /// Some file systems cannot lock a folder. Nothing is swept there either.
    _lock: Option<File>,
}

impl Scratch {
    /// A new folder in the system's place for temporary files.
    pub fn new() -> Result<Self> {
        Self::inside(&env::temp_dir())
    }

    /// A new folder in `parent`.
    pub fn inside(parent: &Path) -> Result<Self> {
        let _ = sweep(parent);
        let made = Undo::after(|| {
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
            let path = folder.keep();
            Ok((path.clone(), move || remove(&path)))
        });
        let (path, removal) =
            made.with_context(|| format!("cannot make a folder in {}", parent.display()))?;
        Ok(Self {
            _lock: File::open(&path).ok().filter(|file| file.lock().is_ok()),
            _removal: removal,
            path,
        })
    }

    /// Whether `path` lies in such a folder.
    pub fn holds(path: &Path) -> bool {
        (path.iter()).any(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

fn remove(folder: &Path) {
    // After a signal, another thread or a child may still be adding files.
    for _ in 0..100 {
        match fs::remove_dir_all(folder) {
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => {}
            _ => return,
        }
    }
}

fn sweep(parent: &Path) -> io::Result<()> {
    for entry in fs::read_dir(parent)? {
        let entry = entry?;
        let name = entry.file_name();
        if name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            // An empty one may be so new that its owner has yet to lock it.
            && fs::read_dir(entry.path()).is_ok_and(|mut files| files.next().is_some())
            && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            remove(&entry.path());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_dead_process_left_is_swept() {
        let parent = tempfile::tempdir().unwrap();
        let live = Scratch::inside(parent.path()).unwrap();
        let [dead, other] = [PREFIX, "other"].map(|name| parent.path().join(format!("{name}1")));
        for folder in [live.path(), &dead, &other] {
            fs::create_dir_all(folder.join("contents")).unwrap();
        }
        drop(Scratch::inside(parent.path()).unwrap());
        assert!(live.path().exists() && other.exists() && !dead.exists());
        drop(live);
        assert_eq!(fs::read_dir(&parent).unwrap().count(), 1);
    }
}
