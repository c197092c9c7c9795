//! Catches a panic. The lock's guard is dropped on the way, so the lock can be taken again.

#![no_std]
#![no_main]

use core::hint::black_box;

use landingpad::sync::Mutex;
use landingpad::{panic, println};

static READINGS: Mutex<[u32; 3]> = Mutex::new([17, 23, 42]);

fn reading(index: usize) -> u32 {
    READINGS.lock()[index]
}

#[landingpad::main]
fn main() {
    for index in [7, 2] {
        match panic::catch_unwind(|| reading(black_box(index))) {
            Ok(value) => println!("reading {index} is {value}"),
            Err(payload) => println!("caught: {}", panic::message(&*payload).unwrap_or("?")),
        }
    }
}
