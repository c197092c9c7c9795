//! Which words of the boot arguments are the program's.
//!
//! Firmware puts words of its own in front of those that it was given. Where that can happen, the
//! host writes [`MARKER`] before the program's.

/// The word that ends the firmware's words.
pub const MARKER: &str = "landingpad.args.1";

/// The same on stored cards, and the only one that an Image of format 1 hides from its program.
const FIRST_MARKER: &str = "landingpad.tests.1=args";

/// The marker for an Image whose header has this `version`.
pub fn marker(version: u32) -> &'static str {
    if version == 1 { FIRST_MARKER } else { MARKER }
}

/// Starts a word that is an entry of the environment, `NAME=VALUE`, for a program that has `std`.
pub const VARIABLE: &str = "landingpad.tests.env.1=";

/// What follows the first [`MARKER`] in `bootargs`, or all of it if there is none.
///
/// Quotes mean nothing before the marker: the firmware's need not be in pairs.
pub fn own(bootargs: &str) -> &str {
    let mut rest = bootargs;
    for word in bootargs.split_inclusive(|next: char| next.is_ascii_whitespace()) {
        // Indexing would link 5 KiB of code to describe a bad index.
        rest = rest.get(word.len()..).unwrap_or_default();
        if matches!(word.trim_ascii_end(), MARKER | FIRST_MARKER) {
            return rest;
        }
    }
    bootargs
}

/// Splits `line` as a shell would. Quotes keep a word together, and a backslash takes the next
/// character as it is, except between single quotes.
pub fn split<Word: Default + Extend<char>>(line: &str) -> impl Iterator<Item = Word> {
    let mut rest = line.chars().peekable();
    core::iter::from_fn(move || {
        while rest.next_if(char::is_ascii_whitespace).is_some() {}
        rest.peek()?;
        let (mut word, mut quote) = (Word::default(), None);
        while let Some(next) = rest.next() {
            match (next, quote) {
                (_, None) if next.is_ascii_whitespace() => break,
                ('"' | '\'', None) => quote = Some(next),
                (_, Some(open)) if next == open => quote = None,
                ('\\', None | Some('"')) => word.extend([rest.next().unwrap_or(next)]),
                _ => word.extend([next]),
            }
        }
        Some(word)
    })
}

#[cfg(test)]
mod tests {
    use alloc::format;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::harness::Order;

    #[test]
    fn only_a_whole_word_is_the_marker() {
        for line in ["a -- b", &format!("x{MARKER} b"), &format!("{MARKER}x b")] {
            assert_eq!(own(line), line);
        }
        assert_eq!(own(&format!("a=1 {MARKER}")), "");
        assert_eq!(own(&format!("{MARKER} a {MARKER}")), format!("a {MARKER}"));
    }

    #[test]
    fn the_marker_of_a_stored_card_counts_too() {
        assert_eq!(own("a=1 landingpad.tests.1=args b"), "b");
    }

    #[test]
    fn the_marker_is_no_test_order_and_hides_none() {
        assert_eq!(Order::find(MARKER), None);
        assert!(Order::find(&format!("{MARKER} landingpad.tests.2=5:0-1")).is_some());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn nothing_in_front_changes_the_programs_words(firmware in "[a=é '\"\\\\-]{0,20}", ours in ".{0,20}") {
            let line = format!("{firmware} {MARKER} {ours}");
            prop_assert_eq!(own(&line), ours);
        }
    }
}
