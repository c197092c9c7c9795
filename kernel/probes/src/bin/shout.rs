//! Names its console, and sends back what it reads in capitals, up to a full stop.

#![no_std]
#![no_main]

use embedded_io::{Read, ReadReady, Write};
use landingpad::console::Console;
use landingpad::{platform, println};

#[landingpad::main]
fn main() {
    let (compatible, base) = platform::console();
    let Ok(waiting) = Console.read_ready();
    println!("{compatible} at {base:#x}, input waiting: {waiting}");
    let mut buffer = [0; 16];
    loop {
        let Ok(count) = Console.read(&mut buffer);
        let text = &mut buffer[..count];
        text.make_ascii_uppercase();
        let Ok(()) = Console.write_all(text);
        if text.contains(&b'.') {
            return println!();
        }
    }
}
