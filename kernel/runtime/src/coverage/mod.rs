//! Sends the host the counters that the compilers add for coverage, however the run ends.
//!
//! Only a program that has such counters links it. Like the report of a failure, it uses no heap.
//! Its statics have a section of their own, or the optimiser would merge them with every program's.

mod gcov;

use core::ptr;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

use landingpad_platform::watchdog::{Block, TICKS_PER_SECOND};
use landingpad_wire::coverage::{Kind, Words};

use crate::base::cell::Hook;
use crate::base::image::{self, Routine};
use crate::base::upcalls::AT_HALT;
use crate::drivers::power;
use crate::report::{console, end};

/// Who has counters to send.
#[derive(Clone, Copy)]
enum Compiler {
    Rust,
    Gcc,
    Clang,
}

// SAFETY: The type is a function pointer.
#[unsafe(link_section = ".bss.landingpad_coverage")]
static SENDERS: [Hook<fn()>; 3] = [const { unsafe { Hook::new() } }; 3];
/// What [`AT_HALT`] was before.
// SAFETY: The type is a function pointer.
#[unsafe(link_section = ".bss.landingpad_coverage")]
static EARLIER: Hook<fn(u8)> = unsafe { Hook::new() };
#[unsafe(link_section = ".bss.landingpad_coverage")]
static EVENTS: AtomicU64 = AtomicU64::new(0);

/// The constructor for Rust. The linker script does not keep it, so only `--undefined` does.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".landingpad_coverage")]
static __landingpad_coverage: Routine = start_rust;

extern "C-unwind" fn start_rust() {
    unsafe extern "C" {
        static __start___llvm_prf_cnts: u64;
        static __stop___llvm_prf_cnts: u64;
    }
    enlist(Compiler::Rust, || {
        let first = (&raw const __start___llvm_prf_cnts).expose_provenance();
        let size = (&raw const __stop___llvm_prf_cnts).addr() - first;
        // SAFETY: The linker puts all of Rust's counters between these, and nothing else.
        unsafe { send_counters(first as u64, size as u64 / 8) };
    });
}

/// Has `send` called at the end of the run. Only constructors call this.
fn enlist(compiler: Compiler, send: fn()) {
    #[unsafe(link_section = ".bss.landingpad_coverage")]
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    SENDERS[compiler as usize].set(Some(send));
    if !HAS_STARTED.swap(true, Relaxed) {
        EARLIER.set(AT_HALT.get());
        // Or the optimiser would put `finish` in the hook's place, in every program.
        AT_HALT.set(Some(core::hint::black_box(finish)));
        announce(Kind::Start, &[image::code().start as u64]);
    }
}

fn finish(status: u8) {
    if let Some(earlier) = EARLIER.get() {
        earlier(status);
    }
    end::take_over();
    // A fault in what follows must not lead back here.
    AT_HALT.set(None);
    SENDERS.iter().filter_map(Hook::get).for_each(|send| send());
    console::direct_event(format_args!(
        "{}",
        Words(Kind::End, &[EVENTS.load(Relaxed)])
    ));
}

/// Sends an event while the program runs.
fn announce(kind: Kind, numbers: &[u64]) {
    EVENTS.fetch_add(1, Relaxed);
    console::event(format_args!("{}", Words(kind, numbers)));
}

fn place_of(address: u64) -> u64 {
    address.wrapping_sub(image::code().start as u64)
}

/// # Safety
///
/// `address` must be that of an aligned word in RAM.
unsafe fn word_at(address: u64) -> u64 {
    // SAFETY: The caller vouches for it. A core that has not stopped may still be counting.
    unsafe { ptr::with_exposed_provenance::<u64>(address as usize).read_volatile() }
}

/// Sends `count` counters, but for the zeros at the end of each line of them.
///
/// # Safety
///
/// They must lie at `first`.
unsafe fn send_counters(first: u64, count: u64) {
    const IN_A_LINE: usize = 32;
    for start in (0..count).step_by(IN_A_LINE) {
        let mut line = [0; 1 + IN_A_LINE];
        line[0] = place_of(first + 8 * start);
        for (index, number) in (start..count).zip(&mut line[1..]) {
            // SAFETY: The caller vouches for it.
            *number = unsafe { word_at(first + 8 * index) };
        }
        if let Some(last @ 1..) = line.iter().rposition(|&number| number != 0) {
            if let Some(watchdog) = power::pi_block() {
                watchdog.leave_at_least(TICKS_PER_SECOND);
            }
            EVENTS.fetch_add(1, Relaxed);
            console::direct_event(format_args!("{}", Words(Kind::Counts, &line[..=last])));
        }
    }
}
