//! Reading a stream.

use alloc::collections::VecDeque;
use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;
use core::{ptr, slice};

use landingpad_files::Result;

use super::{END_SEEN, EOF, File};
use crate::exports::console::{self, PENDING};
use crate::exports::errno::{EBADF, EINVAL, fail};
use crate::exports::interruption::Cancels;
use crate::exports::malloc::realloc;
use crate::exports::pthread::mutex::Locked;
use crate::exports::route;

/// The right to read a file, which one thread has at a time.
pub struct Reader<'a>(&'a File, Locked<'a>);

impl<'a> Reader<'a> {
    /// The reader of `file`, if it can be read.
    pub fn of(file: &'a File) -> Option<Self> {
        let allowed = file.access().0.then_some(()).ok_or(EBADF as u32);
        (file.check(allowed)).then(|| Self(file, file.lock().locked(Cancels::Always)))
    }

    fn with_pending<R>(&self, work: impl FnOnce(&mut VecDeque<u8>) -> R) -> R {
        match self.0.stream() {
            Some(stream) => work(&mut stream.pending().borrow_mut()),
            None => PENDING.with(work),
        }
    }

    fn pending(&self) -> usize {
        self.with_pending(|pending| pending.len())
    }

    fn fetch_standard(&self) -> Result<()> {
        if route::is_input(0) {
            console::fetch(&self.1);
        } else {
            let mut bytes = [0; 512];
            let count = route::read(0, &mut bytes)?;
            PENDING.with(|pending| pending.extend(bytes.iter().take(count)));
        }
        Ok(())
    }

    /// Returns whether more than `count` bytes are pending, and fetches more if they are not. The
    /// caller can use `wanted` more.
    fn has_beyond(&self, count: usize, wanted: usize) -> bool {
        if self.pending() <= count && !self.0.has(END_SEEN) {
            let fetched =
                (self.0.stream()).map_or_else(|| self.fetch_standard(), |it| it.fetch(wanted));
            if self.0.check(fetched) && self.pending() <= count {
                self.0.flags.fetch_or(END_SEEN, Relaxed);
            }
        }
        self.pending() > count
    }

    /// The byte that follows `index` others, all of which have been looked at.
    pub fn peek(&self, index: usize) -> Option<u8> {
        let get = || self.with_pending(|pending| pending.get(index).copied());
        get().or_else(|| self.has_beyond(index, 1).then(get)?)
    }

    pub fn consume(&self, count: usize) {
        self.with_pending(|pending| _ = pending.drain(..count));
    }

    pub fn next(&self) -> Option<u8> {
        self.peek(0)
            .and_then(|_| self.with_pending(VecDeque::pop_front))
    }

    /// The length of what is next, up to and with `last`, but at most `limit`.
    pub fn measure(&self, last: u8, limit: usize) -> usize {
        let mut len = 0;
        while len < limit && self.has_beyond(len, 1) {
            let find =
                |pending: &mut VecDeque<u8>| pending.range(len..).position(|&byte| byte == last);
            match self.with_pending(find) {
                Some(index) => return limit.min(len + index + 1),
                None => len = limit.min(self.pending()),
            }
        }
        len
    }

    /// Reads `len` bytes, or up to the end, and returns how many.
    ///
    /// # Safety
    ///
    /// `to` must have room for them.
    pub unsafe fn read(&self, to: *mut u8, len: usize) -> usize {
        let mut done = 0;
        while done < len && self.has_beyond(0, len - done) {
            // SAFETY: The caller's promise.
            let room = unsafe { slice::from_raw_parts_mut(to.add(done), len - done) };
            done += self.with_pending(|pending| console::take(pending, room));
        }
        done
    }
}

#[export]
pub extern "C-unwind" fn ungetc(byte: c_int, file: &File) -> c_int {
    let Some(reader) = (byte != EOF && file.access().0)
        .then(|| Reader::of(file))
        .flatten()
    else {
        return EOF;
    };
    reader.with_pending(|pending| pending.push_front(byte as u8));
    file.flags.fetch_and(!END_SEEN, Relaxed);
    (byte as u8).into()
}

/// # Safety
///
/// `buffer` must have `size` characters.
pub unsafe fn get_line<C: From<u8>>(buffer: *mut C, size: c_int, file: &File) -> *mut C {
    let (Some(reader), Ok(size @ 1..)) = (Reader::of(file), usize::try_from(size)) else {
        return ptr::null_mut();
    };
    let len = reader.measure(b'\n', size - 1);
    if len == 0 && size > 1 {
        return ptr::null_mut();
    }
    // SAFETY: The caller's promise.
    unsafe {
        let bytes = buffer.cast::<u8>();
        buffer.add(reader.read(bytes, len)).write(0.into());
        // Wide characters are spread out from the end, so that no byte is covered before its turn.
        for index in (0..len).rev().filter(|_| size_of::<C>() > 1) {
            buffer.add(index).write(bytes.add(index).read().into());
        }
    }
    buffer
}

/// # Safety
///
/// `line` must be null, or a block of malloc's with `size` bytes.
unsafe fn get_delimited(
    line: Option<&mut *mut u8>,
    size: Option<&mut usize>,
    last: u8,
    file: &File,
) -> Option<usize> {
    let (line, size) = line.zip(size).or_else(|| fail(EINVAL, None))?;
    let reader = Reader::of(file)?;
    let len = reader.measure(last, usize::MAX);
    // SAFETY: The caller's promise, and the block is made long enough.
    unsafe {
        if line.is_null() || *size <= len {
            *line = ptr::NonNull::new(realloc(*line, len + 1))?.as_ptr();
            *size = len + 1;
        }
        line.add(reader.read(*line, len)).write(0);
    }
    (len > 0).then_some(len)
}

forward! {
    fn fgetc | getc | fgetc_unlocked | getc_unlocked | __uflow(file: &File) -> c_int =
        Reader::of(file).and_then(|reader| reader.next()).map_or(EOF, c_int::from);
    fn getchar | getchar_unlocked() -> c_int = fgetc(File::input());
    fn fgets | fgets_unlocked(buffer: *mut u8, size: c_int, file: &File) -> *mut u8 = get_line(buffer, size, file);
    fn fread | fread_unlocked(to: *mut u8, size: usize, count: usize, file: &File) -> usize =
        match Reader::of(file) {
            Some(reader) if size != 0 => reader.read(to, size * count) / size,
            _ => 0,
        };
    fn getdelim | __getdelim(line: Option<&mut *mut u8>, size: Option<&mut usize>, last: c_int, file: &File) -> isize =
        get_delimited(line, size, last as u8, file).map_or(-1, usize::cast_signed);
    fn getline(line: Option<&mut *mut u8>, size: Option<&mut usize>, file: &File) -> isize =
        getdelim(line, size, b'\n'.into(), file);
}
