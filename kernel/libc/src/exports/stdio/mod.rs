//! `<stdio.h>` without files: the three standard streams are the console.
//!
//! Output is not buffered, and that of one call comes out in one piece, whatever others print.

pub mod format;
pub mod input;
pub mod output;
pub mod wide;

use core::cell::UnsafeCell;
use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::{AtomicI8, AtomicI32, Ordering::Relaxed};

use super::errno::{EBADF, ESPIPE, fail};
use super::interruption::Cancels;
use super::open;
use super::pthread::mutex::Mutex;
use crate::shared::Shared;
use crate::system;

pub const EOF: c_int = -1;

/// The flags that glibc's inline `feof_unlocked` and `ferror_unlocked` test.
const END_SEEN: c_int = 0x10;
const ERROR_SEEN: c_int = 0x20;

/// glibc's `FILE`. Its headers' inline functions find no buffer in it, and call `__overflow`.
#[repr(C)]
pub struct File {
    flags: AtomicI32,
    _buffers: UnsafeCell<[usize; 26]>,
}

// SAFETY: Nothing writes to the cell.
unsafe impl Sync for File {}

/// By their descriptors.
static STREAMS: [File; 3] = [const {
    File {
        flags: AtomicI32::new(0),
        _buffers: UnsafeCell::new([0; _]),
    }
}; _];
static LOCKS: [Mutex; 3] = [const { Mutex::recursive() }; _];

type Queue = fn(&File, &mut dyn FnMut());

/// Becomes [`File::after_holder`] when a stream is first locked, so that other programs do not link it.
static QUEUE: Shared<Queue> = Shared::new(|_, work| work());

#[export]
static mut stdin: &File = &STREAMS[0];
#[export]
static mut stdout: &File = &STREAMS[1];
#[export]
static mut stderr: &File = &STREAMS[2];

impl File {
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

    fn descriptor(&self) -> c_int {
        (ptr::from_ref(self)
            .addr()
            .wrapping_sub(STREAMS.as_ptr().addr())
            / size_of::<Self>()) as c_int
    }

    fn is_error(&self) -> bool {
        ptr::eq(self, &STREAMS[2])
    }

    fn has(&self, flag: c_int) -> bool {
        self.flags.load(Relaxed) & flag != 0
    }

    /// Sets the stream's error, and `errno`, unless the operation is `allowed`.
    fn check(&self, allowed: bool) -> bool {
        if !allowed {
            self.flags.fetch_or(ERROR_SEEN, Relaxed);
        }
        allowed || fail(EBADF, false)
    }

    fn can_write(&self) -> bool {
        self.check(open::is_output(self.descriptor()))
    }

    fn can_read(&self) -> bool {
        self.check(open::is_input(self.descriptor()))
    }

    fn lock(&self) -> &'static Mutex {
        &LOCKS[self.descriptor() as usize]
    }

    /// The lock, for the program to take.
    fn lock_for_program(&self) -> &'static Mutex {
        QUEUE.with(|queue| *queue = Self::after_holder);
        self.lock()
    }

    /// Runs `work` once no other thread holds the stream. A caller that cannot wait goes ahead, so
    /// that an interrupt handler and a fatal report can always print.
    fn after_holder(&self, work: &mut dyn FnMut()) {
        let lock = self.lock();
        match lock.other_holder() {
            Some(holder) if system::may_wait() && !system::excludes(holder) => {
                lock.lock(Cancels::Never, None);
                work();
                lock.unlock();
            }
            _ => work(),
        }
    }

    fn queue(&self, work: &mut dyn FnMut()) {
        QUEUE.with(|queue| *queue)(self, work);
    }

    /// Runs `work` with the console to itself, and not while another thread holds the stream.
    ///
    /// Mostly it has no need to take the stream's lock: whoever takes that later must still wait for
    /// the console.
    fn in_turn(&self, work: &mut dyn FnMut()) {
        let mut is_free = false;
        system::hold_console(&mut || {
            is_free = self.lock().other_holder().is_none();
            if is_free {
                work();
            }
        });
        if !is_free {
            self.queue(&mut || system::hold_console(work));
        }
    }
}

/// Grants only what the streams do anyway: no line is held back.
#[export]
extern "C-unwind" fn setvbuf(_file: &File, _buffer: *mut u8, mode: c_int, _size: usize) -> c_int {
    const BY_LINES: c_int = 1;
    const UNBUFFERED: c_int = 2;
    if matches!(mode, BY_LINES | UNBUFFERED) {
        0
    } else {
        EOF
    }
}

/// It only remembers what it was told, for every stream takes both kinds of character.
#[export]
extern "C-unwind" fn fwide(file: &File, mode: c_int) -> c_int {
    static ORIENTATIONS: [AtomicI8; 3] = [const { AtomicI8::new(0) }; _];
    let orientation = &ORIENTATIONS[file.descriptor() as usize];
    let _ = orientation.compare_exchange(0, mode.signum() as i8, Relaxed, Relaxed);
    orientation.load(Relaxed).into()
}

forward! {
    fn fflush_unlocked() -> c_int = { system::drain(); 0 };
    fn fflush(file: Option<&File>) -> c_int = {
        let flushed = STREAMS[1..].iter().filter(|&stream| file.is_none_or(|file| ptr::eq(file, stream)));
        flushed.for_each(|stream| stream.queue(&mut || ()));
        fflush_unlocked()
    };
    fn setbuf | setbuffer | setlinebuf(_file: &File) = ();
    fn fileno | fileno_unlocked(file: &File) -> c_int = file.descriptor();
    fn fdopen(number: c_int, _mode: usize) -> Option<&'static File> =
        if open::is_open(number) { STREAMS.get(number as usize) } else { fail(EBADF, None) };
    fn fclose(file: &File) -> c_int = open::close(file.descriptor());
    fn feof | feof_unlocked(file: &File) -> c_int = file.has(END_SEEN).into();
    fn ferror | ferror_unlocked(file: &File) -> c_int = file.has(ERROR_SEEN).into();
    fn clearerr | clearerr_unlocked(file: &File) = file.flags.store(0, Relaxed);
    fn rewind(file: &File) = { clearerr(file); fail(ESPIPE, ()) };
    fn fseek | fseeko | fseeko64 | ftell | ftello | ftello64 | fgetpos | fgetpos64 | fsetpos
        | fsetpos64(_file: &File) -> i64 = fail(ESPIPE, -1);
    // `<stdio_ext.h>`. A buffer of one byte is glibc's way of having none. Told of any other size,
    // `std::print` would write into the `FILE`.
    fn __fbufsize() -> usize = 1;
    fn __flbf | __fpending() -> usize = 0;
    fn __freadable | __freading(file: &File) -> c_int = open::is_input(file.descriptor()).into();
    fn __fwritable | __fwriting(file: &File) -> c_int = open::is_output(file.descriptor()).into();
    fn flockfile(file: &File) = _ = file.lock_for_program().lock(Cancels::Never, None);
    fn ftrylockfile(file: &File) -> c_int = file.lock_for_program().try_lock();
    fn funlockfile(file: &File) = _ = file.lock().unlock();
}
