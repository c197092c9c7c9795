//! What code with the address sanitizer calls, and what a program may call itself.

use core::ops::Range;

use super::report::Access::{Read, Write};
use super::report::{check, report};
use super::{runtime, shadow};
use crate::portable::shadow::{
    ALLOCA, BY_PROGRAM, GRANULE, OUT_OF_SCOPE, with_allowed, with_poison,
};

/// Defines `__asan_NAME` and `__asan_NAME_noabort`. Every report ends the run, so they are the same.
macro_rules! accesses {
    ($($name:literal $parameters:tt = $call:expr;)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("__asan_", $name))]
            extern "C" fn plain $parameters {
                $call
            }
            #[unsafe(export_name = concat!("__asan_", $name, "_noabort"))]
            extern "C" fn recovering $parameters {
                $call
            }
        };
    )*};
}

// Most code makes the check itself, and calls only to report. A very long function calls to check.
accesses! {
    "report_load1" (at: usize) = report(Read, at, 1);
    "report_load2" (at: usize) = report(Read, at, 2);
    "report_load4" (at: usize) = report(Read, at, 4);
    "report_load8" (at: usize) = report(Read, at, 8);
    "report_load16" (at: usize) = report(Read, at, 16);
    "report_load_n" (at: usize, len: usize) = report(Read, at, len);
    "report_store1" (at: usize) = report(Write, at, 1);
    "report_store2" (at: usize) = report(Write, at, 2);
    "report_store4" (at: usize) = report(Write, at, 4);
    "report_store8" (at: usize) = report(Write, at, 8);
    "report_store16" (at: usize) = report(Write, at, 16);
    "report_store_n" (at: usize, len: usize) = report(Write, at, len);
    "load1" (at: usize) = check(Read, at, 1);
    "load2" (at: usize) = check(Read, at, 2);
    "load4" (at: usize) = check(Read, at, 4);
    "load8" (at: usize) = check(Read, at, 8);
    "load16" (at: usize) = check(Read, at, 16);
    "loadN" (at: usize, len: usize) = check(Read, at, len);
    "store1" (at: usize) = check(Write, at, 1);
    "store2" (at: usize) = check(Write, at, 2);
    "store4" (at: usize) = check(Write, at, 4);
    "store8" (at: usize) = check(Write, at, 8);
    "store16" (at: usize) = check(Write, at, 16);
    "storeN" (at: usize, len: usize) = check(Write, at, len);
}

/// LLVM calls these for a long run in a frame's shadow, whose address it passes.
macro_rules! runs {
    ($($name:ident = $byte:literal),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(shadow: usize, len: usize) {
            // SAFETY: The bytes are the shadow of the caller's frame.
            unsafe { runtime::landingpad_own_memset(shadow, $byte, len) };
        }
    )*};
}

runs! {
    __asan_set_shadow_00 = 0, __asan_set_shadow_f1 = 0xf1, __asan_set_shadow_f2 = 0xf2,
    __asan_set_shadow_f3 = 0xf3, __asan_set_shadow_f5 = 0xf5, __asan_set_shadow_f8 = 0xf8
}

#[unsafe(no_mangle)]
extern "C" fn __asan_handle_no_return() {
    shadow::forget_frames();
}

/// The order of constructors is not checked.
#[unsafe(no_mangle)]
extern "C" fn __asan_before_dynamic_init() {}

#[unsafe(no_mangle)]
extern "C" fn __asan_after_dynamic_init() {}

/// The compilers leave this much before such a block, and as much behind its next multiple of that.
const ALLOCA_FENCE: usize = 32;

#[unsafe(no_mangle)]
extern "C" fn __asan_alloca_poison(start: usize, len: usize) {
    let end = (start + len).next_multiple_of(ALLOCA_FENCE) + ALLOCA_FENCE;
    shadow::fill(start - ALLOCA_FENCE..start, ALLOCA);
    shadow::allow_only(start..start + len, end, ALLOCA);
}

#[unsafe(no_mangle)]
extern "C" fn __asan_allocas_unpoison(start: usize, end: usize) {
    if start != 0 && start < end {
        shadow::fill(start..end / GRANULE * GRANULE, 0);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __asan_poison_stack_memory(start: usize, len: usize) {
    poison(start..start + len, OUT_OF_SCOPE);
}

#[unsafe(no_mangle)]
extern "C" fn __asan_unpoison_stack_memory(start: usize, len: usize) {
    shadow::allow_only(
        start..start + len,
        (start + len).next_multiple_of(GRANULE),
        OUT_OF_SCOPE,
    );
}

#[unsafe(no_mangle)]
extern "C" fn __asan_poison_memory_region(start: usize, len: usize) {
    poison(start..start + len, BY_PROGRAM);
}

#[unsafe(no_mangle)]
extern "C" fn __asan_unpoison_memory_region(start: usize, len: usize) {
    change(start..start + len, 0, |byte, part| {
        with_allowed(byte, part.end)
    });
}

#[unsafe(no_mangle)]
extern "C" fn __asan_region_is_poisoned(start: usize, len: usize) -> usize {
    shadow::first_poisoned(&(start..start + len)).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn __asan_address_is_poisoned(address: usize) -> i32 {
    shadow::first_poisoned(&(address..address + 1))
        .is_some()
        .into()
}

/// Libraries call these when they are compiled with the sanitizer. Leaks and a container's spare room
/// are not checked, so there is nothing to do, whatever the arguments.
macro_rules! ignored {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        #[linkage = "weak"]
        extern "C" fn $name() {}
    )*};
}

ignored!(
    __sanitizer_annotate_contiguous_container __sanitizer_annotate_double_ended_contiguous_container
    __lsan_disable __lsan_enable __lsan_ignore_object __lsan_register_root_region
    __lsan_unregister_root_region __lsan_do_leak_check
);

fn poison(range: Range<usize>, poison: u8) {
    change(range, poison, |byte, part| with_poison(byte, part, poison));
}

/// Gives `byte` to the granules that lie wholly in `range`. `edge` decides about one at either end.
fn change(range: Range<usize>, byte: u8, edge: impl Fn(u8, Range<usize>) -> u8) {
    let start = range.start.next_multiple_of(GRANULE).min(range.end);
    let end = (range.end / GRANULE * GRANULE).max(start);
    if start < end {
        shadow::fill(start..end, byte);
    }
    for part in [range.start..start, end..range.end] {
        if !part.is_empty() {
            let first = part.start % GRANULE;
            shadow::set(
                part.start,
                edge(shadow::get(part.start), first..first + part.len()),
            );
        }
    }
}
