//! Writing the user's output files.

use std::fs::File;
use std::io::Write;
use std::path::{self, Path};

use anyhow::{Context, Result, ensure};

/// Writes `bytes` to `path`, which afterwards holds either all of them or what it held before.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    write_whole_with(path, |file| Ok(file.write_all(bytes)?))
}

/// Has `fill` write a new file, which takes the place of `path` only if that succeeds.
pub fn write_whole_with<T>(path: &Path, fill: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    let write = || {
        // Renaming would put a file in the place of a device or a pipe.
        ensure!(!path.exists() || path.is_file(), "it is not a regular file");
        let path = path.canonicalize().or_else(|_| path::absolute(path))?;
        let mut draft = tempfile::Builder::new();
        #[cfg(unix)]
        draft.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut draft = draft.tempfile_in(path.parent().context("it names no file")?)?;
        let result = fill(draft.as_file_mut())?;
        draft.persist(&path)?;
        anyhow::Ok(result)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
