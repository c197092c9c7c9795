//! What shows the console's text beside the UART: the screen, and the program's own outputs.
//!
//! The UART is written with interrupts masked, and so only adds its text to a transcript. The others
//! catch up with that afterwards: in the thread that has printed, or in steps for a handler.
//!
//! Only a program that has one of them, or a hook that reads its report, links the transcript.

use alloc::boxed::Box;
use core::hint::black_box;
use core::iter;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use landingpad_screen::Transcript;

use super::device;
use crate::base::cell::Hook;
use crate::base::sync::Mutex;
use crate::base::upcalls::SHARED_CONSOLE;
use crate::report::end::{PANICKED, Seal};

/// The most that a writer may add before it lets the outputs catch up.
pub const STRIDE: usize = Transcript::SIZE / 8;
/// How many bytes one of the program's outputs gets in a [`Request::Step`].
const STEP: usize = 4;

pub static TRANSCRIPT: Transcript = Transcript::new();
/// Where the transcript ended when the outputs last had all the time that they needed.
static CAUGHT_UP: AtomicUsize = AtomicUsize::new(0);
/// One more than the position at which the report of a failure has begun, or zero.
static REPORT: AtomicUsize = AtomicUsize::new(0);
/// The output that was added last.
static OUTPUTS: AtomicPtr<Output> = AtomicPtr::new(core::ptr::null_mut());

// SAFETY: The type is a function pointer.
static SERVE: Hook<fn(Request) -> bool> = unsafe { Hook::new() };
/// The screen's part of the first two requests.
// SAFETY: The type is a function pointer.
pub static SCREEN: Hook<fn(Request) -> bool> = unsafe { Hook::new() };

/// What [`ask`] can be asked to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Request {
    /// Brings every output up to date, unless another caller is at it.
    CatchUp,
    /// Does as little of that as makes no interrupt late.
    Step,
    /// Catches up only if text would otherwise soon be lost.
    KeepPace,
    /// Does nothing, for a handler that has printed and has no time even for a step.
    Look,
    /// Notes that the report of a failure begins.
    Mark,
}

struct Output {
    earlier: AtomicPtr<Output>,
    /// How far it has got, and its function.
    reader: Mutex<(usize, Box<Write>)>,
}

type Write = dyn FnMut(&[u8]) + Send;

/// Returns false if an output may be behind, and needs a [`Request::Step`] later.
#[inline]
pub fn ask(request: Request) -> bool {
    SERVE.get().is_none_or(|serve| serve(request))
}

/// Keeps a transcript from now on.
pub fn start() {
    SERVE.set(black_box(Some(serve)));
    device::COPY.set(black_box(Some(copy)));
}

/// Gives `write` all that is printed from now on, the report of a failure too, in order and with `\n`
/// at the ends of lines.
///
/// A thread calls it at the end of each `print!`, with interrupts on. What a handler has printed comes
/// later, a few bytes at a time, from a timer's interrupt. So it must not wait for a lock that a thread
/// may hold. It must not print, and an exception that leaves it aborts. If handlers get 16 KiB ahead
/// of it, it misses their oldest text.
pub fn add_output(write: impl FnMut(&[u8]) + Send + 'static) {
    let output = &*Box::leak(Box::new(Output {
        earlier: AtomicPtr::default(),
        reader: Mutex::new((TRANSCRIPT.end(), Box::new(write))),
    }));
    OUTPUTS.update(Release, Acquire, |earlier| {
        output.earlier.store(earlier, Relaxed);
        core::ptr::from_ref(output).cast_mut()
    });
    start();
}

/// Where the report of the failure starts that ends the run with `status`.
pub fn report_start(status: u8) -> usize {
    let mark = (REPORT.load(Relaxed).checked_sub(1)).unwrap_or(TRANSCRIPT.end());
    // A panic prints its message before it is known that nothing catches it.
    let message = (status == PANICKED).then(|| TRANSCRIPT.panic_before(mark));
    message.flatten().unwrap_or(mark)
}

/// The console has one writer at a time, so the transcript has too.
fn copy(text: &[u8]) {
    if !device::may_speak() {
        return;
    } else if SHARED_CONSOLE.get().is_some() {
        return TRANSCRIPT.add(text);
    }
    for part in text.chunks(STRIDE) {
        TRANSCRIPT.add(part);
        serve(Request::CatchUp);
    }
}

fn serve(request: Request) -> bool {
    let end = TRANSCRIPT.end();
    match request {
        Request::CatchUp => {
            CAUGHT_UP.store(end, Relaxed);
            // Another core may have found an output busy, and left its text to this one.
            (0..3).any(|_| feed(request))
        }
        Request::Step => feed(request),
        Request::KeepPace => {
            end.saturating_sub(CAUGHT_UP.load(Relaxed)) < STRIDE || serve(Request::CatchUp)
        }
        Request::Look => SCREEN.get().is_none() && OUTPUTS.load(Relaxed).is_null(),
        Request::Mark => REPORT
            .compare_exchange(0, end + 1, Relaxed, Relaxed)
            .is_ok(),
    }
}

/// Returns whether all outputs have reached the end.
fn feed(request: Request) -> bool {
    // SAFETY: The pointers are null or lead to outputs, which are never freed.
    let follow = |link: &AtomicPtr<Output>| unsafe { link.load(Acquire).as_ref() };
    let (end, mut is_done) = (TRANSCRIPT.end(), true);
    for output in iter::successors(follow(&OUTPUTS), |output| follow(&output.earlier)) {
        is_done &= output.feed(request, end);
    }
    is_done &= SCREEN.get().is_none_or(|show| show(request));
    is_done && TRANSCRIPT.end() == end
}

impl Output {
    fn feed(&self, request: Request, end: usize) -> bool {
        let Some(mut reader) = self.reader.try_lock() else {
            return false;
        };
        let (position, write) = &mut *reader;
        let (seal, mut buffer) = (Seal("an output of the console"), [0; 128]);
        if request == Request::Step && *position < end {
            write(TRANSCRIPT.read(position, &mut buffer[..STEP]));
        }
        while request == Request::CatchUp && *position < end {
            write(TRANSCRIPT.read(position, &mut buffer));
        }
        seal.open();
        *position >= end
    }
}
