//! The host's end of the console: separates a program's output from its [events](crate::event).

use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use crate::event::{BOOT, ERRORS, ESCAPE, LITERAL, MARK, OUTPUT, TAKEN, VERSION, checksum};
use crate::files::Request;

/// The longest event line. A longer one is damaged.
pub const MAX_EVENT: usize = 8192;

/// What a program tells the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The console and the MMU are up.
    Boot,
    /// The program has ended with this status.
    Exit(u8),
    /// The words of a [request](crate::files::Request) about files.
    File(String),
    /// Any other words, such as those of the test harness.
    Other(String),
    /// A line with a wrong checksum or of another version, from the version on.
    Damaged(String),
}

/// A part of the stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Bytes that the program printed, with `\r\n` turned back into `\n`.
    Output(Vec<u8>),
    /// The same of its standard error, if it was [asked](crate::harness::ERRORS_APART) to keep that apart.
    Errors(Vec<u8>),
    /// An event.
    Event(Event),
}

/// Splits a stream that arrives in chunks of any size.
#[derive(Default)]
pub struct Splitter {
    /// A `\r`, or the start of what may be an event.
    held: Vec<u8>,
    has_escapes: bool,
    acknowledged: u8,
    is_in_errors: bool,
}

impl Splitter {
    /// Whether the running program has said that its stream has escapes.
    pub fn has_escapes(&self) -> bool {
        self.has_escapes
    }

    /// How many bytes of [input](crate::input) the program has taken, modulo 128.
    pub fn acknowledged(&self) -> u8 {
        self.acknowledged
    }

    /// The pieces that `chunk` completes.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<Piece> {
        let (mut pieces, mut output) = (Vec::new(), Vec::new());
        let mark = MARK.as_bytes();
        for &byte in chunk {
            if self.held.starts_with(mark) {
                // A new mark means that a reset or a fault cut the last event short.
                let ends = byte == b'\n' || byte == mark[0] || self.held.len() >= MAX_EVENT;
                if ends {
                    pieces.extend(self.take_text(&mut output));
                    pieces.push(self.take_event());
                }
                if byte != b'\n' && (!ends || byte == mark[0]) {
                    self.held.push(byte);
                }
            } else if self.has_escapes && self.held == [ESCAPE] && byte == LITERAL {
                output.append(&mut self.held);
            } else if self.has_escapes && self.held == [ESCAPE] && byte & TAKEN != 0 {
                self.held.clear();
                self.acknowledged = byte & !TAKEN;
            } else if self.has_escapes && self.held == [ESCAPE] && matches!(byte, ERRORS | OUTPUT) {
                self.held.clear();
                pieces.extend(self.take_text(&mut output));
                self.is_in_errors = byte == ERRORS;
            } else if mark.starts_with(&self.held) && mark[self.held.len()] == byte {
                self.held.push(byte);
            } else {
                if self.held == b"\r" && byte == b'\n' {
                    self.held.clear();
                }
                output.append(&mut self.held);
                if byte == b'\r' || byte == mark[0] {
                    &mut self.held
                } else {
                    &mut output
                }
                .push(byte);
            }
        }
        pieces.extend(self.take_text(&mut output));
        pieces
    }

    /// What is still held back when the stream ends.
    pub fn finish(&mut self) -> Option<Piece> {
        if self.held.starts_with(MARK.as_bytes()) {
            Some(self.take_event())
        } else {
            let mut held = mem::take(&mut self.held);
            self.take_text(&mut held)
        }
    }

    fn take_text(&self, text: &mut Vec<u8>) -> Option<Piece> {
        (!text.is_empty()).then(|| match self.is_in_errors {
            true => Piece::Errors(mem::take(text)),
            false => Piece::Output(mem::take(text)),
        })
    }

    /// The event whose line is held.
    fn take_event(&mut self) -> Piece {
        self.is_in_errors = false;
        let line = mem::take(&mut self.held);
        let line = String::from_utf8_lossy(&line[MARK.len()..]);
        let line = line.trim_end_matches('\r');
        Piece::Event(match checked_words(line) {
            None => Event::Damaged(line.into()),
            Some(words @ ("boot" | BOOT)) => {
                (self.has_escapes, self.acknowledged) = (words == BOOT, 0);
                Event::Boot
            }
            Some(words) => match words.strip_prefix("exit ").map(str::parse) {
                Some(Ok(status)) => Event::Exit(status),
                _ if Request::parse(words).is_some() => Event::File(words.into()),
                _ => Event::Other(words.into()),
            },
        })
    }
}

