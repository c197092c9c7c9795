//! Fails in the way that its boot argument names.
//!
//! The tests look for `culprit` and `accomplice` in backtraces, so those keep their names.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::boxed::Box;
use core::arch::asm;
use core::fmt;
use core::hint::black_box;

use landingpad::{env, exception, fault, panic, platform, println, process};

const RET: u32 = 0xd65f_03c0;

/// Runs a function when it is dropped.
struct OnDrop(fn());

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0();
    }
}

/// Faults while it is printed, and so with the console locked.
struct Unprintable;

impl fmt::Display for Unprintable {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        culprit("null-read");
        Ok(())
    }
}

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = {
    extern "C" fn run() {
        println!("the destructor ran");
    }
    run
};

#[landingpad::main]
fn main() -> Result<u8, &'static str> {
    let _local = OnDrop(|| println!("the local was dropped"));
    match env::bootargs() {
        "status" => return Ok(42),
        "error" => return Err("on purpose"),
        how => accomplice(how),
    }
    println!("survived");
    Ok(0)
}

#[unsafe(no_mangle)]
#[inline(never)]
fn accomplice(how: &str) {
    match how {
        "fault-while-printing" => println!("{Unprintable}"),
        "fault-in-handler" => {
            fault::set_hook(Some(|| culprit("undefined")));
            culprit("null-read");
        }
        "overflow-in-handler" => {
            fault::set_hook(Some(|| culprit("overflow")));
            culprit("null-read");
        }
        "panic-in-handler" => {
            fault::set_hook(Some(|| culprit("panic")));
            culprit("null-read");
        }
        "panic-in-drop" => drop(panic::catch_unwind(|| {
            let _guard = OnDrop(|| panic!("while unwinding"));
            culprit("panic");
        })),
        _ => culprit(how),
    }
    black_box(());
}

#[unsafe(no_mangle)]
#[inline(never)]
fn culprit(how: &str) {
    static CONSTANT: u32 = RET;
    let (on_stack, on_heap) = (RET, Box::new(RET));
    let tree = platform::tree().as_bytes().as_ptr();

    macro_rules! execute {
        ($($instruction:literal),+ ; $address:expr) => {
            // SAFETY: The instructions fault, and no fault returns.
            unsafe { asm!($($instruction),+, in("x7") $address, clobber_abi("C")) }
        };
    }
    match how {
        "null-read" => execute!("ldr x0, [x7]"; 0x18_usize),
        "null-write" => execute!("str x0, [x7]"; 0_usize),
        "null-call" => execute!("blr x7"; 0_usize),
        "hole" => execute!("ldr x0, [x7]"; 0x12_3456_7000_usize),
        "write-code" => execute!("str wzr, [x7]"; culprit as *const ()),
        "write-constant" => execute!("str wzr, [x7]"; &raw const CONSTANT),
        "write-tree" => execute!("str wzr, [x7]"; tree),
        "run-constant" => execute!("blr x7"; &raw const CONSTANT),
        "run-stack" => execute!("blr x7"; &raw const on_stack),
        "run-heap" => execute!("blr x7"; &raw const *on_heap),
        "misaligned-pc" => execute!("blr x7"; culprit as *const () as usize + 2),
        "undefined" => execute!("udf #0"; 0x0123_4567_89ab_cdef_usize),
        "breakpoint" => execute!("brk #1"; 0_usize),
        "svc" => execute!("svc #0"; 0_usize),
        "fp-off" => execute!("msr cpacr_el1, x7", "isb", "fmov d0, x7"; 0_usize),
        "wild-stack" => execute!("mov sp, x7", "mov x29, x7", "ldr x0, [sp]"; 0x12_3456_7000_usize),
        "overflow" => recurse::<64>(),
        "large-overflow" => recurse::<{ 300 << 10 }>(),
        "panic" => panic!("on purpose, number {}", black_box(7)),
        "throw" => exception::throw(7_u16),
        "abort" => process::abort(),
        _ => panic!("there is no failure called {how:?}"),
    }
    black_box(());
}

#[inline(never)]
fn recurse<const FRAME: usize>() {
    let mut frame = core::mem::MaybeUninit::<[u8; FRAME]>::uninit();
    if black_box(true) {
        recurse::<FRAME>();
    }
    black_box(&mut frame);
}
