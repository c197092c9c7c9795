//! Signals, which only the program itself sends: with `raise`, `kill`, `pthread_kill` and `alarm`, and by
//! aborting. One from another thread reaches its handler when the receiver next [attends](interruption).
//!
//! A fault is no signal. The runtime reports it, whatever handler there is.

use core::cell::Cell;
use core::ffi::{c_char, c_int};
use core::mem::{self, MaybeUninit};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::errno::{EINVAL, ESRCH, code, fail, give};
use super::interruption::{self, Delivered};
use super::process::PROCESS_ID;
use super::record::Record;
use crate::shared::Shared;
use crate::system;

const SIGABRT: c_int = 6;
const SIGKILL: c_int = 9;
const SIGSTOP: c_int = 19;
/// SIGCHLD, SIGCONT, SIGURG and SIGWINCH.
const IGNORED: [c_int; 4] = [17, 18, 23, 28];

const DEFAULT: usize = 0;
const IGNORE: usize = 1;
const RESTART: c_int = 0x1000_0000;
const NO_DEFER: c_int = 0x4000_0000;
const RESET: c_int = c_int::MIN;

/// `sigset_t`, of which the first word is used.
type Set = [u64; 16];

/// `struct sigaction`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Action {
    handler: usize,
    mask: Set,
    flags: c_int,
}

/// A handler, its mask and its flags.
type Kept = (usize, u64, c_int);

static ACTIONS: Shared<[Kept; 64]> = Shared::new([(DEFAULT, 0, 0); _]);

/// The signals to the process that no thread has taken yet.
static PENDING: AtomicU64 = AtomicU64::new(0);

/// Whether an abort has called the handler of SIGABRT, which has not jumped away.
#[thread_local]
pub static IS_ABORTING: Cell<bool> = Cell::new(false);

fn bit(signal: c_int) -> Option<u64> {
    matches!(signal, 1..=64).then(|| 1 << (signal - 1))
}

fn set_of(bits: u64) -> Set {
    core::array::from_fn(|index| if index == 0 { bits } else { 0 })
}

/// Replaces the action of `signal` with what `change` makes of it, and returns the old one.
fn update(signal: c_int, change: impl FnOnce(Kept) -> Kept) -> Kept {
    ACTIONS.with(|actions| {
        let action = &mut actions[signal as usize - 1];
        let old = mem::replace(action, change(*action));
        if signal == SIGABRT {
            system::at_abort((action.0 > IGNORE).then_some(handle_abort));
        }
        old
    })
}

/// The signals that the calling thread blocks.
pub fn mask() -> u64 {
    Record::own().blocked_signals.load(Relaxed)
}

fn block(mask: u64) -> u64 {
    Record::own().blocked_signals.swap(mask, SeqCst)
}

/// Blocks these signals and no others.
pub fn set_mask(mask: u64) {
    const UNBLOCKABLE: u64 = 1 << (SIGKILL - 1) | 1 << (SIGSTOP - 1);
    // This thread may have been chosen for one that it is about to block.
    deliver();
    block(mask & !UNBLOCKABLE);
    deliver();
}

/// Calls the handler of `signal`. Returns `None` if it has the default action.
fn handle(signal: c_int) -> Option<Delivered> {
    let reset = |action: Kept| match action {
        (handler, mask, flags) if handler > IGNORE && flags & RESET != 0 => (DEFAULT, mask, flags),
        _ => action,
    };
    let (handler, mask, flags) = update(signal, reset);
    if handler > IGNORE {
        // `siginfo_t` starts with the signal's number.
        let mut information = [0u64; 16];
        information[0] = signal as u64;
        let own = bit(signal).filter(|_| flags & NO_DEFER == 0);
        let before = block(self::mask() | mask | own.unwrap_or(0));
        // SAFETY: The program gave this as a handler. One that takes only the number ignores the rest.
        let handler: extern "C-unwind" fn(c_int, &Set, usize) = unsafe { mem::transmute(handler) };
        handler(signal, &information, 0);
        block(before);
    }
    match handler {
        DEFAULT => None,
        IGNORE => Some(Delivered::Nothing),
        _ if flags & RESTART != 0 => Some(Delivered::Restarting),
        _ => Some(Delivered::Interrupting),
    }
}

