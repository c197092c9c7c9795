//! The checks in front of the C library and the unwinder, which are not instrumented.
//!
//! The link has `--wrap=NAME` for each `__wrap_NAME` here, so the library's calls of itself are checked
//! too. That covers whatever writes through `memcpy` or `memset`, such as `wcscpy` and `sscanf`.

use core::ffi::{VaList, c_int};
use core::ptr;

use super::report::{self, Access};
use super::{runtime, shadow};
use crate::portable::format;

const ALL: usize = usize::MAX;

fn read(start: usize, len: usize) {
    report::check(Access::Read, start, len);
}

fn write(start: usize, len: usize) {
    report::check(Access::Write, start, len);
}

fn copy(to: usize, from: usize, len: usize) {
    read(from, len);
    write(to, len);
}

/// The compilers call `memcpy` for an assignment to itself, so that passes.
fn copy_apart(to: usize, from: usize, len: usize) {
    copy(to, from, len);
    if (1..len).contains(&to.abs_diff(from)) {
        report::fail(
            "memcpy-param-overlap",
            format_args!("a copy of {len} bytes from {from:#x} to {to:#x}"),
        );
    }
}

/// Checks a string of `C`s, of which at most `limit` are read, and returns its length.
fn string_of<C: Copy + Default + PartialEq>(start: usize, limit: usize) -> usize {
    // SAFETY: The function that is being checked would read as much.
    let len = unsafe { runtime::string::<C>(ptr::with_exposed_provenance(start), limit) }.len();
    read(start, limit.min(len + 1) * size_of::<C>());
    len
}

fn string(start: usize, limit: usize) -> usize {
    string_of::<u8>(start, limit)
}

fn wide(start: usize, limit: usize) -> usize {
    string_of::<u32>(start, limit)
}

/// Checks what a comparison of two strings reads: as far as their first difference.
fn compare<C: Copy + Default + PartialEq>(a: usize, b: usize, limit: usize, fold: fn(&C) -> C) {
    // SAFETY: The function that is being checked would read as much.
    let at = |start, index| fold(&unsafe { *ptr::with_exposed_provenance::<C>(start).add(index) });
    let last =
        (0..limit).find(|&index| at(a, index) != at(b, index) || at(a, index) == C::default());
    let len = last.map_or(limit, |last| last + 1) * size_of::<C>();
    read(a, len);
    read(b, len);
}

/// Checks what any reader of a number reads: white space, a sign, digits, and the byte behind those.
fn number(start: usize) {
    // SAFETY: The function that is being checked would read as much.
    let at = |len| unsafe { ptr::with_exposed_provenance::<u8>(start + len).read() };
    let spaces = (0..)
        .take_while(|&len| at(len).is_ascii_whitespace())
        .count();
    let before = spaces + usize::from(b"+-".contains(&at(spaces)));
    let digits = (before..).take_while(|&len| at(len).is_ascii_digit());
    read(start, before + digits.count() + 1);
}

/// Checks what a search has read of a string: up to what it has `found`, or else all.
fn searched(start: usize, found: usize) {
    match found {
        0 => _ = string(start, ALL),
        _ => read(start, found - start + 1),
    }
}

impl format::Arguments for VaList<'_> {
    fn word(&mut self) -> usize {
        // SAFETY: The format calls for an integer or a pointer, and each takes a slot of 64 bits.
        unsafe { self.arg() }
    }

    fn skip_double(&mut self) {
        // SAFETY: The format calls for one.
        unsafe { self.arg::<f64>() };
    }
}

fn printed(text: usize, list: &VaList<'_>) {
    // SAFETY: A format is a string.
    let text = unsafe { runtime::string(ptr::with_exposed_provenance(text), string(text, ALL)) };
    format::strings(text, &mut list.clone(), |start, limit| {
        // That prints as "(null)".
        if start != 0 {
            string(start, limit);
        }
    });
}

/// Wraps what the runtime calls before a core is up. These take the place of its own wrappers.
macro_rules! early {
    ($($name:ident($($argument:ident),*) $checks:block)*) => {$(
        const _: () = {
            unsafe extern "C" {
                #[link_name = concat!("__real_", stringify!($name))]
                fn real($($argument: usize),*) -> usize;
                #[link_name = concat!("landingpad_own_", stringify!($name))]
                fn own($($argument: usize),*) -> usize;
            }

            #[unsafe(export_name = concat!("__wrap_", stringify!($name)))]
            unsafe extern "C" fn wrapper($($argument: usize),*) -> usize {
                if !runtime::is_up() {
                    // SAFETY: The contract is the same.
                    return unsafe { own($($argument),*) };
                }
                $checks
                // SAFETY: The contract is the same.
                unsafe { real($($argument),*) }
            }
        };
    )*};
}

early! {
    memcpy(to, from, len) { copy_apart(to, from, len) }
    memmove(to, from, len) { copy(to, from, len) }
    memset(to, byte, len) { write(to, len) }
    memcmp(a, b, len) { read(a, len); read(b, len) }
    bcmp(a, b, len) { read(a, len); read(b, len) }
    strlen(text) { string(text, ALL); }
}

