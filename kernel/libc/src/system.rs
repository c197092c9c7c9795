//! The interface that the library stands on, as another C library stands on system calls.
//!
//! One crate of the program implements [`System`], and names its type in
//! [`set_system!`](crate::set_system). Each function is a symbol of its own, so a program links
//! only those that it reaches.

use core::alloc::Layout;
use core::ffi::c_void;
use core::fmt::Arguments;
use core::marker::PhantomData;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::AtomicU32;
use core::time::Duration;

/// The types in the interface's signatures, for [`set_system!`](crate::set_system) to import.
#[doc(hidden)]
pub mod types {
    pub use core::sync::atomic::AtomicU32;
    pub use core::{alloc::Layout, ffi::c_void, fmt::Arguments, ops::Range};
    pub use core::{ptr::NonNull, time::Duration};

    pub use super::{Schedule, Settings, Thread, Waited, Who};
}

/// The system's handle of a spawned thread, which is good until it is released.
#[derive(Clone, Copy)]
pub struct Thread(pub NonNull<()>);

/// A thread that a call is about.
#[derive(Clone, Copy)]
pub enum Who {
    /// The one that calls.
    Caller,
    /// The one that the program began with.
    Main,
    /// One that `spawn` has started. It may have ended.
    Spawned(Thread),
}

/// How urgent a thread is.
#[derive(Clone, Copy)]
pub struct Schedule {
    /// Its priority, which is zero for an ordinary thread.
    pub level: u8,
    /// Whether it gives way to its equals when its time slice is over.
    pub takes_turns: bool,
}

impl Schedule {
    /// The most urgent level.
    pub const HIGHEST: u8 = 99;
}

/// How a thread is to start. The system chooses what is not given.
pub struct Settings {
    /// The least size of its stack.
    pub stack_size: Option<usize>,
    /// The stack itself, which must last as long as the thread.
    pub stack: Option<Range<usize>>,
    /// Where it runs.
    pub core: Option<usize>,
    /// Without one it has the caller's.
    pub schedule: Option<Schedule>,
}

/// Why a wait on a futex has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waited {
    /// It has been woken, or the word was not as expected.
    Woken,
    /// `futex_hand_over` has given it a unit.
    Handed,
    /// Neither. The deadline may have come.
    Unwoken,
}

