//! A test of each way to pass and to fail. They run in the order of their names.

#![no_std]

use core::arch::asm;
use core::hint::black_box;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use landingpad::{println, process, testing};

static FIRST_HAS_RUN: AtomicBool = AtomicBool::new(false);

#[landingpad::test]
fn a_pass() {
    println!("said by the first");
    FIRST_HAS_RUN.store(true, Relaxed);
}

#[landingpad::test]
fn b_failed_assert() {
    assert_eq!(black_box(1 + 1), 3);
}

#[landingpad::test]
#[should_panic(expected = "right")]
fn c_right_panic() {
    println!("same boot as the first: {}", FIRST_HAS_RUN.load(Relaxed));
    panic!("the right words");
}

#[landingpad::test]
#[should_panic(expected = "right")]
fn d_wrong_panic() {
    panic!("other words");
}

#[landingpad::test]
#[should_panic]
fn e_no_panic() {}

#[landingpad::test]
fn f_data_abort() {
    // SAFETY: It faults, and no fault returns.
    unsafe { asm!("ldr {0}, [{0}]", inout(reg) 0x18_usize => _) };
}

#[landingpad::test]
fn g_stack_overflow() {
    fn recurse(depth: u64) -> u64 {
        if black_box(true) {
            black_box(recurse(depth + 1))
        } else {
            depth
        }
    }
    recurse(0);
}

#[landingpad::test(timeout = 1)]
fn h_masked_loop() {
    // SAFETY: It touches no memory.
    unsafe { asm!("msr daifset, #0xf", "b .", options(noreturn)) };
}

#[landingpad::test]
fn i_error() -> Result<(), &'static str> {
    Err("returned on purpose")
}

#[landingpad::test]
fn j_early_exit() {
    process::exit(0);
}

#[landingpad::test]
#[ignore = "takes a day"]
fn k_ignored() {}

#[landingpad::test]
fn l_skipped() {
    testing::skip("no card");
}

#[landingpad::test]
fn m_last_pass() -> Result<(), core::num::ParseIntError> {
    assert_eq!("7".parse::<u8>()?, 7);
    Ok(())
}
