//! Nodes, properties and the ways of finding them.
//!
//! The `fdt` crate reads nodes and properties. Its errors are dropped here because [`Tree::new`] has
//! ruled them out. Searches are ours, since they follow Linux on aliases, unit addresses and `status`.

use core::fmt;

use fdt::parsing::{NoPanic, unaligned::UnalignedParser};

use crate::blob::{self, MAX_DEPTH, TreeError};

type Parser<'a> = (UnalignedParser<'a>, NoPanic);
type RawNode<'a> = fdt::nodes::Node<'a, Parser<'a>>;

/// A flattened device tree whose structure has been checked.
#[derive(Clone, Copy)]
pub struct Tree<'a> {
    blob: &'a [u8],
}

impl<'a> Tree<'a> {
    /// How many bytes [`Tree::total_size`] needs.
    pub const HEADER_SIZE: usize = blob::HEADER_SIZE;

    /// The size of the tree that starts with `header`, at most 2 MiB.
    pub fn total_size(header: &[u8]) -> Result<usize, TreeError> {
        blob::total_size(header)
    }

    /// Checks the tree at the start of `bytes`, which need no alignment.
    pub fn new(bytes: &'a [u8]) -> Result<Self, TreeError> {
        blob::check(bytes).map(|blob| Self { blob })
    }

    /// The whole tree in its flattened form.
    pub fn as_bytes(self) -> &'a [u8] {
        self.blob
    }

    pub(crate) fn parsed(self) -> fdt::Fdt<'a, Parser<'a>> {
        let Ok(parsed) = fdt::Fdt::new_unaligned_fallible(self.blob) else {
            panic!("bad tree")
        };
        parsed
    }

    /// The node `/`.
    pub fn root(self) -> Node<'a> {
        use fdt::nodes::AsNode;
        let Ok(root) = self.parsed().root() else {
            panic!("bad tree")
        };
        Node::new(self, &root.as_node(), 0)
    }

    /// The node at `path`, enabled or not. The path may start with an alias, as `serial0` does,
    /// and may leave out unit addresses.
    pub fn node(self, path: &str) -> Option<Node<'a>> {
        let root = self.root();
        let (alias, rest) = split_at_byte(path, b'/');
        if path.is_empty() {
            None
        } else if alias.is_empty() {
            root.descend(rest)
        } else {
            let target = root.child("aliases")?.string(alias)?.strip_prefix('/')?;
            root.descend(target)?.descend(rest)
        }
    }

    /// The node that other nodes refer to by this number.
    pub fn node_by_phandle(self, phandle: u32) -> Option<Node<'a>> {
        Walk::new(self)
            .find(|node| node.u32("phandle").or_else(|| node.u32("linux,phandle")) == Some(phandle))
    }

    /// The enabled nodes, at any depth, that list `compatible`, in the tree's order. Nodes on a
    /// disabled bus are left out.
    pub fn find_compatible(self, compatible: &str) -> impl Iterator<Item = Node<'a>> {
        (self.enabled_nodes()).filter(move |node| node.is_compatible(compatible))
    }

    pub(crate) fn enabled_nodes(self) -> impl Iterator<Item = Node<'a>> {
        let mut walk = Walk::new(self);
        core::iter::from_fn(move || {
            loop {
                let node = walk.next()?;
                if node.is_enabled() {
                    return Some(node);
                }
                walk.skip_children();
            }
        })
    }
}

impl fmt::Debug for Tree<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tree({} bytes)", self.blob.len())
    }
}

/// A node of a [`Tree`]. It displays as its full path.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: Tree<'a>,
    raw: RawNode<'a>,
    depth: usize,
    name: &'a str,
    pub(crate) unit_address: Option<&'a str>,
}

