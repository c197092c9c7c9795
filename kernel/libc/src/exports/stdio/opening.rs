//! Opening streams, and the list of those that are open.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::ffi::{c_int, c_void};
use core::ptr;
use core::sync::atomic::Ordering::Relaxed;

use landingpad_files::Result;
use landingpad_files::errno::{EBADF, EINVAL};
use landingpad_files::linux::{self, *};

use super::buffered::{Buffered, Device, IS_EXITING};
use super::stream::Stream;
use super::{File, KEEPER, Keeping, STREAMS};
use crate::exports::descriptor::to_any;
use crate::exports::errno::fail;
use crate::exports::exit::List;
use crate::exports::interruption::Cancels;
use crate::exports::pthread::mutex::Mutex;
use crate::exports::route::{self, HERE, arguments, to_descriptor, to_path};
use crate::exports::text::Text;

/// The files that have a stream, and whether the exit has been asked to flush them.
struct Open(Mutex, RefCell<(Vec<&'static File>, bool)>);

// SAFETY: Only the holder of the mutex touches the cell.
unsafe impl Sync for Open {}

static OPEN: Open = Open(Mutex::recursive(), RefCell::new((Vec::new(), false)));

struct Descriptor(c_int);

impl Device for Descriptor {
    fn read(&mut self, into: &mut [u8]) -> Result<usize> {
        route::read(self.0, into)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        route::write_all(self.0, bytes)
    }

    fn seek(&mut self, offset: i64, whence: u32) -> Result<u64> {
        let all = arguments([self.0 as usize, offset as usize, whence as usize]);
        // SAFETY: It takes no pointer.
        unsafe { to_descriptor(linux::__NR_lseek, &all) }.map(|position| position as u64)
    }

    fn close(&mut self) -> Result<()> {
        // SAFETY: It takes no pointer.
        unsafe { to_any(linux::__NR_close, &arguments([self.0 as usize])) }.map(drop)
    }
}

/// The flags of `open` for a mode of `fopen`.
pub fn flags_of(mode: Text<'_>) -> Result<u32> {
    let mode = mode.all().split(|&letter| letter == b',').next();
    let (first, rest) = mode.and_then(<[u8]>::split_first).ok_or(EINVAL)?;
    let flags = match first {
        b'r' => O_RDONLY,
        b'w' => O_WRONLY | O_CREAT | O_TRUNC,
        b'a' => O_WRONLY | O_CREAT | O_APPEND,
        _ => return Err(EINVAL),
    };
    Ok(rest.iter().fold(flags, |flags, letter| match letter {
        b'+' => flags & !O_ACCMODE | O_RDWR,
        b'x' => flags | O_EXCL,
        b'e' => flags | O_CLOEXEC,
        _ => flags,
    }))
}

/// Flushes each stream that can be written. At the exit, one that another thread holds is left alone.
fn flush_all() -> Result<()> {
    let (_locked, mut result) = (OPEN.0.locked(Cancels::Never), Ok(()));
    // A stream's own functions may open and close others.
    for file in (0..).map_while(|index| OPEN.1.borrow().0.get(index).copied()) {
        let is_busy = IS_EXITING.load(Relaxed) && file.lock().other_holder().is_some();
        if let Some(stream) = file.stream().filter(|stream| stream.access().1 && !is_busy) {
            let _locked = file.lock().locked(Cancels::Never);
            result = result.and(stream.flush());
        }
    }
    result
}

extern "C-unwind" fn at_exit(_: *mut c_void) {
    IS_EXITING.store(true, Relaxed);
    let _ = flush_all();
}

/// Has `file` be flushed only by its name.
pub fn unlist(file: &File) {
    let _locked = OPEN.0.locked(Cancels::Never);
    OPEN.1.borrow_mut().0.retain(|&other| !ptr::eq(other, file));
}

/// Closes and frees the stream of `file`.
fn detach(file: &File) -> Result<()> {
    unlist(file);
    let locked = file.lock().locked(Cancels::Never);
    let result = file.stream().map_or(Ok(()), Stream::close);
    drop(locked);
    // SAFETY: `attach` has made it, and the program uses it no more.
    drop(
        file.stream
            .take()
            .map(|stream| unsafe { Box::from_raw(stream.as_ptr()) }),
    );
    result
}

/// # Safety
///
/// A file that is to be closed must be open, and is not used again.
unsafe fn keep(request: Keeping) -> Result<()> {
    let Keeping::Close(file) = request else {
        return flush_all();
    };
    // SAFETY: The caller's promise. `open` has made any file but the standard three.
    unsafe {
        let result = detach(&*file);
        if (*file).standard().is_none() {
            drop(Box::from_raw(file.cast_mut()));
        }
        result
    }
}

fn attach(file: &'static File, stream: Buffered) -> &'static File {
    let stream: &mut dyn Stream = Box::leak(Box::new(stream));
    file.stream.set(Some(stream.into()));
    file.flags.store(0, Relaxed);
    KEEPER.set(keep);
    let _locked = OPEN.0.locked(Cancels::Never);
    let (files, is_registered) = &mut *OPEN.1.borrow_mut();
    files.push(file);
    if !core::mem::replace(is_registered, true) {
        List::Program.push_destructor(at_exit, ptr::null_mut());
    }
    file
}

/// A new file for `stream`, or else null with its error.
pub fn open(stream: Result<Buffered>) -> Option<&'static File> {
    match stream {
        Ok(stream) => Some(attach(Box::leak(Box::new(File::new())), stream)),
        Err(error) => fail(error as c_int, None),
    }
}

fn on_descriptor(descriptor: usize, flags: u32) -> Buffered {
    let mut device = Descriptor(descriptor as c_int);
    if flags & (O_APPEND | O_ACCMODE) == O_APPEND | O_WRONLY {
        // A pipe has no end to go to.
        let _ = device.seek(0, SEEK_END);
    }
    Buffered::new(Box::new(device), Some(descriptor as c_int), flags)
}

fn open_path(path: Text<'_>, flags: u32) -> Result<usize> {
    let path = path.at(Some(0)).expose_provenance();
    // SAFETY: That is a string.
    unsafe {
        to_path(
            linux::__NR_openat,
            &arguments([HERE, path, flags as usize, 0o666]),
        )
    }
}

fn adopt(descriptor: usize, mode: Text<'_>) -> Result<Buffered> {
    // SAFETY: Neither command takes a pointer.
    let control = |command: u32, value: u32| unsafe {
        to_any(
            linux::__NR_fcntl,
            &arguments([descriptor, command as usize, value as usize]),
        )
    };
    let (wanted, has) = (flags_of(mode)?, control(F_GETFL, 0)? as u32);
    if has & O_ACCMODE != O_RDWR && has & O_ACCMODE != wanted & O_ACCMODE {
        return Err(EINVAL);
    } else if wanted & !has & O_APPEND != 0 {
        control(F_SETFL, has | O_APPEND)?;
    }
    Ok(on_descriptor(descriptor, wanted))
}

/// The file keeps its descriptor's number. Without a path it stays as it is.
fn reopen(path: Option<Text<'_>>, mode: Text<'_>, file: &'static File) -> Result<&'static File> {
    let (flags, number) = (flags_of(mode)?, file.descriptor().ok_or(EBADF)? as usize);
    let Some(path) = path else {
        return Ok(file);
    };
    file.flush();
    let new = open_path(path, flags)?;
    if file.stream().is_some() {
        _ = detach(file);
    }
    if new != number {
        // SAFETY: Neither takes a pointer.
        unsafe {
            to_descriptor(linux::__NR_dup3, &arguments([new, number]))?;
            to_descriptor(linux::__NR_close, &arguments([new]))?;
        }
    }
    Ok(attach(file, on_descriptor(number, flags)))
}

forward! {
    fn fopen | fopen64(path: Text<'_>, mode: Text<'_>) -> Option<&'static File> =
        open(flags_of(mode).and_then(|flags| Ok(on_descriptor(open_path(path, flags)?, flags))));
    fn tmpfile | tmpfile64() -> Option<&'static File> =
        open(open_path(c"/tmp".into(), O_RDWR | O_TMPFILE).map(|it| on_descriptor(it, O_RDWR)));
    fn fdopen(descriptor: c_int, mode: Text<'_>) -> Option<&'static File> = match route::is_console(descriptor) {
        true => STREAMS.get(descriptor as usize),
        false => open(adopt(descriptor as usize, mode)),
    };
    fn freopen | freopen64(path: Option<Text<'_>>, mode: Text<'_>, file: &'static File) -> Option<&'static File> =
        reopen(path, mode, file).map_or_else(|error| fail(error as c_int, None), Some);
}
