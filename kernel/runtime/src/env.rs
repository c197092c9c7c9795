//! The boot arguments.

use alloc::string::String;
use core::iter;

use landingpad_wire::harness::Order;

use crate::platform;

/// `/chosen/bootargs` as it stands. A Raspberry Pi's firmware puts options of its own in front.
pub fn bootargs() -> &'static str {
    platform::get().bootargs
}

/// The words of the boot arguments. No program name comes first.
///
/// As in a shell, quotes keep a word together and a backslash takes the next character as it is,
/// except between single quotes.
pub fn args() -> impl Iterator<Item = String> {
    let mut rest = bootargs().chars().peekable();
    iter::from_fn(move || {
        while rest.next_if(char::is_ascii_whitespace).is_some() {}
        rest.peek()?;
        let (mut word, mut quote) = (String::new(), None);
        while let Some(next) = rest.next() {
            match (next, quote) {
                (_, None) if next.is_ascii_whitespace() => break,
                ('"' | '\'', None) => quote = Some(next),
                (_, Some(open)) if next == open => quote = None,
                ('\\', None | Some('"')) => word.push(rest.next().unwrap_or(next)),
                _ => word.push(next),
            }
        }
        Some(word)
    })
    .filter(|word| !word.starts_with(Order::PREFIX))
}
