//! The table of descriptors, and what they stand for.

mod counter;
mod queue;
mod socket;
mod watcher;

use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::Cell;

pub use counter::Counter;
pub use queue::{End, Framing};
pub use socket::Socket;
pub use watcher::{Interest, Watcher};

use crate::errno::{EBADF, EINVAL, EMFILE};
use crate::linux::{O_RDONLY, O_RDWR, O_WRONLY, POLLERR, POLLHUP, POLLIN, POLLOUT};
use crate::tree::Handle;
use crate::{Result, ensure};

/// How many descriptors can be open at once.
pub const MOST: usize = 4096;

/// Something that is open. Its descriptors share it.
pub struct Description {
    /// As `F_GETFL` gives them.
    pub flags: Cell<u32>,
    /// What it is.
    pub object: Object,
}

/// What a descriptor can stand for.
pub enum Object {
    /// The console, as the program began with it under this descriptor.
    Console(u8),
    /// Something in a tree.
    File(File),
    /// The end of a pipe that is read.
    Outlet(End),
    /// The end of a pipe that is written.
    Inlet(End),
    /// A local socket.
    Socket(Socket),
    /// An `eventfd`.
    Counter(Counter),
    /// An `epoll`.
    Watcher(Watcher),
}

/// A handle, which is closed when this is dropped.
pub struct File {
    /// The handle.
    pub handle: Handle,
    /// Closes it.
    pub close: fn(Handle),
}

impl Drop for File {
    fn drop(&mut self) {
        (self.close)(self.handle);
    }
}

impl Object {
    /// Both ends of a new pipe.
    pub fn pipe() -> [Self; 2] {
        let [outlet, inlet] = End::pair(64 << 10, Framing::Bytes);
        [Self::Outlet(outlet), Self::Inlet(inlet)]
    }

    /// How it may be used, unless it is a file.
    pub fn access(&self) -> u32 {
        match self {
            Self::Console(0) | Self::Outlet(_) => O_RDONLY,
            Self::Console(_) | Self::Inlet(_) => O_WRONLY,
            _ => O_RDWR,
        }
    }

    /// The events of `poll` that hold, but for the console's input, of which nothing is known here.
    pub fn readiness(&self) -> u32 {
        match self {
            Self::Console(0) => 0,
            Self::Console(_) => POLLOUT,
            Self::File(_) => POLLIN | POLLOUT,
            Self::Outlet(end) => when(end.waiting() != 0, POLLIN) | when(end.is_closed(), POLLHUP),
            Self::Inlet(end) => when(end.has_room(), POLLOUT) | when(end.is_closed(), POLLERR),
            Self::Socket(socket) => socket.readiness(),
            Self::Counter(counter) => counter.readiness(),
            Self::Watcher(watcher) => when(watcher.has_events(), POLLIN),
        }
    }

    /// How often something has come to be read, and how often room has been made.
    fn activity(&self) -> [u32; 2] {
        match self {
            Self::Outlet(end) | Self::Inlet(end) => end.activity(),
            Self::Socket(socket) => socket.activity(),
            Self::Counter(counter) => counter.activity(),
            _ => [0; 2],
        }
    }

    /// Reads from anything but a file or the console. A `peek` leaves the bytes where they are.
    pub fn read(&self, into: &mut [u8], peek: bool) -> Result<usize> {
        match self {
            Self::Outlet(end) => end.receive(into, peek),
            Self::Socket(socket) => socket.ends(|inward, _| inward.receive(into, peek))?,
            Self::Counter(counter) => counter.read(into),
            Self::Inlet(_) => Err(EBADF),
            _ => Err(EINVAL),
        }
    }

    /// Writes to the same.
    pub fn write(&self, bytes: &[u8]) -> Result<usize> {
        match self {
            Self::Inlet(end) => end.send(bytes),
            Self::Socket(socket) => socket.ends(|_, outward| outward.send(bytes))?,
            Self::Counter(counter) => counter.write(bytes),
            Self::Outlet(_) => Err(EBADF),
            _ => Err(EINVAL),
        }
    }
}

fn when(holds: bool, events: u32) -> u32 {
    if holds { events } else { 0 }
}

/// An entry of the table.
#[derive(Clone)]
pub struct Descriptor {
    /// What it stands for.
    pub description: Rc<Description>,
    /// Whether it has `FD_CLOEXEC`, which is only remembered.
    pub closes_on_exec: bool,
}

impl Descriptor {
    /// The first descriptor of `object`, with flags as for `open`.
    pub fn new(object: Object, flags: u32) -> Self {
        use crate::linux::{O_CLOEXEC, O_CREAT, O_EXCL, O_NOCTTY, O_TRUNC};
        let kept = flags & !(O_CLOEXEC | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC);
        let flags_now = Cell::new(match object {
            Object::File(_) => kept,
            _ => kept | object.access(),
        });
        Self {
            description: Rc::new(Description {
                flags: flags_now,
                object,
            }),
            closes_on_exec: flags & O_CLOEXEC != 0,
        }
    }
}

/// The descriptors, by their numbers.
#[derive(Default)]
pub struct Table(Vec<Option<Descriptor>>);

impl Table {
    /// One with nothing open.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// The descriptor of that number.
    pub fn entry(&mut self, number: i32) -> Result<&mut Descriptor> {
        (self.0.get_mut(number as usize).and_then(Option::as_mut)).ok_or(EBADF)
    }

    /// What that stands for.
    pub fn get(&self, number: i32) -> Result<&Rc<Description>> {
        let entry = self.0.get(number as usize).and_then(Option::as_ref);
        Ok(&entry.ok_or(EBADF)?.description)
    }

    /// No number so far has been this high.
    pub fn extent(&self) -> usize {
        self.0.len()
    }

    /// All that is open.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.0.iter().flatten().map(|it| &it.description.object)
    }

    /// Gives `descriptor` a number, and closes what had that.
    pub fn put(&mut self, number: i32, descriptor: Descriptor) -> Result<i32> {
        let place = number as usize;
        ensure(place < MOST, EBADF)?;
        self.0.resize(self.0.len().max(place + 1), None);
        self.0[place] = Some(descriptor);
        Ok(number)
    }

    /// Gives it the lowest number that is free, from `least` on.
    pub fn add(&mut self, least: i32, descriptor: Descriptor) -> Result<i32> {
        ensure((least as usize) < MOST, EINVAL)?;
        let free = (least..MOST as i32).find(|&number| self.get(number).is_err());
        self.put(free.ok_or(EMFILE)?, descriptor)
    }

    /// Numbers two new objects, or neither.
    pub fn add_pair(&mut self, [first, second]: [Object; 2], flags: u32) -> Result<[i32; 2]> {
        let first = self.add(0, Descriptor::new(first, flags))?;
        let second = self.add(0, Descriptor::new(second, flags));
        Ok([first, second.inspect_err(|_| _ = self.close(first))?])
    }

    /// Frees a number.
    pub fn close(&mut self, number: i32) -> Result<()> {
        let entry = self.0.get_mut(number as usize).and_then(Option::take);
        entry.map(drop).ok_or(EBADF)
    }
}
