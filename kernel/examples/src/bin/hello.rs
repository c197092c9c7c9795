//! Says what it has booted on.

#![no_std]
#![no_main]

use landingpad::{env, platform, println};

#[landingpad::main]
fn main() {
    println!("Hello from {}!", platform::model().unwrap_or("a board"));
    for range in platform::memory() {
        println!("RAM at {range}");
    }
    for argument in env::args() {
        println!("argument: {argument}");
    }
}
