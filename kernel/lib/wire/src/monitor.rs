//! The monitor's protocol, by which the host stops a program on a board and looks at it.
//!
//! Its frames share the line with the program's input and output. `docs/internals/protocols.md` has the format.

use crate::event::{ESCAPE, LITERAL};

/// An Image that has the monitor holds these bytes, and then one of [`mode`] bits.
pub const SIGNATURE: [u8; 22] = *b"\x1elandingpad-monitor/1\0";

/// What the host writes behind the [`SIGNATURE`] before it uploads an Image.
pub mod mode {
    /// Without this, the monitor does nothing.
    pub const ON: u8 = 1;
    /// The program may read the UART by itself, so the monitor takes only what is left lying there.
    pub const SHARED: u8 = 2;
    /// Stop before the program starts, and at each breakpoint, fault and exit.
    pub const DEBUG: u8 = 4;
}

/// Asks a running program to stop. It fits in the FIFO behind a window of input.
pub const BREAK_IN: [u8; 2] = [ESCAPE, BREAK];
/// The most bytes of memory in one message.
pub const MAX_DATA: usize = 256;

const BEGIN: u8 = 0x02;
const BREAK: u8 = 0x03;
const END: u8 = 0x17;
/// The tag, the kind, one more byte and two words.
const HEAD: usize = 19;
const MAX_FRAME: usize = HEAD + MAX_DATA + size_of::<u32>();