/// Wraps functions, with checks before the call, and after it with its result. A parameter with no
/// type is a register that is passed on as it is, and so is a result. The program's own wrappers win.
macro_rules! wrap {
    ($($($name:ident)|+ ($($parameters:tt)*) $(-> $float:ident)? $before:block $(=> |$result:ident| $after:block)?)*) => {
        $(wrap!(@each [$($name)+] ($($parameters)*) [$($float)? usize] $before [$($result $after)?]);)*
    };
    (@each [$($name:ident)+] $parameters:tt $types:tt $before:tt $after:tt) => {
        $(wrap!(@one $name $parameters $types $before $after);)+
    };
    (@one $name:ident ($($argument:ident),* $(; $list:ident)?) [$type:ident $($unused:ident)?] $before:block [$($result:ident $after:block)?]) => {
        const _: () = {
            unsafe extern "C" {
                #[link_name = concat!("__real_", stringify!($name))]
                fn real($($argument: usize,)* $($list: VaList<'_>)?) -> $type;
            }

            #[unsafe(export_name = concat!("__wrap_", stringify!($name)))]
            #[linkage = "weak"]
            unsafe extern "C" fn wrapper($($argument: usize,)* $($list: VaList<'_>)?) -> $type {
                $before
                // SAFETY: The contract is the same.
                let result = unsafe { real($($argument,)* $($list)?) };
                $(let $result = result; $after)?
                result
            }
        };
    };
}

wrap! {
    memchr(start, byte, len) {} => |found| { read(start, if found == 0 { len } else { found - start + 1 }) }
    memrchr(start, byte, len) { read(start, len) }
    memmem(start, len, wanted, wanted_len) { read(start, len); read(wanted, wanted_len) }
    explicit_bzero(start, len) { write(start, len) }

    strnlen | strndup(text, limit) { string(text, limit); }
    strdup | puts(text) { string(text, ALL); }
    atoi | atol | atoll(text) { number(text) }
    strtol | strtoll | strtoul | strtoull | strtoimax | strtoumax(text, end, radix) { number(text) }
    __isoc23_strtol | __isoc23_strtoll | __isoc23_strtoul | __isoc23_strtoull(text, end, radix) { number(text) }
    atof(text) -> f64 { number(text) }
    strtod(text, end) -> f64 { number(text) }
    strtof(text, end) -> f32 { number(text) }
    strrchr | fputs(text, other) { string(text, ALL); }
    strcmp(a, b) { compare(a, b, ALL, u8::clone) }
    strncmp(a, b, limit) { compare(a, b, limit, u8::clone) }
    strncasecmp(a, b, limit) { compare(a, b, limit, u8::to_ascii_lowercase) }
    strchr | strchrnul(text, byte) {} => |found| { searched(text, found) }
    strpbrk | strstr | strcasestr(text, wanted) { string(wanted, ALL); } => |found| { searched(text, found) }
    strspn | strcspn(text, set) { string(set, ALL); } => |len| { read(text, len + 1) }
    strtok_r(text, separators, rest) { string(separators, ALL); } => |token| { if token != 0 { string(token, ALL); } }
    strcpy | stpcpy(to, from) { write(to, string(from, ALL) + 1) }
    strncpy | stpncpy(to, from, size) { string(from, size); write(to, size) }
    strncat(to, from, limit) { write(to + string(to, ALL), string(from, limit) + 1) }
    strlcpy(to, from, size) { write(to, size.min(string(from, ALL) + 1)) }

    wcslen | wcsdup(text) { wide(text, ALL); }
    wcsnlen(text, limit) { wide(text, limit); }
    wcscmp(a, b) { compare(a, b, ALL, u32::clone) }
    wcsncmp(a, b, limit) { compare(a, b, limit, u32::clone) }
    wcschr(text, character) {} => |found| { if found == 0 { wide(text, ALL); } else { read(text, found - text + 4) } }
    wmemchr(start, character, len) {} => |found| { read(start, if found == 0 { len * 4 } else { found - start + 4 }) }
    wcpcpy(to, from) { write(to, (wide(from, ALL) + 1) * 4) }
    wmemcmp(a, b, len) { read(a, len * 4); read(b, len * 4) }
    wmemset(to, character, len) { write(to, len * 4) }

    write(descriptor, from, len) { read(from, len) }
    fwrite(from, size, count, file) { read(from, size.saturating_mul(count)) }
    read(descriptor, to, len) {} => |len| { write(to, (len as isize).max(0) as usize) }
    fread(to, size, count, file) {} => |count| { write(to, size * count) }
    fgets(to, size, file) {} => |line| { if line != 0 { string(line, ALL); } }
    vfprintf | vdprintf(to, text; list) { printed(text, &list) }
    vsnprintf(to, size, text; list) { printed(text, &list) } => |len| {
        write(to, usize::try_from(len as c_int).map_or(0, |len| size.min(len + 1)))
    }

    // Code that is not instrumented leaves frames too, and does not say so.
    longjmp | _longjmp | siglongjmp | __longjmp_chk(place, value) { shadow::forget_frames() }
    _Unwind_RaiseException | _Unwind_Resume_or_Rethrow(exception) { shadow::forget_frames() }
    _Unwind_ForcedUnwind(exception, stop, argument) { shadow::forget_frames() }
}