impl<'a> Node<'a> {
    #[inline(never)]
    fn new(tree: Tree<'a>, raw: &RawNode<'a>, depth: usize) -> Self {
        let names = raw.name().map(|name| (name.name, name.unit_address));
        let (name, unit_address) = names.unwrap_or_default();
        Self {
            tree,
            raw: *raw,
            depth,
            name,
            unit_address,
        }
    }

    /// The tree that the node is part of.
    pub fn tree(&self) -> Tree<'a> {
        self.tree
    }

    /// The name without the unit address: `serial` for `serial@7e201000`.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Whether the node is a child of the root, and `path` spells its name out.
    pub(crate) fn is_at_top(&self, path: &str) -> bool {
        let names = path.strip_prefix('/').map(|name| split_at_byte(name, b'@'));
        self.depth == 1 && names == Some((self.name, self.unit_address.unwrap_or("")))
    }

    /// Every property's name and value.
    pub fn properties(&self) -> impl Iterator<Item = (&'a str, &'a [u8])> + use<'a> {
        Properties::of(self)
    }

    /// The value of the property `name`.
    #[inline(never)]
    pub fn property(&self, name: &str) -> Option<&'a [u8]> {
        self.properties()
            .find(|property| property.0 == name)
            .map(|property| property.1)
    }

    /// The value of a property that is exactly one cell.
    #[inline(never)]
    pub fn u32(&self, name: &str) -> Option<u32> {
        Some(u32::from_be_bytes(self.property(name)?.try_into().ok()?))
    }

    /// The value of a string property, or the first of a list of strings.
    #[inline(never)]
    pub fn string(&self, name: &str) -> Option<&'a str> {
        str::from_utf8(Strings(self.property(name)?).next()?).ok()
    }

    /// The strings of a property such as `compatible`. Empty if there is no such property.
    pub fn strings(&self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        Strings(self.property(name).unwrap_or_default())
            .map(|text| str::from_utf8(text).unwrap_or(""))
    }

    /// Whether any of the node's `compatible` strings is this one.
    pub fn is_compatible(&self, compatible: &str) -> bool {
        lists(self.property("compatible").unwrap_or_default(), compatible)
    }

    /// Whether the node's own `status` is absent, `okay` or `ok`.
    pub fn is_enabled(&self) -> bool {
        self.property("status").is_none_or(is_okay)
    }

    /// The nodes directly below this one, enabled or not.
    pub fn children(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        Children::of(self)
    }

    /// The child called `name`, or else the first that is called so but for its unit address.
    #[inline(never)]
    pub fn child(&self, name: &str) -> Option<Self> {
        let (base, unit) = split_at_byte(name, b'@');
        let mut loose = None;
        for child in self.children() {
            if child.name == base {
                if child.unit_address.unwrap_or("") == unit {
                    return Some(child);
                } else if unit.is_empty() && loose.is_none() {
                    loose = Some(child);
                }
            }
        }
        loose
    }

    /// The node above this one. The root has none.
    #[inline(never)]
    pub fn parent(&self) -> Option<Self> {
        let depth = self.depth.checked_sub(1)?;
        if let Some(raw) = self.raw.parent() {
            return Some(Self::new(self.tree, &raw, depth));
        }
        // `fdt` remembers one level only. A node's ancestor is the last node of that depth that
        // starts before it.
        let mut ancestor = self.tree.root();
        while ancestor.depth < depth {
            for child in ancestor.children() {
                if child.position() > self.position() {
                    break;
                }
                ancestor = child;
            }
        }
        Some(ancestor)
    }

    /// Orders the nodes below the root as the blob does. `fdt`'s own node ids overflow when the
    /// strings block comes first.
    pub(crate) fn position(&self) -> usize {
        self.name().as_ptr().addr()
    }

    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    fn descend(mut self, mut path: &str) -> Option<Self> {
        while !path.is_empty() {
            let name;
            (name, path) = split_at_byte(path, b'/');
            if !name.is_empty() {
                self = self.child(name)?;
            }
        }
        Some(self)
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self.tree.blob, other.tree.blob)
            && self.depth == other.depth
            && (self.depth == 0 || self.position() == other.position())
    }
}

