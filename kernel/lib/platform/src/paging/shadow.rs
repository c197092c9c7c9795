//! The tables of the address sanitizer's shadow, which has one byte for every eight of the address space.
//!
//! The shadow of RAM is memory, in blocks of 2 MiB. That of all else in the identity map is one page
//! of zeros, so that any access to a device passes. A stack in the window shares the blocks of the RAM
//! that it lies in.

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

use super::{
    Format, LEVEL_BITS, MapError, Mapping, Native, PAGE_SHIFT, PageTables, ROOT_SHIFT, WINDOW,
    index,
};
use crate::Region;

/// Where the shadow of address 0 is.
pub const OFFSET: u64 = Native::SHADOW_OFFSET;

const BLOCK_SHIFT: u32 = PAGE_SHIFT + LEVEL_BITS;
/// The size of a block of the shadow, and its alignment.
pub const BLOCK: u64 = 1 << BLOCK_SHIFT;
/// The addresses that one block stands for.
pub const CHUNK: u64 = 8 * BLOCK;

/// The whole chunks that `region` touches.
pub fn chunks(region: Region) -> Range<u64> {
    region.base / CHUNK * CHUNK..region.end().next_multiple_of(CHUNK)
}

/// The start of each of those.
fn starts(region: Region) -> impl Iterator<Item = u64> {
    chunks(region).step_by(CHUNK as usize)
}

/// The shadow's address for `address`, without the high bits that only repeat its sign.
fn place(address: u64) -> u64 {
    (address / 8 + OFFSET) % (2 * WINDOW.end)
}

impl PageTables<'_> {
    /// The physical address of the block that is the shadow of the chunk at `address`, if one is.
    pub fn shadow_block(&mut self, address: u64) -> Option<u64> {
        let slot = self.walk(place(address));
        (slot.shift == BLOCK_SHIFT && slot.entry != 0).then(|| Native::address(slot.entry))
    }

    /// Makes `block` the shadow of the chunk at `address`, unless that has one.
    pub fn map_shadow(&mut self, address: u64, block: u64) -> Result<(), MapError> {
        self.fill(place(address), Region::new(block, BLOCK), Mapping::Data)
    }

    /// Gives all that lies below the window, and has no shadow yet, one of zeros that cannot be written.
    pub fn map_empty_shadow(&mut self) -> Result<(), MapError> {
        let (mut at, end) = (place(0), place(WINDOW.start));
        let mut new_page = || self.memory.allocate().ok_or(MapError::OutOfTables(at));
        let level = |shift| ((shift - PAGE_SHIFT) / LEVEL_BITS) as usize;
        // The page of zeros, and for each level a table in which every entry leads to that.
        let mut pages = [0; 4];
        for page in &mut pages[..=level(ROOT_SHIFT)] {
            *page = new_page()?;
        }
        let entry = |level: usize| match level {
            0 => Native::leaf(pages[0], Native::attributes(Mapping::ReadOnly), true),
            _ => Native::link(pages[level]),
        };
        for (below, &table) in pages[1..=level(ROOT_SHIFT)].iter().enumerate() {
            for place in self.memory.table(table) {
                place.store(entry(below), Relaxed);
            }
        }
        while at < end {
            let slot = self.walk(at);
            if slot.entry == 0 {
                self.memory.table(slot.table)[index(at, slot.shift)]
                    .store(entry(level(slot.shift)), Relaxed);
            }
            at = slot.end(at);
        }
        Ok(())
    }

    /// Gives `alias`, in the window, the shadow of the RAM at `physical`. Both start equally far
    /// into a chunk.
    pub fn share_shadow(&mut self, alias: Region, physical: u64) -> Result<(), MapError> {
        starts(alias).try_for_each(|chunk| {
            let original = chunk.wrapping_sub(alias.base).wrapping_add(physical);
            let block = self.shadow_block(original);
            self.map_shadow(chunk, block.ok_or(MapError::OutOfRange(physical))?)
        })
    }

    /// Undoes that. The tables stay, for the next alias in these slots.
    pub fn unshare_shadow(&mut self, alias: Region) {
        for at in starts(alias).map(place) {
            let slot = self.walk(at);
            self.memory.table(slot.table)[index(at, slot.shift)].store(0, Relaxed);
        }
    }
}
