//! Sockets of the family `AF_UNIX`: pairs, and streams that meet at a name.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::cell::{Cell, OnceCell, RefCell};
use core::time::Duration;

use super::{End, Framing, when};
use crate::errno::{EAGAIN, ECONNREFUSED, EINVAL, EISCONN, ENOTCONN};
use crate::linux::{POLLHUP, POLLIN, POLLOUT, POLLRDHUP};
use crate::{Result, ensure};

const CAPACITY: usize = 208 << 10;
/// How many connections may wait to be accepted.
const BACKLOG: usize = 4096;

/// A local socket.
pub struct Socket {
    /// Its type, which is only remembered.
    pub kind: u32,
    /// Its address, and the inode that it has made there, unless the address is abstract.
    pub name: OnceCell<(Vec<u8>, Option<u64>)>,
    /// The address of the socket that it is connected to.
    pub peer: OnceCell<Vec<u8>>,
    /// How long a read and a write may wait. Zero is no limit.
    pub patience: [Cell<Duration>; 2],
    state: RefCell<State>,
}

enum State {
    New,
    /// With the connections that wait, and how many have come in all.
    Listening(VecDeque<Socket>, u32),
    /// With the ends that it reads and writes.
    Connected(End, End),
}

fn connection(framing: Framing) -> [State; 2] {
    let [[a_in, b_out], [b_in, a_out]] = [(); 2].map(|()| End::pair(CAPACITY, framing));
    [State::Connected(a_in, a_out), State::Connected(b_in, b_out)]
}

impl Socket {
    fn with(kind: u32, state: State) -> Self {
        Self {
            kind,
            name: OnceCell::new(),
            peer: OnceCell::new(),
            patience: Default::default(),
            state: RefCell::new(state),
        }
    }

    /// A stream that is yet to listen or to connect.
    pub fn new(kind: u32) -> Self {
        Self::with(kind, State::New)
    }

    /// Two that are connected to each other.
    pub fn pair(kind: u32, framing: Framing) -> [Self; 2] {
        connection(framing).map(|state| Self::with(kind, state))
    }

    /// Its address, which is empty if it has none.
    pub fn address(&self) -> &[u8] {
        self.name.get().map_or(&[], |name| &name.0)
    }

    /// Whether it takes connections.
    pub fn is_listening(&self) -> bool {
        matches!(*self.state.borrow(), State::Listening(..))
    }

    /// Has a socket with a name take connections.
    pub fn listen(&self) -> Result<()> {
        let state = &mut *self.state.borrow_mut();
        ensure(
            self.name.get().is_some() && !matches!(state, State::Connected(..)),
            EINVAL,
        )?;
        if let State::New = state {
            *state = State::Listening(VecDeque::new(), 0);
        }
        Ok(())
    }

    /// Connects it to `listener`, at once.
    pub fn connect(&self, listener: &Self) -> Result<()> {
        ensure(!self.is_listening(), EINVAL)?;
        ensure(matches!(*self.state.borrow(), State::New), EISCONN)?;
        let State::Listening(waiting, count) = &mut *listener.state.borrow_mut() else {
            return Err(ECONNREFUSED);
        };
        ensure(waiting.len() < BACKLOG, EAGAIN)?;
        let [ours, theirs] = connection(Framing::Bytes);
        waiting.push_back(Self {
            // It has the listener's address, but cannot be reached by it: no inode is 0.
            name: (listener.address().into(), Some(0)).into(),
            peer: Vec::from(self.address()).into(),
            ..Self::with(self.kind, theirs)
        });
        *count = count.wrapping_add(1);
        self.peer.get_or_init(|| listener.address().into());
        self.state.replace(ours);
        Ok(())
    }

    /// The other end of the connection that has waited longest.
    pub fn accept(&self) -> Result<Self> {
        match &mut *self.state.borrow_mut() {
            State::Listening(waiting, _) => waiting.pop_front().ok_or(EAGAIN),
            _ => Err(EINVAL),
        }
    }

    /// Gives `work` the ends that it reads and writes.
    pub fn ends<R>(&self, work: impl FnOnce(&End, &End) -> R) -> Result<R> {
        match &*self.state.borrow() {
            State::Connected(inward, outward) => Ok(work(inward, outward)),
            _ => Err(ENOTCONN),
        }
    }

    pub(super) fn readiness(&self) -> u32 {
        match &*self.state.borrow() {
            State::New => POLLOUT | POLLHUP,
            State::Listening(waiting, _) => when(!waiting.is_empty(), POLLIN),
            State::Connected(inward, outward) => {
                when(!inward.is_empty(), POLLIN)
                    | when(inward.is_closed(), POLLIN | POLLRDHUP)
                    | when(outward.has_room() || outward.is_closed(), POLLOUT)
                    | when(inward.is_closed() && outward.is_closed(), POLLHUP)
            }
        }
    }

    pub(super) fn activity(&self) -> [u32; 2] {
        match &*self.state.borrow() {
            State::New => [u32::MAX; 2],
            State::Listening(_, count) => [*count, 0],
            State::Connected(inward, outward) => [inward.activity()[0], outward.activity()[1]],
        }
    }
}
