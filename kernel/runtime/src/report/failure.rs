//! What a program has chosen to happen when it fails: its hooks, and how the machine stops.
//!
//! A program that has chosen nothing, and has no screen, links none of this.

use core::hint::black_box;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

use landingpad_platform::watchdog::{Block, TICKS_PER_SECOND};

use super::console::mirror::{self, Request, TRANSCRIPT};
use super::end::{self, ABORTED, PANICKED, Seal, Stage, TIMED_OUT};
use crate::arch::{self, TrapRegisters};
use crate::base::cell::Hook;
use crate::base::sync::Mutex;
use crate::base::{per_core, platform, time};
use crate::drivers::power::{self, Action};

/// The most of a report that its hook gets. A fault's has under 3 KiB.
const REPORT_SIZE: usize = 8 << 10;
/// How long a watchdog leaves for the report and the first hook, for the screen, and for the second hook.
const SECONDS_TO_MAKE_SAFE: u32 = 1;
const SECONDS_TO_SHOW: u32 = 2;
const SECONDS_TO_SAVE: u32 = 5;

// SAFETY: The type is a function pointer.
static SAFETY_HOOK: Hook<fn()> = unsafe { Hook::new() };
// SAFETY: The type is a function pointer.
static REPORT_HOOK: Hook<fn(&Failure<'_>)> = unsafe { Hook::new() };
/// Gathers what that hook reads, and calls it.
// SAFETY: The type is a function pointer.
static HAND_OVER: Hook<fn(u8)> = unsafe { Hook::new() };
/// Shows the end on the screen. It gets the status, and whether it is called for the last time.
// SAFETY: The type is a function pointer.
static SCREEN: Hook<fn(u8, bool)> = unsafe { Hook::new() };
/// An [`Ending`].
static ENDING: AtomicU8 = AtomicU8::new(Ending::Usual as u8);

/// Why a run has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(C)]
pub enum Cause {
    /// Nothing has caught a panic or a Rust exception.
    Panic,
    /// The program or the runtime has aborted, as after a deadlock or an uncaught C++ exception.
    Abort,
    /// A core has trapped, and no handler has let it go on.
    Fault,
    /// A test has run out of time.
    Timeout,
    /// A signal of the C library has killed the program. Its number is the status, less 128.
    Signal,
}

/// What the [report's hook](set_report_hook) is told.
#[derive(Debug)]
#[non_exhaustive]
pub struct Failure<'a> {
    /// What has happened.
    pub cause: Cause,
    /// The exit status.
    pub status: u8,
    /// After a fault, the registers of the code that caused it.
    pub registers: Option<&'a TrapRegisters>,
    /// What the console has printed since the report began, up to 8 KiB. A byte that is not UTF-8 has
    /// become a `?`. `landingpad symbolize` turns the backtrace into names and lines.
    pub report: &'a str,
}

/// What becomes of the machine after a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Ending {
    /// It is reset if the serial loader started the program, or a Pi's watchdog is armed. Otherwise it
    /// halts if the console has a screen, and is powered off if not.
    Usual,
    /// It is reset, and so starts the program again.
    Reset,
    /// Its cores stop, and its devices stay as they are. A watchdog that is armed still resets it.
    Halt,
    /// It is powered off.
    PowerOff,
}

/// Sets the function that makes outputs safe when the run ends in an uncaught panic or exception, an
/// abort, a deadlock or a fault. It runs once, after the report has been printed.
///
/// It runs with interrupts masked, maybe on a stack of 64 KiB, and the failed code may hold any
/// lock. If it faults, panics or throws, that is reported too, and the run still ends.
pub fn set_hook(hook: Option<fn()>) {
    SAFETY_HOOK.set(hook);
    witness();
}

