//! All that this crate needs of the runtime. One compiler builds both, so Rust's own ABI serves.
//!
//! The undefined-behaviour sanitizer needs only the abort. The rest is in a runtime with heap checks.

use core::arch::asm;
use core::fmt::{Arguments, Display};
use core::ops::Range;

unsafe extern "Rust" {
    pub safe fn landingpad_abort(why: Arguments<'_>) -> !;

    // In `memory/shadow.rs`.
    pub safe fn landingpad_map_shadow(poison: u8) -> usize;
    pub safe fn landingpad_share_shadow(stack: Range<usize>, block: usize) -> bool;
    pub safe fn landingpad_unshare_shadow(stack: Range<usize>);
    pub safe fn landingpad_stack_top(address: usize) -> Option<usize>;
    pub safe fn landingpad_is_in_heap() -> bool;

    // In `report/damage.rs`.
    pub safe fn landingpad_with_block(address: usize, report: &dyn Fn(Range<usize>, &dyn Display));
}

unsafe extern "C" {
    /// The `memset` that nothing checks or replaces.
    pub fn landingpad_own_memset(to: usize, byte: usize, len: usize) -> usize;

    // The linker script's.
    static __executable_start: u8;
    static __bss_start: u8;
}

/// As in `memory/watcher.rs`.
#[repr(C)]
pub struct Watcher {
    pub start: fn(),
    pub allocated: fn(Range<usize>, Range<usize>),
    pub freed: fn(Range<usize>),
    pub stack_made: fn(Range<usize>, usize) -> bool,
    pub stack_gone: fn(Range<usize>),
}

/// The part of the image that its file holds.
pub fn image() -> Range<usize> {
    (&raw const __executable_start).addr()..(&raw const __bss_start).addr()
}

/// Whether this core has its thread pointer, which it gets once it has its MMU and the shadow is there.
#[inline(always)]
pub fn is_up() -> bool {
    let pointer: usize;
    // SAFETY: It only reads a register.
    unsafe {
        cfg_select! {
            target_arch = "riscv64" => asm!("mv {}, tp", out(reg) pointer, options(nomem, nostack)),
            _ => asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nomem, nostack)),
        }
    };
    pointer != 0
}

/// The string at `start`, or its first `limit` characters. Nothing checks the reading.
///
/// # Safety
///
/// Those characters must be mapped, or the fault is the program's due.
pub unsafe fn string<'a, C: Copy + Default + PartialEq>(start: *const C, limit: usize) -> &'a [C] {
    // SAFETY: The caller's promise. The reads are volatile, or they would become a call of `strlen`.
    unsafe {
        let is_end = |&index: &usize| start.add(index).read_volatile() == C::default();
        match (0..limit).find(is_end).unwrap_or(limit) {
            0 => &[],
            len => core::slice::from_raw_parts(start, len),
        }
    }
}