/// Calls the handler of SIGABRT, even if that is blocked, unless it is the handler that aborts.
fn handle_abort() {
    if !IS_ABORTING.replace(true) {
        handle(SIGABRT);
    }
}

fn take_default_action(signal: c_int) -> Delivered {
    match signal {
        _ if IGNORED.contains(&signal) => Delivered::Nothing,
        SIGABRT => system::abort(format_args!("the program raised SIGABRT")),
        // The status that a shell would report.
        _ => system::halt(128 + signal as u8),
    }
}

/// Takes the lowest of the `pending` signals that the caller does not block.
fn take(pending: &AtomicU64) -> Option<c_int> {
    let lowest = |bits: u64| (bits & !mask()).trailing_zeros();
    let clear = |bits: u64| Some(bits & !1_u64.checked_shl(lowest(bits))?);
    Some(lowest(pending.try_update(SeqCst, SeqCst, clear).ok()?) as c_int + 1)
}

/// Delivers what is pending and not blocked.
pub fn deliver() -> Delivered {
    let mut delivered = Delivered::Nothing;
    while let Some(signal) = take(&Record::own().pending_signals).or_else(|| take(&PENDING)) {
        delivered = delivered.max(handle(signal).unwrap_or_else(|| take_default_action(signal)));
    }
    delivered
}

fn accepts(thread: &Record, bit: u64) -> bool {
    thread.blocked_signals.load(SeqCst) & bit == 0
}

/// Has another thread, which does not block `signal`, take it out of `pending`. Only a handler needs
/// that thread, which may be busy, so any other action is taken here.
fn pass_on(signal: c_int, pending: &AtomicU64, thread: &Record) {
    let (handler, bit) = (update(signal, |action| action).0, 1 << (signal - 1));
    if handler > IGNORE {
        interruption::nudge(thread);
    } else if pending.fetch_and(!bit, SeqCst) & bit != 0 && handler == DEFAULT {
        take_default_action(signal);
    }
}

fn send_to_thread(signal: c_int, bit: u64, thread: &Record) {
    interruption::deliver_by(deliver);
    thread.pending_signals.fetch_or(bit, SeqCst);
    if core::ptr::eq(thread, Record::own()) {
        deliver();
    } else if accepts(thread, bit) && !thread.is_ending.load(SeqCst) {
        pass_on(signal, &thread.pending_signals, thread);
    }
}

/// The caller takes `signal`, which must be one, or else any thread that does not block it.
pub fn send_to_process(signal: c_int) {
    let bit = 1 << (signal - 1);
    if mask() & bit == 0 {
        raise(signal);
        return;
    }
    interruption::deliver_by(deliver);
    PENDING.fetch_or(bit, SeqCst);
    if let Some(thread) = Record::find_any(|thread| accepts(thread, bit)) {
        pass_on(signal, &PENDING, &thread);
    }
}

#[export]
pub extern "C-unwind" fn raise(signal: c_int) -> c_int {
    match bit(signal) {
        None if signal != 0 => return fail(EINVAL, -1),
        bit => (Record::own().pending_signals).fetch_or(bit.unwrap_or(0), SeqCst),
    };
    deliver();
    0
}

#[export]
extern "C-unwind" fn pthread_kill(thread: usize, signal: c_int) -> c_int {
    code(Record::find(thread).and_then(|thread| {
        match bit(signal) {
            None if signal == 0 => Ok(()),
            bit => bit
                .map(|bit| send_to_thread(signal, bit, &thread))
                .ok_or(EINVAL),
        }
    }))
}

