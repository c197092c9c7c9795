//! What the address sanitizer needs of the address space. Only `kernel/sanitize` calls these
//! functions, so the linker drops them from any other program.

use core::alloc::Layout;
use core::ops::Range;

use landingpad_platform::Region;
use landingpad_platform::shadow::{self, BLOCK, CHUNK};

use super::{heap, tables};
use crate::arch::Stack;
use crate::base::address::{PhysAddr, VirtAddr};
use crate::base::upcalls::landingpad_abort;
use crate::base::{image, per_core, platform};

fn region(range: Range<usize>) -> Region {
    Region::between(range.start as u64, range.end as u64)
}

/// Maps the shadow, and returns that of address 0. The heap's bytes get `poison`, and all others zero.
///
/// It is for the boot core to call, once, while the heap has no block.
#[unsafe(no_mangle)]
fn landingpad_map_shadow(poison: u8) -> usize {
    let mut ram = platform::memory().iter().copied().chain([image::extent()]);
    let is_mapped = ram.all(|ram| cover(ram, poison).is_some())
        && tables::edit(|tables| tables.map_empty_shadow()).is_ok();
    let (anchor, image) = (&per_core::this().anchor, image::extent());
    // The boot may have moved these to the window.
    let share = |Stack { bottom, top }| {
        let physical = tables::translate(bottom as u64).map(|it| it.0 as usize);
        image.contains(bottom as u64)
            || physical.is_some_and(|it| landingpad_share_shadow(bottom..top, it))
    };
    if !(is_mapped && share(anchor.stack.get()) && share(anchor.fault_stack.get())) {
        landingpad_abort(format_args!(
            "the address sanitizer needs an eighth of RAM for its shadow, and that is not free"
        ));
    }
    shadow::OFFSET as usize
}

/// Gives a shadow to each chunk of `ram` that has none.
fn cover(ram: Region, poison: u8) -> Option<()> {
    let chunks = shadow::chunks(ram).step_by(CHUNK as usize);
    let bare = chunks.filter(|&chunk| tables::edit(|it| it.shadow_block(chunk)).is_none());
    // In one piece, since a header before each block would leave a gap as large as the block.
    let size = bare.clone().count() * BLOCK as usize;
    if size == 0 {
        return Some(());
    }
    let layout = Layout::from_size_align(size, BLOCK as usize).ok()?;
    let memory = heap::locked(|heaps| heaps.main.allocate(layout))?;
    let first = VirtAddr::of(memory.as_ptr()).identity().0;
    for (chunk, block) in bare.zip((first..).step_by(BLOCK as usize)) {
        let mut done = chunk;
        let mut fill_to = |end: u64, byte| {
            let end = end.clamp(done, chunk + CHUNK);
            let start = PhysAddr(block + (done - chunk) / 8).identity();
            // SAFETY: These bytes lie in the block, which is ours.
            unsafe {
                start
                    .as_ptr::<u8>()
                    .write_bytes(byte, (end - done) as usize / 8)
            };
            done = end;
        };
        for free in tables::usable(platform::get()) {
            fill_to(free.base, 0);
            fill_to(free.end(), poison);
        }
        fill_to(u64::MAX, 0);
        tables::edit(|tables| tables.map_shadow(chunk, block)).ok()?;
    }
    Some(())
}

/// Gives a stack in the window the shadow of its block, unless there is no memory for a table.
#[unsafe(no_mangle)]
fn landingpad_share_shadow(stack: Range<usize>, block: usize) -> bool {
    tables::edit(|tables| tables.share_shadow(region(stack), block as u64)).is_ok()
}

/// Undoes that. The cores forget the entries when the stack itself is unmapped.
#[unsafe(no_mangle)]
fn landingpad_unshare_shadow(stack: Range<usize>) {
    tables::edit(|tables| tables.unshare_shadow(region(stack)));
}

/// The top of the stack that holds `address`, if that is the running thread's or the core's for faults.
#[unsafe(no_mangle)]
fn landingpad_stack_top(address: usize) -> Option<usize> {
    let anchor = &per_core::this().anchor;
    let mut stacks = [anchor.stack.get(), anchor.fault_stack.get()].into_iter();
    Some(
        stacks
            .find(|it| (it.bottom..it.top).contains(&address))?
            .top,
    )
}

/// Whether the caller is the heap itself, which reads and writes between its blocks.
#[unsafe(no_mangle)]
fn landingpad_is_in_heap() -> bool {
    heap::is_locked_here()
}
