//! Writes a changed copy of a tree, which the `fdt` crate cannot do.

use alloc::vec::Vec;

use crate::blob::{
    self, BEGIN_NODE, END, END_NODE, HEADER_SIZE, MAGIC, MAX_SIZE, PROPERTY, VERSION,
};
use crate::{Node, Region, Tree};

/// The oldest version whose readers can use what is written (Devicetree Specification, 5.2).
const OLDEST_COMPATIBLE_VERSION: u32 = 16;

/// Names and values.
pub type Properties<'a> = &'a [(&'a str, &'a [u8])];

/// What is to differ in a copy.
pub struct Edits<'a> {
    /// Properties for `/chosen`, in place of any of the same names.
    pub chosen: Properties<'a>,
    /// New children of `/chosen`, by name.
    pub in_chosen: &'a [(&'a str, Properties<'a>)],
    /// New children of the root.
    pub in_root: &'a [(&'a str, Properties<'a>)],
    /// Whether a node is left out, with all below it.
    pub is_dropped: &'a dyn Fn(&Node<'_>) -> bool,
}

/// A copy of `tree` in which `/chosen` has these properties, in place of any of the same names.
pub fn with_chosen(tree: Tree<'_>, chosen: Properties<'_>) -> Option<Vec<u8>> {
    let edits = Edits {
        chosen,
        in_chosen: &[],
        in_root: &[],
        is_dropped: &|_| false,
    };
    edited(tree, &edits)
}

/// A copy of `tree` with `edits`. It has no padding and no NOP tokens. `None` if it would be over the
/// limit of 2 MiB.
pub fn edited(tree: Tree<'_>, edits: &Edits<'_>) -> Option<Vec<u8>> {
    let mut writer = Writer {
        edits,
        old_strings: tree.parsed().strings_block(),
        strings: tree.parsed().strings_block().to_vec(),
        structure: Vec::new(),
        is_placed: false,
    };
    writer.node(&tree.root());
    writer.put(&[END], &[]);
    let (structure, strings) = (writer.structure, writer.strings);

    let reservations = blob::reservations(tree.as_bytes()).chain([Region::new(0, 0)]);
    let reservations = reservations.flat_map(|region| [region.base, region.size]);
    let reservations: Vec<u8> = reservations.flat_map(u64::to_be_bytes).collect();
    let structure_at = HEADER_SIZE + reservations.len();
    let strings_at = structure_at + structure.len();
    let size = strings_at + strings.len();
    let header = [
        MAGIC,
        size as u32,
        structure_at as u32,
        strings_at as u32,
        HEADER_SIZE as u32,
        VERSION,
        OLDEST_COMPATIBLE_VERSION,
        tree.parsed().header().boot_cpuid,
        strings.len() as u32,
        structure.len() as u32,
    ];
    let header = header.map(u32::to_be_bytes);
    (size <= MAX_SIZE)
        .then(|| [header.as_flattened(), &reservations, &structure, &strings].concat())
}

struct Writer<'a> {
    edits: &'a Edits<'a>,
    old_strings: &'a [u8],
    /// It starts with the old strings, so that names keep their offsets.
    strings: Vec<u8>,
    structure: Vec<u8>,
    is_placed: bool,
}

impl Writer<'_> {
    /// Recurses at most as deep as a checked tree nests.
    fn node(&mut self, node: &Node<'_>) {
        match (node.depth(), node.unit_address) {
            (0, _) => self.begin(&[]),
            (_, None) => self.begin(&[node.name()]),
            (_, Some(unit)) => self.begin(&[node.name(), "@", unit]),
        }
        // The first one that a boot would read, whatever its unit address.
        let is_chosen =
            !self.is_placed && node.depth() == 1 && node.name() == "chosen" && node.is_enabled();
        let edits = self.edits;
        if is_chosen {
            self.add(edits.chosen);
            self.is_placed = true;
        }
        for (name, value) in node.properties() {
            if !(is_chosen && edits.chosen.iter().any(|(ours, _)| *ours == name)) {
                self.property(
                    name.as_ptr().addr() - self.old_strings.as_ptr().addr(),
                    value,
                );
            }
        }
        for child in node.children().filter(|it| !(edits.is_dropped)(it)) {
            self.node(&child);
        }
        if is_chosen {
            self.add_nodes(edits.in_chosen);
        }
        if node.depth() == 0 {
            if !self.is_placed {
                self.begin(&["chosen"]);
                self.add(edits.chosen);
                self.add_nodes(edits.in_chosen);
                self.put(&[END_NODE], &[]);
            }
            self.add_nodes(edits.in_root);
        }
        self.put(&[END_NODE], &[]);
    }

    fn begin(&mut self, name: &[&str]) {
        self.put(&[BEGIN_NODE], (name.concat() + "\0").as_bytes());
    }

    fn add(&mut self, properties: Properties<'_>) {
        for (name, value) in properties {
            self.property(self.strings.len(), value);
            self.strings.extend(name.bytes().chain([0]));
        }
    }

    fn add_nodes(&mut self, nodes: &[(&str, Properties<'_>)]) {
        for (name, properties) in nodes {
            self.begin(&[name]);
            self.add(properties);
            self.put(&[END_NODE], &[]);
        }
    }

    fn property(&mut self, name_offset: usize, value: &[u8]) {
        self.put(&[PROPERTY, value.len() as u32, name_offset as u32], value);
    }

    fn put(&mut self, words: &[u32], bytes: &[u8]) {
        let out = &mut self.structure;
        out.extend(words.iter().flat_map(|word| word.to_be_bytes()));
        out.extend_from_slice(bytes);
        out.resize(out.len().next_multiple_of(4), 0);
    }
}
