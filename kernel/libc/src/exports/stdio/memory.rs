//! Streams on the program's memory, and on its own functions.

use alloc::boxed::Box;
use core::ffi::c_int;
use core::ptr;

use landingpad_files::errno::{EBADF, EINVAL, ENOMEM, ENOSPC, ESPIPE};
use landingpad_files::linux::{
    O_ACCMODE, O_APPEND, O_RDWR, O_TRUNC, O_WRONLY, SEEK_CUR, SEEK_END, SEEK_SET,
};
use landingpad_files::{Result, ensure};

use super::File;
use super::buffered::{Buffered, Device};
use super::opening::{flags_of, open, unlist};
use crate::exports::errno;
use crate::exports::malloc::{calloc, free, realloc};
use crate::exports::route::items;
use crate::exports::text::Text;

/// The memory of `fmemopen` or of `open_memstream`.
struct Memory {
    start: *mut u8,
    size: usize,
    /// How much of it counts as written.
    len: usize,
    position: usize,
    kind: Kind,
}

enum Kind {
    /// With whether it appends, and whether its memory is ours to free.
    Fixed(bool, bool),
    /// With the places where the program is told of it.
    Growing(*mut *mut u8, *mut usize),
}

impl Memory {
    fn bytes(&mut self) -> Result<&mut [u8]> {
        // SAFETY: The memory is the stream's for as long as that is open.
        unsafe { items(self.start.expose_provenance(), self.size) }
    }

    /// Makes room for `len` bytes and a terminator, if it may grow. New bytes are zeros.
    fn reserve(&mut self, len: usize) -> Result<()> {
        if matches!(self.kind, Kind::Growing(..)) && len >= self.size {
            let size = len.checked_mul(2).ok_or(ENOMEM)?;
            // SAFETY: The block is malloc's.
            self.start = ptr::NonNull::new(unsafe { realloc(self.start, size) })
                .ok_or(ENOMEM)?
                .as_ptr();
            let old = core::mem::replace(&mut self.size, size);
            self.bytes()?[old..].fill(0);
        }
        Ok(())
    }
}

impl Device for Memory {
    fn read(&mut self, into: &mut [u8]) -> Result<usize> {
        let (start, count) = (
            self.position,
            self.len.saturating_sub(self.position).min(into.len()),
        );
        into[..count].copy_from_slice(&self.bytes()?[start..start + count]);
        self.position += count;
        Ok(count)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let appends = matches!(self.kind, Kind::Fixed(true, _));
        let start = if appends { self.len } else { self.position };
        self.reserve(start + bytes.len())?;
        let end = (start + bytes.len()).min(self.size);
        self.bytes()?[start..end].copy_from_slice(&bytes[..end - start]);
        self.position = end;
        if end > self.len {
            // A buffer that is full gives up its last byte for the terminator, unless it appends.
            let place = if appends { end } else { end.min(self.size - 1) };
            self.bytes()?
                .iter_mut()
                .skip(place)
                .take(1)
                .for_each(|byte| *byte = 0);
            self.len = end;
        }
        if end - start == bytes.len() {
            Ok(())
        } else {
            Err(ENOSPC)
        }
    }

    fn seek(&mut self, offset: i64, whence: u32) -> Result<u64> {
        let base = match whence {
            SEEK_SET => 0,
            SEEK_CUR => self.position,
            SEEK_END => self.len,
            _ => return Err(EINVAL),
        };
        let position = base.checked_add_signed(offset as isize).ok_or(EINVAL)?;
        self.reserve(position)?;
        self.position = Some(position).filter(|&it| it <= self.size).ok_or(EINVAL)?;
        Ok(position as u64)
    }

    fn publish(&mut self) {
        if let Kind::Growing(start, len) = self.kind {
            // SAFETY: The program keeps both places for as long as the stream is open.
            unsafe { (*start, *len) = (self.start, self.position) };
        }
    }

