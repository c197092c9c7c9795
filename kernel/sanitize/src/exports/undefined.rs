//! What code with the undefined-behaviour sanitizer calls. Each check passes a record of its place
//! and types, and then the values. GCC and Clang lay those out alike.

use core::fmt::{self, Arguments, Display, Formatter};
use core::ptr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::dynamic_type::{self, Class};
use super::runtime::{self, landingpad_abort};
use crate::portable::text::{Integer, Lossy};

#[repr(C)]
struct Source {
    file: *const u8,
    line: u32,
    column: u32,
}

/// A check's record: where it is, and what else that kind of check knows.
#[repr(C)]
struct Check<A = (), B = (), C = ()>(Source, A, B, C);

/// The address of a type's kind and details, of 16 bits each, and of its name behind them.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Type(*const [u16; 2]);

impl Type {
    const INTEGER: u16 = 0;
    const FLOAT: u16 = 1;

    fn head(self) -> [u16; 2] {
        // SAFETY: Only the compilers make a `Type`.
        unsafe { self.0.read_unaligned() }
    }

    fn is_signed(self) -> bool {
        self.head()[1] & 1 != 0
    }

    /// The bits of an integer.
    fn width(self) -> u32 {
        1 << (self.head()[1] >> 1).min(7)
    }

    /// The integer that was passed as `value`, which is its address if it is wider than that.
    fn integer(self, value: usize) -> Integer {
        let (width, is_signed) = match self.head()[0] {
            Self::INTEGER => (self.width(), self.is_signed()),
            _ => (usize::BITS, false),
        };
        let bits = match width > usize::BITS {
            // SAFETY: The compiler has passed the value's address.
            true => unsafe { ptr::with_exposed_provenance::<u128>(value).read_unaligned() },
            false => value as u128,
        };
        Integer::new(bits, width, is_signed)
    }

    fn float(self, value: usize) -> impl Display {
        fmt::from_fn(move |f| match self.head() {
            [Self::FLOAT, 32] => write!(f, "{:?}", f32::from_bits(value as u32)),
            [Self::FLOAT, 64] => write!(f, "{:?}", f64::from_bits(value as u64)),
            _ => write!(f, "a value of {self}"),
        })
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // SAFETY: The name is a string. It has its own quotes.
        Lossy(unsafe { runtime::string(self.0.add(1).cast(), usize::MAX) }).fmt(f)
    }
}

#[cold]
#[inline(never)]
fn fail(source: &Source, what: Arguments<'_>) -> ! {
    let Source { file, line, column } = *source;
    if file.is_null() {
        landingpad_abort(format_args!("undefined behaviour: {what}"));
    }
    // SAFETY: The file's name is a string.
    let file = Lossy(unsafe { runtime::string(file, usize::MAX) });
    landingpad_abort(format_args!(
        "undefined behaviour at {file}:{line}:{column}: {what}"
    ))
}

macro_rules! fail {
    ($source:expr, $($text:tt)*) => {
        fail($source, format_args!($($text)*))
    };
}

/// Defines `__ubsan_handle_NAME` and `__ubsan_handle_NAME_abort`. Every report ends the run, so they
/// are the same.
macro_rules! handlers {
    ($(fn $($name:ident)|+ ($($parameters:tt)*) $body:block)*) => {
        $(handlers!(@each [$($name)+] ($($parameters)*) $body);)*
    };
    (@each [$($name:ident)+] $parameters:tt $body:block) => {
        $(handlers!(@one $name $parameters $body);)+
    };
    (@one $name:ident $parameters:tt $body:block) => {
        const _: () = {
            #[unsafe(export_name = concat!("__ubsan_handle_", stringify!($name)))]
            extern "C" fn recovering $parameters $body
            #[unsafe(export_name = concat!("__ubsan_handle_", stringify!($name), "_abort"))]
            extern "C" fn aborting $parameters $body
        };
    };
}

fn overflow(Check(at, kind, ..): &Check<Type>, a: usize, operator: char, b: usize) -> ! {
    let (a, b) = (kind.integer(a), kind.integer(b));
    let sign = if kind.is_signed() {
        "signed"
    } else {
        "unsigned"
    };
    fail!(
        at,
        "{sign} overflow: {a} {operator} {b} does not fit {kind}"
    )
}

/// What was done with a pointer, by the compilers' number for that.
fn usage(number: u8) -> &'static str {
    match number {
        0 => "a load of",
        1 => "a store of",
        2 => "a reference to",
        3 => "an access to a member of",
        4 => "a call of a member of",
        5 => "a construction of",
        6..=9 => "a cast involving",
        _ => "a use of",
    }
}

/// The hashes of the pairs of a vtable and a class that have been found to suit. Code looks here first.
#[unsafe(no_mangle)]
static __ubsan_vptr_type_cache: [AtomicUsize; 128] = [const { AtomicUsize::new(0) }; _];

