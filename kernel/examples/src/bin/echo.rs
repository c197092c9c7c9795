//! Answers each line that comes over the serial console, up to an empty one.

#![no_std]
#![no_main]

use landingpad::{console, print, println};

#[landingpad::main]
fn main() {
    loop {
        print!("> ");
        match console::read_line().as_str() {
            "" => return,
            line => println!("you said: {line}"),
        }
    }
}
