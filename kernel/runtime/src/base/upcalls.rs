//! Every call from a layer to a higher one. Imports go only downward, so there is no other way.
//!
//! Some are bound by the linker. They are declared here, and [`upcall!`] defines each where its work
//! is done. The others are hooks, which stay empty until a part of the runtime is first used: that
//! keeps the part out of the image of a program that never uses it.

use core::fmt::Arguments;
use core::mem::MaybeUninit;
use core::panic::PanicInfo;
use core::sync::atomic::AtomicU32;

use landingpad_platform::Region;

use super::cell::Hook;
use super::futex::{Blocker, Outcome, Protocol};
use super::per_core::Holder;
use super::time::Instant;
use crate::arch::TrapRegisters;
use crate::arch::debug::Registers;
use crate::arch::frame::Columns;

// Called by the assembly in `arch`, which also names `landingpad_boot_core` of `per_core.rs`.
unsafe extern "C-unwind" {
    /// The first half of the boot. In `boot.rs`.
    pub safe fn landingpad_before_mmu(tree_address: usize, entry_level: u8);
    /// The second half of the boot. In `boot.rs`.
    pub safe fn landingpad_after_mmu() -> !;
    /// A fault, with the number of its vector. In `report/fault.rs`.
    pub safe fn landingpad_on_trap(columns: &Columns, vector: usize) -> !;
    /// The same once the program has a trap handler. It returns only to resume, with `registers`.
    pub safe fn landingpad_on_resumable(
        columns: &Columns,
        vector: usize,
        registers: &mut MaybeUninit<TrapRegisters>,
    );
    /// An interrupt. In `cores/irq`.
    pub safe fn landingpad_on_interrupt();
    /// A system call of Linux's. In `ffi/system.rs`.
    #[cfg(any(feature = "cxx", feature = "std", feature = "unwinder-libgcc"))]
    pub safe fn landingpad_on_system_call(number: usize, arguments: &[usize; 6]) -> isize;
    /// A stop, if the monitor is on. It returns whether the program goes on. In `monitor/stop.rs`.
    pub safe fn landingpad_on_stop(is_interrupt: bool, registers: *mut Registers) -> bool;
    /// Where a started core arrives. In `cores/smp`.
    pub safe fn landingpad_core_main() -> !;
}

unsafe extern "Rust" {
    /// An abort, for the layers below `report`. In `report/end.rs`.
    pub safe fn landingpad_abort(why: Arguments<'_>) -> !;
    /// The report of a misuse of the heap. In `report/damage.rs`.
    #[cfg(heap_checks)]
    pub safe fn landingpad_on_misuse(misuse: &landingpad_heap::checks::Misuse) -> !;
}

/// Defines one of the functions above, and checks that it has the declared type.
macro_rules! upcall {
    ($(#[$attribute:meta])* extern $abi:literal fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $body:block) => {
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        extern $abi fn $name($($argument: $type),*) $(-> $result)? $body

        const _: extern $abi fn($($type),*) $(-> $result)? = $crate::base::upcalls::$name;
    };
}
pub(crate) use upcall;

/// What [`SHARED_CONSOLE`] is asked to do.
pub enum Printing<'a> {
    /// Begins a piece of text. The answer is whether that needs an `End`.
    Begin,
    /// Prints. The answer is true.
    Write(&'a [u8]),
    End,
    /// Sends all that is queued. The answer is whether the caller is a handler, for which it does not.
    Flush,
    /// Lets the piece that another thread is printing end, and no other begin.
    Close,
    /// Sends all that is queued, whoever is printing.
    Rescue,
}

macro_rules! hooks {
    ($($(#[$attribute:meta])* $name:ident: fn $parameters:tt $(-> $result:ty)?;)*) => {$(
        $(#[$attribute])*
        // SAFETY: The type is a function pointer.
        pub static $name: Hook<fn $parameters $(-> $result)?> = unsafe { Hook::new() };
    )*};
}

hooks! {
    /// Lets only one core end the run. `cores/smp` sets it before a second core starts.
    STOP_OTHERS: fn();
    /// The console of a program that has interrupts or a second core. In `cores/printing`.
    SHARED_CONSOLE: fn(Printing<'_>) -> bool;
    /// Empties the UART into the `console::Input`, while there is one. Printing with interrupts masked
    /// keeps its handler away for longer than the FIFO lasts: the mini UART's holds 8 bytes.
    RECEIVE: fn();
    /// The watching side of `futex::stall`, once a handler or a second core can be in the way.
    STALL: fn(Blocker, &dyn Fn() -> bool);
    /// The scheduler's side of `futex::wait`. The first thread sets the next six, and then this.
    FUTEX_WAIT: fn(&AtomicU32, u32, Instant) -> Outcome;
    /// The scheduler's side of `futex::wake`.
    FUTEX_WAKE: fn(*const AtomicU32, usize) -> usize;
    /// The scheduler's side of `futex::lock`.
    FUTEX_LOCK: fn(&AtomicU32, Holder, Protocol, Instant) -> bool;
    /// The scheduler's side of `futex::unlock`, for a lock that is contended.
    FUTEX_UNLOCK: fn(&AtomicU32);
    /// Gives a semaphore's first waiter its unit, if the word is as given. In `cores/thread/waits.rs`.
    FUTEX_HAND_OVER: fn(&AtomicU32, u32) -> bool;
    /// Lets the other threads of this core run.
    YIELD: fn();
    /// Ends each interrupt. It calls its argument, and may then switch to another thread.
    PREEMPT: fn(fn());
    /// What the C library runs at the end of each thread.
    AT_THREAD_EXIT: fn();
    /// What the C library runs at exit, before the static destructors.
    #[cfg(any(feature = "cxx", feature = "std", feature = "unwinder-libgcc"))]
    AT_EXIT: fn();
    /// Calls the handler of SIGABRT, while the program has one.
    #[cfg(any(feature = "cxx", feature = "std", feature = "unwinder-libgcc"))]
    AT_ABORT: fn();
    /// Leaves the screen to a program that maps it, and gives the address at which the range is
    /// mapped already, if all of it is.
    SCREEN_MAPPED: fn(Region) -> Option<u64>;
    /// Leaves a watchdog that is being fed to a program that maps it.
    WATCHDOG_MAPPED: fn(Region);
    /// What the test harness does in place of printing a panic's message.
    TEST_PANIC: fn(&PanicInfo<'_>);
    /// Holds back a test's output, and returns the part to send.
    CAPTURE: fn(&[u8]) -> &[u8];
    /// Sends what that has held back, ahead of the run's last words.
    RELEASE_CAPTURE: fn();
    /// What idle cores check for the test harness.
    WATCH: fn();
    /// Begins each interrupt while a watchdog is fed, or the monitor is on, which sets the next two too.
    POLL: fn();
    /// Lets the monitor stop a core that has just turned its interrupts on.
    MONITOR_JOIN: fn();
    /// Takes the place of the UART as the source of input.
    MONITOR_INPUT: fn() -> Option<u8>;
    /// Takes the place of that in turn, once the host's answers about files come among the input.
    SIFTED_INPUT: fn() -> Option<u8>;
    /// Tells the debugger the exit status, and sends the counters of coverage.
    AT_HALT: fn(u8);
}
