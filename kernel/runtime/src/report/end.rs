//! Every way in which a run ends. Of several cores, the first to try has the last word.
//!
//! But for [`exit`], this path trusts nothing: it uses no heap, lock or thread-local, so it works with
//! the MMU off, and it does less each time that it finds itself re-entered. Only once other cores
//! have been started does it wait, with a deadline, for them to leave the console.

use core::fmt::{self, Write};
use core::mem;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use landingpad_platform::watchdog::Block;
pub use landingpad_wire::status::{ABORTED, FAILED, PANICKED, TIMED_OUT};

use super::backtrace::{Backtrace, Frame};
use super::console::{self, Direct};
use crate::arch;
use crate::base::cell::Hook;
use crate::base::lock::CoreLock;
use crate::base::mask::Masked;
use crate::base::upcalls::{AT_HALT, RELEASE_CAPTURE, STOP_OTHERS, upcall};
use crate::base::{image, per_core, platform};
use crate::drivers::power::{self, Action};

/// Follows the end of the run, for a program that has hooks, a screen or an ending of its own.
// SAFETY: The type is a function pointer.
pub static WITNESS: Hook<fn(Stage)> = unsafe { Hook::new() };
/// Taken for good by the core that ends a run of several.
static ENDING: CoreLock = CoreLock::new();

/// How far the end of a run has come. All but the first have the exit status.
#[derive(Clone, Copy)]
pub enum Stage {
    /// The report of a failure is about to be printed.
    Failing,
    /// All of the program's own code has run, but for its hooks.
    Ending(u8),
    /// Nothing more is printed, and the host is about to be told.
    Ended(u8),
    /// The machine is about to be stopped in the usual way, unless this does not return.
    Stopping(u8),
}

#[inline(never)]
fn reach(stage: Stage) {
    if let Some(witness) = WITNESS.get() {
        witness(stage);
    }
}

/// Runs the static destructors, tells the host `status`, and powers off.
///
/// The stack is not unwound. A program that the serial loader started resets into the loader.
pub fn exit(status: u8) -> ! {
    let _seal = Seal("a static destructor");
    #[cfg(any(feature = "cxx", feature = "std", feature = "unwinder-libgcc"))]
    if let Some(run) = crate::base::upcalls::AT_EXIT.get() {
        run();
    }
    // Counted one by one, so that a destructor that exits leaves the rest to run, once each.
    static DONE: AtomicUsize = AtomicUsize::new(0);
    while let Some(destructor) = image::destructors()
        .iter()
        .nth_back(DONE.fetch_add(1, Relaxed))
    {
        destructor();
    }
    #[cfg(heap_checks)]
    crate::memory::checks::verify();
    halt(status)
}

/// Resets the machine, without running any destructor.
pub fn reboot() -> ! {
    take_over();
    stop(Some(Action::Reset))
}

/// Resets the machine without waiting for any other core.
pub(crate) fn reset() -> ! {
    console::stop_sharing();
    stop(Some(Action::Reset))
}

/// Ends the run with a backtrace, without unwinding or running destructors.
#[cold]
#[inline(never)]
pub fn abort(why: fmt::Arguments<'_>) -> ! {
    // Both the reason and the hook may be the program's code.
    let _seal = Seal("the report of an abort");
    #[cfg(any(feature = "cxx", feature = "std", feature = "unwinder-libgcc"))]
    if let (Some(handler), false) = (crate::base::upcalls::AT_ABORT.get(), in_progress()) {
        // It may exit or jump away, so the reason cannot wait for the report.
        console::print(format_args!("{why}\n"));
        handler();
    }
    let first = begin();
    say(format_args!("\nabort: "));
    say_core();
    say(format_args!("{why}\n"));
    if first {
        conclude(Frame::current());
    }
    halt(ABORTED)
}

upcall! {
    extern "Rust" fn landingpad_abort(why: fmt::Arguments<'_>) -> ! {
        abort(why)
    }
}

/// Ends a boot that cannot go on.
#[cold]
pub fn cannot_boot(why: fmt::Arguments<'_>) -> ! {
    begin();
    say(format_args!("\nlandingpad: cannot boot: {why}\n"));
    halt(FAILED)
}

