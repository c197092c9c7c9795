//! What U-Boot or UEFI says before a card's program starts. It is shown only if that never happens.

use anyhow::{Result, bail};
use landingpad_wire::event::ESCAPE;

use super::banner::Banner;
use crate::machine::Received;

/// What firmware says when it has run out of things to boot: U-Boot's two prompts, then EDK2's words.
const DEFEATS: [&str; 5] = [
    "\n=> ",
    "\nU-Boot> ",
    "BdsDxe: failed to start",
    "No bootable option",
    "UEFI Interactive Shell",
];
/// How much of its end is kept, and how many lines of that are shown.
const MAX_BYTES: usize = 16 << 10;
const MAX_LINES: usize = 20;

/// Holds back all that comes before the runtime's first event.
#[derive(Default)]
pub struct Greeting {
    held: Vec<u8>,
    is_over: bool,
}

impl Greeting {
    /// What to pass on of `received`. It is an error if the firmware has given up.
    pub fn filter(&mut self, received: Received) -> Result<Received> {
        let has_ended = match received {
            Received::Bytes(bytes) if !self.is_over => {
                self.held.drain(..self.held.len().saturating_sub(MAX_BYTES));
                self.held.extend(bytes);
                false
            }
            Received::Ended if !self.is_over => true,
            other => return Ok(other),
        };
        if self.held.contains(&ESCAPE) {
            self.is_over = true;
            return Ok(Received::Bytes(Banner::new(true).push(&self.held)));
        }
        let text = String::from_utf8_lossy(&self.held);
        if has_ended || DEFEATS.iter().any(|words| text.contains(words)) {
            bail!(
                "the firmware did not start the program. {}",
                self.last_words()
            );
        }
        Ok(Received::Nothing)
    }

    /// The last lines, without what steers a terminal.
    pub fn last_words(&self) -> String {
        let text = String::from_utf8_lossy(&self.held);
        let text = anstream::adapter::strip_str(&text).to_string();
        let lines: Vec<_> = text
            .split(['\r', '\n'])
            .filter(|it| !it.trim().is_empty())
            .collect();
        match &lines[lines.len().saturating_sub(MAX_LINES)..] {
            [] => "The firmware has said nothing.".into(),
            last => format!("Its last words were:\n  {}", last.join("\n  ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(text: &str) -> Received {
        Received::Bytes(text.into())
    }

    #[test]
    fn the_firmware_is_hidden_and_a_program_may_speak_like_it() {
        let mut greeting = Greeting::default();
        let mut filter = |text| greeting.filter(bytes(text)).unwrap();
        assert_eq!(
            filter("U-Boot\r\nlandingpad: cannot boot"),
            Received::Nothing
        );
        assert_eq!(
            filter("\x1eexit"),
            bytes("\r\nlandingpad: cannot boot\x1eexit")
        );
        assert_eq!(filter("\n=> "), bytes("\n=> "));
    }

    #[test]
    fn firmware_that_gives_up_or_stops_is_quoted() {
        for end in [bytes("> "), Received::Ended] {
            let mut greeting = Greeting::default();
            greeting.filter(bytes("\x1b[2JBad magic!\r\n=")).unwrap();
            let error = greeting.filter(end).unwrap_err().to_string();
            assert!(error.contains("were:\n  Bad magic!\n  ="), "{error}");
        }
    }
}
