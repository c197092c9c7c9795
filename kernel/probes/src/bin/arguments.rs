//! Prints each boot argument on a line, and exits with their number.

#![no_std]
#![no_main]

use landingpad::{env, println};

#[landingpad::main]
fn main() -> u8 {
    env::args().inspect(|word| println!("[{word}]")).count() as u8
}
