//! The serial loader: waits on the console for a program from `landingpad run --port`, and starts it.
//!
//! The protocol is in `landingpad-wire`, and the hardware is in the runtime. The loader starts no
//! other core and sets up no interrupt, so that a program finds both as the firmware left them.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::format;
use alloc::vec::Vec;

use landingpad::handover::{self, RawConsole};
use landingpad::time::Instant;
use landingpad::{platform, println};
use landingpad_wire::loader::{BASE_BAUD, Line, Receiver, TITLE};

/// The console, which the firmware has left at the base rate: the host would not hear it otherwise.
struct Console(RawConsole);

impl Line for Console {
    fn send(&mut self, bytes: &[u8]) {
        self.0.send(bytes);
    }

    fn supports(&self, baud: u32) -> bool {
        let divisor = self.0.first_divisor();
        divisor.is_some_and(|divisor| divisor.scaled(BASE_BAUD, baud).is_some())
    }

    fn set_baud(&mut self, baud: u32) {
        let divisor = self.0.first_divisor();
        if let Some(divisor) = divisor.and_then(|divisor| divisor.scaled(BASE_BAUD, baud)) {
            self.0.set_divisor(divisor);
        }
    }
}

#[landingpad::main]
fn main() -> u8 {
    if platform::entry_level() == 3 {
        // The other cores are then parked in this image, which a program would take for its heap.
        println!("landingpad: the loader must be entered at EL2 or EL1, and this is EL3");
        return landingpad_wire::status::FAILED;
    }
    let description = format!(
        "{TITLE} {} on {}",
        env!("CARGO_PKG_VERSION"),
        platform::model().unwrap_or("a board with no name")
    );
    let free: Vec<_> = handover::free_memory().collect();
    let mut receiver = Receiver::new(&description, platform::tree().as_bytes(), &free);
    let mut console = Console(RawConsole::open());
    // SAFETY: No other core runs, and no interrupt is set up.
    unsafe { handover::stop_watchdogs() };
    let (started, mut fed) = (Instant::now(), None);
    let boot = loop {
        let now = started.elapsed();
        if fed.replace(now.as_secs()) != Some(now.as_secs()) {
            handover::feed_watchdogs();
        }
        receiver.tick(now, &mut console);
        let byte = console.0.take();
        if let Some(boot) = byte.and_then(|byte| receiver.push(byte, &mut console)) {
            break boot;
        }
    };
    // SAFETY: The receiver chose `place` from the free memory, and has verified an Image that
    // fits there behind a tree. No other core runs, and no interrupt or DMA is set up.
    unsafe { handover::start(&boot.bytes, boot.place, boot.entry) }
}
