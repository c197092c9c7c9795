//! Buffers that a real device fills.

use core::time::Duration;

use landingpad::dma::Buffer;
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
    assert_eq!(*data, *b"QEMU");
}

/// A Raspberry Pi's firmware answers a request for the board's revision in place.
fn ask_firmware(node: &Node<'_>) {
    const READ: usize = 0;
    const STATUS: usize = 0x18;
    const WRITE: usize = 0x20;
    const EMPTY: u32 = 1 << 30;
    const PROPERTIES: u32 = 8;
    const GET_BOARD_REVISION: u32 = 0x1_0002;
    const ANSWERED: u32 = 1 << 31;
    // SAFETY: Nothing else uses the mailbox, and the request changes only our buffer.
    let mailbox = unsafe { device::map(node, 0) }.unwrap();
    let mut request = Buffer::new(node, 28).unwrap();
    fill(
        &mut request,
        &[28, 0, GET_BOARD_REVISION, 4].map(u32::to_le_bytes),
    );
    request.lend(|address| {
        let letter = u32::try_from(address).unwrap() | PROPERTIES;
        mailbox.write(WRITE, letter);
        wait(|| mailbox.read::<u32>(STATUS) & EMPTY == 0 && mailbox.read::<u32>(READ) == letter);
    });
    assert_eq!(request[4..8], ANSWERED.to_le_bytes());
    assert_ne!(request[20..24], [0; 4]);
}

#[landingpad::test]
fn a_device_reads_and_writes_a_buffer() {
    if let Some(node) = device::find("qemu,fw-cfg-mmio") {
        ask_qemu(&node);
    } else if let Some(node) = device::find("brcm,bcm2835-mbox") {
        ask_firmware(&node);
    } else {
        testing::skip("the board has neither QEMU's fw_cfg nor a Pi's mailbox");
    }
}

#[landingpad::test]
fn a_transfer_that_unwinds_leaves_its_memory_to_the_device() {
    let root = platform::tree().root();
    let (mut buffer, mut lent) = (Buffer::new(&root, 100).unwrap(), 0);
    let transfer = |address| {
        lent = address;
        panic!("the device does not answer");
    };
    assert!(panic::catch_unwind(|| buffer.lend(transfer)).is_err());
    assert!(buffer.is_empty());
    drop(buffer);
    assert_ne!(
        Buffer::new(&root, 100).unwrap().lend(|address| address),
        lent
    );
}

#[landingpad::test]
fn an_impossible_size_is_an_error() {
    assert!(Buffer::new(&platform::tree().root(), usize::MAX).is_err());
}
