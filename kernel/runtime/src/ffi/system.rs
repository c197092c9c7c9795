//! The system that the C library stands on.

use crate::memory::heap::{Own, blocks};
use alloc::sync::Arc;
use core::alloc::Layout;
use core::ffi::c_void;
use core::fmt::Arguments;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::{
    AtomicU32,
    Ordering::{Relaxed, SeqCst},
};
use core::time::Duration;

use embedded_io::ReadReady;
use landingpad_libc::system::{Schedule, Settings, System, Thread, Waited, Who};
use landingpad_sched::Priority;

use crate::arch::{Stack, cpu};
use crate::base::futex::{self, CONTENDED, Outcome, Protocol};
use crate::base::mask::is_masked;
use crate::base::per_core::Holder;
use crate::base::time::{self, Instant};
use crate::base::upcalls::{
    AT_ABORT, AT_EXIT, AT_THREAD_EXIT, FUTEX_HAND_OVER, FUTEX_LOCK, FUTEX_WAIT, STOP_OTHERS, upcall,
};
use crate::base::{image, per_core, platform};
use crate::cores::thread::{self, life, record::Record, scheduler};
use crate::cores::{irq, smp};
use crate::io::console::{Console, host, read_input};
use crate::io::errors;
use crate::report::{console, end};

unsafe extern "C" {
    static __GNU_EH_FRAME_HDR: u8;
}

upcall! {
    extern "C-unwind" fn landingpad_on_system_call(number: usize, arguments: &[usize; 6]) -> isize {
        // SAFETY: Only the vectors call this, for a program that vouches for its own arguments.
        unsafe { landingpad_libc::system_call(number, *arguments) }
    }
}

const _: () = assert!(Schedule::HIGHEST == Priority::HIGHEST);

/// The record of a thread, if the scheduler has started. An interrupt handler has none.
///
/// # Safety
///
/// A handle must not be released while the result is in use.
unsafe fn record_of<'a>(who: Who) -> Option<&'a Record> {
    match who {
        Who::Caller => scheduler::running().filter(|_| !irq::in_handler()),
        Who::Main => scheduler::is_started().then(|| scheduler::Runner::of(0).first())?,
        // SAFETY: The handle is a reference that `spawn` gave out.
        Who::Spawned(thread) => Some(unsafe { thread.0.cast().as_ref() }),
    }
}

fn priority_of(schedule: Schedule) -> Priority {
    let priority = Priority::new(schedule.level).unwrap_or(Priority::ORDINARY);
    match schedule.takes_turns {
        true => priority,
        false => priority.without_turns(),
    }
}

/// How long a thread has run, or with `None` all of them. Without a scheduler nothing ever sleeps.
fn cpu_time(thread: Option<&Record>) -> Duration {
    (life::CPU_TIME.get()).map_or_else(Instant::now, |read| Instant(read(thread))) - Instant(0)
}

fn instant(since_reset: Option<Duration>) -> Instant {
    since_reset.map_or(Instant::NEVER, |since_reset| Instant(0) + since_reset)
}

/// Sleeps, or where no thread can, spins until `word` changes.
#[inline(never)]
fn wait_anywhere(word: &AtomicU32, expected: u32, deadline: Option<Duration>) -> Outcome {
    let deadline = instant(deadline);
    if futex::can_sleep() {
        return futex::wait(word, expected, deadline);
    }
    spin(word, expected, deadline)
}

#[inline(never)]
fn lock_anywhere(word: &AtomicU32, protocol: Protocol, deadline: Option<Duration>) -> bool {
    let (this, seen) = (Holder::of_caller(), word.load(Relaxed));
    let holder = seen & !CONTENDED;
    if deadline.is_none() && (holder == this.0 || Runtime::excludes(holder)) {
        return false;
    } else if futex::can_sleep() {
        return futex::lock(word, this, protocol, instant(deadline));
    } else if seen != 0 {
        spin(word, seen, instant(deadline));
    }
    futex::try_lock(word, this)
}

fn spin(word: &AtomicU32, expected: u32, deadline: Instant) -> Outcome {
    let is_blocked = || word.load(Relaxed) == expected;
    if deadline == Instant::NEVER {
        // With no handler and no other core, nothing could ever change the word.
        let has_handlers = !per_core::this().anchor.handler_tls.get().is_null();
        if !has_handlers && STOP_OTHERS.get().is_none() && is_blocked() {
            end::abort(format_args!(
                "deadlock: the only thread is blocked for good"
            ));
        }
        futex::stall(futex::Blocker::Unknown, &is_blocked);
    }
    while !futex::can_sleep() && is_blocked() && Instant::now() < deadline {
        cpu::relax();
    }
    if is_blocked() {
        Outcome::Unwoken
    } else {
        Outcome::Woken
    }
}