macro_rules! codes {
    ($(#[$about:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $code:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$each])* $variant = $code,)* }

        impl $name {
            /// The one that has this code on the wire.
            pub fn from_code(code: u8) -> Option<Self> {
                match code { $($code => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

codes! {
    /// What a core is doing, or why it has stopped.
    State {
        /// It has not been started.
        Off = 0,
        /// It has not stopped.
        Running = 1,
        /// It was asked to stop.
        Interrupted = 2,
        /// It is at a breakpoint.
        Breakpoint = 3,
        /// It has made one step.
        Stepped = 4,
        /// It is about to touch a watched address, which is the detail.
        Watchpoint = 5,
        /// The program is about to start.
        Starting = 6,
        /// The program is ending, with the status that is the detail.
        Exiting = 7,
        /// A load, a store or a fetch has failed.
        BadAccess = 8,
        /// Any other fault.
        BadInstruction = 9,
    }
}

codes! {
    /// What one of the processor's comparators looks for.
    Point {
        /// The execution of an instruction.
        Execute = 0,
        /// A load.
        Read = 1,
        /// A store.
        Write = 2,
        /// Either.
        Access = 3,
    }
}

codes! {
    /// How one core goes on. The others go on only where that is said.
    How {
        /// It runs, and so do the others.
        All = 0,
        /// It runs.
        Alone = 1,
        /// It makes one step.
        Step = 2,
        /// It reports its fault, and the others run.
        Fail = 3,
    }
}

/// A request of the host's, a reply, or a notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Message<'a> {
    /// Asks for the [`Status`](Self::Status) of the core with this number.
    Core(u64),
    /// Asks for the [`Bytes`](Self::Bytes) in RAM at `address`.
    Read { address: u64, size: u64 },
    /// Changes data or code.
    Write { address: u64, bytes: &'a [u8] },
    /// Sets a comparator on every core, for bytes within one aligned word.
    Insert {
        point: Point,
        address: u64,
        size: u64,
    },
    /// Undoes that.
    Remove {
        point: Point,
        address: u64,
        size: u64,
    },
    /// Ends the stop with the number `stop`. It has no reply.
    Resume { stop: u64, core: u64, how: How },
    /// Resets the board, after the reply.
    Reset,

    /// The request has been carried out.
    Done,
    /// It cannot be.
    Refused,
    /// What was read.
    Bytes(&'a [u8]),
    /// A core that has stopped has its registers at `registers`, in the order of GDB's.
    Status {
        state: State,
        registers: u64,
        detail: u64,
    },

    /// The monitor is there, and says whether it has armed a watchdog.
    Started { watchdog: bool },
    /// Says that `core` has stopped the program, whose Image is at `base`. Stops are numbered from
    /// one. It is repeated while the host is silent.
    Stopped { stop: u64, core: u32, base: u64 },
}

impl<'a> Message<'a> {
    /// Gives `put` the bytes of the frame. A reply has the `tag` of its request.
    pub fn send(&self, tag: u8, put: &mut dyn FnMut(u8)) {
        let core_bytes;
        let (kind, small, first, second, data): (u8, u8, u64, u64, &[u8]) = match *self {
            Self::Core(core) => (1, 0, core, 0, &[]),
            Self::Read { address, size } => (2, 0, address, size, &[]),
            Self::Write { address, bytes } => (3, 0, address, 0, bytes),
            Self::Insert {
                point,
                address,
                size,
            } => (4, point as u8, address, size, &[]),
            Self::Remove {
                point,
                address,
                size,
            } => (5, point as u8, address, size, &[]),
            Self::Resume { stop, core, how } => (6, how as u8, stop, core, &[]),
            Self::Reset => (7, 0, 0, 0, &[]),
            Self::Done => (0x80, 0, 0, 0, &[]),
            Self::Refused => (0x81, 0, 0, 0, &[]),
            Self::Bytes(bytes) => (0x82, 0, 0, 0, bytes),
            Self::Status {
                state,
                registers,
                detail,
            } => (0x83, state as u8, registers, detail, &[]),
            Self::Started { watchdog } => (0xc0, watchdog.into(), 0, 0, &[]),
            Self::Stopped { stop, core, base } => {
                core_bytes = core.to_le_bytes();
                (0xc1, 0, stop, base, &core_bytes)
            }
        };
        let mut sum = 0;
        put(ESCAPE);
        put(BEGIN);
        let mut escaped = |byte| {
            put(byte);
            if byte == ESCAPE {
                put(LITERAL);
            }
        };
        for part in [
            &[tag, kind, small][..],
            &first.to_le_bytes(),
            &second.to_le_bytes(),
            data,
        ] {
            sum = crc32(sum, part);
            part.iter().copied().for_each(&mut escaped);
        }
        sum.to_le_bytes().into_iter().for_each(escaped);
        put(ESCAPE);
        put(END);
    }

    fn parse(frame: &'a [u8]) -> Option<(u8, Self)> {
        let (plain, sum) = frame.split_last_chunk()?;
        (crc32(0, plain) == u32::from_le_bytes(*sum)).then_some(())?;
        let (&[tag, kind, small], rest) = plain.split_first_chunk()?;
        let (first, rest) = rest.split_first_chunk()?;
        let (second, data) = rest.split_first_chunk()?;
        let (first, second) = (u64::from_le_bytes(*first), u64::from_le_bytes(*second));
        let (address, size) = (first, second);
        let message = match kind {
            1 => Self::Core(first),
            2 => Self::Read { address, size },
            3 => Self::Write {
                address,
                bytes: data,
            },
            4 => Self::Insert {
                point: Point::from_code(small)?,
                address,
                size,
            },
            5 => Self::Remove {
                point: Point::from_code(small)?,
                address,
                size,
            },
            6 => Self::Resume {
                stop: first,
                core: second,
                how: How::from_code(small)?,
            },
            7 => Self::Reset,
            0x80 => Self::Done,
            0x81 => Self::Refused,
            0x82 => Self::Bytes(data),
            0x83 => Self::Status {
                state: State::from_code(small)?,
                registers: first,
                detail: second,
            },
            0xc0 => Self::Started {
                watchdog: small != 0,
            },
            0xc1 => Self::Stopped {
                stop: first,
                core: u32::from_le_bytes(*data.first_chunk()?),
                base: second,
            },
            _ => return None,
        };
        Some((tag, message))
    }
}

/// Continues zlib's CRC-32, bit by bit: the `crc` crate would be built for every program.
pub(crate) fn crc32(sum: u32, bytes: &[u8]) -> u32 {
    let mut sum = !sum;
    for &byte in bytes {
        sum ^= u32::from(byte);
        for _ in 0..8 {
            sum = (sum >> 1) ^ ((sum & 1) * 0xedb8_8320);
        }
    }
    !sum
}

/// What a byte has completed.
#[derive(Debug, PartialEq, Eq)]
pub enum Heard<'a> {
    /// [`BREAK_IN`].
    BreakIn,
    /// A sound frame, with its tag.
    Frame(u8, Message<'a>),
}

/// Takes the monitor's part out of the stream, at either end.
pub struct Decoder {
    escaped: bool,
    inside: bool,
    length: usize,
    frame: [u8; MAX_FRAME],
}

impl Default for Decoder {
    fn default() -> Self {
        Self::new()
    }
}

impl Decoder {
    /// A decoder that is between frames.
    pub const fn new() -> Self {
        Self {
            escaped: false,
            inside: false,
            length: 0,
            frame: [0; MAX_FRAME],
        }
    }

    /// Takes one byte, and gives `other` those that are not the monitor's.
    pub fn push(&mut self, byte: u8, other: &mut dyn FnMut(u8)) -> Option<Heard<'_>> {
        match (core::mem::replace(&mut self.escaped, byte == ESCAPE), byte) {
            (false, ESCAPE) => {}
            (true, BEGIN) => (self.inside, self.length) = (true, 0),
            (true, BREAK) => {
                self.inside = false;
                return Some(Heard::BreakIn);
            }
            (true, END) => {
                let was_inside = core::mem::take(&mut self.inside);
                let (tag, message) =
                    Message::parse(was_inside.then(|| &self.frame[..self.length])?)?;
                return Some(Heard::Frame(tag, message));
            }
            (true, LITERAL) if self.inside => self.store(ESCAPE),
            (false, _) if self.inside => self.store(byte),
            // Any other escape ends a frame whose own end was lost.
            (true, _) => {
                self.inside = false;
                other(ESCAPE);
                if byte != ESCAPE {
                    other(byte);
                }
            }
            (false, _) => other(byte),
        }
        None
    }

    fn store(&mut self, byte: u8) {
        match self.frame.get_mut(self.length) {
            Some(slot) => (*slot, self.length) = (byte, self.length + 1),
            None => self.inside = false,
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::format;
    use alloc::string::String;
    use alloc::vec::Vec;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn frame(message: Message<'_>) -> Vec<u8> {
        let mut bytes = Vec::new();
        message.send(7, &mut |byte| bytes.push(byte));
        bytes
    }

    fn decode(wire: &[u8]) -> (Vec<String>, Vec<u8>) {
        let (mut decoder, mut other) = (Decoder::new(), Vec::new());
        let push = |&byte| {
            Some(format!(
                "{:?}",
                decoder.push(byte, &mut |byte| other.push(byte))?
            ))
        };
        (wire.iter().filter_map(push).collect(), other)
    }

    fn heard(message: Message<'_>) -> String {
        format!("{:?}", Heard::Frame(7, message))
    }

    #[test]
    fn version_1_is_written() {
        assert_eq!(crc32(0, b"123456789"), 0xcbf4_3926);
        let wire = frame(Message::Read {
            address: 0x1e00,
            size: 4,
        });
        let start = b"\x1e\x02\x07\x02\0\0\x1e\x1f\0\0\0\0\0\0\x04\0\0\0\0\0\0\0";
        assert!(wire.starts_with(start) && wire.ends_with(b"\x1e\x17"));
        assert_eq!(wire.len(), start.len() + 6);
    }

    #[test]
    fn each_message_passes_among_the_programs_bytes() {
        let (point, address, size) = (Point::Access, u64::MAX, 8);
        for message in [
            Message::Core(3),
            Message::Read { address, size },
            Message::Write {
                address,
                bytes: &[ESCAPE; MAX_DATA],
            },
            Message::Insert {
                point,
                address,
                size,
            },
            Message::Remove {
                point,
                address,
                size,
            },
            Message::Resume {
                stop: 1,
                core: 2,
                how: How::Step,
            },
            Message::Reset,
            Message::Done,
            Message::Refused,
            Message::Bytes(b"\x1e\x17"),
            Message::Status {
                state: State::Exiting,
                registers: 1,
                detail: 2,
            },
            Message::Started { watchdog: true },
            Message::Stopped {
                stop: 1,
                core: 2,
                base: 3,
            },
        ] {
            // The host may break in between the two bytes of an escape in the input.
            let wire = [
                b"a\x1e\x1f\x03\x1e",
                &BREAK_IN[..],
                b"\x04",
                &frame(message),
                b"b",
            ];
            let (all, other) = decode(&wire.concat());
            assert_eq!(all, ["BreakIn".into(), heard(message)]);
            assert_eq!(other, b"a\x1e\x1f\x03\x1e\x04b");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_frame_is_never_taken_and_never_hides_the_next(
            data in prop::collection::vec(prop::sample::select(&b"\x1e\x1f\x02\x17a"[..]), 0..MAX_DATA),
            place: prop::sample::Index,
            flip in 1..=255_u8,
        ) {
            let mut wire = frame(Message::Bytes(&data));
            *place.get_mut(&mut wire) ^= flip;
            wire.extend(frame(Message::Done));
            let (mut all, _) = decode(&wire);
            all.retain(|it| it != "BreakIn");
            prop_assert_eq!(all, [heard(Message::Done)]);
        }
    }
}