#[export]
extern "C-unwind" fn sigaction(signal: c_int, new: Option<&Action>, old: *mut Action) -> c_int {
    if bit(signal).is_none() || new.is_some() && matches!(signal, SIGKILL | SIGSTOP) {
        return fail(EINVAL, -1);
    }
    let change = |old| new.map_or(old, |new| (new.handler, new.mask[0], new.flags));
    let (handler, mask, flags) = update(signal, change);
    if !old.is_null() {
        // SAFETY: A place that is not null is writable.
        unsafe {
            old.write(Action {
                handler,
                mask: set_of(mask),
                flags,
            })
        };
    }
    0
}

fn install(signal: c_int, handler: usize, flags: c_int) -> usize {
    let mut old = Action::default();
    match sigaction(
        signal,
        Some(&Action {
            handler,
            flags,
            ..old
        }),
        &mut old,
    ) {
        0 => old.handler,
        _ => usize::MAX,
    }
}

#[export]
unsafe extern "C-unwind" fn pthread_sigmask(how: c_int, new: *const Set, old: *mut Set) -> c_int {
    let before = mask();
    // SAFETY: Each set is null or valid.
    unsafe {
        let after = match (how, new.as_ref()) {
            (_, None) => before,
            (0, Some(set)) => before | set[0],
            (1, Some(set)) => before & !set[0],
            (2, Some(set)) => set[0],
            _ => return EINVAL,
        };
        if !old.is_null() {
            old.write(set_of(before));
        }
        set_mask(after);
    }
    0
}

fn with_bit(signal: c_int, work: impl FnOnce(u64) -> c_int) -> c_int {
    bit(signal).map_or_else(|| fail(EINVAL, -1), work)
}

#[export]
extern "C-unwind" fn strsignal(signal: c_int) -> *const c_char {
    match signal {
        1 => c"Hangup",
        2 => c"Interrupt",
        3 => c"Quit",
        4 => c"Illegal instruction",
        5 => c"Trace/breakpoint trap",
        6 => c"Aborted",
        7 => c"Bus error",
        8 => c"Floating point exception",
        9 => c"Killed",
        10 => c"User defined signal 1",
        11 => c"Segmentation fault",
        12 => c"User defined signal 2",
        13 => c"Broken pipe",
        14 => c"Alarm clock",
        15 => c"Terminated",
        _ => c"Unknown signal",
    }
    .as_ptr()
}

forward! {
    fn signal | bsd_signal(number: c_int, handler: usize) -> usize = install(number, handler, RESTART);
    fn __sysv_signal(number: c_int, handler: usize) -> usize = install(number, handler, RESET | NO_DEFER);
    fn kill | killpg(process: c_int, number: c_int) -> c_int = match (process, number) {
        (0 | PROCESS_ID, 0) => 0,
        (0 | PROCESS_ID, _) => with_bit(number, |_| { send_to_process(number); 0 }),
        _ => fail(ESRCH, -1),
    };
    fn sigprocmask(how: c_int, new: *const Set, old: *mut Set) -> c_int = match pthread_sigmask(how, new, old) {
        0 => 0,
        error => fail(error, -1),
    };
    fn sigpending(set: &mut MaybeUninit<Set>) -> c_int =
        give(set, set_of((Record::own().pending_signals.load(SeqCst) | PENDING.load(SeqCst)) & mask()));
    fn sigemptyset(set: &mut MaybeUninit<Set>) -> c_int = { set.write(set_of(0)); 0 };
    fn sigfillset(set: &mut MaybeUninit<Set>) -> c_int = { set.write(set_of(u64::MAX)); 0 };
    fn sigaddset(set: &mut Set, number: c_int) -> c_int = with_bit(number, |bit| { set[0] |= bit; 0 });
    fn sigdelset(set: &mut Set, number: c_int) -> c_int = with_bit(number, |bit| { set[0] &= !bit; 0 });
    fn sigismember(set: &Set, number: c_int) -> c_int = with_bit(number, |bit| (set[0] & bit != 0).into());
    fn __libc_current_sigrtmin() -> c_int = 34;
    fn __libc_current_sigrtmax() -> c_int = 64;
}
