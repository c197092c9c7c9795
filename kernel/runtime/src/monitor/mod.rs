//! The monitor, through which the host stops a program on a board, looks at it, and resets it.
//!
//! Only a link that asks for `__landingpad_monitor` has it, and it does nothing unless the host has
//! switched it on in the Image. Every core that takes interrupts then looks at the UART 20 times a
//! second, and one spare core is started for that. It leaves the UART's interrupt to the program.
//!
//! A core may stop anywhere, so nothing that runs in a stop allocates, uses a thread-local or waits
//! without a deadline for a lock of the program's.

mod line;
mod memory;
mod stop;

use core::sync::atomic::Ordering::Relaxed;

use landingpad_wire::monitor::{Message, SIGNATURE, State, mode};

use crate::arch::debug::{self, DEBUGGING};
use crate::base::image::{Routine, Switch};
use crate::base::mask::Masked;
use crate::base::upcalls::{AT_HALT, MONITOR_INPUT, MONITOR_JOIN, POLL};
use crate::cores::{irq, smp};
use crate::memory::heap;
use crate::println;

static MODE: Switch<{ SIGNATURE.len() }> = Switch::new(SIGNATURE);

/// A constructor that precedes the program's. The linker script does not keep it, so only `--undefined` does.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".landingpad_monitor")]
static __landingpad_monitor: Routine = start;

fn is_set(bit: u8) -> bool {
    MODE.get() & bit != 0
}

extern "C-unwind" fn start() {
    if !debug::IS_PRESENT || !is_set(mode::ON) {
        return;
    }
    if !heap::is_global_ready() {
        return println!(
            "landingpad: the monitor is off, as the program's allocator has no memory before `main`"
        );
    }
    let masked = Masked::new();
    if is_set(mode::DEBUG) {
        memory::make_code_writable();
        DEBUGGING.store(1, Relaxed);
        AT_HALT.set(Some(|status| debug::call(State::Exiting, status.into())));
    }
    stop::prepare();
    // SAFETY: This constructor precedes all that could start either.
    let watchdog = unsafe { line::open() };
    line::send(0, Message::Started { watchdog });
    MONITOR_INPUT.set(Some(line::take_input));
    MONITOR_JOIN.set(Some(join));
    POLL.set(Some(on_interrupt));
    // A machine that has no interrupts still has breakpoints.
    join();
    let has_interrupts = irq::enable().is_ok();
    drop(masked);
    // The last core is the least likely to be given work that masks its interrupts.
    if let (true, last @ 1..) = (has_interrupts, smp::count() - 1) {
        let _ = smp::start_for_threads(last);
    }
    if is_set(mode::DEBUG) {
        debug::call(State::Starting, 0);
    }
}

fn join() {
    // SAFETY: Interrupts are unmasked only on a core that is ready for them.
    unsafe { debug::install_vectors() };
    stop::join();
    if is_set(mode::DEBUG) {
        debug::enable();
    }
}

fn on_interrupt() {
    if line::poll() {
        stop::begin();
    }
    if is_set(mode::DEBUG) {
        debug::unmask();
    }
}
