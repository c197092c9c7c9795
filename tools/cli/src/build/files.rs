//! `--files`: the folder that a program is given, and the archive in which an Image carries it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use landingpad_files::source::pack;

use crate::host::scratch::Scratch;

/// The file of an archive, which lasts as long as this.
pub struct Packed {
    _folder: Scratch,
    /// Where it is.
    pub path: String,
}

/// Fails unless `folder` is one.
pub fn check(folder: &Path) -> Result<()> {
    let cannot = || format!("cannot give the program {}", folder.display());
    let is_folder = folder.metadata().with_context(cannot)?.is_dir();
    ensure!(is_folder, "{}: it is not a folder", cannot());
    Ok(())
}

/// Packs `folder`.
pub fn archive(folder: &Path) -> Result<Packed> {
    let bytes =
        pack(folder).with_context(|| format!("cannot put {} into the Image", folder.display()))?;
    let scratch = Scratch::new()?;
    let path = scratch.path().join("files");
    fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    let path = path
        .to_str()
        .context("the temporary folder's path must be in UTF-8")?;
    Ok(Packed {
        path: path.into(),
        _folder: scratch,
    })
}