    fn close(&mut self) -> Result<()> {
        let position = self.position;
        match self.kind {
            // SAFETY: The block is malloc's, and only the stream knows of it.
            Kind::Fixed(_, true) => unsafe { free(self.start) },
            Kind::Fixed(..) => {}
            Kind::Growing(..) => self.bytes()?[position] = 0,
        }
        Ok(())
    }
}

fn zeros(size: usize) -> Result<*mut u8> {
    Some(calloc(1, size))
        .filter(|block| !block.is_null())
        .ok_or(ENOMEM)
}

fn fixed(given: *mut u8, size: usize, flags: u32) -> Result<Buffered> {
    let appends = flags & O_APPEND != 0;
    let mut memory = Memory {
        start: if given.is_null() { zeros(size)? } else { given },
        size,
        len: size,
        position: 0,
        kind: Kind::Fixed(appends, given.is_null()),
    };
    if appends {
        memory.len = memory
            .bytes()?
            .iter()
            .take_while(|&&byte| byte != 0)
            .count();
        memory.position = memory.len;
    } else if flags & O_TRUNC != 0 {
        memory.len = 0;
        let cleared = usize::from(flags & O_ACCMODE == O_RDWR).min(size);
        memory.bytes()?[..cleared].fill(0);
    }
    Ok(Buffered::new(Box::new(memory), None, flags))
}

fn growing(start: *mut *mut u8, len: *mut usize) -> Result<Buffered> {
    const FIRST_SIZE: usize = 64;
    let memory = Memory {
        start: zeros(FIRST_SIZE)?,
        size: FIRST_SIZE,
        len: 0,
        position: 0,
        kind: Kind::Growing(start, len),
    };
    Ok(Buffered::new(Box::new(memory), None, O_WRONLY))
}

/// `cookie_io_functions_t`.
#[repr(C)]
struct Functions {
    read: Option<extern "C-unwind" fn(usize, *mut u8, usize) -> isize>,
    write: Option<extern "C-unwind" fn(usize, *const u8, usize) -> isize>,
    seek: Option<extern "C-unwind" fn(usize, &mut i64, u32) -> c_int>,
    close: Option<extern "C-unwind" fn(usize) -> c_int>,
}

struct Custom(usize, Functions);

/// The error of one of the program's functions is in `errno`.
fn succeeded(has: bool) -> Result<()> {
    ensure(has, errno::current() as u32)
}

impl Device for Custom {
    fn read(&mut self, into: &mut [u8]) -> Result<usize> {
        let count = self.1.read.ok_or(EBADF)?(self.0, into.as_mut_ptr(), into.len());
        succeeded(count >= 0).map(|()| count as usize)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        succeeded(
            (self.1.write).is_none_or(|write| {
                write(self.0, bytes.as_ptr(), bytes.len()) == bytes.len() as isize
            }),
        )
    }

    fn seek(&mut self, mut offset: i64, whence: u32) -> Result<u64> {
        succeeded(self.1.seek.ok_or(ESPIPE)?(self.0, &mut offset, whence) == 0)
            .map(|()| offset as u64)
    }

    fn close(&mut self) -> Result<()> {
        succeeded(self.1.close.is_none_or(|close| close(self.0) == 0))
    }
}

forward! {
    fn fmemopen(memory: *mut u8, size: usize, mode: Text<'_>) -> Option<&'static File> =
        open(flags_of(mode).and_then(|flags| fixed(memory, size, flags)));
    // The two places may be gone by the exit.
    fn open_memstream(start: *mut *mut u8, len: *mut usize) -> Option<&'static File> =
        open(growing(start, len)).inspect(|file| unlist(file));
    fn fopencookie(cookie: usize, mode: Text<'_>, functions: Functions) -> Option<&'static File> =
        open(flags_of(mode).map(|flags| Buffered::new(Box::new(Custom(cookie, functions)), None, flags)));
}
