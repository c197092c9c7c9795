//! An interrupt changes no register.

use core::arch::{asm, naked_asm};
use core::array;
use core::mem::offset_of;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use aarch64_cpu::registers::{ELR_EL1, Readable};
use landingpad::timer;

use super::unwinding::throw_and_catch;
use super::{FAST, need_interrupts};

const WFI: u32 = 0xd503_207f;

/// How many more interrupts the storm has.
static REMAINING: AtomicU32 = AtomicU32::new(0);
/// Every FPCR that a handler started with.
static HANDLERS_FPCR: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Debug, PartialEq)]
#[repr(C)]
struct State {
    x: [u64; 31],
    nzcv: u64,
    v: [u128; 32],
    fpcr: u64,
    fpsr: u64,
}

/// Loads `state`, stays in it until the storm is over, and stores what has become of it.
#[unsafe(naked)]
extern "C" fn weather(state: &mut State, remaining: &AtomicU32) {
    naked_asm!(
        "sub sp, sp, #512",
        "stp x0, x1, [sp]",
        ".irp n, 19,20,21,22,23,24,25,26,27,28,29,30",
        "str x\\n, [sp, #\\n * 8]",
        ".endr",
        ".irp n, 8,9,10,11,12,13,14,15",
        "str d\\n, [sp, #256 + \\n * 8]",
        ".endr",
        "ldr x1, [x0, #{NZCV}]",
        "ldr x2, [x0, #{FPCR}]",
        "ldr x3, [x0, #{FPSR}]",
        "msr nzcv, x1",
        "msr fpcr, x2",
        "msr fpsr, x3",
        ".irp n, 31,30,29,28,27,26,25,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0",
        "ldr q\\n, [x0, #{V} + \\n * 16]",
        ".if \\n < 31; ldr x\\n, [x0, #\\n * 8]; .endif",
        ".endr",
        // Interrupts come at the `wfi`, when every register holds its value.
        "1: wfi",
        "str x0, [sp, #16]",
        "ldr x0, [sp, #8]",
        "ldr w0, [x0]",
        "cbz w0, 2f",
        "ldr x0, [sp, #16]",
        "b 1b",
        "2: ldr x0, [sp]",
        ".irp n, 31,30,29,28,27,26,25,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0",
        "str q\\n, [x0, #{V} + \\n * 16]",
        ".if \\n < 31; str x\\n, [x0, #\\n * 8]; .endif",
        ".endr",
        "ldr x1, [sp, #16]",
        "str x1, [x0]",
        "mrs x1, nzcv",
        "mrs x2, fpcr",
        "mrs x3, fpsr",
        "str x1, [x0, #{NZCV}]",
        "str x2, [x0, #{FPCR}]",
        "str x3, [x0, #{FPSR}]",
        "msr fpcr, xzr",
        "msr fpsr, xzr",
        ".irp n, 19,20,21,22,23,24,25,26,27,28,29,30",
        "ldr x\\n, [sp, #\\n * 8]",
        ".endr",
        ".irp n, 8,9,10,11,12,13,14,15",
        "ldr d\\n, [sp, #256 + \\n * 8]",
        ".endr",
        "add sp, sp, #512",
        "ret",
        NZCV = const offset_of!(State, nzcv),
        V = const offset_of!(State, v),
        FPCR = const offset_of!(State, fpcr),
        FPSR = const offset_of!(State, fpsr),
    )
}

/// Overwrites every register that a function may.
fn trample() {
    let fpcr: u64;
    // SAFETY: The clobbers are declared, and the status bits are the handler's own.
    unsafe {
        asm!("mrs {}, fpcr", out(reg) fpcr);
        asm!(
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            "movi v\\n\\().16b, #0xee",
            ".if \\n <= 18 || \\n == 30; mov x\\n, #-1; .endif",
            ".endr",
            "msr nzcv, xzr",
            "msr fpsr, xzr",
            clobber_abi("C"),
        );
    }
    HANDLERS_FPCR.fetch_or(fpcr as u32, Relaxed);
}

#[landingpad::test]
fn all_keep_their_values_through_a_storm() {
    need_interrupts();
    let pattern = |index: usize| (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let known = State {
        x: array::from_fn(pattern),
        nzcv: 0b1011 << 28,
        v: array::from_fn(|n| u128::from(pattern(100 + n)) << 64 | u128::from(pattern(200 + n))),
        // Default NaN, flush to zero and rounding towards zero; saturation and three exceptions.
        fpcr: 0xf << 22,
        fpsr: 1 << 27 | 0b1_0011,
    };
    let _storm = timer::every(FAST, || {
        if REMAINING.load(Relaxed) % 50 == 1 {
            throw_and_catch();
        }
        trample();
        // Only those count that come at the `wfi`, or just after it.
        let at = ELR_EL1.get() as *const u32;
        // SAFETY: Both words are code of this image.
        if unsafe { [*at.sub(1), *at] }.contains(&WFI) {
            REMAINING.store(REMAINING.load(Relaxed).saturating_sub(1), Relaxed);
        }
    })
    .unwrap();
    let mut state = known.clone();
    REMAINING.store(500, Relaxed);
    weather(&mut state, &REMAINING);
    assert_eq!((state, HANDLERS_FPCR.load(Relaxed)), (known, 0));
}
