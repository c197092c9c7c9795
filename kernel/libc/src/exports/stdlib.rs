//! Arithmetic, sorting and searching from `<stdlib.h>`.

use core::ffi::{c_int, c_void};
use core::{ptr, slice};

use crate::portable::sort::sort;

forward! {
    fn abs(value: c_int) -> c_int = value.wrapping_abs();
    fn labs(value: i64) -> i64 = value.wrapping_abs();
    fn llabs(value: i64) -> i64 = value.wrapping_abs();
    fn imaxabs(value: i64) -> i64 = value.wrapping_abs();
    fn div(a: c_int, b: c_int) -> Division<c_int> = Division(a / b, a % b);
    fn ldiv(a: i64, b: i64) -> Division<i64> = Division(a / b, a % b);
    fn lldiv | imaxdiv(a: i64, b: i64) -> Division<i64> = Division(a / b, a % b);
}

/// The quotient and the remainder.
#[repr(C)]
struct Division<T>(T, T);

type Compare = extern "C-unwind" fn(*const u8, *const u8) -> c_int;

type CompareWith = extern "C-unwind" fn(*const u8, *const u8, *mut c_void) -> c_int;

/// # Safety
///
/// The array must have `count` elements of `size` bytes.
unsafe fn sort_array(
    start: *mut u8,
    count: usize,
    size: usize,
    compare: impl Fn(*const u8, *const u8) -> c_int,
) {
    if count > 1 {
        // SAFETY: The caller's promise.
        let bytes = unsafe { slice::from_raw_parts_mut(start, count * size) };
        sort(bytes, size, &mut |a, b| compare(a.as_ptr(), b.as_ptr()) > 0);
    }
}

#[export]
pub unsafe extern "C-unwind" fn qsort(start: *mut u8, count: usize, size: usize, compare: Compare) {
    // SAFETY: The contract is the same.
    unsafe { sort_array(start, count, size, |a, b| compare(a, b)) }
}

#[export]
unsafe extern "C-unwind" fn qsort_r(
    start: *mut u8,
    count: usize,
    size: usize,
    compare: CompareWith,
    argument: *mut c_void,
) {
    // SAFETY: The contract is the same.
    unsafe { sort_array(start, count, size, |a, b| compare(a, b, argument)) }
}

#[export]
extern "C-unwind" fn bsearch(
    key: *const u8,
    start: *const u8,
    count: usize,
    size: usize,
    compare: Compare,
) -> *const u8 {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        let element = start.wrapping_add(middle * size);
        match compare(key, element) {
            0 => return element,
            ..0 => high = middle,
            1.. => low = middle + 1,
        }
    }
    ptr::null()
}
