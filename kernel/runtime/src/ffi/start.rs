//! Starts a program that has `std`, as glibc would: with arguments, an environment and a C `main`.

use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::c_int;
use core::{iter, mem, ptr};

use super::surroundings;
use crate::base::image;
use crate::io::{env, errors};
use crate::report::end;
use crate::unwind::hosted;

type List = *mut *mut u8;

unsafe extern "C-unwind" {
    static environ: List;
    fn main(count: c_int, arguments: List, environment: List) -> c_int;
    fn signal(number: c_int, handler: usize) -> usize;
}

fn leak(text: String) -> *mut u8 {
    (text + "\0").leak().as_mut_ptr()
}

/// Runs the constructors and `main`, and exits. The host knows such a program by this symbol.
#[unsafe(export_name = "__landingpad_start_std")]
#[inline(never)]
pub fn run() -> ! {
    const SIGBUS: c_int = 7;
    const SIGSEGV: c_int = 11;
    const IGNORE: usize = 1;

    let words = iter::once(String::from("landingpad")).chain(env::args());
    let list: Vec<_> = words.map(leak).chain([ptr::null_mut()]).collect();
    let (count, list) = (list.len() as c_int - 1, list.leak().as_mut_ptr());
    surroundings::take();
    // SAFETY: No other thread runs yet. The lists end in a null, and they and their strings last
    // for ever. A constructor that takes no arguments ignores them.
    let status = unsafe {
        // The runtime reports faults. If these had no action, `std` would map stacks to handle them.
        signal(SIGBUS, IGNORE);
        signal(SIGSEGV, IGNORE);
        for &constructor in image::constructors() {
            let constructor: extern "C-unwind" fn(c_int, List, List) =
                mem::transmute(constructor as *const ());
            constructor(count, list, environ);
        }
        main(count, list, environ) as u8
    };
    // `std` has caught a panic that left `main`.
    if let Some(backtrace) = hosted::take_backtrace().filter(|_| status == end::PANICKED) {
        end::announce();
        errors::report(backtrace);
    }
    end::exit(status)
}
