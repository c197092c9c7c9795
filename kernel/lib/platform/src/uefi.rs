//! What UEFI firmware says about a machine, written into the device tree that an Image is given.
//!
//! So the runtime boots in one way, whatever started it. `firmware/uefi` asks the firmware.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cmp::Reverse;

use crate::address::Widths;
use crate::copy::{self, Edits, Properties};
use crate::region::MAX_REGIONS;
use crate::tree::lists;
use crate::{Node, PAGE_SIZE, Region, Tree};

/// The files in a card's root that every kind of firmware starts the program from.
pub mod card {
    /// The program.
    pub const KERNEL: &str = "kernel8.img";
    /// Its boot arguments.
    pub const COMMAND_LINE: &str = "cmdline.txt";
    /// A tree that takes the place of the firmware's.
    pub const TREE: &str = "landingpad.dtb";
    /// The initial RAM disk.
    pub const INITRD: &str = "landingpad.initrd";
}

/// The ranges of a memory map that are ordinary RAM, and free once the boot services have ended.
/// `map` holds an `EFI_MEMORY_DESCRIPTOR` every `stride` bytes.
pub fn ram(map: &[u8], stride: usize) -> impl Iterator<Item = Region> {
    const WRITE_BACK: u64 = 1 << 3;
    const SPECIFIC_PURPOSE: u64 = 1 << 18;
    const RUNTIME: u64 = 1 << 63;
    map.chunks_exact(stride.max(1)).filter_map(|descriptor| {
        let words: &[[u8; 8]; 5] = descriptor.as_chunks().0.first_chunk()?;
        let [kind, base, _, pages, attributes] = words.map(u64::from_le_bytes);
        // The code and data of the loader and of the boot services, and conventional memory.
        let is_free = matches!(kind as u32, 1..=4 | 7)
            && attributes & (WRITE_BACK | SPECIFIC_PURPOSE | RUNTIME) == WRITE_BACK;
        is_free.then(|| Region::new(base, pages.saturating_mul(PAGE_SIZE)))
    })
}

/// Adds `ranges` to `joined`, which stays sorted, with no two that touch. It allocates only to grow.
pub fn join(joined: &mut Vec<Region>, ranges: impl Iterator<Item = Region>) {
    for mut range in ranges.filter(|it| it.size != 0) {
        joined.retain(|other| {
            let touches = other.base <= range.end() && range.base <= other.end();
            if touches {
                range = Region::between(range.base.min(other.base), range.end().max(other.end()));
            }
            !touches
        });
        joined.insert(joined.partition_point(|it| it.base < range.base), range);
    }
}

/// The boot arguments in an application's load options, unless those are empty or no UCS-2 text. The
/// UEFI shell puts the application's name first.
pub fn arguments(options: &[u8], is_from_shell: bool) -> Option<String> {
    let units = options.as_chunks().0.iter();
    let units = units.map(|&unit| u16::from_le_bytes(unit));
    let text = char::decode_utf16(units.clone().take_while(|&unit| unit != 0));
    let text = text.collect::<Result<String, _>>().ok()?;
    // A boot option's data, such as a GUID, goes on behind a zero, or has none.
    let is_ended = units.skip_while(|&unit| unit != 0).max() == Some(0);
    let is_text = (is_ended || text.is_ascii())
        && !text.contains(|it: char| it.is_control() && !it.is_ascii_whitespace());
    // EDK2 makes a character of each byte of QEMU's `-append`.
    let bytes: Option<Vec<u8>> = text.chars().map(|it| it.try_into().ok()).collect();
    let narrowed = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    let mut text = narrowed.as_ref().unwrap_or(&text).trim_ascii();
    if is_from_shell {
        let name = match text.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"'),
            None => text.split_once(' '),
        };
        text = name.map_or("", |(_, rest)| rest);
    }
    // EDK2 adds this word for QEMU's `-initrd`, at one end or the other.
    let text = text.strip_prefix("initrd=initrd").unwrap_or(text);
    let text = text.strip_suffix("initrd=initrd").unwrap_or(text);
    Some(text.trim_ascii().into()).filter(|text: &String| is_text && !text.is_empty())
}

/// A linear framebuffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framebuffer {
    /// Its memory.
    pub memory: Region,
    /// The pixels in a row.
    width: u32,
    height: u32,
    /// The bytes from one row to the next.
    stride: u32,
    format: &'static str,
}

impl Framebuffer {
    /// The one at `base`, whose rows are `pitch` pixels apart, and whose pixels have these `masks` of
    /// red, green, blue and unused bits. `None` if `simple-framebuffer` has no such format.
    pub fn new(base: u64, [width, height, pitch]: [u32; 3], masks: [u32; 4]) -> Option<Self> {
        let (format, bytes) = match masks {
            [0xff_0000, 0xff00, 0xff, 0xff00_0000] => ("x8r8g8b8", 4),
            [0xff, 0xff00, 0xff_0000, 0xff00_0000] => ("x8b8g8r8", 4),
            [0x3ff0_0000, 0xf_fc00, 0x3ff, _] => ("x2r10g10b10", 4),
            [0xff_0000, 0xff00, 0xff, 0] => ("r8g8b8", 3),
            [0xf800, 0x7e0, 0x1f, 0] => ("r5g6b5", 2),
            _ => return None,
        };
        let stride = pitch.checked_mul(bytes)?;
        (base != 0 && height != 0 && (1..=pitch).contains(&width)).then(|| Self {
            memory: Region::new(base, u64::from(stride) * u64::from(height)),
            width,
            height,
            stride,
            format,
        })
    }
}

