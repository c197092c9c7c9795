//! The monitor's share of the UART, and the watchdog, which is fed whenever the UART is looked at.

use core::cell::UnsafeCell;
use core::time::Duration;

use embedded_io::Write;
use landingpad_platform::watchdog::Keeper;
use landingpad_wire::monitor::{Decoder, Heard, Message, mode};

use crate::arch::cpu;
use crate::base::lock::CoreLock;
use crate::base::time::{self, Instant};
use crate::base::upcalls::RECEIVE;
use crate::cores::timer;
use crate::drivers::autostart::{feed_watchdogs, stop_watchdogs};
use crate::drivers::power::{self, PiBlock};
use crate::drivers::uart::Port;
use crate::report::console;

const PERIOD: Duration = Duration::from_millis(50);
/// For how many polls input must lie in a UART that the program may read by itself.
const PATIENCE: u8 = 10;
/// Far more than the host sends ahead of a program that reads.
const CAPACITY: usize = 64;

pub struct Line {
    decoder: Decoder,
    /// The program's input that had to be taken to get at what was behind it.
    input: Ring,
    is_asked: bool,
    /// For how many polls in a row the UART has had input.
    unread: u8,
    watchdog: Option<(Keeper, PiBlock)>,
}

struct Shared(CoreLock, UnsafeCell<Line>);

// SAFETY: `with` is the only way to the line, and takes the lock.
unsafe impl Sync for Shared {}

static LINE: Shared = Shared(
    CoreLock::new(),
    UnsafeCell::new(Line {
        decoder: Decoder::new(),
        input: Ring {
            bytes: [0; CAPACITY],
            first: 0,
            count: 0,
        },
        is_asked: false,
        unread: 0,
        watchdog: None,
    }),
);

/// Runs `work` unless another core has the line. Interrupts must be masked.
pub fn with<R>(work: impl FnOnce(&mut Line) -> R) -> Option<R> {
    LINE.0.try_acquire().then(|| {
        // SAFETY: This core has just taken the lock.
        let result = work(unsafe { &mut *LINE.1.get() });
        LINE.0.release();
        result
    })
}

/// Starts the polls and arms a Pi's watchdog. Returns whether there is one.
///
/// # Safety
///
/// No other core or handler may have run yet.
pub unsafe fn open() -> bool {
    // SAFETY: The contract is the same.
    unsafe { stop_watchdogs() };
    is_due();
    let (frequency, now) = (cpu::counter_frequency(), Instant::now().0);
    let arm = |block| Some((Keeper::arm(&block, frequency, now)?, block));
    let watchdog = power::pi_block().and_then(arm);
    let is_armed = watchdog.is_some();
    with(|line| line.watchdog = watchdog);
    is_armed
}

/// Whether it is time for a poll. In each period it holds for one caller.
pub fn is_due() -> bool {
    timer::claim_poll(PERIOD)
}

/// Looks at the UART if that is due, and returns whether the host has asked for a stop.
pub fn poll() -> bool {
    if !is_due() {
        return false;
    }
    let is_asked = with(|line| {
        line.feed();
        line.drain();
        core::mem::take(&mut line.is_asked)
    });
    // What was taken from the UART no longer raises its interrupt.
    if let Some(receive) = RECEIVE.get() {
        receive();
    }
    is_asked == Some(true)
}

/// The next byte of the program's input, if it has come.
pub fn take_input() -> Option<u8> {
    with(|line| {
        while line.input.count == 0 {
            line.note(receive()?);
        }
        line.input.pop()
    })?
}

/// Sends a frame, whoever holds the console.
pub fn send(tag: u8, message: Message<'_>) {
    if let Some(mut uart) = console::uart() {
        let mut works = true;
        message.send(tag, &mut |byte| {
            works = works && uart.write(&[byte]).is_ok()
        });
    }
}

fn has_byte() -> bool {
    console::uart().is_some_and(|uart| uart.has_input())
}

/// A byte that the UART has received.
pub fn receive() -> Option<u8> {
    console::uart()?.receive()
}

impl Line {
    /// Feeds the watchdogs, while they are ours.
    pub fn feed(&mut self) {
        feed_watchdogs();
        self.watchdog = (self.watchdog.take())
            .and_then(|(keeper, block)| Some((keeper.feed(&block, Instant::now().0)?, block)));
    }

    fn drain(&mut self) {
        self.unread = if has_byte() {
            self.unread.saturating_add(1)
        } else {
            0
        };
        let is_shared = super::is_set(mode::SHARED);
        if self.unread > if is_shared { PATIENCE } else { 0 } {
            // Input that is not paced may have piled up in an emulator, which hands it over slowly.
            for _ in 0..1024 {
                time::poll(is_shared.into(), &mut has_byte);
                let Some(byte) = receive() else { break };
                self.note(byte);
            }
        }
    }

    fn note(&mut self, byte: u8) {
        let heard = self.decoder.push(byte, &mut |byte| self.input.push(byte));
        self.is_asked |= matches!(heard, Some(Heard::BreakIn));
    }

    /// The request that `byte` completes in a stop. Input is kept only if it comes before the host
    /// `has_spoken`: later it is what is left of a damaged frame.
    pub fn request(&mut self, byte: u8, has_spoken: bool) -> Option<(u8, Message<'_>)> {
        self.is_asked = false;
        let mut other = |byte| _ = (!has_spoken).then(|| self.input.push(byte));
        match self.decoder.push(byte, &mut other)? {
            Heard::Frame(tag, message) => Some((tag, message)),
            Heard::BreakIn => None,
        }
    }
}

/// A queue that drops what does not fit.
struct Ring {
    bytes: [u8; CAPACITY],
    first: usize,
    count: usize,
}

impl Ring {
    fn push(&mut self, byte: u8) {
        if self.count < CAPACITY {
            self.bytes[(self.first + self.count) % CAPACITY] = byte;
            self.count += 1;
        }
    }

    fn pop(&mut self) -> Option<u8> {
        self.count = self.count.checked_sub(1)?;
        let byte = self.bytes[self.first];
        self.first = (self.first + 1) % CAPACITY;
        Some(byte)
    }
}
