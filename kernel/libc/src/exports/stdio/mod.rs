//! `<stdio.h>`.
//!
//! The three standard streams are not buffered. On the console, the output of one call comes out in one
//! piece, whatever others print. Any other stream, and a standard one after `freopen`, has a [`Stream`].

mod buffered;
pub mod format;
pub mod input;
mod memory;
mod opening;
pub mod output;
mod position;
mod stream;
pub mod wide;

use core::cell::{Cell, UnsafeCell};
use core::ffi::c_int;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicI8, AtomicI32, Ordering::Relaxed};

use landingpad_files::Result;
use stream::{Buffering, Stream};

use super::console::LOCKS;
use super::descriptor;
use super::errno::{EBADF, fail};
use super::interruption::Cancels;
use super::pthread::mutex::Mutex;
use super::route::{self, Sink};
use crate::shared::Hook;
use crate::system;

pub const EOF: c_int = -1;

/// The flags that glibc's inline `feof_unlocked` and `ferror_unlocked` test.
const END_SEEN: c_int = 0x10;
const ERROR_SEEN: c_int = 0x20;

/// glibc's `FILE`. Its headers' inline functions find no buffer in it, and call `__overflow`.
#[repr(C)]
pub struct File {
    flags: AtomicI32,
    _buffers: UnsafeCell<[usize; 23]>,
    /// It changes only when the file is opened or closed, which must not race with its use.
    stream: Cell<Option<NonNull<dyn Stream>>>,
    orientation: AtomicI8,
}

// SAFETY: Nothing writes to the first cell, the second says why, and a stream is used under its lock.
unsafe impl Sync for File {}

/// By their descriptors.
static STREAMS: [File; 3] = [const { File::new() }; _];

type Queue = fn(&File, &mut dyn FnMut());

/// Becomes [`File::after_holder`] when a stream is first locked, so that other programs do not link it.
// SAFETY: That is a function pointer.
static QUEUE: Hook<Queue> = unsafe { Hook::new() };

/// What the keeper of the open streams is asked to do.
enum Keeping {
    FlushAll,
    /// It may free the file.
    Close(*const File),
}

/// Set when the first stream is opened.
// SAFETY: That is a function pointer.
static KEEPER: Hook<unsafe fn(Keeping) -> Result<()>> = unsafe { Hook::new() };

#[export]
static mut stdin: &File = &STREAMS[0];
#[export]
static mut stdout: &File = &STREAMS[1];
#[export]
static mut stderr: &File = &STREAMS[2];

impl File {
    const fn new() -> Self {
        Self {
            flags: AtomicI32::new(0),
            _buffers: UnsafeCell::new([0; _]),
            stream: Cell::new(None),
            orientation: AtomicI8::new(0),
        }
    }

    pub fn input() -> &'static Self {
        // SAFETY: A program that assigns to the variable must not race with its users.
        unsafe { stdin }
    }

    pub fn output() -> &'static Self {
        // SAFETY: As for the input.
        unsafe { stdout }
    }

    pub fn error() -> &'static Self {
        // SAFETY: As for the input.
        unsafe { stderr }
    }

    fn stream(&self) -> Option<&dyn Stream> {
        // SAFETY: It lasts until the file is closed.
        self.stream.get().map(|stream| unsafe { stream.as_ref() })
    }

    /// Which of the standard three it is.
    fn standard(&self) -> Option<usize> {
        STREAMS.element_offset(self)
    }

    fn descriptor(&self) -> Option<c_int> {
        (self.stream()).map_or(self.standard().map(|it| it as c_int), Stream::descriptor)
    }

    fn has(&self, flag: c_int) -> bool {
        self.flags.load(Relaxed) & flag != 0
    }

    /// Sets the stream's error, and `errno`, unless all went well.
    fn check(&self, result: Result<()>) -> bool {
        result.map_or_else(
            |error| {
                self.flags.fetch_or(ERROR_SEEN, Relaxed);
                fail(error as c_int, false)
            },
            |()| true,
        )
    }

    fn lock(&self) -> &Mutex {
        match (self.standard(), self.stream()) {
            (None, Some(stream)) => stream.lock(),
            (number, _) => &LOCKS[number.unwrap_or(0)],
        }
    }

    /// The lock, for the program to take.
    fn lock_for_program(&self) -> &Mutex {
        QUEUE.set(Self::after_holder);
        self.lock()
    }

    /// Runs `work` once no other thread holds the stream. A caller that cannot wait goes ahead, so
    /// that an interrupt handler and a fatal report can always print.
    fn after_holder(&self, work: &mut dyn FnMut()) {
        let lock = self.lock();
        match lock.other_holder() {
            Some(holder) if system::may_wait() && !system::excludes(holder) => {
                let _locked = lock.locked(Cancels::Never);
                work();
            }
            _ => work(),
        }
    }

    fn queue(&self, work: &mut dyn FnMut()) {
        match QUEUE.get() {
            Some(queue) => queue(self, work),
            None => work(),
        }
    }

    /// Runs `work` on the stream, if there is one, under the lock.
    fn with_stream<R>(&self, work: impl FnOnce(&dyn Stream) -> R) -> Option<R> {
        let stream = self.stream()?;
        let _locked = self.lock().locked(Cancels::Never);
        Some(work(stream))
    }

    /// The descriptor of the console that it writes to, if it does.
    fn console(&self) -> Option<c_int> {
        let number = self.standard().filter(|_| self.stream().is_none());
        number
            .map(|it| it as c_int)
            .filter(|&it| route::is_output(it))
    }

    /// Takes all that `print` prints, in one piece, and returns whether it could.
    ///
    /// On the console it mostly has no need to take the stream's lock: whoever takes that later must
    /// still wait for the console.
    fn print(&self, print: &mut dyn FnMut(Sink<'_>)) -> bool {
        let Some(number) = self.console() else {
            return self.check(match self.stream() {
                Some(stream) => stream.write(self.lock(), print),
                None => route::print(self.standard().unwrap_or(0) as c_int, print),
            });
        };
        let (mut work, mut is_free) = (
            || print(&mut |bytes| system::write(number == 2, bytes)),
            false,
        );
        system::hold_console(&mut || {
            is_free = LOCKS[number as usize].other_holder().is_none();
            if is_free {
                work();
            }
        });
        if !is_free {
            self.queue(&mut || system::hold_console(&mut work));
        }
        true
    }

    fn flush(&self) -> c_int {
        let flushed = self.with_stream(|it| it.flush()).unwrap_or_else(|| {
            self.console().inspect(|_| self.queue(&mut || ()));
            system::drain();
            Ok(())
        });
        if self.check(flushed) { 0 } else { EOF }
    }

    /// Whether it may be read, and whether written.
    fn access(&self) -> (bool, bool) {
        let reads = self.standard() == Some(0);
        self.stream().map_or((reads, !reads), Stream::access)
    }
}

