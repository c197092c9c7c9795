//! AArch64, and the state that the boot leaves a core in.

pub mod frames;
pub mod storm;

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::arch::asm;
use core::hint::black_box;

use aarch64_cpu::registers::{
    CNTP_CTL_EL0, CNTP_TVAL_EL0, CPACR_EL1, CurrentEL, DAIF, MPIDR_EL1, Readable, SCTLR_EL1, SPSel,
    TCR_EL1, TTBR0_EL1, Writeable,
};
use landingpad::platform;

/// A stack that is mapped again keeps its address, but for a multiple of this.
pub const ALIAS_PERIOD: usize = 1 << 32;

pub const NORMAL_WRITE_BACK: u64 = 0xff;
pub const DEVICE: u64 = 0;

fn level() -> u64 {
    CurrentEL.read(CurrentEL::EL)
}

/// The privilege that the program was entered with, and that it has now.
pub fn privilege() -> String {
    format!("EL{}, running at EL{}", platform::entry_level(), level())
}

/// What tells this core from the others.
pub fn identity() -> u64 {
    MPIDR_EL1.get()
}

/// The registers that are to be the same on every core.
pub fn controls() -> [u64; 5] {
    [
        level(),
        SCTLR_EL1.get(),
        TCR_EL1.get(),
        TTBR0_EL1.get(),
        CPACR_EL1.get(),
    ]
}

/// Has the core's second timer interrupt at once, or no longer.
pub fn set_spare_timer(is_due: bool) {
    CNTP_TVAL_EL0.set(0);
    CNTP_CTL_EL0.set(is_due.into());
}

pub fn takes_bus_errors() -> bool {
    !DAIF.is_set(DAIF::A)
}

/// What the MMU makes of an access: its memory attributes, or `None` for a fault.
macro_rules! translate {
    ($operation:literal, $address:expr) => {{
        let result: u64;
        // SAFETY: An address translation changes only PAR_EL1.
        unsafe {
            asm!(concat!("at ", $operation, ", {0}"), "isb", "mrs {0}, par_el1", inout(reg) $address as u64 => result);
        }
        (result & 1 == 0).then_some(result >> 56)
    }};
}

pub fn readable(address: u64) -> Option<u64> {
    translate!("s1e1r", address)
}

pub fn writable(address: u64) -> Option<u64> {
    translate!("s1e1w", address)
}

/// Reads a word as the cores see it, unseen by the compiler and its sanitizer.
///
/// # Safety
///
/// It must be mapped RAM.
pub unsafe fn peek(address: usize) -> u64 {
    let word;
    // SAFETY: The caller's promise.
    unsafe { asm!("ldr {}, [{}]", out(reg) word, in(reg) address, options(nostack, readonly)) };
    word
}

#[landingpad::test]
fn runs_at_el1_on_its_own_stack_pointer() {
    assert_eq!((level(), SPSel.get()), (1, 1));
}

#[landingpad::test]
fn fp_is_on_with_default_modes() {
    assert!(CPACR_EL1.matches_all(CPACR_EL1::FPEN::TrapNothing));
    let control: u64;
    // SAFETY: Reading FPCR has no effect.
    unsafe { asm!("mrs {}, fpcr", out(reg) control) };
    assert_eq!(control, 0);
    assert_eq!(
        (black_box(1.0_f64) / black_box(10.0)).to_bits(),
        0x3fb9_9999_9999_999a
    );
}

#[landingpad::test]
fn mmu_and_both_caches_are_on() {
    assert!(
        SCTLR_EL1
            .matches_all(SCTLR_EL1::M::Enable + SCTLR_EL1::C::Cacheable + SCTLR_EL1::I::Cacheable)
    );
}

#[landingpad::test]
fn unaligned_simd_stores_work() {
    for offset in 1..16 {
        let mut bytes = Box::new([0_u8; 48]);
        // SAFETY: The 32 bytes from the offset lie within the box.
        unsafe {
            asm!("movi v0.16b, #0xa5", "stp q0, q0, [{}]", in(reg) bytes.as_mut_ptr().add(offset), out("v0") _);
        }
        let expected = (0..48).map(|index| {
            if (offset..offset + 32).contains(&index) {
                0xa5
            } else {
                0
            }
        });
        assert!(bytes.iter().copied().eq(expected));
    }
}
