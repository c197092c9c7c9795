//! A device's interrupt ends a wait: the alarm of the PL031 real-time clock of QEMU's `virt`.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::boxed::Box;
use core::error::Error;
use core::time::Duration;

use landingpad::alert::{self, Alert};
use landingpad::{device, exception, irq, println, timer};

const SECONDS: usize = 0x00;
const ALARM: usize = 0x04;
const INTERRUPT_ON: usize = 0x10;
const INTERRUPT_CLEAR: usize = 0x1c;

#[landingpad::main]
fn main() -> Result<(), Box<dyn Error>> {
    let node = device::find("arm,pl031").ok_or("this board has no PL031 clock")?;
    // SAFETY: Nothing else drives the clock, and it cannot touch memory.
    let clock = unsafe { device::map(&node, 0) }?;
    clock.write(ALARM, clock.read::<u32>(SECONDS) + 2);
    clock.write(INTERRUPT_ON, 1_u32);

    let _handler = irq::attach(&node, 0, move || {
        clock.write(INTERRUPT_CLEAR, 1_u32);
        alert::send(0);
    })?;
    let _timer = timer::every(Duration::from_millis(300), || println!("tick"))?;

    match exception::catch::<Alert, _>(|| alert::sleep(Duration::from_secs(60))) {
        Ok(()) => println!("overslept"),
        Err(_) => println!("the alarm rang"),
    }
    Ok(())
}
