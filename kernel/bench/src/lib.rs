//! The cycle counter, which counts instructions under QEMU's `-icount shift=0`.
//!
//! Each program of this package prints its figures as lines of JSON, for `landingpad bench`.

#![no_std]

use core::arch::{asm, naked_asm};

/// A function to measure.
pub type Work = extern "C" fn(isize) -> isize;

/// What follows `key=` in the boot arguments, among which a board's firmware puts its own.
pub fn argument(key: &str) -> Option<&'static str> {
    let mut words = landingpad::env::bootargs().split(' ');
    words.find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
}

/// The running cycle counter of this core.
pub struct Counter {
    /// The cost of calling an empty function.
    overhead: u64,
}

impl Counter {
    /// Starts the counter, and prints what it makes of a loop of exactly a million instructions.
    ///
    /// # Panics
    ///
    /// If it does not run, as when firmware keeps it from EL1.
    pub fn start() -> Self {
        const ENABLE_WITH_64_BITS: u64 = 1 | 1 << 6;
        const CYCLE_COUNTER: u64 = 1 << 31;
        // SAFETY: The runtime does not use the performance monitors.
        unsafe {
            asm!(
                "msr pmccfiltr_el0, xzr",
                "msr pmcntenset_el0, {}",
                "msr pmcr_el0, {}",
                "isb",
                in(reg) CYCLE_COUNTER,
                in(reg) ENABLE_WITH_64_BITS,
                options(nostack, preserves_flags),
            );
        }
        let raw = Self { overhead: 0 };
        let overhead = (0..8).map(|_| raw.call(nothing, 0).0).min().unwrap_or(0);
        assert_ne!(overhead, 0, "the cycle counter does not run");
        let counter = Self { overhead };
        landingpad::println!(r#"{{"million":{}}}"#, counter.call(million, 0).0);
        counter
    }

    /// What `work(input)` costs beyond a call of an empty function, and its result.
    pub fn call(&self, work: Work, mut input: isize) -> (u64, isize) {
        let (before, after): (u64, u64);
        // In assembly, so that the compiler puts nothing else between the readings. The barriers
        // keep the core from doing so.
        // SAFETY: This calls a safe function by its ABI, which preserves x20 and does not unwind.
        unsafe {
            asm!(
                "isb",
                "mrs x20, pmccntr_el0",
                "blr x1",
                "isb",
                "mrs x1, pmccntr_el0",
                inout("x0") input,
                inout("x1") work => after,
                out("x20") before,
                clobber_abi("C"),
            );
        }
        ((after - before).saturating_sub(self.overhead), input)
    }
}

extern "C" fn nothing(input: isize) -> isize {
    input
}

// SAFETY: It changes only x0, and returns.
#[unsafe(naked)]
extern "C" fn million(_: isize) -> isize {
    naked_asm!(
        "movz x0, #499999 & 0xffff",
        "movk x0, #499999 >> 16, lsl #16",
        "2: sub x0, x0, #1",
        "cbnz x0, 2b",
        "ret",
    )
}
