//! Each line that ends in a comment says how often it runs, over all the tests.

#![no_std]
#![no_main]

use core::hint::black_box;

fn each_test() {
    black_box(()); // runs 5
}

fn choose(number: u32) -> u32 {
    each_test();
    match black_box(number) {
        0 => 10, // runs 2
        1 => 11, // runs 1
        2 => 12, // runs 1
        3 => 13, // runs 1
        _ => 14, // runs 0
    }
}

#[landingpad::test]
fn a_pass() {
    assert_eq!(choose(0), 10); // runs 1
}

#[landingpad::test]
fn b_panic() {
    assert_eq!(choose(1), 0); // runs 1
}

#[landingpad::test]
fn c_fault() {
    choose(2); // runs 1
    unsafe { black_box(8 as *mut u32).write_volatile(1) };
}

#[landingpad::test(timeout = 1)]
fn d_hang() {
    choose(3); // runs 1
    loop {
        core::hint::spin_loop();
    }
}

#[landingpad::test]
fn e_pass() {
    choose(0); // runs 1
}