impl Eq for Node<'_> {}

impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(parent) = self.parent() else {
            return f.write_str("/");
        };
        if parent.depth > 0 {
            parent.fmt(f)?;
        }
        match (self.name, self.unit_address) {
            (name, Some(unit)) => write!(f, "/{name}@{unit}"),
            (name, None) => write!(f, "/{name}"),
        }
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A named type whose `next` is not inlined, so that the image holds one copy of `fdt`'s parser.
struct Properties<'a>(Option<fdt::nodes::NodePropertiesIter<'a, Parser<'a>>>);

impl<'a> Properties<'a> {
    #[inline(never)]
    fn of(node: &Node<'a>) -> Self {
        Self(node.raw.properties().ok().map(|list| list.iter()))
    }
}

impl<'a> Iterator for Properties<'a> {
    type Item = (&'a str, &'a [u8]);

    #[inline(never)]
    fn next(&mut self) -> Option<Self::Item> {
        let property = self.0.as_mut()?.next()?.ok()?;
        Some((property.name, property.value))
    }
}

/// A named type for the same reason as [`Properties`].
struct Children<'a> {
    tree: Tree<'a>,
    raw: Option<fdt::nodes::NodeChildrenIter<'a, Parser<'a>>>,
    depth: usize,
}

impl<'a> Children<'a> {
    #[inline(never)]
    fn of(node: &Node<'a>) -> Self {
        Self {
            tree: node.tree,
            raw: node.raw.children().ok().map(|list| list.iter()),
            depth: node.depth + 1,
        }
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = Node<'a>;

    #[inline(never)]
    fn next(&mut self) -> Option<Node<'a>> {
        let raw = self.raw.as_mut()?.next()?.ok()?;
        Some(Node::new(self.tree, &raw, self.depth))
    }
}

/// Every node below the root, each before its children.
struct Walk<'a> {
    levels: [Option<Children<'a>>; MAX_DEPTH + 1],
    depth: usize,
}

impl<'a> Walk<'a> {
    fn new(tree: Tree<'a>) -> Self {
        let mut levels = [const { None }; MAX_DEPTH + 1];
        levels[0] = Some(Children::of(&tree.root()));
        Self { levels, depth: 0 }
    }

    /// Leaves out what is below the node returned last.
    fn skip_children(&mut self) {
        self.depth -= 1;
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = Node<'a>;

    fn next(&mut self) -> Option<Node<'a>> {
        loop {
            if let Some(node) = self.levels[self.depth].as_mut()?.next() {
                self.depth += 1;
                self.levels[self.depth] = Some(Children::of(&node));
                return Some(node);
            }
            self.depth = self.depth.checked_sub(1)?;
        }
    }
}

/// The strings of a NUL-separated list.
pub(crate) struct Strings<'a>(pub &'a [u8]);

impl<'a> Iterator for Strings<'a> {
    type Item = &'a [u8];

    #[inline(never)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (text, rest) = self.0.split_at(self.0.iter().position(|&byte| byte == 0)?);
        self.0 = rest.get(1..)?;
        Some(text)
    }
}

/// Whether a NUL-separated list holds `text`.
#[inline(never)]
pub(crate) fn lists(list: &[u8], text: &str) -> bool {
    Strings(list).any(|entry| entry == text.as_bytes())
}

pub(crate) fn is_okay(status: &[u8]) -> bool {
    lists(status, "okay") || lists(status, "ok")
}

/// What stands before and behind the first `separator`, an ASCII character.
#[inline(never)]
pub(crate) fn split_at_byte(text: &str, separator: u8) -> (&str, &str) {
    let at = text
        .bytes()
        .position(|byte| byte == separator)
        .unwrap_or(text.len());
    (
        text.get(..at).unwrap_or(""),
        text.get(at + 1..).unwrap_or(""),
    )
}