fn checked_words(line: &str) -> Option<&str> {
    let (words, sum) = line
        .strip_prefix(VERSION)?
        .strip_prefix(' ')?
        .rsplit_once(" *")?;
    let expected = words.bytes().fold(0, checksum);
    (sum.len() == 2 && u8::from_str_radix(sum, 16) == Ok(expected)).then_some(words)
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::event;

    /// What the console sends for `bytes`.
    fn on_the_wire(bytes: &[u8]) -> Vec<u8> {
        bytes
            .iter()
            .flat_map(|&byte| {
                if byte == b'\n' {
                    vec![b'\r', byte]
                } else {
                    vec![byte]
                }
            })
            .collect()
    }

    fn line(words: &str) -> Vec<u8> {
        let mut text = String::new();
        event::write(&mut text, format_args!("{words}")).unwrap();
        on_the_wire(text.as_bytes())
    }

    fn split(stream: &[u8], chunk: usize) -> (Vec<u8>, Vec<Event>) {
        let mut splitter = Splitter::default();
        let mut pieces: Vec<_> = stream
            .chunks(chunk)
            .flat_map(|chunk| splitter.push(chunk))
            .collect();
        pieces.extend(splitter.finish());
        let (mut output, mut events) = (Vec::new(), Vec::new());
        for piece in pieces {
            match piece {
                Piece::Output(bytes) => output.extend(bytes),
                Piece::Errors(bytes) => output.extend(bytes.to_ascii_uppercase()),
                Piece::Event(event) => events.push(event),
            }
        }
        (output, events)
    }

    #[test]
    fn version_1_ends_in_the_published_check_value_of_crc_8() {
        assert_eq!(line("123456789"), b"\x1elandingpad/1 123456789 *f4\r\n");
    }

    #[test]
    fn a_prompt_is_not_held_back() {
        assert_eq!(
            Splitter::default().push(b"name? "),
            [Piece::Output(b"name? ".into())]
        );
    }

    #[test]
    fn words_cannot_break_out_of_their_line() {
        assert_eq!(
            split(&line("a\n\x1eé"), 1),
            (vec![], vec![Event::Other("a  é".into())])
        );
    }

    #[test]
    fn an_event_that_was_cut_short_does_not_hide_the_next() {
        let stream = [b"\x1elandingpad/1 exi".into(), line("exit 3")].concat();
        assert_eq!(
            split(&stream, 5).1,
            [Event::Damaged("1 exi".into()), Event::Exit(3)]
        );
    }

    #[test]
    fn an_endless_event_is_given_up() {
        let stream = [MARK.as_bytes(), &[b'x'; MAX_EVENT]].concat();
        assert!(matches!(
            Splitter::default().push(&stream)[0],
            Piece::Event(Event::Damaged(_))
        ));
    }

    #[test]
    fn no_flipped_bit_gives_another_status() {
        for bit in 0..line("exit 101").len() * 8 {
            let mut stream = line("exit 101");
            stream[bit / 8] ^= 1 << (bit % 8);
            for event in split(&stream, 64).1 {
                assert!(
                    matches!(event, Event::Exit(101) | Event::Damaged(_)),
                    "{event:?}"
                );
            }
        }
    }

    #[test]
    fn only_a_program_that_announces_escapes_has_them() {
        let escapes = b"\x1e\x1f\x1e\x85";
        let mut splitter = Splitter::default();
        let pieces = splitter.push(&[&line("boot 2"), &escapes[..]].concat());
        assert_eq!(pieces[1..], [Piece::Output(vec![0x1e])]);
        assert_eq!(splitter.acknowledged(), 5);
        let pieces = splitter.push(&[&line("boot"), &escapes[..]].concat());
        assert_eq!(pieces[1..], [Piece::Output(escapes.into())]);
    }

    #[test]
    fn standard_error_lasts_until_its_end_or_an_event() {
        let text = b"a\r\x1e\x0eb\x1e\x1f\r\n\x1e\x0fc\x1e\x1f\x0ed\x1e\x0ee";
        let stream = [&line("boot 2"), &text[..], &line("x"), b"f"].concat();
        for chunk in 1..stream.len() {
            assert_eq!(split(&stream, chunk).0, b"a\rB\x1e\nc\x1e\x0edEf");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn escaped_output_is_never_an_event(
            parts in prop::collection::vec(prop::sample::select(
                vec![&b"\x1elandingpad/1 exit 0 *46"[..], b"\x1e", b"\x1f", b"\x85", b"\r", b"\n"],
            ), 0..20),
            chunk in 1..40_usize,
        ) {
            let printed = parts.concat();
            let escaped = printed.split(|&byte| byte == 0x1e).collect::<Vec<_>>().join(&b"\x1e\x1f"[..]);
            let stream = [line("boot 2"), on_the_wire(&escaped), line("exit 7")].concat();
            prop_assert_eq!(split(&stream, chunk), (printed, vec![Event::Boot, Event::Exit(7)]));
        }

        #[test]
        fn output_comes_back_exactly_however_it_is_chunked(
            before in prop::collection::vec(prop::sample::select(&b"\r\n\x1elan\xff"[..]), 0..20),
            after in prop::collection::vec(any::<u8>(), 0..20),
            status: u8,
            chunk in 1..40_usize,
        ) {
            let exit = line(&alloc::format!("exit {status}"));
            let stream = [line("boot"), on_the_wire(&before), exit, on_the_wire(&after)].concat();
            let expected = ([before, after].concat(), vec![Event::Boot, Event::Exit(status)]);
            prop_assert_eq!(split(&stream, chunk), expected);
        }
    }
}
