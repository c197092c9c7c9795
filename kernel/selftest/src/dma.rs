//! Buffers that a real device fills.

use core::time::Duration;

use landingpad::dma::{self, Buffer, Coherent};
use landingpad::platform::{self, Node};
use landingpad::time::Instant;
use landingpad::{device, panic, testing};

/// Polls a device, for longer than it can need.
fn wait(mut ready: impl FnMut() -> bool) {
    let started = Instant::now();
    while !ready() {
        assert!(started.elapsed() < Duration::from_secs(10), "no answer");
    }
}

#[repr(align(128))]
struct Line([u8; dma::CACHE_LINE]);

fn fill(buffer: &mut [u8], words: &[[u8; 4]]) {
    buffer[..words.len() * 4].copy_from_slice(words.as_flattened());
}

/// QEMU's configuration device copies its signature to where a descriptor says.
fn ask_qemu(node: &Node<'_>) {
    const DMA_ADDRESS: usize = 16;
    const SELECT_ITEM_0_AND_READ: u32 = 0b1010;
    // SAFETY: Nothing else drives the device, and it is given only our buffers.
    let registers = unsafe { device::map(node, 0) }.unwrap();
    let [mut descriptor, mut data] = [16, 4].map(|size| Buffer::new(node, size).unwrap());
    data.lend(|target| {
        let words = [
            SELECT_ITEM_0_AND_READ,
            4,
            (target >> 32) as u32,
            target as u32,
        ];
        fill(&mut descriptor, &words.map(u32::to_be_bytes));
        // The transfer is complete when the write is.
        descriptor.lend(|address| registers.write(DMA_ADDRESS, address.to_be()));
    });
    // The device clears the first word, unless it has failed.
    assert_eq!((&data[..], &descriptor[..4]), (&b"QEMU"[..], &[0; 4][..]));

    // Again, with the descriptor in coherent memory and the data on this stack.
    let (descriptor, mut data) = (Coherent::new(node, 16).unwrap(), Line([0; dma::CACHE_LINE]));
    descriptor.write(0, SELECT_ITEM_0_AND_READ.to_be());
    descriptor.write(4, 4_u32.to_be());
    descriptor.write(8, dma::bus_address(node, &data.0[..]).unwrap().to_be());
    dma::clean(&data.0);
    registers.write(DMA_ADDRESS, descriptor.bus_address().to_be());
    dma::invalidate(&mut data.0);
    assert_eq!((&data.0[..4], descriptor.read::<u32>(0)), (&b"QEMU"[..], 0));
}

const MAILBOX: &str = "brcm,bcm2835-mbox";
/// Asks a Raspberry Pi's firmware for the board's revision, in 28 bytes.
const REVISION: [u32; 4] = [28, 0, 0x1_0002, 4];

/// Has the firmware answer the request at `address` in place.
fn exchange(node: &Node<'_>, address: u64) {
    const READ: usize = 0;
    const STATUS: usize = 0x18;
    const WRITE: usize = 0x20;
    const EMPTY: u32 = 1 << 30;
    const PROPERTIES: u32 = 8;
    // SAFETY: Nothing else uses the mailbox, and the request changes only our buffer.
    let mailbox = unsafe { device::map(node, 0) }.unwrap();
    let letter = u32::try_from(address).unwrap() | PROPERTIES;
    mailbox.write(WRITE, letter);
    wait(|| mailbox.read::<u32>(STATUS) & EMPTY == 0 && mailbox.read::<u32>(READ) == letter);
}

