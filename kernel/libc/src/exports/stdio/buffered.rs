//! A stream with buffers, in front of a descriptor, of memory or of the program's own functions.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::ffi::c_int;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use landingpad_files::Result;
use landingpad_files::errno::{EBADF, EBUSY, EINVAL, ESPIPE};
use landingpad_files::linux::{O_ACCMODE, O_APPEND, O_RDONLY, O_WRONLY, SEEK_CUR, SEEK_END};

use super::stream::{Buffering, Stream};
use crate::exports::interruption::Cancels;
use crate::exports::pthread::mutex::Mutex;
use crate::exports::route::Sink;

const USUAL_SIZE: usize = 4096;
const LARGEST_SIZE: usize = 64 << 10;

/// Set once the program's exit has flushed every stream. From then on none holds anything back.
pub static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// What is behind a stream.
pub trait Device {
    fn read(&mut self, into: &mut [u8]) -> Result<usize>;
    /// Writes all, or fails.
    fn write(&mut self, bytes: &[u8]) -> Result<()>;
    fn seek(&mut self, offset: i64, whence: u32) -> Result<u64>;

    /// Follows each flush.
    fn publish(&mut self) {}

    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}

pub struct Buffered {
    lock: Mutex,
    descriptor: Option<c_int>,
    /// As for `open`.
    flags: u32,
    pending: RefCell<VecDeque<u8>>,
    state: RefCell<State>,
}

struct State {
    device: Box<dyn Device>,
    /// What has been written and not passed on. It is empty while anything is pending.
    written: Vec<u8>,
    buffering: Buffering,
    size: usize,
}

impl State {
    /// Passes on the first `len` bytes. They are dropped if that fails.
    fn pass_on(&mut self, len: usize) -> Result<()> {
        let result = if len == 0 {
            Ok(())
        } else {
            self.device.write(&self.written[..len])
        };
        self.written.drain(..len);
        result
    }

    fn pass_on_all(&mut self) -> Result<()> {
        self.pass_on(self.written.len())
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        if self.written.len() + bytes.len() > self.size {
            self.pass_on_all()?;
            if bytes.len() >= self.size {
                return self.device.write(bytes);
            }
        }
        self.written.extend_from_slice(bytes);
        Ok(())
    }
}

impl Buffered {
    pub fn new(device: Box<dyn Device>, descriptor: Option<c_int>, flags: u32) -> Self {
        Self {
            lock: Mutex::recursive(),
            descriptor,
            flags,
            pending: RefCell::default(),
            state: RefCell::new(State {
                device,
                written: Vec::new(),
                buffering: Buffering::Full,
                size: USUAL_SIZE,
            }),
        }
    }

    /// Moves the device back to where the program has read to, if it can be moved.
    fn give_back(&self, state: &mut State) -> Result<()> {
        let mut pending = self.pending.borrow_mut();
        if !pending.is_empty() {
            match state.device.seek(-(pending.len() as i64), SEEK_CUR) {
                Err(ESPIPE) => {}
                // More may have been put back than was read.
                Ok(_) | Err(EINVAL) => pending.clear(),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl Stream for Buffered {
    fn lock(&self) -> &Mutex {
        &self.lock
    }

    fn descriptor(&self) -> Option<c_int> {
        self.descriptor
    }

    fn access(&self) -> (bool, bool) {
        (
            self.flags & O_ACCMODE != O_WRONLY,
            self.flags & O_ACCMODE != O_RDONLY,
        )
    }

    fn write(&self, lock: &Mutex, print: &mut dyn FnMut(Sink<'_>)) -> Result<()> {
        let _locked = lock.locked(Cancels::Never);
        let state = &mut *self.state.try_borrow_mut().or(Err(EBUSY))?;
        let mut result = if self.access().1 {
            self.give_back(state)
        } else {
            Err(EBADF)
        };
        print(&mut |bytes| result = result.and_then(|()| state.put(bytes)));
        result?;
        state.pass_on(match state.buffering {
            _ if IS_EXITING.load(Relaxed) => state.written.len(),
            Buffering::Full => 0,
            Buffering::Lines => {
                (state.written.iter().rposition(|&it| it == b'\n')).map_or(0, |it| it + 1)
            }
            Buffering::None => state.written.len(),
        })
    }

    fn pending(&self) -> &RefCell<VecDeque<u8>> {
        &self.pending
    }

    fn fetch(&self, wanted: usize) -> Result<()> {
        let state = &mut *self.state.borrow_mut();
        if self.access().0 {
            state.pass_on_all()
        } else {
            Err(EBADF)
        }?;
        let least = if state.buffering == Buffering::None {
            1
        } else {
            state.size
        };
        let mut bytes = vec![0; wanted.clamp(least, LARGEST_SIZE)];
        let count = state.device.read(&mut bytes)?;
        self.pending
            .borrow_mut()
            .extend(bytes.get(..count).ok_or(EINVAL)?);
        Ok(())
    }

    fn flush(&self) -> Result<()> {
        // A signal's handler may exit in the middle of a write.
        let state = &mut *self.state.try_borrow_mut().or(Err(EBUSY))?;
        let result = state.pass_on_all().and_then(|()| self.give_back(state));
        state.device.publish();
        result
    }

    fn seek(&self, offset: i64, whence: u32) -> Result<u64> {
        let (state, pending) = (
            &mut *self.state.borrow_mut(),
            &mut *self.pending.borrow_mut(),
        );
        state.pass_on_all()?;
        let ahead = if whence == SEEK_CUR {
            pending.len() as i64
        } else {
            0
        };
        (state.device.seek(offset.saturating_sub(ahead), whence)).inspect(|_| pending.clear())
    }

    fn tell(&self) -> Result<u64> {
        let state = &mut *self.state.borrow_mut();
        let appends = self.flags & O_APPEND != 0 && !state.written.is_empty();
        let position = state
            .device
            .seek(0, if appends { SEEK_END } else { SEEK_CUR })?;
        let position = position + state.written.len() as u64;
        position
            .checked_sub(self.pending.borrow().len() as u64)
            .ok_or(EINVAL)
    }

    fn set_buffering(&self, buffering: Buffering, size: Option<usize>) -> Result<()> {
        let state = &mut *self.state.borrow_mut();
        (state.buffering, state.size) =
            (buffering, size.unwrap_or(USUAL_SIZE).clamp(1, LARGEST_SIZE));
        state.pass_on_all()
    }

    fn close(&self) -> Result<()> {
        let flushed = self.flush();
        (self.state.try_borrow_mut().or(Err(EBUSY))?.device.close()).and(flushed)
    }
}
