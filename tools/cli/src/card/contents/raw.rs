//! A file that goes on a card outside its partition: `--raw FILE@OFFSET`.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use landingpad_card::Layout;

use crate::host::size;

/// A file, and where on the card it goes.
#[derive(Clone, Debug)]
pub struct Raw {
    /// Where it is read from.
    pub path: PathBuf,
    offset: u64,
}

impl FromStr for Raw {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.rsplit_once('@');
        let (path, offset) = parts.context("it must be FILE@OFFSET, such as u-boot.bin@8K")?;
        Ok(Self {
            path: path.into(),
            offset: size::parse(offset)?,
        })
    }
}

impl Raw {
    /// Reads the file into its place in `layout`.
    pub fn add_to(&self, layout: &mut Layout) -> Result<()> {
        let (name, mut bytes) = (self.path.display().to_string(), Vec::new());
        let file = File::open(&self.path);
        let read = file.and_then(|it| it.take(Layout::MAX_RAW + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read {name}"))?;
        Ok(layout.add_raw(&name, self.offset, bytes)?)
    }
}
