//! The `printf` and `scanf` families.

use core::cell::Cell;
use core::ffi::{VaList, c_int};
use core::mem::MaybeUninit;
use core::ptr;

use super::input::Reader;
use super::{EOF, File};
use crate::exports::errno::{self, EILSEQ, EINVAL, EOVERFLOW, fail};
use crate::exports::malloc::malloc;
use crate::exports::route::{self, Sink};
use crate::exports::string::put;
use crate::exports::text::{Lossy, Text};
use crate::portable::number::Edition::{self, C17, C23, C89};
use crate::portable::{number, printf, scanf};
use crate::{arch, system};

/// A call's variable arguments, which match its format.
pub struct Arguments<'a, 'w> {
    first: VaList<'a>,
    list: VaList<'a>,
    /// Where `scanf` stores next.
    destination: *mut u8,
    /// Where a wide `printf` is told of each wide character that is on its way.
    pub wide: Option<&'w Cell<Option<u32>>>,
    /// For a wide `scanf`, the characters that the bytes from 128 up stand for.
    alphabet: &'w [u32],
}

impl<'a> Arguments<'a, '_> {
    /// # Safety
    ///
    /// The result may be used only with the format that `list` was passed for.
    pub unsafe fn new(list: VaList<'a>) -> Self {
        Self {
            first: list.clone(),
            list,
            destination: ptr::null_mut(),
            wide: None,
            alphabet: &[],
        }
    }

    /// The same arguments, for a `scanf` whose bytes from 128 up stand for `alphabet`.
    pub fn with_alphabet<'w>(&self, alphabet: &'w [u32]) -> Arguments<'a, 'w> {
        Arguments {
            alphabet,
            // SAFETY: The format is the same.
            ..unsafe { Arguments::new(self.first.clone()) }
        }
    }

    pub fn print(&mut self, format: &[u8], sink: &mut dyn FnMut(&[u8])) -> c_int {
        match printf::format(format, self, sink) {
            Ok(len) => len,
            Err(printf::Error::Unfinished) => fail(EINVAL, -1),
            Err(printf::Error::Overflow) => fail(EOVERFLOW, -1),
            Err(printf::Error::Encoding) => fail(EILSEQ, -1),
        }
    }

    /// Returns the count of items, and that of the bytes that were read.
    pub fn scan(
        &mut self,
        input: impl number::Text,
        format: &[u8],
        edition: Edition,
    ) -> (c_int, usize) {
        scanf::scan_some(input, format, edition, self).unwrap_or_else(|_| {
            let format = Lossy(format);
            system::abort(format_args!(
                "scanf does not support the format \"{format}\""
            ))
        })
    }

    pub fn scan_file(&mut self, file: &File, format: &[u8], edition: Edition) -> c_int {
        let Some(reader) = Reader::of(file) else {
            return EOF;
        };
        let (items, len) = self.scan((0..).map_while(|index| reader.peek(index)), format, edition);
        reader.consume(len);
        items
    }
}

impl printf::Arguments for Arguments<'_, '_> {
    fn rewind(&mut self) {
        self.list = self.first.clone();
    }

    fn integer(&mut self) -> u64 {
        // SAFETY: The format calls for an integer or a pointer, and each takes a slot of 64 bits.
        unsafe { self.list.arg() }
    }

    fn double(&mut self) -> f64 {
        // SAFETY: The format calls for one.
        unsafe { self.list.arg() }
    }

    fn long_double(&mut self) -> u128 {
        // SAFETY: The format calls for one.
        unsafe { arch::long_double_argument(&mut self.list) }
    }

    fn string(&self, address: u64, limit: usize) -> &[u8] {
        // SAFETY: The format says that this argument is a string.
        unsafe { Text::new(ptr::with_exposed_provenance(address as usize)) }.up_to(limit)
    }

    fn wide_string(&self, address: u64, limit: usize) -> &[u32] {
        // SAFETY: The format says that this argument is a wide string.
        unsafe { Text::new(ptr::with_exposed_provenance(address as usize)) }.up_to(limit)
    }

    fn store(&mut self, bytes: &[u8]) {
        scanf::Destinations::advance(self);
        scanf::Destinations::store(self, bytes);
    }

    fn errno(&self) -> c_int {
        errno::current()
    }

    fn wide_output(&self) -> Option<&Cell<Option<u32>>> {
        self.wide
    }
}

impl scanf::Destinations for Arguments<'_, '_> {
    fn rewind(&mut self) {
        printf::Arguments::rewind(self);
    }

    fn advance(&mut self) {
        // SAFETY: The format calls for a pointer.
        self.destination = unsafe { self.list.arg() };
    }

    fn store(&mut self, bytes: &[u8]) {
        // SAFETY: The argument has room for what the format stores there.
        self.destination = unsafe { put(self.destination, bytes, 0) };
    }

    fn allocate(&mut self, size: usize) -> bool {
        let block = malloc(size);
        self.store(&block.expose_provenance().to_ne_bytes());
        self.destination = block;
        !block.is_null()
    }

    fn widen(&self, byte: u8) -> Option<u32> {
        match byte.checked_sub(128) {
            Some(index) => self.alphabet.get(usize::from(index)).copied(),
            None => Some(byte.into()),
        }
    }
}

