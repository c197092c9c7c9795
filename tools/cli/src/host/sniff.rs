//! Names the files that people give in the place of a tree, a program or a card image.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail, ensure};

/// Every kind of file shows what it is within this, even source behind a long licence.
const HEAD_SIZE: u64 = 64 << 10;

/// Each format's first bytes, its name, and the command that unpacks it.
const PACKED: [(&[u8], &str, &str); 5] = [
    (b"\x1f\x8b", "compressed with gzip", "gunzip"),
    (b"\xfd7zXZ\0", "compressed with xz", "unxz"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd", "unzstd"),
    (b"BZh", "compressed with bzip2", "bunzip2"),
    (b"PK\x03\x04", "a zip archive", "unzip"),
];

/// Opens `path` and reads its first bytes. The file is left just behind them. A launcher's script
/// is passed over.
pub fn open(path: &Path) -> Result<(File, Vec<u8>)> {
    ensure!(!path.metadata()?.is_dir(), "it is a folder");
    let (file, mut head) = (File::open(path)?, Vec::new());
    (&file).take(HEAD_SIZE).read_to_end(&mut head)?;
    ensure!(!head.is_empty(), "it is empty");
    head.drain(..super::launcher::script_size(&head));
    Ok((file, head))
}

/// Whether `head` starts a disk with a partition table.
pub fn is_card(head: &[u8]) -> bool {
    head.get(510..512) == Some(b"\x55\xaa")
}

/// Fails, with the cure, if `head` starts a compressed file or an archive.
pub fn refuse_packed(head: &[u8]) -> Result<()> {
    match PACKED.iter().find(|(magic, ..)| head.starts_with(magic)) {
        Some((_, what, tool)) => bail!("it is {what}; unpack it first, with `{tool}`"),
        None => Ok(()),
    }
}

/// For a file that is not what was wanted: fails, with the cure, if it is packed or is a tree's source.
pub fn refuse(path: &Path, head: &[u8]) -> Result<()> {
    refuse_packed(head)?;
    // Linux's sources often leave the version line to a file that they include.
    let extension = path.extension().unwrap_or_default();
    let named = ["dts", "dtsi", "dtso"]
        .iter()
        .any(|name| extension == *name);
    ensure!(
        !named && !head.windows(9).any(|window| window == b"/dts-v1/;"),
        "it is device tree source; compile it with `dtc -I dts -O dtb`"
    );
    Ok(())
}
