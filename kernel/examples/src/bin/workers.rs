//! Three cores end in three ways: with a value, by a panic, and by an alert.

#![no_std]
#![no_main]

use core::time::Duration;

use landingpad::alert::{self, Alert};
use landingpad::{exception, panic, println, smp};

#[landingpad::main]
fn main() -> Result<(), smp::Error> {
    let sum = smp::spawn(1, || (1..=100).sum::<u32>())?;
    let failing = smp::spawn::<()>(2, || panic!("no luck"))?;
    let sleeper = smp::spawn(3, || {
        exception::finally(|| alert::sleep(Duration::MAX), || println!("cleaned up"));
    })?;

    println!("core 1 returned {:?}", sum.join().ok());
    let payload = failing.join().unwrap_err();
    println!("core 2 panicked with {:?}", panic::message(&*payload));
    alert::send(3);
    let payload = sleeper.join().unwrap_err();
    println!("core 3 was alerted: {}", payload.is::<Alert>());
    Ok(())
}