fn code(result: Result<()>) -> c_int {
    result.map_or_else(|error| fail(error as c_int, EOF), |()| 0)
}

/// The stream keeps a buffer of its own, of the size that is asked for. The standard streams are
/// granted only what they do anyway: no line is held back.
#[export]
extern "C-unwind" fn setvbuf(file: &File, buffer: *mut u8, mode: c_int, size: usize) -> c_int {
    let size = (!buffer.is_null()).then_some(size);
    match [Buffering::Full, Buffering::Lines, Buffering::None].get(mode as usize) {
        Some(&buffering) => {
            match file.with_stream(|stream| stream.set_buffering(buffering, size)) {
                Some(result) => code(result),
                None if buffering == Buffering::Full => EOF,
                None => 0,
            }
        }
        None => EOF,
    }
}

/// It only remembers what it was told, for every stream takes both kinds of character.
#[export]
extern "C-unwind" fn fwide(file: &File, mode: c_int) -> c_int {
    let _ = (file.orientation).compare_exchange(0, mode.signum() as i8, Relaxed, Relaxed);
    file.orientation.load(Relaxed).into()
}

#[export]
extern "C-unwind" fn fflush(file: Option<&File>) -> c_int {
    // SAFETY: No file is named.
    let flush_all = |keeper: unsafe fn(_) -> _| code(unsafe { keeper(Keeping::FlushAll) });
    match file {
        Some(file) => file.flush(),
        None => STREAMS[1].flush() | STREAMS[2].flush() | KEEPER.get().map_or(0, flush_all),
    }
}

forward! {
    fn fflush_unlocked(file: Option<&File>) -> c_int = match file.filter(|it| it.console().is_some()) {
        Some(_) => { system::drain(); 0 }
        None => fflush(file),
    };
    fn setbuffer(file: &File, buffer: *mut u8, size: usize) = _ = setvbuf(file, buffer, if buffer.is_null() { 2 } else { 0 }, size);
    fn setbuf(file: &File, buffer: *mut u8) = setbuffer(file, buffer, 8192);
    fn setlinebuf(file: &File) = _ = setvbuf(file, ptr::null_mut(), 1, 0);
    fn fileno | fileno_unlocked(file: &File) -> c_int = file.descriptor().unwrap_or_else(|| fail(EBADF, -1));
    fn fclose(file: *const File) -> c_int = match ((*file).stream(), KEEPER.get()) {
        (Some(_), Some(keeper)) => code(keeper(Keeping::Close(file))),
        _ => descriptor::close(fileno(&*file) as usize) as c_int,
    };
    fn feof | feof_unlocked(file: &File) -> c_int = file.has(END_SEEN).into();
    fn ferror | ferror_unlocked(file: &File) -> c_int = file.has(ERROR_SEEN).into();
    fn clearerr | clearerr_unlocked(file: &File) = file.flags.store(0, Relaxed);
    // `<stdio_ext.h>`. A buffer of one byte is glibc's way of having none. Told of any other size,
    // `std::print` would write into the `FILE`.
    fn __fbufsize() -> usize = 1;
    fn __flbf | __fpending() -> usize = 0;
    fn __freadable | __freading(file: &File) -> c_int = file.access().0.into();
    fn __fwritable | __fwriting(file: &File) -> c_int = file.access().1.into();
    fn flockfile(file: &File) = _ = file.lock_for_program().lock(Cancels::Never, None);
    fn ftrylockfile(file: &File) -> c_int = file.lock_for_program().try_lock();
    fn funlockfile(file: &File) = _ = file.lock().unlock();
}