struct Runtime;

landingpad_libc::set_system!(Runtime);

// SAFETY: Each function does as the trait describes it.
unsafe impl System for Runtime {
    fn write(is_error: bool, bytes: &[u8]) {
        errors::write_either(is_error, bytes);
    }

    fn hold_console(work: &mut dyn FnMut()) {
        let _lock = console::lock();
        work();
    }

    fn drain() {
        console::drain();
    }

    fn read(take: &mut dyn FnMut(&[u8])) {
        take(&read_input());
    }

    fn has_input() -> bool {
        Console.read_ready() == Ok(true)
    }

    fn host_block_size() -> Option<usize> {
        host::block_size()
    }

    fn ask_host(question: Arguments<'_>, offset: u64, into: &mut [u8]) -> Result<usize, u32> {
        host::ask(question, offset, into)
    }

    fn heap_size() -> usize {
        crate::memory::heap::size()
    }

    #[inline]
    fn allocate(layout: Layout) -> Option<NonNull<u8>> {
        blocks::allocate(layout)
    }

    #[inline]
    unsafe fn deallocate(block: NonNull<u8>) {
        // SAFETY: The contract is the same.
        unsafe { blocks::free(block) }
    }

    unsafe fn resize(block: NonNull<u8>, size: usize) -> bool {
        // SAFETY: The contract is the same.
        unsafe { blocks::resize(block, size) }
    }

    unsafe fn usable_size(block: NonNull<u8>) -> usize {
        // SAFETY: The contract is the same.
        unsafe { blocks::usable_size(block) }
    }

    fn now() -> Duration {
        Instant(0).elapsed()
    }

    fn date() -> Duration {
        time::date()
    }

    fn set_date(since_1970: Duration) -> bool {
        time::set_date(since_1970).is_ok()
    }

    fn doze(deadline: Duration) {
        futex::wait(&AtomicU32::new(0), 0, instant(Some(deadline)));
    }

    fn process_time() -> Duration {
        cpu_time(None)
    }

    fn exit(status: u8) -> ! {
        end::exit(status)
    }

    fn halt(status: u8) -> ! {
        let _console = console::lock();
        end::halt(status)
    }

    fn abort(reason: Arguments<'_>) -> ! {
        end::abort(reason)
    }

    fn at_abort(run: Option<fn()>) {
        AT_ABORT.set(run);
    }

    fn abort_handler() -> Option<fn()> {
        AT_ABORT.get()
    }

    fn at_exit(run: fn()) {
        AT_EXIT.set(Some(run));
    }

    fn mask_interrupts() -> bool {
        cpu::mask_irqs()
    }

    unsafe fn unmask_interrupts() {
        cpu::unmask_irqs();
    }

    #[inline]
    fn futex_wait(word: &AtomicU32, expected: u32, deadline: Option<Duration>) -> Waited {
        let outcome = match FUTEX_WAIT.get() {
            Some(wait) if deadline.is_none() && !is_masked() => {
                wait(word, expected, Instant::NEVER)
            }
            _ => wait_anywhere(word, expected, deadline),
        };
        match outcome {
            Outcome::Unwoken => Waited::Unwoken,
            Outcome::Woken | Outcome::WokenBeforeOthers => Waited::Woken,
            Outcome::Handed => Waited::Handed,
        }
    }

    #[inline]
    fn futex_wake(word: *const AtomicU32, count: usize) -> usize {
        futex::wake(word, count)
    }

    fn futex_hand_over(word: &AtomicU32, awaited: u32) -> bool {
        if let Some(hand_over) = FUTEX_HAND_OVER.get() {
            return hand_over(word, awaited);
        }
        let was_awaited = word.compare_exchange(awaited, 1, SeqCst, Relaxed).is_ok();
        // Another core may have started the scheduler in between.
        futex::wake(word, usize::MAX);
        was_awaited
    }

    #[inline]
    fn futex_lock(word: &AtomicU32, inherits: bool, deadline: Option<Duration>) -> bool {
        let (this, holder) = (Holder::current(), Holder(word.load(Relaxed) & !CONTENDED));
        let protocol = if inherits {
            Protocol::Inherit
        } else {
            Protocol::Plain
        };
        let is_usual = deadline.is_none() && holder != this && holder.thread().is_some();
        match FUTEX_LOCK.get() {
            Some(lock) if is_usual && !is_masked() => lock(word, this, protocol, Instant::NEVER),
            _ => lock_anywhere(word, protocol, deadline),
        }
    }

    #[inline]
    fn futex_unlock(word: &AtomicU32) {
        futex::unlock(word);
    }

