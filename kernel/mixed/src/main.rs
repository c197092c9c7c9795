//! The ways in which Rust and C++ can end a run together. The argument chooses one.

#![no_std]
#![no_main]

use core::time::Duration;

use landingpad::exception::{catch, finally};
use landingpad::{env, irq, println, time, timer};

unsafe extern "C-unwind" {
    safe fn cxx_throw();
    safe fn with_destructor(body: extern "C-unwind" fn());
    safe fn promising_not_to_throw(body: extern "C-unwind" fn());
    safe fn catching_and_rethrowing(body: extern "C-unwind" fn());
    safe fn holding_a_mutex(body: extern "C-unwind" fn());
    safe fn initialising_a_static(body: extern "C-unwind" fn());
}

/// Sleeps through an interrupt whose handler wants the lock that the caller holds.
extern "C-unwind" fn interrupted<const MUTEX: bool>() {
    let handler = || match MUTEX {
        true => holding_a_mutex(panics),
        false => initialising_a_static(panics),
    };
    irq::enable().unwrap();
    timer::after(Duration::ZERO, handler).unwrap().keep();
    time::delay(Duration::from_secs(60));
}

extern "C-unwind" fn panics() {
    panic!("from under C++");
}

#[landingpad::main]
fn main() {
    match env::args().last().as_deref() {
        Some("throw") => cxx_throw(),
        Some("catch") => _ = catch::<u8, _>(|| cxx_throw()),
        Some("finally") => finally(|| cxx_throw(), || println!("finally")),
        Some("panic") => with_destructor(panics),
        Some("noexcept") => promising_not_to_throw(panics),
        Some("rethrow") => catching_and_rethrowing(panics),
        Some("mutex") => holding_a_mutex(interrupted::<true>),
        Some("static") => initialising_a_static(interrupted::<false>),
        other => panic!("no such scenario: {other:?}"),
    }
}