/// Has `take` run the printing, and say whether the bytes have arrived.
///
/// # Safety
///
/// `list` must match `text`.
unsafe fn print(
    text: Text<'_>,
    list: VaList<'_>,
    take: impl FnOnce(&mut dyn FnMut(Sink<'_>)) -> bool,
) -> c_int {
    // SAFETY: The caller's promise.
    let (mut arguments, mut len) = (unsafe { Arguments::new(list) }, 0);
    match take(&mut |sink| len = arguments.print(text.all(), sink)) {
        true => len,
        false => -1,
    }
}

fn to_descriptor(number: c_int, print: &mut dyn FnMut(Sink<'_>)) -> bool {
    if !route::is_output(number) {
        return super::code(route::print(number, print)) == 0;
    }
    system::hold_console(&mut || print(&mut |bytes| system::write(number == 2, bytes)));
    true
}

#[export]
pub unsafe extern "C-unwind" fn vsnprintf(
    buffer: *mut u8,
    size: usize,
    text: Text<'_>,
    list: VaList<'_>,
) -> c_int {
    let (mut end, mut room) = (buffer, size.saturating_sub(1));
    // SAFETY: The arguments match the format, and at most `size` bytes are written.
    unsafe {
        let len = Arguments::new(list).print(text.all(), &mut |bytes| {
            let fitting = bytes.len().min(room);
            if fitting > 0 {
                end = put(end, &bytes[..fitting], 0);
                room -= fitting;
            }
        });
        if size > 0 {
            *end = 0;
        }
        len
    }
}

#[export]
pub unsafe extern "C-unwind" fn vasprintf(
    result: &mut MaybeUninit<*mut u8>,
    text: Text<'_>,
    list: VaList<'_>,
) -> c_int {
    // SAFETY: The arguments match the format, and the block is as long as the size that is passed.
    unsafe {
        let Ok(len) = usize::try_from(vsnprintf(ptr::null_mut(), 0, text, list.clone())) else {
            return -1;
        };
        match *result.write(malloc(len + 1)) {
            block if block.is_null() => -1,
            block => vsnprintf(block, len + 1, text, list),
        }
    }
}

forward! {
    fn vfprintf(file: &File, text: Text<'_>, list: VaList<'_>) -> c_int = print(text, list, |print| file.print(print));
    fn vdprintf(number: c_int, text: Text<'_>, list: VaList<'_>) -> c_int = print(text, list, |print| to_descriptor(number, print));
    fn vprintf(text: Text<'_>, list: VaList<'_>) -> c_int = vfprintf(File::output(), text, list);
    fn printf(text: Text<'_>, list: ...) -> c_int = vfprintf(File::output(), text, list);
    fn fprintf(file: &File, text: Text<'_>, list: ...) -> c_int = vfprintf(file, text, list);
    fn dprintf(number: c_int, text: Text<'_>, list: ...) -> c_int = vdprintf(number, text, list);
    fn snprintf(to: *mut u8, size: usize, text: Text<'_>, list: ...) -> c_int = vsnprintf(to, size, text, list);
    fn sprintf(to: *mut u8, text: Text<'_>, list: ...) -> c_int = vsnprintf(to, usize::MAX, text, list);
    fn vsprintf(to: *mut u8, text: Text<'_>, list: VaList<'_>) -> c_int = vsnprintf(to, usize::MAX, text, list);
    fn asprintf(to: &mut MaybeUninit<*mut u8>, text: Text<'_>, list: ...) -> c_int = vasprintf(to, text, list);
}

/// glibc gives each of these three names: one for C89, one for C99 to C17, and one for C23.
macro_rules! scanners {
    ($($old:ident $c99:ident $c23:ident, $vold:ident $vc99:ident $vc23:ident ($($name:ident: $type:ty),*)
        = |$arguments:ident, $edition:ident| $scan:expr;)*) => {
        forward! {$(
            fn $vold($($name: $type,)* list: VaList<'_>) -> c_int =
                { let ($arguments, $edition) = (&mut Arguments::new(list), C89); $scan };
            fn $vc99($($name: $type,)* list: VaList<'_>) -> c_int =
                { let ($arguments, $edition) = (&mut Arguments::new(list), C17); $scan };
            fn $vc23($($name: $type,)* list: VaList<'_>) -> c_int =
                { let ($arguments, $edition) = (&mut Arguments::new(list), C23); $scan };
            fn $old($($name: $type,)* list: ...) -> c_int = $vold($($name,)* list);
            fn $c99($($name: $type,)* list: ...) -> c_int = $vc99($($name,)* list);
            fn $c23($($name: $type,)* list: ...) -> c_int = $vc23($($name,)* list);
        )*}
    };
}
pub(super) use scanners;

scanners! {
    sscanf __isoc99_sscanf __isoc23_sscanf, vsscanf __isoc99_vsscanf __isoc23_vsscanf
        (input: Text<'_>, text: Text<'_>) = |arguments, edition| arguments.scan(input, text.all(), edition).0;
    fscanf __isoc99_fscanf __isoc23_fscanf, vfscanf __isoc99_vfscanf __isoc23_vfscanf
        (file: &File, text: Text<'_>) = |arguments, edition| arguments.scan_file(file, text.all(), edition);
    scanf __isoc99_scanf __isoc23_scanf, vscanf __isoc99_vscanf __isoc23_vscanf
        (text: Text<'_>) = |arguments, edition| arguments.scan_file(File::input(), text.all(), edition);
}
