//! The files for a card, checked as they are added.

use std::collections::HashMap;

use crate::directory::{self, MAX_FOLDER_ENTRIES};
use crate::{Error, MAX_DEPTH, MAX_ENTRIES};

/// How many bytes of files a card may hold.
pub const MAX_CONTENTS: u64 = 1 << 30;

/// The files to put on a card. They are stored in the order in which they are added.
#[derive(Debug)]
pub struct Contents {
    /// The root folder comes first, and every other node after its folder.
    pub(crate) nodes: Vec<Node>,
    /// Each node by its upper-case path.
    index: HashMap<String, usize>,
    bytes: u64,
}

#[derive(Debug)]
pub(crate) struct Node {
    pub name: String,
    pub parent: usize,
    pub body: Body,
}

#[derive(Debug)]
pub(crate) enum Body {
    File(Vec<u8>),
    Folder {
        children: Vec<usize>,
        entries: usize,
    },
}

impl Default for Contents {
    fn default() -> Self {
        // The root's one entry is the volume's label.
        let body = Body::Folder {
            children: Vec::new(),
            entries: 1,
        };
        let root = Node {
            name: String::new(),
            parent: 0,
            body,
        };
        Self {
            nodes: vec![root],
            index: HashMap::new(),
            bytes: 0,
        }
    }
}

impl Contents {
    /// Adds a file at `path`, whose parts are separated by `/`, and any folders that it needs.
    pub fn add(&mut self, path: &str, bytes: Vec<u8>) -> Result<(), Error> {
        let too_deep = path.matches('/').count() > MAX_DEPTH;
        let fault = too_deep.then(|| format!("it is more than {MAX_DEPTH} folders deep"));
        if let Some(reason) = fault.or_else(|| path.split('/').find_map(directory::fault_in)) {
            return Err(Error::BadName {
                path: path.into(),
                reason,
            });
        }
        let size = bytes.len() as u64;
        if size > self.room() {
            return Err(Error::TooLarge);
        }
        let mut parent = 0;
        for (end, _) in path.match_indices('/') {
            parent = match self.index.get(&path[..end].to_uppercase()) {
                Some(&folder) => folder,
                // A folder starts with the entries `.` and `..`.
                None => {
                    let body = Body::Folder {
                        children: Vec::new(),
                        entries: 2,
                    };
                    self.insert(parent, &path[..end], body)?
                }
            };
        }
        self.insert(parent, path, Body::File(bytes))?;
        self.bytes += size;
        Ok(())
    }

    /// Whether there is a file or folder at `path`, if case is ignored.
    pub fn has(&self, path: &str) -> bool {
        self.index.contains_key(&path.to_uppercase())
    }

    /// How many more bytes may be added.
    pub fn room(&self) -> u64 {
        MAX_CONTENTS - self.bytes
    }

    fn insert(&mut self, parent: usize, path: &str, body: Body) -> Result<usize, Error> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let id = self.nodes.len();
        if self.has(path) {
            return Err(Error::Duplicate(path.into()));
        }
        if id > MAX_ENTRIES {
            return Err(Error::TooManyFiles);
        }
        let Body::Folder { children, entries } = &mut self.nodes[parent].body else {
            return Err(Error::Duplicate(folder.into()));
        };
        // One entry stays free, to mark the end of the folder.
        if *entries + directory::entries_for(name) >= MAX_FOLDER_ENTRIES {
            return Err(Error::FolderFull(path.into()));
        }
        *entries += directory::entries_for(name);
        children.push(id);
        self.index.insert(path.to_uppercase(), id);
        self.nodes.push(Node {
            name: name.into(),
            parent,
            body,
        });
        Ok(id)
    }
}