/// Stands between the runtime and code of the program's that must not unwind into it, and names
/// that code. An exception that reaches it aborts, whatever handlers lie beyond.
pub struct Seal(pub &'static str);

impl Seal {
    /// Says that the code has returned.
    pub fn open(self) {
        mem::forget(self);
    }
}

impl Drop for Seal {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        abort(format_args!("an exception left {}", self.0))
    }
}

/// Counts a failure on this core, and returns whether it is the first.
///
/// The second is reported briefly. After a third the core only exits, and after a fourth it parks.
pub fn begin() -> bool {
    mem::forget(Masked::new());
    let failures = &per_core::this().failures;
    failures.set(failures.get() + 1);
    match failures.get() {
        1 => {
            if !arch::mmu::is_on() {
                // SAFETY: The boot ends here.
                unsafe { console::use_early_uart() };
            }
            announce();
            take_over();
        }
        2 => return false,
        3 => halt(ABORTED),
        _ => arch::park(),
    }
    true
}

/// Ends the report of a first failure: prints its backtrace.
pub fn conclude(frame: Frame) {
    #[cfg(heap_checks)]
    let start = frame.clone();
    say(format_args!("{}", Backtrace::from_frame(frame)));
    #[cfg(heap_checks)]
    super::damage::search_stack(start);
}

/// Says that the report of a failure follows.
pub fn announce() {
    reach(Stage::Failing);
}

/// Whether this core is in the middle of a fatal report.
pub fn in_progress() -> bool {
    per_core::this().failures.get() != 0
}

/// Writes to the UART, whoever holds the console.
#[inline(never)]
pub fn say(text: fmt::Arguments<'_>) {
    let _ = Direct.write_fmt(text);
}

/// Names the calling core and thread, unless they are those of `main`.
#[inline(never)]
pub fn say_core() {
    if let core @ 1.. = per_core::this().index {
        say(format_args!("on core {}: ", core as u64));
    }
    if let thread @ 1.. = per_core::this().thread.get() {
        say(format_args!("in thread {}: ", u64::from(thread)));
    }
}

/// Makes this core the one that ends the run: it takes no more interrupts, and no other core is
/// heard again. If another has got here first, this one stops.
#[inline(never)]
pub fn take_over() {
    console::close();
    mem::forget(Masked::new());
    if let Some(stop_others) = STOP_OTHERS.get() {
        stop_others();
    }
    console::stop_sharing();
    #[cfg(feature = "std")]
    console::captured::flush_all();
    if let Some(release) = RELEASE_CAPTURE.get() {
        release();
    }
}

/// The work of [`STOP_OTHERS`]. It returns only on the first core to call it. `interrupt_all` must
/// make the others call [`park_if_ending`].
pub fn stop_others(interrupt_all: fn()) {
    if ENDING.try_acquire() {
        // A core that has its interrupts masked keeps running, but its output is dropped.
        interrupt_all();
        console::seize();
    } else {
        park_if_ending();
    }
}

/// Stops this core if another one is ending the run.
pub fn park_if_ending() {
    if ENDING.is_held() && !ENDING.is_mine() {
        console::abandon();
        arch::park();
    }
}

/// Tells the host `status` and stops. It works on any core, and with the MMU off.
pub fn halt(status: u8) -> ! {
    // Every failure comes this way, also a panic that `std` catches, and a signal that kills.
    reach(Stage::Ending(status));
    if let Some(tell) = AT_HALT.get() {
        tell(status);
    }
    take_over();
    reach(Stage::Ended(status));
    console::direct_event(format_args!("exit {}", u64::from(status)));
    reach(Stage::Stopping(status));
    let from_loader = platform::try_get().is_some_and(|platform| platform.from_loader);
    // A program that arms the watchdog counts on a reset, which a power-off would call off.
    let is_watched = power::pi_block().is_some_and(|block| block.is_armed());
    stop(Some(if from_loader || is_watched {
        Action::Reset
    } else {
        Action::PowerOff
    }))
}

/// Stops the machine, or with no `action` only this core.
pub fn stop(action: Option<Action>) -> ! {
    console::drain();
    // SAFETY: The range is a part of the image. A reset would lose what only the caches hold of it.
    unsafe { arch::cache::flush(image::noinit()) };
    if let Some(action) = action {
        power::request(action);
    }
    arch::park()
}
