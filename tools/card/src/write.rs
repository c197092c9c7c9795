//! Lays the files out and writes the image.

use std::io::{Seek, SeekFrom, Write};

use crate::contents::{Body, Contents, Node};
use crate::directory::{self, ENTRY};
use crate::volume::{END_OF_CHAIN, FIRST_CLUSTER, LABEL, MEDIA, Volume};
use crate::{Error, Layout};

/// Left free at the end: room to edit `config.txt`, and older EEPROMs misread the last cluster.
const SPARE: usize = 4 << 20;

impl Contents {
    /// Writes the smallest image that holds the files, and returns its size.
    ///
    /// `out` must be empty. Unused space is skipped, so a file comes out sparse.
    pub fn write(&self, out: &mut (impl Write + Seek)) -> Result<u64, Error> {
        self.write_as(&Layout::default(), out)
    }

    /// The same, with this `layout`.
    pub fn write_as(&self, layout: &Layout, out: &mut (impl Write + Seek)) -> Result<u64, Error> {
        let fitting = layout.sizes().into_iter().find_map(|size| {
            let volume = Volume::for_image(layout.start(), size)?;
            let lengths: Vec<_> = self
                .nodes
                .iter()
                .map(|node| node.clusters(&volume))
                .collect();
            let needed = lengths.iter().sum::<usize>() + SPARE / volume.cluster_size();
            (needed <= volume.clusters() as usize).then_some((size, volume, lengths))
        });
        let (size, volume, lengths) = fitting.ok_or_else(|| layout.too_small())?;

        let mut fat = vec![END_OF_CHAIN & !0xFF | u32::from(MEDIA), END_OF_CHAIN];
        let starts: Vec<_> = lengths
            .iter()
            .map(|&length| allocate(&mut fat, length))
            .collect();
        let used = fat.len() as u32 - FIRST_CLUSTER;
        let fat: Vec<_> = fat.into_iter().flat_map(u32::to_le_bytes).collect();

        let mut write_at = |offset: u64, bytes: &[u8]| {
            out.seek(SeekFrom::Start(offset))?;
            out.write_all(bytes)
        };
        let id = self.fingerprint();
        write_at(0, &volume.partition.table(id))?;
        for (_, offset, bytes) in &layout.raw {
            write_at(*offset, bytes)?;
        }
        write_at(volume.partition.offset(), &volume.header(id, used))?;
        for copy in 0..volume.fats {
            write_at(volume.fat_offset(copy), &fat)?;
        }
        for (index, node) in self.nodes.iter().enumerate() {
            let offset = || volume.cluster_offset(starts[index]);
            match &node.body {
                Body::File(bytes) if bytes.is_empty() => {}
                Body::File(bytes) => write_at(offset(), bytes)?,
                Body::Folder { children, .. } => {
                    write_at(offset(), &self.folder(index, children, &starts))?;
                }
            }
        }
        write_at(size - 1, &[0])?;
        Ok(size)
    }

    /// The entries of the folder that is node `index`.
    fn folder(&self, index: usize, children: &[usize], starts: &[u32]) -> Vec<u8> {
        let mut bytes = Vec::new();
        if index == 0 {
            bytes.extend(directory::entry(&LABEL, directory::LABEL, 0, 0));
        } else {
            // `..` refers to the root as cluster 0, wherever it is.
            let parent = self.nodes[index].parent;
            let above = if parent == 0 { 0 } else { starts[parent] };
            for (name, cluster) in [(".", starts[index]), ("..", above)] {
                let short = directory::pad(name.as_bytes(), b"");
                bytes.extend(directory::entry(&short, directory::FOLDER, cluster, 0));
            }
        }
        let names: Vec<_> = children
            .iter()
            .map(|&child| &*self.nodes[child].name)
            .collect();
        for (&child, short) in children.iter().zip(directory::short_names(&names)) {
            let node = &self.nodes[child];
            let (attributes, size) = match &node.body {
                Body::File(bytes) => (directory::FILE, bytes.len() as u32),
                Body::Folder { .. } => (directory::FOLDER, 0),
            };
            bytes.extend(directory::long_name(&node.name, &short));
            bytes.extend(directory::entry(&short, attributes, starts[child], size));
        }
        bytes
    }

    /// The disk's and the volume's serial number, by which systems tell cards apart: an FNV-1a
    /// hash, since the standard library's hashers may change between Rust releases.
    fn fingerprint(&self) -> u32 {
        let mut hash = 0x811C_9DC5_u32;
        for node in &self.nodes {
            let data: &[u8] = if let Body::File(bytes) = &node.body {
                bytes
            } else {
                &[]
            };
            for part in [node.name.as_bytes(), data] {
                for &byte in part {
                    hash = (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
                }
            }
        }
        hash
    }
}

impl Node {
    fn clusters(&self, volume: &Volume) -> usize {
        let size = match &self.body {
            Body::File(bytes) => bytes.len(),
            Body::Folder { entries, .. } => (entries + 1) * ENTRY,
        };
        size.div_ceil(volume.cluster_size())
    }
}

/// Appends a chain of `length` consecutive clusters, and returns the first; 0 for an empty chain.
fn allocate(fat: &mut Vec<u32>, length: usize) -> u32 {
    if length == 0 {
        return 0;
    }
    let first = fat.len() as u32;
    fat.extend((first + 1..first + length as u32).chain([END_OF_CHAIN]));
    first
}