/// What the firmware and the card add to a tree.
#[derive(Clone, Copy, Debug, Default)]
pub struct Additions<'a> {
    /// The boot arguments. Without any, the tree keeps its own.
    pub bootargs: Option<&'a [u8]>,
    /// Where the initial RAM disk has been put.
    pub initrd: Option<Region>,
    /// The screen.
    pub framebuffer: Option<Framebuffer>,
    /// What the firmware's own tree reserves, if another takes its place. U-Boot's map calls it free.
    pub reserved: &'a [Region],
}

/// A copy of `tree` with `additions`, whose RAM is `ram` less the framebuffer and the firmware's
/// reservations. `None` if it would be over the limit of 2 MiB.
pub fn describe(tree: Tree<'_>, ram: &[Region], additions: &Additions<'_>) -> Option<Vec<u8>> {
    let widths = Widths::of(&tree.root());
    let initrd = additions.initrd.unwrap_or_default();
    let screen = additions.framebuffer.filter(|it| fits(widths, it.memory));
    let mut hidden = additions.reserved.to_vec();
    hidden.extend(additions.framebuffer.map(|it| it.memory));
    let banks = banks(ram, &hidden, initrd, widths);
    let memory = [
        ("device_type", &b"memory\0"[..]),
        ("reg", &reg(widths, &banks)),
    ];
    let memory_name = format!("memory@{:x}", banks.first().map_or(0, |bank| bank.base));

    let [start, end] = [initrd.base, initrd.end()].map(u64::to_be_bytes);
    let bootargs = additions.bootargs.map(|text| [text, b"\0"].concat());
    let cells = [widths.address, widths.size].map(|bytes| (bytes as u32 / 4).to_be_bytes());
    // An initrd that the tree names already is in memory that the firmware has not kept for it.
    let mut chosen = Vec::from([
        ("linux,initrd-start", &start[..]),
        ("linux,initrd-end", &end),
    ]);
    chosen.extend(bootargs.as_deref().map(|text| ("bootargs", text)));
    let write = |chosen: Properties<'_>, in_chosen: &[(&str, Properties<'_>)]| {
        let is_dropped = |node: &Node<'_>| {
            let kind = node.property("device_type").unwrap_or_default();
            node.depth() == 1 && lists(kind, "memory")
                || screen.is_some() && node.is_compatible("simple-framebuffer")
        };
        let edits = Edits {
            chosen,
            in_chosen,
            in_root: &[(&memory_name, &memory)],
            is_dropped: &is_dropped,
        };
        copy::edited(tree, &edits)
    };
    let Some(screen) = screen else {
        return write(&chosen, &[]);
    };
    chosen.extend([
        ("#address-cells", &cells[0][..]),
        ("#size-cells", &cells[1]),
        ("ranges", &[]),
    ]);
    let format = [screen.format.as_bytes(), b"\0"].concat();
    let node = [
        ("compatible", &b"simple-framebuffer\0"[..]),
        ("reg", &reg(widths, &[screen.memory])),
        ("width", &screen.width.to_be_bytes()),
        ("height", &screen.height.to_be_bytes()),
        ("stride", &screen.stride.to_be_bytes()),
        ("format", &format),
    ];
    let name = format!("framebuffer@{:x}", screen.memory.base);
    write(&chosen, &[(&name, &node)])
}

/// `ram` without `hidden`, sorted and joined, in ranges that the tree can state. If they are more than
/// the runtime takes, the smallest are left out, but not the one with `needed`.
fn banks(ram: &[Region], hidden: &[Region], needed: Region, widths: Widths) -> Vec<Region> {
    let mut joined: Vec<Region> = Vec::new();
    join(&mut joined, ram.iter().copied());
    for hole in hidden {
        let sides = core::mem::take(&mut joined).into_iter().flat_map(|it| {
            [
                Region::between(it.base, it.end().min(hole.base)),
                Region::between(it.base.max(hole.end()), it.end()),
            ]
        });
        join(&mut joined, sides);
    }
    // A Pi 4's tree has one cell for a size, and up to 8 GiB.
    let most = if widths.size < 8 { 1 << 31 } else { u64::MAX };
    let mut banks = Vec::new();
    for mut rest in joined {
        while rest.size != 0 {
            let bank = Region::new(rest.base, rest.size.min(most));
            banks.extend(fits(widths, bank).then_some(bank));
            rest = Region::between(bank.end(), rest.end());
        }
    }
    while banks.len() > MAX_REGIONS {
        let worth = |&index: &usize| Reverse((banks[index].overlaps(needed), banks[index].size));
        let least = (0..banks.len()).max_by_key(worth).unwrap_or_default();
        banks.remove(least);
    }
    banks
}

fn fits(widths: Widths, region: Region) -> bool {
    let holds = |bytes: usize, value: u64| bytes >= 8 || bytes == 4 && value >> 32 == 0;
    holds(widths.address, region.base) && holds(widths.size, region.size)
}

fn reg(widths: Widths, regions: &[Region]) -> Vec<u8> {
    let mut reg = Vec::new();
    for region in regions {
        for (bytes, value) in [(widths.address, region.base), (widths.size, region.size)] {
            let cells = u128::from(value).to_be_bytes();
            reg.extend(&cells[cells.len().saturating_sub(bytes)..]);
        }
    }
    reg
}
