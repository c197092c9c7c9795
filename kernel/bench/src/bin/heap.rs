//! The cost of blocks up to 2 KiB, on a heap that the boot arguments say how to riddle with holes.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::hint::black_box;
use core::mem::{self, MaybeUninit};
use core::ptr;

use landingpad::println;
use landingpad_bench::{Counter, argument};

const HOLES: usize = 10_000;
/// About 20 MiB of them: with 128 MiB of RAM, more than the allocator sets aside for small blocks,
/// so that it must search the holes for more.
const BLOCKS: usize = 20_000;
const LARGEST: usize = 2048;
const ADDRESS_BITS: u32 = 48;

type Block = Box<[MaybeUninit<u8>]>;

/// Every size from 1 to `LARGEST`, in a scattered order.
fn size(number: usize) -> usize {
    number * 1237 % LARGEST + 1
}

/// Frees every other block of a row.
fn make_holes(size: impl Fn(usize) -> usize) {
    let mut row: Vec<Option<Block>> = Vec::with_capacity(2 * HOLES);
    row.extend((0..2 * HOLES).map(|number| Some(Box::new_uninit_slice(size(number / 2)))));
    for block in black_box(&mut row).iter_mut().rev().step_by(2) {
        *block = None;
    }
    mem::forget(row);
}

/// Returns the block's address, with its size in the top bits.
extern "C" fn allocate(size: isize) -> isize {
    let block = Box::into_raw(Box::<[u8]>::new_uninit_slice(size as usize));
    block.expose_provenance() as isize | size << ADDRESS_BITS
}

extern "C" fn free(block: isize) -> isize {
    let start = ptr::with_exposed_provenance_mut(block as usize % (1 << ADDRESS_BITS));
    let block = ptr::slice_from_raw_parts_mut(start, block as usize >> ADDRESS_BITS);
    // SAFETY: `main` passes each result of `allocate` once.
    drop::<Block>(unsafe { Box::from_raw(block) });
    0
}

#[landingpad::main]
fn main() {
    let counter = Counter::start();
    let mut blocks = Vec::with_capacity(BLOCKS);
    let holes = argument("holes").unwrap_or("none");
    match holes {
        "none" => {}
        "small" => make_holes(size),
        "large" => make_holes(|_| LARGEST + 1),
        other => panic!("the holes are none, small or large, not {other}"),
    }

    let (mut allocating, mut freeing, mut slowest) = (0, 0, 0);
    for number in 0..BLOCKS {
        let (cost, block) = counter.call(allocate, size(number).cast_signed());
        blocks.push(block);
        allocating += cost;
        slowest = slowest.max(cost);
    }
    for block in blocks {
        freeing += counter.call(free, block).0;
    }
    let [allocate, free] = [allocating, freeing].map(|sum| sum.div_ceil(BLOCKS as u64));
    println!(r#"{{"holes":"{holes}","allocate":{allocate},"free":{free},"slowest":{slowest}}}"#);
}
