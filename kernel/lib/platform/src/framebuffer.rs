//! Where a screen's pixels are: as a tree says, or as a Raspberry Pi's firmware gives them out.

use crate::mailbox::Tag;
use crate::{Node, Region, Tree};

/// The tag that asks for the memory.
pub const ALLOCATE: u32 = 0x4_0001;
const GET_PHYSICAL_SIZE: u32 = 0x4_0003;
const GET_DEPTH: u32 = 0x4_0005;
const GET_PITCH: u32 = 0x4_0008;
const SET_PHYSICAL_SIZE: u32 = 0x4_8003;
const SET_VIRTUAL_SIZE: u32 = 0x4_8004;
const SET_DEPTH: u32 = 0x4_8005;
const SET_PIXEL_ORDER: u32 = 0x4_8006;
const SET_ALPHA_MODE: u32 = 0x4_8007;
const SET_VIRTUAL_OFFSET: u32 = 0x4_8009;

/// The order in which a pixel's first byte is blue.
const BGR: u32 = 0;
const ALPHA_IGNORED: u32 = 2;
/// The top two bits of a VideoCore address choose its cache, and are no part of the place.
const PHYSICAL: u32 = 0x3fff_ffff;

/// A screen's size in pixels, and the bits of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    /// The width and the height.
    pub size: [u32; 2],
    /// The bits of a pixel.
    pub depth: u32,
}

impl Mode {
    /// What a Pi's firmware shows now. `ask` sends it a message. With no display, a size is zero.
    pub fn of_pi<E>(ask: impl FnOnce(&mut [Tag<'_>]) -> Result<(), E>) -> Result<Self, E> {
        let (mut size, mut depth) = ([0; 2], [0]);
        ask(&mut [
            Tag::question(GET_PHYSICAL_SIZE, &mut size),
            Tag::question(GET_DEPTH, &mut depth),
        ])?;
        let [depth] = depth;
        Ok(Self { size, depth })
    }
}

/// Rows of pixels in physical memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framebuffer {
    /// Where they are.
    pub memory: Region,
    /// How many there are, and how large.
    pub mode: Mode,
    /// The bytes from one row to the next.
    pub pitch: u32,
}

impl Framebuffer {
    /// The first enabled `simple-framebuffer` that [is sound](Self::is_sound).
    pub fn in_tree(tree: Tree<'_>) -> Option<Self> {
        (tree.find_compatible("simple-framebuffer")).find_map(|node| Self::from_node(&node))
    }

    fn from_node(node: &Node<'_>) -> Option<Self> {
        let memory = match node.u32("memory-region") {
            Some(phandle) => node.tree().node_by_phandle(phandle)?.reg(0),
            None => node.reg(0),
        };
        // A format gives the bits of each channel, as `a8r8g8b8` and `r5g6b5` do.
        let channels = node.string("format")?.as_bytes();
        let bits = |digits: &[u8]| {
            let digits = digits.iter().take(2);
            digits.fold(0, |sum, digit| 10 * sum + u32::from(digit - b'0'))
        };
        let depth = channels
            .split(|byte| !byte.is_ascii_digit())
            .map(bits)
            .sum();
        let size = [node.u32("width")?, node.u32("height")?];
        let found = Self {
            memory: memory?,
            mode: Mode { size, depth },
            pitch: node.u32("stride")?,
        };
        found.is_sound().then_some(found)
    }

    /// Asks a Pi's firmware for `mode`, in place of what it showed. The answer may be another mode,
    /// or not be sound. It comes with whether a pixel's first byte is blue.
    pub fn from_pi<E>(
        mode: Mode,
        ask: impl FnOnce(&mut [Tag<'_>]) -> Result<(), E>,
    ) -> Result<(Self, bool), E> {
        let (mut size, mut depth, mut order) = (mode.size, [mode.depth], [BGR]);
        // The first word is the alignment that is asked for.
        let (mut place, mut pitch) = ([4096, 0], [0]);
        // The firmware takes these only together.
        ask(&mut [
            Tag::question(SET_PHYSICAL_SIZE, &mut size),
            Tag::question(SET_VIRTUAL_SIZE, &mut { mode.size }),
            Tag::question(SET_DEPTH, &mut depth),
            Tag::question(SET_PIXEL_ORDER, &mut order),
            Tag::order(SET_ALPHA_MODE, &mut [ALPHA_IGNORED]),
            Tag::order(SET_VIRTUAL_OFFSET, &mut [0, 0]),
            Tag::question(ALLOCATE, &mut place),
            Tag::question(GET_PITCH, &mut pitch),
        ])?;
        let ([depth], [pitch]) = (depth, pitch);
        let given = Self {
            memory: Region::new((place[0] & PHYSICAL).into(), place[1].into()),
            mode: Mode { size, depth },
            pitch,
        };
        Ok((given, order == [BGR]))
    }

    /// Whether it has pixels of 16, 24 or 32 bits, which are aligned and all lie in its memory.
    pub fn is_sound(&self) -> bool {
        let [width, height] = self.mode.size.map(u64::from);
        let (pitch, bytes) = (u64::from(self.pitch), u64::from(self.mode.depth / 8));
        matches!(self.mode.depth, 16 | 24 | 32)
            && (bytes == 3 || (self.memory.base | pitch).is_multiple_of(bytes))
            && self.memory.base != 0
            && width * height != 0
            && width * bytes <= pitch
            && pitch * height <= self.memory.size
    }
}
