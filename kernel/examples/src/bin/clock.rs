//! A driver for a device that is found in the tree: the PL031 real-time clock of QEMU's `virt`.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::boxed::Box;
use core::error::Error;
use core::time::Duration;

use landingpad::device::{self, Registers};
use landingpad::{logger, println, time};
use log::{LevelFilter, info};

struct Pl031(Registers);

impl Pl031 {
    /// RTCDR, the count of seconds.
    const DATA: usize = 0;

    fn find() -> Result<Self, Box<dyn Error>> {
        let node = device::find("arm,pl031").ok_or("this board has no PL031 clock")?;
        info!("found {node}");
        // SAFETY: Nothing else drives the clock, and it cannot touch memory.
        Ok(Self(unsafe { device::map(&node, 0) }?))
    }

    fn seconds_since_1970(&self) -> u32 {
        self.0.read(Self::DATA)
    }
}

#[landingpad::main]
fn main() -> Result<(), Box<dyn Error>> {
    logger::init(LevelFilter::Info);
    let clock = Pl031::find()?;
    for _ in 0..2 {
        let now = clock.seconds_since_1970();
        println!(
            "{:02}:{:02}:{:02} UTC",
            now / 3600 % 24,
            now / 60 % 60,
            now % 60
        );
        time::delay(Duration::from_secs(1));
    }
    Ok(())
}