    #[inline]
    fn thread_id() -> u32 {
        Holder::of_caller().0
    }

    fn is_main_thread() -> bool {
        smp::current() == 0 && per_core::this().thread.get() == 0 && !irq::in_handler()
    }

    fn may_wait() -> bool {
        !irq::in_handler() && !end::in_progress()
    }

    fn is_masked() -> bool {
        is_masked()
    }

    #[inline]
    fn excludes(holder: u32) -> bool {
        let cannot_run = is_masked() || Holder(holder).thread().is_none();
        cannot_run && holder != Self::thread_id() && Holder(holder).is_on_this_core()
    }

    fn core() -> usize {
        smp::current()
    }

    fn cores() -> usize {
        smp::count()
    }

    fn stack() -> Range<usize> {
        let stack = per_core::this().anchor.stack.get();
        stack.bottom..stack.top
    }

    fn default_stack_size() -> usize {
        image::stack_size() / 4
    }

    #[inline]
    fn yield_now() {
        thread::yield_now();
    }

    fn time_slice() -> Duration {
        scheduler::slice()
    }

    #[inline]
    fn spawn(settings: &Settings, start: fn(*mut c_void), argument: *mut c_void) -> Option<Thread> {
        let settings = thread::Builder {
            stack_size: settings.stack_size,
            core: settings.core,
            priority: settings.schedule.map(|it| Ok(priority_of(it))),
            stack: settings.stack.as_ref().map(|stack| Stack {
                bottom: stack.start,
                top: stack.end / 16 * 16,
            }),
        };
        let record = life::spawn(&settings, (start, argument)).ok()?.0;
        NonNull::new(Arc::into_raw_with_allocator(record).0.cast_mut().cast()).map(Thread)
    }

    #[inline]
    fn this_thread() -> Option<Thread> {
        scheduler::running().map(|record| Thread(NonNull::from(record).cast()))
    }

    unsafe fn release(thread: Thread) {
        // SAFETY: This takes back the reference that `spawn` gave out.
        unsafe { Arc::decrement_strong_count_in(thread.0.cast::<Record>().as_ptr(), Own) };
    }

    #[inline]
    unsafe fn join(thread: Thread, deadline: Option<Duration>) -> bool {
        // SAFETY: The contract is the same, here and in the next five.
        let record = unsafe { record_of(Who::Spawned(thread)) };
        record.is_some_and(|record| life::wait_for_end(record, instant(deadline)))
    }

    unsafe fn nudge(who: Who) {
        // SAFETY: As above.
        if let Some(record) = unsafe { record_of(who) } {
            scheduler::change(|guard| guard.living(record).map(|record| guard.nudge(record)));
        }
    }

    unsafe fn schedule(who: Who) -> Schedule {
        // SAFETY: As above.
        let priority = unsafe { record_of(who) }.map_or(Priority::ORDINARY, |it| {
            scheduler::change(|_| it.priority())
        });
        Schedule {
            level: priority.level(),
            takes_turns: priority.takes_turns(),
        }
    }

    unsafe fn set_schedule(who: Who, schedule: Schedule) -> bool {
        // SAFETY: As above.
        let record = (life::start_scheduler().ok()).and_then(|()| unsafe { record_of(who) });
        (record.map(|record| life::set_priority(record, priority_of(schedule)))).is_some()
    }

    unsafe fn time_of(who: Who) -> Duration {
        // SAFETY: As above.
        cpu_time(unsafe { record_of(who) })
    }

    unsafe fn core_of(who: Who) -> usize {
        match who {
            Who::Main => 0,
            // SAFETY: As above.
            _ => unsafe { record_of(who) }.map_or_else(smp::current, |record| record.core),
        }
    }

    unsafe fn exit_thread() -> ! {
        // SAFETY: The contract is the same.
        unsafe { life::exit() }
    }

    fn at_thread_exit(run: fn()) {
        AT_THREAD_EXIT.set(Some(run));
    }

    fn entropy(buffer: &mut [u8], insecure: bool) -> bool {
        crate::io::entropy::generate(buffer, insecure) || insecure
    }

    /// Mixes the time with the loader's random seed, if it gave one.
    fn canary() -> u64 {
        let chosen = platform::tree().node("/chosen");
        let seed =
            chosen.and_then(|node| node.property("rng-seed").or(node.property("kaslr-seed")));
        let mix = |state: u64, &byte: &u8| {
            (state.rotate_left(29) ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let time = cpu::counter().to_le_bytes();
        seed.unwrap_or_default().iter().chain(&time).fold(0, mix)
    }

    fn code() -> Range<usize> {
        image::code()
    }

    fn frame_index() -> *const u8 {
        &raw const __GNU_EH_FRAME_HDR
    }
}