/// Makes the trait, the library's declarations of its functions, and the macro that defines them.
/// `$d` is a dollar sign, which the inner macro needs.
macro_rules! interface {
    ($d:tt $(
        $(#[$doc:meta])*
        $(safe $($safe:lifetime)?)? $(unsafe $($unsafe:lifetime)?)?
        fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;
    )*) => {
        /// What the library needs of the system below it.
        ///
        /// # Safety
        ///
        /// Each function must do as its description says.
        pub unsafe trait System {$(
            $(#[$doc])*
            $(unsafe $($unsafe)?)? fn $name($($argument: $type),*) $(-> $result)?;
        )*}

        unsafe extern "Rust" {$(
            #[link_name = concat!("__landingpad_system_", stringify!($name))]
            pub(crate) $(safe $($safe)?)? $(unsafe $($unsafe)?)?
            fn $name($($argument: $type),*) $(-> $result)?;
        )*}

        /// Makes a type that implements [`System`](crate::system::System) the program's system.
        #[macro_export]
        macro_rules! set_system {
            ($d system:ty) => {
                const _: () = {
                    use $d crate::system::types::*;
                    $(
                        #[unsafe(export_name = concat!("__landingpad_system_", stringify!($name)))]
                        #[allow(unused_unsafe, reason = "most of the functions are safe")]
                        unsafe fn $name($($argument: $type),*) $(-> $result)? {
                            // SAFETY: The library declares this as the trait does.
                            unsafe { <$d system as $d crate::system::System>::$name($($argument),*) }
                        }
                    )*
                };
            };
        }
    };
}

interface! { $
    /// Writes to the console, as standard output or as standard error.
    safe fn write(is_error: bool, bytes: &[u8]);
    /// Runs `work` with the console to itself, so that all it writes comes out in one piece.
    safe fn hold_console(work: &mut dyn FnMut());
    /// Waits until all that was written has been sent.
    safe fn drain();
    /// Waits for standard input, and passes on what has come: nothing at its end.
    safe fn read(take: &mut dyn FnMut(&[u8]));
    /// Whether anything has come for `read`, or its end has.
    safe fn has_input() -> bool;

    /// In blocks of what size to fetch files from the host, if it serves any.
    safe fn host_block_size() -> Option<usize>;
    /// Asks the host a question about files, as a `landingpad_files::source::Source` is asked. Only one
    /// thread may do so at a time, and `into` must be on the heap.
    safe fn ask_host(question: Arguments<'_>, offset: u64, into: &mut [u8]) -> Result<usize, u32>;

    /// How many bytes the heap has in all.
    safe fn heap_size() -> usize;
    /// A block of the heap, which may be empty.
    safe fn allocate(layout: Layout) -> Option<NonNull<u8>>;
    /// Gives a block back.
    ///
    /// # Safety
    ///
    /// It must have come from `allocate`, as must that of the next two.
    unsafe fn deallocate(block: NonNull<u8>);
    /// Gives a block room for `size` bytes where it is, and returns whether it could.
    ///
    /// # Safety
    ///
    /// See `deallocate`.
    unsafe fn resize(block: NonNull<u8>, size: usize) -> bool;
    /// How many bytes of a block may be used.
    ///
    /// # Safety
    ///
    /// See `deallocate`.
    unsafe fn usable_size(block: NonNull<u8>) -> usize;

    /// The time since reset. Deadlines are readings of this clock.
    safe fn now() -> Duration;
    /// The time since 1970.
    safe fn date() -> Duration;
    /// Sets that, and returns whether it could.
    safe fn set_date(since_1970: Duration) -> bool;
    /// Lets other threads run until `deadline`, or less long.
    safe fn doze(deadline: Duration);
    /// How long all threads have run.
    safe fn process_time() -> Duration;

    /// Calls what `at_exit` was given, runs the image's destructors, and ends the run.
    safe fn exit(status: u8) -> !;
    /// Ends the run at once.
    safe fn halt(status: u8) -> !;
    /// Ends the run with `reason` and a backtrace.
    safe fn abort(reason: Arguments<'_>) -> !;
    /// Has each abort, whatever its cause, begin by printing its reason and calling `run`.
    safe fn at_abort(run: Option<fn()>);
    /// What `at_abort` was given last.
    safe fn abort_handler() -> Option<fn()>;
    /// Has each exit begin with a call of `run`. The library always passes the same function.
    safe fn at_exit(run: fn());

    /// Keeps interrupt handlers and other threads off this core. Returns whether they could run.
    safe fn mask_interrupts() -> bool;
    /// Undoes a `mask_interrupts` that returned true.
    ///
    /// # Safety
    ///
    /// Nothing that began since that call may still count on the mask.
    unsafe fn unmask_interrupts();

    /// Waits for a `futex_wake` of `word`, unless it differs from `expected`, and at most until
    /// `deadline`. It works in any context. A thread that waits again unwoken keeps its place.
    safe fn futex_wait(word: &AtomicU32, expected: u32, deadline: Option<Duration>) -> Waited;
    /// Wakes up to `count` waiters, by priority and then oldest first, and returns whether it has
    /// woken any, as a number. `word` may have been freed.
    safe fn futex_wake(word: *const AtomicU32, count: usize) -> usize;
    /// If `word` is `awaited`, hands its first waiter a unit, and returns true. The word becomes zero
    /// if that was the last waiter, and one if there was none.
    safe fn futex_hand_over(word: &AtomicU32, awaited: u32) -> bool;
    /// Waits for a lock, whose word is zero or its holder's `thread_id`, perhaps with bit 30 set.
    /// Returns whether it has taken it, and may give up before `deadline`. The holder runs at the
    /// waiters' priority if it `inherits`. With no deadline it gives up at once if the holder is the
    /// caller, or one that it `excludes`.
    safe fn futex_lock(word: &AtomicU32, inherits: bool, deadline: Option<Duration>) -> bool;
    /// Frees such a lock, or hands it to a waiter.
    safe fn futex_unlock(word: &AtomicU32);

    /// The caller's number, from 1 to `1 << 30`, exclusive. No two living threads share one, and
    /// each core's interrupt handlers count as one more thread.
    safe fn thread_id() -> u32;
    /// Whether the caller is the thread that the program began with.
    safe fn is_main_thread() -> bool;
    /// Whether the caller is neither an interrupt handler nor part of a fatal report.
    safe fn may_wait() -> bool;
    /// Whether no other thread of this core can run until the caller is done, as in a handler.
    safe fn is_masked() -> bool;
    /// Whether the thread numbered `holder` cannot run while the caller waits, because one of the
    /// two is an interrupt handler on the other's core.
    safe fn excludes(holder: u32) -> bool;
    /// The number of the caller's core, which a thread never leaves.
    safe fn core() -> usize;
    /// How many cores threads may run on.
    safe fn cores() -> usize;
    /// The addresses of the calling thread's stack.
    safe fn stack() -> Range<usize>;
    /// The size of a thread's stack, unless `spawn` is given one.
    safe fn default_stack_size() -> usize;
    /// Lets other threads run.
    safe fn yield_now();
    /// How long a thread that takes turns may run while an equal is ready.
    safe fn time_slice() -> Duration;
    /// Starts a thread that calls `start(argument)`, if it can.
    safe fn spawn(settings: &Settings, start: fn(*mut c_void), argument: *mut c_void) -> Option<Thread>;
    /// In a thread that `spawn` has started, the handle that it returns.
    safe fn this_thread() -> Option<Thread>;
    /// Gives up a handle. The thread runs on.
    ///
    /// # Safety
    ///
    /// The handle must not have been released, here and in the next six.
    unsafe fn release(thread: Thread);
    /// Waits for the end of `thread`, and returns whether it has come. It may give up before `deadline`.
    ///
    /// # Safety
    ///
    /// See `release`.
    unsafe fn join(thread: Thread, deadline: Option<Duration>) -> bool;
    /// Ends the present or else the next wait of a thread, as `Waited::Unwoken`.
    ///
    /// # Safety
    ///
    /// See `release`.
    unsafe fn nudge(who: Who);
    /// A thread's schedule, without what it inherits through a lock.
    ///
    /// # Safety
    ///
    /// See `release`.
    unsafe fn schedule(who: Who) -> Schedule;
    /// Sets that, unless the thread has ended. It returns false for what is no thread.
    ///
    /// # Safety
    ///
    /// See `release`.
    unsafe fn set_schedule(who: Who, schedule: Schedule) -> bool;
    /// How long a thread has run.
    ///
    /// # Safety
    ///
    /// See `release`.
    unsafe fn time_of(who: Who) -> Duration;
    /// The number of a thread's core.
    ///
    /// # Safety
    ///
    /// See `release`.
    unsafe fn core_of(who: Who) -> usize;
    /// Ends the calling thread as if its function had returned. On the main thread it waits for
    /// all others, and exits with status 0.
    ///
    /// # Safety
    ///
    /// The stack is not unwound, so no frame above the thread's function may need that.
    unsafe fn exit_thread() -> !;
    /// Has every thread, whoever spawned it, call `run` when it ends. The library always passes
    /// the same function.
    safe fn at_thread_exit(run: fn());

    /// Fills `buffer` with random bytes. Without a source of entropy it returns false, unless
    /// `insecure` bytes will do.
    safe fn entropy(buffer: &mut [u8], insecure: bool) -> bool;
    /// A word that is hard to guess, for the stack protector. Every program links this.
    safe fn canary() -> u64;

    /// The addresses of the program's code.
    safe fn code() -> Range<usize>;
    /// The program's `.eh_frame_hdr`.
    safe fn frame_index() -> *const u8;
}

/// Keeps interrupt handlers and other threads off this core until it is dropped.
pub(crate) struct Masked(bool, PhantomData<*const ()>);

impl Masked {
    pub fn new() -> Self {
        Self(mask_interrupts(), PhantomData)
    }
}

impl Drop for Masked {
    fn drop(&mut self) {
        if self.0 {
            // SAFETY: The library drops its guards in the reverse of their order.
            unsafe { unmask_interrupts() };
        }
    }
}
