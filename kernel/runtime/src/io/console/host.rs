//! Asking the host about files, for the C library. A question is an event, and its answer comes straight
//! into an emulator's memory, or else in frames among the input.

use alloc::collections::VecDeque;
use core::fmt::Arguments;
use core::hint::black_box;
use core::sync::atomic::Ordering::{Acquire, Relaxed};
use core::sync::atomic::{AtomicU32, AtomicU64};
use core::time::Duration;

use landingpad_wire::files::{
    MOST_IN_MEMORY, MOST_ON_LINE, Outcome, Request, SIGNATURE, Sieve, way,
};

use super::receive;
use crate::arch::cpu;
use crate::base::image::Switch;
use crate::base::mask::Masked;
use crate::base::sync::Mutex;
use crate::base::time::Instant;
use crate::base::upcalls::{RECEIVE, SIFTED_INPUT};
use crate::report::{console, end};

/// How long the host may take over one piece.
const PATIENCE: Duration = Duration::from_secs(60);
/// How long the line may be silent before a request is first repeated.
const REPEAT: Duration = Duration::from_millis(250);
/// How often the size of a frame may be halved, when frames are lost.
const MOST_CAUTION: u32 = 5;
/// Far more than the host sends ahead of a program that reads.
const INPUT_CAPACITY: usize = 256;

/// The way in which the host answers.
static WAY: Switch<{ SIGNATURE.len() }> = Switch::new(SIGNATURE);

static TAG: AtomicU32 = AtomicU32::new(0);
/// Where the host puts an [`Outcome`].
static OUTCOME: AtomicU64 = AtomicU64::new(0);
static CAUTION: AtomicU32 = AtomicU32::new(0);

/// With the program's input that had to be taken to get at a frame. It is locked with interrupts masked.
static LINE: Mutex<(Sieve, VecDeque<u8>)> = Mutex::new((Sieve::new(), VecDeque::new()));

/// In blocks of what size to fetch files, if a host answers.
pub fn block_size() -> Option<usize> {
    match WAY.get() {
        way::LINE => Some(MOST_ON_LINE),
        way::MEMORY => Some(128 << 10),
        _ => None,
    }
}

fn next_tag() -> u32 {
    TAG.fetch_add(1, Relaxed).wrapping_add(1)
}

/// A program that went on without its files might pass its tests having checked nothing.
fn check(deadline: Instant) {
    if Instant::now() >= deadline {
        end::abort(format_args!(
            "the host has not answered about a file in 60 s"
        ));
    }
}

/// Fetches one piece, and returns its length, and the length that was asked for.
fn through_memory(
    question: Arguments<'_>,
    offset: u64,
    into: &mut [u8],
) -> Result<(usize, usize), u32> {
    let (tag, size) = (next_tag(), into.len().min(MOST_IN_MEMORY));
    let places = [
        into.as_mut_ptr().expose_provenance(),
        OUTCOME.as_ptr().expose_provenance(),
    ];
    let request = Request {
        tag,
        offset,
        size: size as u64,
        places: places.map(|it| it as u64),
        question,
    };
    console::event(format_args!("{request}"));
    let deadline = Instant::now() + PATIENCE;
    loop {
        let outcome = Outcome::from(OUTCOME.load(Acquire));
        if outcome.tag == tag {
            return outcome.result.map(|len| (size.min(len as usize), size));
        }
        check(deadline);
        cpu::relax();
    }
}

/// Sifts what the UART has received, and then runs `work`.
fn with_line<R>(work: impl FnOnce(&mut Sieve, &mut VecDeque<u8>) -> R) -> R {
    let _masked = Masked::new();
    let (sieve, input) = &mut *LINE.lock();
    // No FIFO holds more, but an emulator's never runs dry.
    for byte in core::iter::from_fn(receive::from_line).take(16) {
        sieve.push(byte, &mut |byte| {
            input.extend((input.len() < input.capacity()).then_some(byte))
        });
    }
    work(sieve, input)
}

/// The same over the line. It spins, since a small FIFO fills in less than a millisecond. A frame that is lost
/// all the same, as when another thread has had its turn, is asked for again in smaller pieces.
fn over_line(question: Arguments<'_>, offset: u64, into: &mut [u8]) -> Result<(usize, usize), u32> {
    if SIFTED_INPUT.get().is_none() {
        let room = VecDeque::with_capacity(INPUT_CAPACITY);
        let _masked = Masked::new();
        LINE.lock().1 = room;
        SIFTED_INPUT.set(Some(black_box(|| with_line(|_, input| input.pop_front()))));
    }
    let (deadline, mut repeat) = (Instant::now() + PATIENCE, REPEAT);
    loop {
        let (tag, size) = (
            next_tag(),
            into.len().min(MOST_ON_LINE >> CAUTION.load(Relaxed)),
        );
        let request = Request {
            tag,
            offset,
            size: size as u64,
            places: [0; 2],
            question,
        };
        console::event(format_args!("{request}"));
        let (mut heard, mut progress) = (Instant::now(), 0);
        while heard.elapsed() < repeat {
            let (now, frame, has_input) = with_line(|sieve, input| {
                (sieve.progress(), sieve.take().cloned(), !input.is_empty())
            });
            if core::mem::replace(&mut progress, now) != now {
                heard = Instant::now();
            }
            // What was taken from the UART no longer raises its interrupt.
            if let Some(receive) = RECEIVE.get().filter(|_| has_input) {
                let _masked = Masked::new();
                receive();
            }
            match frame.as_ref().map(|frame| frame.open()) {
                Some(Some((outcome, piece))) if outcome.tag == tag && piece.len() <= size => {
                    into[..piece.len()].copy_from_slice(piece);
                    CAUTION.store(CAUTION.load(Relaxed).saturating_sub(1), Relaxed);
                    return outcome.result.map(|_| (piece.len(), size));
                }
                Some(None) => break,
                _ => {}
            }
        }
        check(deadline);
        // The host may only be slow.
        if heard.elapsed() >= repeat {
            repeat = (2 * repeat).min(PATIENCE / 8);
        }
        CAUTION.store((CAUTION.load(Relaxed) + 1).min(MOST_CAUTION), Relaxed);
    }
}

/// Fills `into` with the answer to `question` from `offset` on, and returns how much of it there was.
pub fn ask(question: Arguments<'_>, offset: u64, into: &mut [u8]) -> Result<usize, u32> {
    let fetch = if WAY.get() == way::MEMORY {
        through_memory
    } else {
        over_line
    };
    let mut done = 0;
    while done < into.len() {
        let (len, wanted) = fetch(question, offset + done as u64, &mut into[done..])?;
        done += len;
        if len < wanted {
            break;
        }
    }
    Ok(done)
}
