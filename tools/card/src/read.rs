//! Reads the first FAT32 partition of a card image, whichever tool wrote it.
//!
//! The image is input: every cluster is checked before it is used and may be used only once, which
//! bounds the work and memory by the size of the image.

use std::io::{Read, Seek, SeekFrom};

use crate::directory::{self, ENTRY, MAX_FOLDER_ENTRIES};
use crate::mbr::{self, Partition};
use crate::volume::{END_OF_CHAIN, FIRST_CLUSTER, Volume};
use crate::{Error, MAX_DEPTH, MAX_ENTRIES, SECTOR, gpt, u32_at};

/// A card image whose folders and cluster chains have been checked.
#[derive(Debug)]
pub struct Card<R> {
    image: R,
    volume: Volume,
    files: Vec<File>,
}

/// A file on a card.
#[derive(Clone, Debug)]
pub struct File {
    /// Its path, with `/` between the parts.
    pub path: String,
    /// Its size in bytes.
    pub size: u32,
    clusters: Vec<u32>,
}

impl<R: Read + Seek> Card<R> {
    /// Reads the partition table, the FAT and every folder.
    pub fn open(mut image: R) -> Result<Self, Error> {
        let volume = first_volume(&mut image)?;
        let mut fat = vec![0; (FIRST_CLUSTER + volume.clusters()) as usize * 4];
        read_at(&mut image, volume.fat_offset(0), &mut fat)?;

        let mut card = Self {
            image,
            volume,
            files: Vec::new(),
        };
        let mut folders = vec![(String::new(), volume.root_cluster, 0)];
        let mut count = 0;
        while let Some((prefix, first, depth)) = folders.pop() {
            let damaged =
                |path: &str, how: &str| Error::Damaged(format!("{:?} {how}", format!("/{path}")));
            let clusters = take_chain(&mut fat, first).ok_or_else(|| damaged(&prefix, BROKEN))?;
            if depth > MAX_DEPTH
                || clusters.len() * volume.cluster_size() > MAX_FOLDER_ENTRIES * ENTRY
            {
                return Err(damaged(
                    &prefix,
                    "is a deeper or larger folder than the limits allow",
                ));
            }
            for listed in directory::list(&card.read_clusters(&clusters)?) {
                count += 1;
                if count > MAX_ENTRIES {
                    return Err(Error::TooManyFiles);
                }
                let (path, size) = (prefix.clone() + &listed.name, listed.size);
                if listed.is_folder {
                    folders.push((path + "/", listed.cluster, depth + 1));
                    continue;
                }
                let clusters = match size {
                    0 => Vec::new(),
                    _ => take_chain(&mut fat, listed.cluster)
                        .ok_or_else(|| damaged(&path, BROKEN))?,
                };
                if clusters.len() < (size as usize).div_ceil(volume.cluster_size()) {
                    return Err(damaged(&path, "is shorter than its stated size"));
                }
                card.files.push(File {
                    path,
                    size,
                    clusters,
                });
            }
        }
        card.files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(card)
    }

    /// The partition that was read.
    pub fn partition(&self) -> Partition {
        self.volume.partition
    }

    /// Every file, sorted by path.
    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// The file at `path`, if case is ignored.
    pub fn file(&self, path: &str) -> Option<&File> {
        let path = path.to_uppercase();
        self.files
            .iter()
            .find(|file| file.path.to_uppercase() == path)
    }

    /// The contents of the file at `path`.
    pub fn read(&mut self, path: &str) -> Result<Vec<u8>, Error> {
        let file = self
            .file(path)
            .ok_or_else(|| Error::NotFound(path.into()))?
            .clone();
        let mut bytes = self.read_clusters(&file.clusters)?;
        bytes.truncate(file.size as usize);
        Ok(bytes)
    }

    fn read_clusters(&mut self, clusters: &[u32]) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; clusters.len() * self.volume.cluster_size()];
        let mut rest = &mut bytes[..];
        for run in clusters.chunk_by(|a, b| a + 1 == *b) {
            let (part, after) = rest.split_at_mut(run.len() * self.volume.cluster_size());
            read_at(&mut self.image, self.volume.cluster_offset(run[0]), part)?;
            rest = after;
        }
        Ok(bytes)
    }
}

/// The partitions of `image`, by its MBR or its GPT: at least one, and all inside it.
pub fn partitions(image: &mut (impl Read + Seek)) -> Result<Vec<Partition>, Error> {
    let size = image.seek(SeekFrom::End(0))?;
    let mut sector = [0; SECTOR];
    if size >= SECTOR as u64 {
        read_at(image, 0, &mut sector)?;
    }
    let mut found = mbr::partitions(&sector);
    // A hybrid MBR repeats partitions of the GPT, for boot ROMs that read none.
    found.sort_by_key(|it| it.kind == Partition::GPT);
    if found.pop_if(|it| it.kind == Partition::GPT).is_some() {
        found.extend(gpt::partitions(image, size)?);
    }
    match found.iter().map(|it| it.offset() + it.size()).max() {
        None => Err(Error::NoPartitionTable),
        Some(needed) if needed > size => Err(Error::CutOff { size, needed }),
        Some(_) => Ok(found),
    }
}

fn first_volume(image: &mut (impl Read + Seek)) -> Result<Volume, Error> {
    for partition in partitions(image)? {
        let mut sector = [0; SECTOR];
        read_at(image, partition.offset(), &mut sector)?;
        match Volume::parse(partition, &sector) {
            Err(Error::NotFat32) => {}
            volume => return volume,
        }
    }
    Err(Error::NotFat32)
}

const BROKEN: &str = "has a broken or cross-linked chain of clusters";

/// Follows the chain from `cluster`, freeing each link, so that a loop or a second use meets a free
/// cluster and fails.
fn take_chain(fat: &mut [u8], mut cluster: u32) -> Option<Vec<u32>> {
    let mut chain = Vec::new();
    loop {
        if !(FIRST_CLUSTER..(fat.len() / 4) as u32).contains(&cluster) {
            return None;
        }
        chain.push(cluster);
        let link = &mut fat[cluster as usize * 4..][..4];
        cluster = u32_at(link, 0) & END_OF_CHAIN;
        link.fill(0);
        // Any of the eight highest values ends a chain.
        if cluster | 7 == END_OF_CHAIN {
            return Some(chain);
        }
    }
}

fn read_at(image: &mut (impl Read + Seek), offset: u64, bytes: &mut [u8]) -> Result<(), Error> {
    image.seek(SeekFrom::Start(offset))?;
    Ok(image.read_exact(bytes)?)
}
