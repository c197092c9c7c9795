//! Exceptions that cross between Rust and C++, and that nothing catches. The argument chooses one.

#![no_std]
#![no_main]

use landingpad::exception::{catch, finally};
use landingpad::{env, println};

unsafe extern "C-unwind" {
    safe fn cxx_throw();
    safe fn with_destructor(body: extern "C-unwind" fn());
    safe fn promising_not_to_throw(body: extern "C-unwind" fn());
    safe fn catching_and_rethrowing(body: extern "C-unwind" fn());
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
        other => panic!("no such scenario: {other:?}"),
    }
}
