//! The boot arguments.

use alloc::string::String;
use core::time::Duration;

use landingpad_wire::arguments;
use landingpad_wire::harness::{DATE, ERRORS_APART, Order};

use super::errors;
use crate::base::{platform, time};

/// `/chosen/bootargs` as it stands. A Raspberry Pi's firmware puts options of its own in front.
pub fn bootargs() -> &'static str {
    platform::get().bootargs
}

/// The program's words of the boot arguments: those of `--append`, without any that the firmware
/// put in front. No program name comes first.
///
/// As in a shell, quotes keep a word together and a backslash takes the next character as it is,
/// except between single quotes.
pub fn args() -> impl Iterator<Item = String> {
    let words = arguments::split::<String>(arguments::own(bootargs()));
    words.filter(|word| !word.starts_with(Order::PREFIX))
}

/// Takes on what the host gives a test: its date, and a standard error of its own. `set_variable`
/// gets each entry of the environment.
pub(crate) fn take_surroundings(mut set_variable: impl FnMut(&str)) {
    for word in arguments::split::<String>(arguments::own(bootargs())) {
        if let Some(entry) = word.strip_prefix(arguments::VARIABLE) {
            set_variable(entry);
        } else if let Some(Ok(nanoseconds)) = word.strip_prefix(DATE).map(str::parse) {
            _ = time::set_date(Duration::from_nanos(nanoseconds));
        } else if word == ERRORS_APART {
            errors::keep_apart();
        }
    }
}
