//! The end of all that has been printed. One writer adds to it, and readers follow with no lock.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

/// How a panic's message starts, with `std` and without.
const PANIC: &[u8] = b"panicked at ";
/// How long a panic's message may be, and still count as a part of the report that follows it.
const LONGEST_MESSAGE: usize = 2048;

/// The last [`SIZE`](Self::SIZE) bytes of a text. A position counts the bytes before it, from the first.
pub struct Transcript {
    ring: [AtomicU8; Self::SIZE],
    end: AtomicUsize,
    /// Set after a `\r`, which is left out if a `\n` follows.
    owes_return: AtomicBool,
}

impl Transcript {
    /// How many bytes are kept.
    pub const SIZE: usize = 16 << 10;

    /// An empty one.
    #[expect(clippy::new_without_default, reason = "it is meant for a static")]
    pub const fn new() -> Self {
        Self {
            ring: [const { AtomicU8::new(0) }; _],
            end: AtomicUsize::new(0),
            owes_return: AtomicBool::new(false),
        }
    }

    /// Adds `bytes`. Two callers at once would overwrite each other's.
    pub fn add(&self, bytes: &[u8]) {
        let mut end = self.end.load(Relaxed);
        let mut put = |byte| {
            self.ring[end % Self::SIZE].store(byte, Relaxed);
            end += 1;
        };
        for &byte in bytes {
            if self.owes_return.load(Relaxed) && !matches!(byte, b'\n' | b'\r') {
                put(b'\r');
            }
            self.owes_return.store(byte == b'\r', Relaxed);
            if byte != b'\r' {
                put(byte);
            }
        }
        self.end.store(end, Release);
    }

    /// The position of the next byte.
    #[inline]
    pub fn end(&self) -> usize {
        self.end.load(Acquire)
    }

    /// Fills `buffer` from `position` on, as far as the text goes, and moves that past what it returns.
    /// What is no longer kept is passed over.
    pub fn read<'a>(&self, position: &mut usize, buffer: &'a mut [u8]) -> &'a mut [u8] {
        let end = self.end();
        let start = (*position).max(end.saturating_sub(Self::SIZE));
        let count = buffer.len().min(end.saturating_sub(start));
        for (place, byte) in (start..).zip(&mut buffer[..count]) {
            *byte = self.at(place);
        }
        *position = start + count;
        &mut buffer[..count]
    }

    /// Where the line starts with which a panic was announced shortly before `position`, if one was.
    pub fn panic_before(&self, position: usize) -> Option<usize> {
        let oldest = self.end().saturating_sub(Self::SIZE);
        let first = position.saturating_sub(LONGEST_MESSAGE).max(oldest);
        let is_there = |&start: &usize| (start..).zip(PANIC).all(|(at, &it)| self.at(at) == it);
        let found = (first..position.saturating_sub(PANIC.len())).rfind(is_there)?;
        let line_end = (first..found).rfind(|&at| self.at(at) == b'\n');
        Some(line_end.map_or(first, |at| at + 1))
    }

    #[inline]
    fn at(&self, position: usize) -> u8 {
        self.ring[position % Self::SIZE].load(Relaxed)
    }
}
