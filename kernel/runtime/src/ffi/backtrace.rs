//! Prints a `std::backtrace::Backtrace` as frames that the host resolves.
//!
//! Our `std` looks up no names, so it would print `<unknown>` for each frame, and no address. The
//! link puts this file's function in the place of the type's `Display` and `Debug`.

use alloc::string::ToString;
use core::fmt::{self, Formatter, FormattingOptions};
use std::backtrace::{Backtrace, BacktraceStatus};

use crate::arch::frame::CALL_LENGTH;
use crate::base::image;
use crate::report::backtrace;

unsafe extern "Rust" {
    /// The `Display` of `std`, which only such a link defines.
    safe fn __landingpad_std_backtrace(trace: &Backtrace, out: &mut Formatter<'_>) -> fmt::Result;
}

/// Brings that `Display` into a program that uses only `Debug`.
#[unsafe(no_mangle)]
static __landingpad_backtrace_display: fn(&Backtrace, &mut Formatter<'_>) -> fmt::Result =
    fmt::Display::fmt;

#[unsafe(no_mangle)]
fn __landingpad_show_backtrace(trace: &Backtrace, out: &mut Formatter<'_>) -> fmt::Result {
    if trace.status() != BacktraceStatus::Captured {
        return __landingpad_std_backtrace(trace, out);
    }
    // Only this form has the addresses, in lines such as `   3:     0x40201c44 - <unknown>`.
    let alternate = *FormattingOptions::new().alternate(true);
    let text =
        fmt::from_fn(|out| __landingpad_std_backtrace(trace, &mut out.with_options(alternate)));
    let (text, code) = (text.to_string(), image::code());
    let offsets = (text.split_ascii_whitespace())
        .filter_map(|word| usize::from_str_radix(word.strip_prefix("0x")?, 16).ok())
        .map(|returns_to| returns_to.wrapping_sub(CALL_LENGTH as usize))
        .filter(|call| code.contains(call))
        .map(|call| (call - code.start) as u32);
    write!(out, "{}", backtrace::Backtrace::from_offsets(offsets))
}
