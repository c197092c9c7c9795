//! What a `FILE` is, unless it is one of the standard three as they begin.
//!
//! It is a trait so that a program which opens no stream links none of the code behind it.

use alloc::collections::VecDeque;
use core::cell::RefCell;
use core::ffi::c_int;

use landingpad_files::Result;

use crate::exports::pthread::mutex::Mutex;
use crate::exports::route::Sink;

/// When written bytes are passed on, in the order of `_IOFBF`, `_IOLBF` and `_IONBF`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Buffering {
    Full,
    Lines,
    None,
}

/// All but the first four functions need the file's lock.
pub trait Stream {
    fn lock(&self) -> &Mutex;
    fn descriptor(&self) -> Option<c_int>;
    /// Whether it may be read, and whether written.
    fn access(&self) -> (bool, bool);
    /// Takes the file's `lock`, and all that `print` prints.
    fn write(&self, lock: &Mutex, print: &mut dyn FnMut(Sink<'_>)) -> Result<()>;

    /// What has been fetched or put back, and not yet read.
    fn pending(&self) -> &RefCell<VecDeque<u8>>;
    /// Adds to that, unless the stream is at its end. The reader wants `wanted` bytes.
    fn fetch(&self, wanted: usize) -> Result<()>;
    fn flush(&self) -> Result<()>;
    fn seek(&self, offset: i64, whence: u32) -> Result<u64>;
    fn tell(&self) -> Result<u64>;
    fn set_buffering(&self, buffering: Buffering, size: Option<usize>) -> Result<()>;
    /// Flushes it, and closes what is behind it.
    fn close(&self) -> Result<()>;
}
