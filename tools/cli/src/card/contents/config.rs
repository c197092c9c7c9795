//! The firmware's two text files, `config.txt` and `cmdline.txt`.
//!
//! Neither has any quoting, and the firmware drops what it cannot take without a word, so text is
//! checked before it goes in.

use std::str::FromStr;

use anyhow::{Error, Result, ensure};
use landingpad_wire::arguments;

use super::KERNEL;

/// The firmware ignores the rest of a longer line.
const MAX_CONFIG_LINE: usize = 98;

/// Half of the 2,048 bytes that arm64 boot arguments may have. The firmware adds words of its own.
const MAX_COMMAND_LINE: usize = 1024;

fn one_line(text: &str, limit: usize) -> Result<String> {
    // A carriage return is left over when a shell reads the text from a file saved on Windows.
    let text = text.trim_start_matches('\u{feff}').trim_ascii();
    let is_plain = !text.contains(|c: char| c.is_control() && c != '\t');
    ensure!(is_plain, "it must be one line, without control characters");
    ensure!(
        text.len() <= limit,
        "it has {} bytes, and the limit is {limit}",
        text.len()
    );
    Ok(text.into())
}

/// One line that `config.txt` can hold.
#[derive(Clone, Debug, PartialEq)]
pub struct ConfigLine(String);

impl FromStr for ConfigLine {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        one_line(text, MAX_CONFIG_LINE).map(Self)
    }
}

impl ConfigLine {
    /// The file that the line loads, if it is a `dtoverlay`.
    pub(super) fn overlay(&self) -> Option<String> {
        let name = self
            .0
            .strip_prefix("dtoverlay=")?
            .split([',', ':'])
            .next()?;
        (!name.is_empty()).then(|| format!("overlays/{name}.dtbo"))
    }
}

/// Boot arguments that `cmdline.txt` can hold.
#[derive(Clone, Debug, Default)]
pub struct CommandLine(String);

impl FromStr for CommandLine {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        one_line(text, MAX_COMMAND_LINE).map(Self)
    }
}

impl CommandLine {
    /// The `marker`, behind which the program finds its words, and those words.
    pub(super) fn behind(&self, marker: &str) -> String {
        let mut line = self.0.clone();
        // The firmware replaces `=serial0` and the like by Linux's name for a UART. An empty pair of
        // quotes hides them from it, and is no part of the word.
        if line.contains("=serial") || line.contains("=ttyAMA") {
            let quote = |word: String| format!("'{}'", word.replace('\'', r"'\''"));
            let words: Vec<_> = arguments::split(&line).map(quote).collect();
            line =
                (words.join(" ").replace("=serial", "=''serial")).replace("=ttyAMA", "=''ttyAMA");
        }
        format!("{marker} {line}").trim_ascii_end().into()
    }
}

/// A `config.txt` with the lines of each filter in `sections`, then the `user`'s for every model.
pub(super) fn file(sections: &[(&str, Vec<ConfigLine>)], user: &[ConfigLine]) -> String {
    let mut text = format!(
        "# Written by `landingpad image`.\n\
         arm_64bit=1\n\
         kernel={KERNEL}\n\
         # The firmware's own log tells a wiring fault from a fault in the program.\n\
         uart_2ndstage=1\n"
    );
    let sections = sections.iter().map(|(filter, lines)| (*filter, &lines[..]));
    // Together, the two set a permanent bit in the chip that marks it as overclocked.
    let mut lines = sections.clone().flat_map(|(_, lines)| lines).chain(user);
    if !lines.any(|line| line.0.to_ascii_lowercase().starts_with("over_voltage")) {
        text += "# The cores run at their rated clock, and not at the idle one.\nforce_turbo=1\n";
    }
    for (filter, lines) in sections.chain([("all", user)]) {
        text += &format!("\n[{filter}]\n");
        text.extend(lines.iter().map(|line| format!("{}\n", line.0)));
    }
    text
}

/// The value that `config` gives `key` on a model that `filter` selects.
pub fn setting<'a>(config: &'a str, filter: &str, key: &str) -> Option<&'a str> {
    let values = settings(config, filter).filter(|(name, _)| *name == key);
    values.last().map(|(_, value)| value)
}

/// Each key and value that `config` has for a model that `filter` selects, in order.
///
/// Sections for any other condition are taken not to apply, and `include` is not followed.
pub fn settings<'a>(config: &'a str, filter: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let mut applies = true;
    let lines = config.trim_start_matches('\u{feff}').lines().map(str::trim);
    lines.filter_map(move |line| {
        if let Some((section, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            applies = section == "all" || section == filter;
            return None;
        }
        line.split_once('=').filter(|_| applies)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_setting_that_applies_wins() {
        let config =
            "\u{feff}kernel=a\r\n[pi4]\r\nkernel=b\r\n[none]\r\nkernel=c\r\n[all]\r\n#kernel=d\r\n";
        assert_eq!(setting(config, "pi3", "kernel"), Some("a"));
        assert_eq!(setting(config, "pi4", "kernel"), Some("b"));
        assert_eq!(setting(config, "pi4", "kern"), None);
    }

    #[test]
    fn the_clock_is_the_rated_one_unless_the_user_says_otherwise_or_raises_the_voltage() {
        for (line, turbo) in [
            ("a=1", Some("1")),
            ("force_turbo=0", Some("0")),
            ("over_voltage=2", None),
        ] {
            let config = file(&[], &[line.parse().unwrap()]);
            assert_eq!(setting(&config, "pi4", "force_turbo"), turbo, "{line}");
        }
    }

    #[test]
    fn words_that_the_firmware_would_rewrite_are_hidden_from_it() {
        let append = r#"port=serial0 "it's a=ttyAMA0" '' \\"#;
        let file = append
            .parse::<CommandLine>()
            .unwrap()
            .behind(arguments::MARKER);
        assert!(
            !file.contains("=serial") && !file.contains("=ttyAMA"),
            "{file}"
        );
        let words: Vec<String> = arguments::split(arguments::own(&file)).collect();
        assert_eq!(words, ["port=serial0", "it's a=ttyAMA0", "", "\\"]);
    }

    #[test]
    fn text_that_the_firmware_would_cut_or_split_is_refused() {
        assert_eq!("\u{feff}a=1\r".parse::<ConfigLine>().unwrap().0, "a=1");
        assert!("x".repeat(98).parse::<ConfigLine>().is_ok());
        for text in [&"x".repeat(99), "a=1\nkernel=other", "a\rb", "a\0b"] {
            assert!(text.parse::<ConfigLine>().is_err(), "{text:?}");
        }
        assert!("x".repeat(1025).parse::<CommandLine>().is_err());
    }
}
