//! Gives a program that has the C library the environment, the date and the streams of a test.

use alloc::format;
use core::ffi::c_int;

use crate::base::image::Routine;
use crate::io::env;

unsafe extern "C-unwind" {
    fn putenv(entry: *mut u8) -> c_int;
}

/// An early constructor, for C and C++. The linker script does not keep it, so only `--undefined` does.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".landingpad_surroundings")]
static __landingpad_surroundings: Routine = take;

pub extern "C-unwind" fn take() {
    env::take_surroundings(|entry| {
        // SAFETY: No other thread runs yet, and the string ends in a zero and lasts for ever.
        unsafe { putenv(format!("{entry}\0").leak().as_mut_ptr()) };
    });
}
