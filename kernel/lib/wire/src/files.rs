//! How a program asks the host about files, and gets the answer.
//!
//! A question is an [event](crate::event). The host writes the answer into an emulator's memory, or else
//! sends it as a frame among the program's input. `docs/internals/protocols.md` has the format.

#[cfg(any(feature = "alloc", test))]
use alloc::vec::Vec;
use core::fmt;

use crate::event::ESCAPE;
use crate::monitor::crc32;

/// An Image holds these bytes if it can ask, and then a byte that the host sets to a [`way`].
pub const SIGNATURE: [u8; 20] = *b"\x1elandingpad-files/1\0";

/// How the answers come. Zero says that no host answers.
pub mod way {
    /// On the serial line.
    pub const LINE: u8 = 1;
    /// Straight into memory.
    pub const MEMORY: u8 = 2;
}

/// The first word of such an event.
pub const WORD: &str = "file";
/// The most that is asked for at once through memory.
pub const MOST_IN_MEMORY: usize = 1 << 20;
/// The same on the line, where that takes 90 ms at 115200 baud.
pub const MOST_ON_LINE: usize = 1024;

/// After [`ESCAPE`], these bound a frame.
const BEGIN: u8 = 0x05;
const END: u8 = 0x06;
/// In a frame, this stands before a byte that has been changed by [`FLIP`]. So no frame holds an escape.
const CHANGED: u8 = 0x7d;
const FLIP: u8 = 0x20;

/// A request for a piece of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request<Q> {
    /// Tells its reply from those of earlier ones.
    pub tag: u32,
    /// Where the piece begins.
    pub offset: u64,
    /// The most that it may hold.
    pub size: u64,
    /// The address for the piece, and that for the [`Outcome`], which is written last.
    pub places: [u64; 2],
    /// The question's own words.
    pub question: Q,
}

impl<Q: fmt::Display> fmt::Display for Request<Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(WORD)?;
        for number in [
            self.tag.into(),
            self.offset,
            self.size,
            self.places[0],
            self.places[1],
        ] {
            write!(f, " {number:x}")?;
        }
        write!(f, " {}", self.question)
    }
}

impl<'a> Request<&'a str> {
    /// The request in an event's words.
    pub fn parse(words: &'a str) -> Option<Self> {
        let mut words = words.strip_prefix(WORD)?.strip_prefix(' ')?.splitn(6, ' ');
        let mut number = || u64::from_str_radix(words.next()?, 16).ok();
        Some(Self {
            tag: number()?.try_into().ok()?,
            offset: number()?,
            size: number()?,
            places: [number()?, number()?],
            question: words.next()?,
        })
    }
}

/// How a request has turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The request's.
    pub tag: u32,
    /// The length of the piece, or the number of one of Linux's errors.
    pub result: Result<u32, u32>,
}

impl From<Outcome> for u64 {
    fn from(Outcome { tag, result }: Outcome) -> Self {
        Self::from(tag) << 32 | Self::from(result.unwrap_or_else(u32::wrapping_neg))
    }
}

impl From<u64> for Outcome {
    fn from(word: u64) -> Self {
        Self {
            tag: (word >> 32) as u32,
            result: u32::try_from(word as i32).or(Err((word as u32).wrapping_neg())),
        }
    }
}

/// The frame that carries `piece` on the line.
#[cfg(any(feature = "alloc", test))]
pub fn frame(outcome: Outcome, piece: &[u8]) -> Vec<u8> {
    let mut body = [&u64::from(outcome).to_le_bytes(), piece].concat();
    body.extend(crc32(0, &body).to_le_bytes());
    let mut frame = Vec::from([ESCAPE, BEGIN]);
    for byte in body {
        match byte {
            ESCAPE | CHANGED => frame.extend([CHANGED, byte ^ FLIP]),
            _ => frame.push(byte),
        }
    }
    frame.extend([ESCAPE, END]);
    frame
}

/// A frame that has come whole, but may be damaged.
#[derive(Clone)]
pub struct Frame {
    bytes: [u8; 8 + MOST_ON_LINE + 4],
    len: usize,
}

impl Frame {
    /// The outcome and the piece, if it is sound.
    pub fn open(&self) -> Option<(Outcome, &[u8])> {
        let (body, sum) = self.bytes.get(..self.len)?.split_last_chunk()?;
        let (outcome, piece) = body.split_first_chunk()?;
        let outcome = Outcome::from(u64::from_le_bytes(*outcome));
        (crc32(0, body) == u32::from_le_bytes(*sum)).then_some((outcome, piece))
    }
}

