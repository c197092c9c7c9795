//! `eventfd`.

use core::cell::Cell;

use super::when;
use crate::errno::{EAGAIN, EINVAL};
use crate::linux::{POLLIN, POLLOUT};
use crate::{Result, ensure};

/// A number to which writes add, and from which reads take.
pub struct Counter {
    value: Cell<u64>,
    /// The most that one read takes.
    step: u64,
    writes: Cell<u32>,
    reads: Cell<u32>,
}

impl Counter {
    /// One that starts at `value`, and of which a read takes at most `step`.
    pub fn new(value: u64, step: u64) -> Self {
        Self {
            value: Cell::new(value),
            step,
            writes: Cell::new(0),
            reads: Cell::new(0),
        }
    }

    pub(super) fn read(&self, into: &mut [u8]) -> Result<usize> {
        let (place, taken) = (
            into.first_chunk_mut().ok_or(EINVAL)?,
            self.value.get().min(self.step),
        );
        ensure(taken != 0, EAGAIN)?;
        *place = taken.to_ne_bytes();
        self.value.update(|value| value - taken);
        self.reads.update(|count| count.wrapping_add(1));
        Ok(8)
    }

    pub(super) fn write(&self, bytes: &[u8]) -> Result<usize> {
        let added = u64::from_ne_bytes(*bytes.first_chunk().ok_or(EINVAL)?);
        ensure(added != u64::MAX, EINVAL)?;
        ensure(added < u64::MAX - self.value.get(), EAGAIN)?;
        self.value.update(|value| value + added);
        self.writes.update(|count| count.wrapping_add(1));
        Ok(8)
    }

    pub(super) fn readiness(&self) -> u32 {
        when(self.value.get() != 0, POLLIN) | when(self.value.get() < u64::MAX - 1, POLLOUT)
    }

    pub(super) fn activity(&self) -> [u32; 2] {
        [self.writes.get(), self.reads.get()]
    }
}
