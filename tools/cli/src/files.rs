//! Writing the user's output files.

use std::io::Write;
use std::path::{self, Path};

use anyhow::{Context, Result, ensure};

/// Writes `bytes` to `path`, which afterwards holds either all of them or what it held before.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        // Renaming would put a file in the place of a device or a pipe.
        ensure!(!path.exists() || path.is_file(), "it is not a regular file");
        let path = path.canonicalize().or_else(|_| path::absolute(path))?;
        let mut draft = tempfile::Builder::new();
        #[cfg(unix)]
        draft.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut draft = draft.tempfile_in(path.parent().context("it names no file")?)?;
        draft.write_all(bytes)?;
        draft.persist(&path)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
