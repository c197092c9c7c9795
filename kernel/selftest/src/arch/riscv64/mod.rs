//! RISC-V, and the state that the boot leaves a hart in.

pub mod frames;
pub mod storm;

use alloc::string::String;
use core::arch::asm;
use core::hint::black_box;
use core::ptr;

use landingpad::testing;

/// A stack that is mapped again keeps its address, but for a multiple of this.
pub const ALIAS_PERIOD: usize = 32 << 20;

/// The machine decides what is cached. The runtime notes a device in the bits that are software's.
pub const NORMAL_WRITE_BACK: u64 = 0;
pub const DEVICE: u64 = 1;

const VALID: u64 = 1;
const READ: u64 = 1 << 1;
const WRITE: u64 = 1 << 2;
const EXECUTE: u64 = 1 << 3;

macro_rules! read {
    ($register:literal) => {{
        let value: u64;
        // SAFETY: Reading these registers has no effect.
        unsafe { asm!(concat!("csrr {}, ", $register), out(reg) value) };
        value
    }};
}
use read;

/// The privilege that the program was entered with, and that it has now.
pub fn privilege() -> String {
    "supervisor mode".into()
}

/// What tells this hart from the others: the address of its record, since no register has its id.
pub fn identity() -> u64 {
    read!("sscratch")
}

/// The registers that are to be the same on every hart: paging, and whether FP is on.
pub fn controls() -> [u64; 2] {
    [read!("satp"), (read!("sstatus") >> 13 & 3).min(1)]
}

pub fn set_spare_timer(_is_due: bool) {
    unreachable!("no RISC-V tree has Arm's timer");
}

pub fn takes_bus_errors() -> bool {
    testing::skip("a hart cannot mask them")
}

/// Walks the page tables as a hart does, and returns the attributes if the page allows `access`.
fn translate(address: u64, access: u64) -> Option<u64> {
    let mut table = read!("satp") << 20 >> 8;
    for shift in [30, 21, 12] {
        let place = table + (address >> shift & 511) * 8;
        // SAFETY: The tables are mapped at their own addresses.
        let entry = unsafe { ptr::with_exposed_provenance::<u64>(place as usize).read_volatile() };
        if entry & (VALID | READ | WRITE | EXECUTE) != VALID {
            return (entry & (VALID | access) == VALID | access).then_some(entry >> 8 & 3);
        }
        table = entry >> 10 << 12;
    }
    None
}

pub fn readable(address: u64) -> Option<u64> {
    translate(address, READ)
}

pub fn writable(address: u64) -> Option<u64> {
    translate(address, WRITE)
}

/// Reads a word as the cores see it, unseen by the compiler and its sanitizer.
///
/// # Safety
///
/// It must be mapped RAM.
pub unsafe fn peek(address: usize) -> u64 {
    let word;
    // SAFETY: The caller's promise.
    unsafe { asm!("ld {}, 0({})", out(reg) word, in(reg) address, options(nostack, readonly)) };
    word
}

#[landingpad::test]
fn paging_is_sv39() {
    assert_eq!(read!("satp") >> 60, 8);
}

#[landingpad::test]
fn only_code_is_executable() {
    let local = 0;
    let places = [
        (readable as *const ()).addr(),
        "constant".as_ptr().addr(),
        (&raw const local).addr(),
    ];
    let allowed = places.map(|address| translate(address as u64, EXECUTE).is_some());
    assert_eq!(allowed, [true, false, false]);
}

#[landingpad::test]
fn fp_is_on_with_default_modes() {
    assert_eq!(read!("frm"), 0);
    assert_eq!(
        (black_box(1.0_f64) / black_box(10.0)).to_bits(),
        0x3fb9_9999_9999_999a
    );
}