/// The program's end of the line, which takes frames out of its input.
pub struct Sieve {
    frame: Frame,
    is_inside: bool,
    is_complete: bool,
    /// An escape or a mark of change, whose second byte is still to come, or zero.
    held: u8,
}

impl Default for Sieve {
    fn default() -> Self {
        Self::new()
    }
}

impl Sieve {
    /// One that is between frames.
    pub const fn new() -> Self {
        Self {
            frame: Frame {
                bytes: [0; _],
                len: 0,
            },
            is_inside: false,
            is_complete: false,
            held: 0,
        }
    }

    /// Takes one byte, and gives `other` those that belong to no frame.
    pub fn push(&mut self, byte: u8, other: &mut dyn FnMut(u8)) {
        match (core::mem::take(&mut self.held), byte) {
            (ESCAPE, BEGIN) => {
                (self.is_inside, self.is_complete, self.frame.len) = (true, false, 0)
            }
            (ESCAPE, END) => (self.is_inside, self.is_complete) = (false, true),
            // Any other escape ends a frame whose own end was lost.
            (ESCAPE, _) => {
                self.is_inside = false;
                other(ESCAPE);
                self.push(byte, other);
            }
            (_, ESCAPE) => self.held = byte,
            _ if !self.is_inside => other(byte),
            (0, CHANGED) => self.held = byte,
            (held, _) => {
                if let Some(place) = self.frame.bytes.get_mut(self.frame.len) {
                    *place = if held == 0 { byte } else { byte ^ FLIP };
                }
                self.frame.len += 1;
            }
        }
    }

    /// How many bytes of the last frame have come.
    pub fn progress(&self) -> usize {
        self.frame.len
    }

    /// The frame that has ended since the last call.
    pub fn take(&mut self) -> Option<&Frame> {
        core::mem::take(&mut self.is_complete).then_some(&self.frame)
    }
}

#[cfg(test)]
mod tests {
    use alloc::string::ToString;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// What passes, and the pieces of the sound frames.
    fn sift(line: &[u8]) -> (Vec<u8>, Vec<(Outcome, Vec<u8>)>) {
        let (mut sieve, mut input, mut pieces) = (Sieve::new(), Vec::new(), Vec::new());
        for &byte in line {
            sieve.push(byte, &mut |byte| input.push(byte));
            let opened = sieve.take().and_then(Frame::open);
            pieces.extend(opened.map(|(outcome, piece)| (outcome, piece.into())));
        }
        (input, pieces)
    }

    #[test]
    fn version_1_is_written_and_read() {
        let words = "file 1 2 400 a0 b0 read 7 /";
        let request = Request::parse(words).unwrap();
        assert_eq!((request.tag, request.offset, request.size), (1, 2, 1024));
        assert_eq!(
            (request.places, request.question),
            ([0xa0, 0xb0], "read 7 /")
        );
        assert_eq!(request.to_string(), words);
        let outcome = Outcome {
            tag: 0x1e,
            result: Err(2),
        };
        assert_eq!(Outcome::from(0x1e_ffff_fffe), outcome);
        assert!(frame(outcome, b"}").starts_with(b"\x1e\x05\xfe\xff\xff\xff}>\0\0\0}]"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_frame_passes_anywhere_in_the_input_and_a_damaged_one_never_does(
            input in prop::collection::vec(prop::sample::select(Vec::from([&b"\x1e\x1f"[..], b"\x05", b"}", b"a"])), 0..9),
            piece in prop::collection::vec(prop::sample::select(&b"\x1e\x05\x06}a"[..]), 0..=MOST_ON_LINE),
            place: prop::sample::Index,
            lost: prop::sample::Index,
        ) {
            let input = input.concat();
            let outcome = Outcome { tag: 3, result: Ok(piece.len() as u32) };
            let ((before, after), whole) = (input.split_at(place.index(input.len() + 1)), frame(outcome, &piece));
            let expected = Vec::from([(outcome, piece)]);
            prop_assert_eq!(sift(&[before, &whole, after].concat()), (input.clone(), expected.clone()));
            let mut damaged = whole.clone();
            damaged.remove(lost.index(whole.len()));
            prop_assert_eq!(sift(&[damaged, whole].concat()).1, expected);
        }
    }
}