/// Sets the function that is told of such a failure, so that it can save the report. It runs after
/// that of [`set_hook`], and under the same rules. An armed watchdog leaves it five seconds.
pub fn set_report_hook(hook: Option<fn(&Failure<'_>)>) {
    REPORT_HOOK.set(hook);
    HAND_OVER.set(hook.and(black_box(Some(hand_over))));
    mirror::start();
    arch::make_resumable();
    witness();
}

/// Chooses what becomes of the machine after such a failure. A hook may still do so.
pub fn set_ending(ending: Ending) {
    ENDING.store(ending as u8, Relaxed);
    witness();
}

/// Has `show` called as the run ends, which then leaves the machine on.
pub(super) fn tell_screen(show: fn(u8, bool)) {
    SCREEN.set(Some(show));
    witness();
}

fn witness() {
    end::WITNESS.set(black_box(Some(follow)));
}

/// Every failure has such a status, also a panic that `std` catches, and a signal that kills.
fn is_failure(status: u8) -> bool {
    matches!(status, PANICKED | TIMED_OUT | 129..=192)
}

fn follow(stage: Stage) {
    let has_hook = SAFETY_HOOK.get().is_some() || HAND_OVER.get().is_some();
    match stage {
        Stage::Failing => {
            mirror::ask(Request::Mark);
            if has_hook || SCREEN.get().is_some() {
                make_time(SECONDS_TO_MAKE_SAFE);
            }
        }
        Stage::Ending(status) if has_hook && is_failure(status) => run_hooks(status),
        Stage::Ending(_) => {}
        Stage::Ended(status) => show(status, true),
        Stage::Stopping(status) => stop(status),
    }
}

/// Keeps a watchdog from cutting short what is still to be done.
fn make_time(seconds: u32) {
    if let Some(block) = power::pi_block() {
        block.leave_at_least(seconds * TICKS_PER_SECOND);
    }
}

fn show(status: u8, is_last: bool) {
    if let Some(show) = SCREEN.get() {
        if status != 0 {
            make_time(SECONDS_TO_SHOW);
        }
        show(status, is_last);
    }
}

/// Runs those that have not been run. No other core or handler can undo their work.
fn run_hooks(status: u8) {
    if !end::in_progress() {
        end::begin();
    }
    let seal = Seal("the fault hook");
    if let Some(hook) = SAFETY_HOOK.get() {
        SAFETY_HOOK.set(None);
        hook();
    }
    if let Some(hand_over) = HAND_OVER.get() {
        HAND_OVER.set(None);
        // The hook may never return.
        show(status, false);
        make_time(SECONDS_TO_SAVE);
        hand_over(status);
    }
    seal.open();
}

fn hand_over(status: u8) {
    /// C finds a NUL behind the text.
    static REPORT: Mutex<[u8; REPORT_SIZE + 1]> = Mutex::new([0; _]);
    let (Some(hook), Some(mut buffer)) = (REPORT_HOOK.get(), REPORT.try_lock()) else {
        return;
    };
    let report = TRANSCRIPT.read(
        &mut mirror::report_start(status),
        &mut buffer[..REPORT_SIZE],
    );
    // SAFETY: They lie in the frame of the function that reports the fault, which never returns.
    let registers = (per_core::this().fault.get()).map(|it| unsafe { it.as_ref() });
    let cause = match status {
        _ if registers.is_some() => Cause::Fault,
        PANICKED => Cause::Panic,
        ABORTED => Cause::Abort,
        TIMED_OUT => Cause::Timeout,
        _ => Cause::Signal,
    };
    hook(&Failure {
        cause,
        status,
        registers,
        report: as_text(report).trim_start_matches('\n'),
    });
}

fn as_text(bytes: &mut [u8]) -> &str {
    let mut sound = 0;
    while let Err(error) = str::from_utf8(&bytes[sound..]) {
        sound += error.valid_up_to();
        bytes[sound] = b'?';
    }
    str::from_utf8(bytes).unwrap_or_default()
}

/// Returns if the machine is to stop as it does without a screen.
fn stop(status: u8) {
    let is_chosen = |ending: Ending| is_failure(status) && ENDING.load(Relaxed) == ending as u8;
    for (ending, action) in [
        (Ending::Reset, Some(Action::Reset)),
        (Ending::Halt, None),
        (Ending::PowerOff, Some(Action::PowerOff)),
    ] {
        if is_chosen(ending) {
            end::stop(action);
        }
    }
    if SCREEN.get().is_none() || platform::get().from_loader {
        return;
    }
    match power::pi_block().filter(Block::is_armed) {
        // The report is shown for the time that is left, which another core cannot prolong.
        Some(block) if status != 0 => {
            let left = u64::from(block.ticks_left()) * 1000 / u64::from(TICKS_PER_SECOND);
            time::poll(left as u32, &mut || false);
        }
        Some(_) => {}
        None => end::stop(None),
    }
}
