//! The smallest program that catches a panic, and when it reached `main`.

#![no_std]
#![no_main]

use aarch64_cpu::registers::{CNTFRQ_EL0, CNTVCT_EL0, Readable};
use landingpad::{panic, println};

#[landingpad::main]
fn main() {
    // Unlike the cycle counter, this one has been running since reset.
    let ticks = CNTVCT_EL0.get();
    let outcome = panic::catch_unwind(|| panic!("on bare metal"));
    assert!(outcome.is_err());
    let nanoseconds = ticks * 1_000_000_000 / CNTFRQ_EL0.get();
    println!(r#"{{"nanoseconds":{nanoseconds}}}"#);
}
