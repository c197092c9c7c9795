//! Bytes on their way in one direction, through a pipe or between two sockets.

use alloc::collections::VecDeque;
use alloc::rc::Rc;
use core::cell::RefCell;

use crate::errno::{EAGAIN, EMSGSIZE, ENOMEM, EPIPE};
use crate::source::piece;
use crate::{Result, ensure};

/// `PIPE_BUF`: a write of up to this many bytes is never split.
const ATOMIC: usize = 4096;

/// Whether a read sees where a write ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// No.
    Bytes,
    /// Yes: each read takes one write's bytes, and drops those that do not fit.
    Messages,
}

struct Queue {
    bytes: VecDeque<u8>,
    capacity: usize,
    /// Those of the messages, if it has such.
    lengths: Option<VecDeque<usize>>,
    /// Whether either end has closed it. What is in it can still be read.
    is_closed: bool,
    arrivals: u32,
    departures: u32,
}

/// One of the two ends of a queue. Dropping either closes it.
pub struct End(Rc<RefCell<Queue>>);

impl Queue {
    /// An empty message takes room too.
    fn room(&self) -> usize {
        let messages = self.lengths.as_ref().map_or(0, VecDeque::len);
        self.capacity
            .saturating_sub(self.bytes.len() + 64 * messages)
    }
}

impl End {
    pub(super) fn pair(capacity: usize, framing: Framing) -> [Self; 2] {
        let queue = Rc::new(RefCell::new(Queue {
            bytes: VecDeque::new(),
            capacity,
            lengths: (framing == Framing::Messages).then(VecDeque::new),
            is_closed: false,
            arrivals: 0,
            departures: 0,
        }));
        [Self(queue.clone()), Self(queue)]
    }

    pub(super) fn send(&self, bytes: &[u8]) -> Result<usize> {
        let queue = &mut *self.0.borrow_mut();
        ensure(!queue.is_closed, EPIPE)?;
        let (count, is_message) = (bytes.len().min(queue.room()), queue.lengths.is_some());
        ensure(!is_message || bytes.len() <= queue.capacity, EMSGSIZE)?;
        let may_split = !is_message && bytes.len() > ATOMIC;
        let fits = queue.room() != 0 && (count == bytes.len() || may_split);
        ensure(fits || bytes.is_empty() && !is_message, EAGAIN)?;
        queue.bytes.try_reserve(count).or(Err(ENOMEM))?;
        queue.bytes.extend(&bytes[..count]);
        queue.lengths.iter_mut().for_each(|it| it.push_back(count));
        queue.arrivals = queue.arrivals.wrapping_add(1);
        Ok(count)
    }

    pub(super) fn receive(&self, into: &mut [u8], peek: bool) -> Result<usize> {
        let queue = &mut *self.0.borrow_mut();
        let next = match &queue.lengths {
            Some(lengths) => lengths.front().copied(),
            None => (!queue.bytes.is_empty()).then(|| queue.bytes.len().min(into.len())),
        };
        let Some(len) = next else {
            return ensure(queue.is_closed || into.is_empty(), EAGAIN).map(|()| 0);
        };
        let ((front, back), count) = (queue.bytes.as_slices(), len.min(into.len()));
        let done = piece(front, 0, &mut into[..count]);
        piece(back, 0, &mut into[done..count]);
        if !peek {
            queue.bytes.drain(..len);
            queue.lengths.iter_mut().for_each(|it| _ = it.pop_front());
            queue.departures = queue.departures.wrapping_add(1);
        }
        Ok(count)
    }

    /// How many bytes are in it.
    pub fn waiting(&self) -> usize {
        self.0.borrow().bytes.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        let queue = self.0.borrow();
        queue.room() == queue.capacity
    }

    pub(super) fn has_room(&self) -> bool {
        self.0.borrow().room() >= ATOMIC
    }

    pub(super) fn is_closed(&self) -> bool {
        self.0.borrow().is_closed
    }

    pub(super) fn activity(&self) -> [u32; 2] {
        let queue = self.0.borrow();
        [queue.arrivals, queue.departures].map(|it| it.wrapping_add(queue.is_closed.into()))
    }

    /// Lets nothing more be sent.
    pub fn close(&self) {
        self.0.borrow_mut().is_closed = true;
    }
}

impl Drop for End {
    fn drop(&mut self) {
        self.close();
    }
}