fn ask_firmware(node: &Node<'_>) {
    const ANSWERED: u32 = 1 << 31;
    let mut request = Buffer::new(node, 28).unwrap();
    fill(&mut request, &REVISION.map(u32::to_le_bytes));
    request.lend(|address| exchange(node, address));
    assert_eq!(request[4..8], ANSWERED.to_le_bytes());
    assert_ne!(request[20..24], [0; 4]);

    // Again, in memory that is not cached, since the firmware does not see the caches.
    let shared = Coherent::new(node, 28).unwrap();
    for (index, word) in REVISION.into_iter().enumerate() {
        shared.write(4 * index, word);
    }
    dma::barrier();
    exchange(node, shared.bus_address());
    dma::barrier();
    assert_eq!(request[20..24], shared.read::<u32>(20).to_le_bytes());
}

#[landingpad::test]
fn a_device_reads_and_writes_a_buffer() {
    if let Some(node) = device::find("qemu,fw-cfg-mmio") {
        ask_qemu(&node);
    } else if let Some(node) = device::find(MAILBOX) {
        ask_firmware(&node);
    } else {
        testing::skip("the board has neither QEMU's fw_cfg nor a Pi's mailbox");
    }
}

#[landingpad::test]
fn a_transfer_that_unwinds_leaves_its_memory_to_the_device() {
    let mailbox = device::find(MAILBOX);
    let node = device::find(MAILBOX).unwrap_or(platform::tree().root());
    let (mut buffer, mut lent) = (Buffer::new(&node, 100).unwrap(), 0);
    fill(&mut buffer, &REVISION.map(u32::to_le_bytes));
    let transfer = |address| {
        lent = address;
        if let Some(mailbox) = &mailbox {
            exchange(mailbox, address);
        }
        panic!("the driver gives up");
    };
    assert!(panic::catch_unwind(|| buffer.lend(transfer)).is_err());
    assert!(buffer.is_empty());
    drop(buffer);
    let next = Buffer::new(&node, 100).unwrap();
    assert_ne!(dma::bus_address(&node, &next[..]).unwrap(), lent);
}

#[landingpad::test]
fn an_impossible_size_is_an_error() {
    assert!(Buffer::new(&platform::tree().root(), usize::MAX).is_err());
    assert!(Coherent::new(&platform::tree().root(), usize::MAX).is_err());
}

#[landingpad::test]
fn coherent_memory_is_zeroed_and_given_back() {
    let (root, before) = (platform::tree().root(), landingpad::heap::used());
    for size in [0, 8, 5000, 3 << 20, 5000] {
        let memory = Coherent::new(&root, size).unwrap();
        assert_eq!(memory.size(), size);
        if let Some(last) = size.checked_sub(8) {
            assert_eq!(memory.read::<u64>(last), 0);
            memory.write(last, u64::MAX);
            let bytes = core::ptr::slice_from_raw_parts(memory.as_ptr(), size);
            assert_eq!(dma::bus_address(&root, bytes), Ok(memory.bus_address()));
        }
    }
    assert_eq!(landingpad::heap::used(), before);
}

#[landingpad::test]
fn coherent_memory_leaves_no_old_line_in_the_cache() {
    // The heap keeps none of its own records in the middle of a free block.
    const MIDDLE: usize = 2048;
    let memory = Coherent::new(&platform::tree().root(), 4096).unwrap();
    memory.write(MIDDLE, u64::MAX);
    let cached = memory.bus_address() as usize + MIDDLE;
    drop(memory);
    // SAFETY: The heap is mapped to its physical addresses, and nothing owns or uses this word.
    let word = unsafe { crate::arch::peek(cached) };
    // The heap's checks fill a freed block, but not with the zeroes that the cache once held.
    assert_ne!(word, 0);
}

#[landingpad::test]
fn unmapped_bytes_have_no_bus_address() {
    let (root, image) = (platform::tree().root(), platform::image());
    // The image has unmapped gaps below its stacks.
    for (base, size) in [(0, 1), (image.base, image.size), (u64::MAX, 2)] {
        let start = core::ptr::without_provenance(base as usize);
        let bytes = core::ptr::slice_from_raw_parts(start, size as usize);
        assert!(dma::bus_address(&root, bytes).is_err());
    }
}