handlers! {
    fn add_overflow(check: &Check<Type>, a: usize, b: usize) { overflow(check, a, '+', b) }
    fn sub_overflow(check: &Check<Type>, a: usize, b: usize) { overflow(check, a, '-', b) }
    fn mul_overflow(check: &Check<Type>, a: usize, b: usize) { overflow(check, a, '*', b) }
    fn negate_overflow(check: &Check<Type>, value: usize) { overflow(check, 0, '-', value) }

    fn divrem_overflow(check: &Check<Type>, a: usize, b: usize) {
        let Check(at, kind, ..) = check;
        match kind.head()[0] {
            Type::FLOAT => fail!(at, "division by zero, in {kind}"),
            _ if kind.integer(b).magnitude == 0 => fail!(at, "division by zero: {} / 0", kind.integer(a)),
            _ => overflow(check, a, '/', b),
        }
    }

    fn shift_out_of_bounds(Check(at, kind, count_kind, _): &Check<Type, Type>, value: usize, count: usize) {
        let (value, count, width) = (kind.integer(value), count_kind.integer(count), kind.width());
        if count.is_negative || count.magnitude >= width.into() {
            fail!(at, "bad shift: {value} is shifted by {count}, and {kind} has {width} bits");
        } else if value.is_negative {
            fail!(at, "bad shift: {value} << {count} shifts a negative value");
        }
        fail!(at, "bad shift: {value} << {count} does not fit {kind}")
    }

    fn type_mismatch_v1(Check(at, kind, align, number): &Check<Type, u8, u8>, address: usize) {
        let (align, usage) = (1usize << align, usage(*number));
        if address == 0 {
            fail!(at, "null pointer: {usage} {kind}");
        } else if !address.is_multiple_of(align) {
            fail!(at, "misaligned pointer: {usage} {kind} at {address:#x}, which is no multiple of {align}");
        }
        fail!(at, "object too small: {usage} {kind} at {address:#x}")
    }

    fn dynamic_type_cache_miss(Check(at, kind, class, number): &Check<Type, *const Class, u8>, address: usize, hash: usize) {
        // SAFETY: The caller has read the object's first word, and the record is the compiler's.
        if !unsafe { dynamic_type::is_at(address, *class) } {
            fail!(at, "wrong class: {} {kind} at {address:#x}, where there is none", usage(*number));
        }
        __ubsan_vptr_type_cache[hash % __ubsan_vptr_type_cache.len()].store(hash, Relaxed);
    }

    fn alignment_assumption(Check(at, ..): &Check, address: usize, align: usize, offset: usize) {
        let address = address.wrapping_sub(offset);
        fail!(at, "misaligned pointer: {address:#x} is assumed to be a multiple of {align}")
    }

    fn out_of_bounds(Check(at, array, kind, _): &Check<Type, Type>, index: usize) {
        fail!(at, "index out of bounds: {} in {array}", kind.integer(index))
    }

    fn pointer_overflow(Check(at, ..): &Check, from: usize, to: usize) {
        match from {
            0 => fail!(at, "null pointer: {} is added to it", to as isize),
            _ => fail!(at, "pointer overflow: from {from:#x} to {to:#x}"),
        }
    }

    fn vla_bound_not_positive(Check(at, kind, ..): &Check<Type>, length: usize) {
        fail!(at, "bad length of an array: {}", kind.integer(length))
    }

    fn load_invalid_value(Check(at, kind, ..): &Check<Type>, value: usize) {
        fail!(at, "bad value: {} is no {kind}", kind.integer(value))
    }

    fn float_cast_overflow(Check(at, from, to, _): &Check<Type, Type>, value: usize) {
        fail!(at, "bad conversion: {} does not fit {to}", from.float(value))
    }

    fn implicit_conversion(Check(at, from, to, _): &Check<Type, Type>, before: usize, after: usize) {
        let (before, after) = (from.integer(before), to.integer(after));
        fail!(at, "bad conversion: {before} of {from} becomes {after} of {to}")
    }

    fn nonnull_arg | nullability_arg(Check(at, _, number, _): &Check<Source, i32>) {
        fail!(at, "null pointer: argument {number} is declared never to be one")
    }

    fn nonnull_return_v1 | nullability_return_v1(_declaration: &Check, at: &Source) {
        fail!(at, "null pointer: the result is declared never to be one")
    }

    fn function_type_mismatch(Check(at, kind, ..): &Check<Type>, function: usize) {
        fail!(at, "wrong type of function: the one at {function:#x} is called as {kind}")
    }

    fn invalid_builtin(Check(at, number, ..): &Check<u8>) {
        match number {
            0 => fail!(at, "bad argument: 0 for __builtin_ctz"),
            1 => fail!(at, "bad argument: 0 for __builtin_clz"),
            _ => fail!(at, "bad argument: an assumption is false"),
        }
    }

    fn builtin_unreachable(Check(at, ..): &Check) {
        fail!(at, "code that is declared unreachable is reached")
    }

    fn missing_return(Check(at, ..): &Check) {
        fail!(at, "a function ends without returning its value")
    }
}
