//! From UEFI's state, with the MMU on, to that of Linux's `Documentation/arch/arm64/booting.rst`.
//!
//! QEMU models no caches, so only `--strict` catches a mistake in their maintenance.

use alloc::string::String;
use core::arch::asm;
use core::ops::Range;

use landingpad_platform::Tree;

use crate::firmware::Firmware;

/// The M, C and I bits of SCTLR_EL1 and SCTLR_EL2.
const MMU_AND_CACHES: u64 = 1 | 1 << 2 | 1 << 12;

/// The Image is not told which core it is on.
pub fn boot_core(_: Firmware, _: Tree<'_>) -> Result<usize, String> {
    Ok(0)
}

/// Jumps to `image` with the MMU and the caches off, and with it, `tree` and the `others` in memory.
///
/// # Safety
///
/// The boot services must have ended. All ranges must be mapped to themselves, and one of the
/// `others` must hold this code.
pub unsafe fn start(image: Range<usize>, tree: Range<usize>, others: [Range<usize>; 2], _: usize) -> ! {
    let cache_type: u64;
    // SAFETY: Masking interrupts and reading CTR_EL0 disturb nothing. The barrier completes the
    // stores before the cleaning.
    unsafe { asm!("msr daifset, #0xf", "mrs {}, ctr_el0", "dsb sy", out(reg) cache_type) };
    // DminLine: the smallest line of any data cache, as a power of two of words.
    let size: usize = 4 << (cache_type >> 16 & 0xf);
    for range in [&image, &tree, &others[0], &others[1]] {
        for line in (range.start & !(size - 1)..range.end).step_by(size) {
            // SAFETY: The address is mapped, and cleaning a line loses nothing.
            unsafe { asm!("dc civac, {}", in(reg) line, options(nostack, preserves_flags)) };
        }
    }
    // SAFETY: This code is in memory and mapped to itself, so it runs on when the MMU goes off. It
    // touches no memory, the stack included.
    unsafe {
        asm!(
            "dsb sy",               // All is in memory before anything reads past the cache.
            "ic iallu",             // It may hold whatever was at the Image's addresses before.
            "dsb sy",
            "mrs x1, CurrentEL",
            "tbnz x1, #3, 2f",
            "mrs x1, sctlr_el1",
            "bic x1, x1, x5",
            "msr sctlr_el1, x1",
            "b 3f",
            "2: mrs x1, sctlr_el2",
            "bic x1, x1, x5",
            "msr sctlr_el2, x1",
            "3: isb",
            "mov x1, xzr",
            "mov x2, xzr",
            "mov x3, xzr",
            "br x4",
            in("x0") tree.start,
            in("x4") image.start,
            in("x5") MMU_AND_CACHES,
            options(noreturn),
        )
    }
}
