//! Sharing the console among threads, handlers and cores, with interrupts masked for a byte at a time.
//!
//! A thread takes [`WRITER`] for each piece of text, and waits for the UART with interrupts on. A
//! handler cannot wait for a thread, so it adds to its core's queue. That is sent as the UART has
//! room, and in any case before the core's next text. Code that has masked interrupts itself goes
//! through the queue too, but then waits until that is empty, unless a thread is in the way.
//!
//! No line holds the text of two cores: one that has begun a line goes ahead of the others until it
//! ends it, or their patience ends.
//!
//! The screen and the program's own outputs [catch up](mirror) at the end of each piece, or for a
//! handler's text in steps, as its queue is sent.

mod queue;

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};
use core::time::Duration;

use queue::Queue;

use super::timer::alarm::{self, Client};
use super::{irq, smp};
use crate::arch::cpu;
use crate::base::futex::{self, CONTENDED, Protocol};
use crate::base::mask::{Masked, is_masked};
use crate::base::per_core::{Holder, PerCore};
use crate::base::time::Instant;
use crate::base::upcalls::{Printing, RECEIVE, SHARED_CONSOLE};
use crate::report::console;
use crate::report::console::mirror::{self, Request};

/// Several lines' worth at 115200 baud.
const PATIENCE: Duration = Duration::from_millis(50);
const PATIENCE_AT_THE_END: Duration = Duration::from_secs(2);
/// How often a queue is looked at, and how much of it is sent then. That outruns 115200 baud, and is
/// little enough to make no other interrupt late.
const PAUSE: Duration = Duration::from_micros(150);
const BURST: usize = 2;
/// The pause between two steps of the other outputs, which need many more of them.
const SHORT_PAUSE: Duration = Duration::from_micros(30);

static QUEUES: PerCore<Queue> = PerCore::new();
/// The lock of whoever is sending text.
static WRITER: AtomicU32 = AtomicU32::new(0);
/// The lock of the thread that is next to begin a line.
static NEXT: AtomicU32 = AtomicU32::new(0);
/// A futex: one more than the number of the core whose line is unfinished, or zero.
static AUTHOR: AtomicU32 = AtomicU32::new(0);
/// Whether the last byte came from a queue.
static WAS_QUEUED: AtomicBool = AtomicBool::new(false);

/// Has all text come this way, before the first interrupt and the second core.
pub fn share() {
    QUEUES.this();
    SHARED_CONSOLE.set(Some(serve));
}

fn serve(request: Printing<'_>) -> bool {
    match request {
        Printing::Begin => return begin(),
        Printing::Write([]) => {}
        Printing::Write(bytes) => write(bytes),
        Printing::End => end(),
        Printing::Flush if irq::in_handler() => {}
        Printing::Flush => {
            if QUEUES.all().any(|queue| queue.len() != 0) && begin() {
                end();
            }
            return false;
        }
        Printing::Close => {
            if !is_masked() && !is_writer() {
                let deadline = Instant::now() + PATIENCE_AT_THE_END;
                let _ = take(&NEXT, deadline) && take(&WRITER, deadline);
            }
        }
        Printing::Rescue => {
            author().into_iter().chain(0..smp::count()).for_each(barge);
            mirror::ask(Request::CatchUp);
        }
    }
    true
}

fn writer() -> Holder {
    Holder(WRITER.load(Relaxed) & !CONTENDED)
}

fn is_writer() -> bool {
    writer() == Holder::current() && !irq::in_handler()
}

/// The core whose line is unfinished.
fn author() -> Option<usize> {
    Some(AUTHOR.load(Relaxed).checked_sub(1)? as usize)
}

fn has_turn(core: usize) -> bool {
    author().is_none_or(|author| author == core)
}

fn begin() -> bool {
    if is_writer() {
        return false;
    } else if is_masked() {
        QUEUES.this().pieces.fetch_add(1, Relaxed);
    } else if author() != Some(smp::current()) || !try_turn() {
        take(&NEXT, Instant::NEVER);
        let mut deadline = None;
        while !try_turn() {
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + PATIENCE);
            let author = AUTHOR.load(Relaxed);
            while author != 0 && AUTHOR.load(Relaxed) == author && Instant::now() < deadline {
                futex::wait(&AUTHOR, author, deadline);
            }
            if Instant::now() >= deadline {
                take(&WRITER, Instant::NEVER);
                break_line_for(smp::current());
                send_queue(smp::current());
                break;
            }
        }
        futex::unlock(&NEXT);
    }
    true
}

/// Becomes the writer, sends what is queued, and stays the writer if it is this core's turn then.
fn try_turn() -> bool {
    take(&WRITER, Instant::NEVER);
    for core in author().into_iter().chain(0..smp::count()) {
        if has_turn(core) {
            send_queue(core);
        }
    }
    has_turn(smp::current()) || {
        release();
        false
    }
}

fn take(lock: &AtomicU32, deadline: Instant) -> bool {
    while !futex::try_lock(lock, Holder::current()) {
        if Instant::now() >= deadline {
            return false;
        } else if !futex::can_sleep() {
            cpu::relax();
        } else if futex::lock(lock, Holder::current(), Protocol::Inherit, deadline) {
            break;
        }
    }
    true
}

fn release() {
    let is_awaited = NEXT.load(Relaxed) != 0 && author().is_none();
    futex::unlock(&WRITER);
    if is_awaited {
        futex::wake(&AUTHOR, 1);
    }
}

fn write(bytes: &[u8]) {
    let (needs_end, core) = (begin(), smp::current());
    let (is_direct, queue) = (is_writer(), QUEUES.this());
    let put = |byte: u8| {
        while is_direct && !console::with_port(|| send(core, byte, false)) {
            pause();
        }
        while !is_direct && !queue.push(byte) {
            queue.publish();
            if !send_own() {
                barge(core);
            }
        }
    };
    for part in bytes.chunks(mirror::STRIDE) {
        for &byte in part {
            if byte == b'\n' {
                put(b'\r');
            }
            put(byte);
        }
        if !irq::in_handler() {
            mirror::ask(Request::KeepPace);
        }
    }
    if needs_end {
        end();
    }
}

fn end() {
    let is_done = if is_writer() {
        let is_shown = mirror::ask(Request::CatchUp);
        release();
        is_shown
    } else if QUEUES.this().pieces.fetch_sub(1, Relaxed) == 1 {
        QUEUES.this().publish();
        match irq::in_handler() {
            true => try_send(usize::MAX) && mirror::ask(Request::Look),
            false => send_own() && mirror::ask(Request::CatchUp),
        }
    } else {
        true
    };
    if !is_done {
        let _masked = Masked::new();
        if !alarm::is_wanted_by(Client::Console) {
            alarm::set(Client::Console, (Instant::now() + PAUSE).0);
        }
    }
}

/// Goes on with this core's queue, or else with the other outputs, when its alarm has come.
#[inline(never)]
pub fn resume() {
    let due = match QUEUES.this().len() {
        0 if mirror::ask(Request::Step) => Instant::NEVER,
        0 => Instant::now() + SHORT_PAUSE,
        // Both together would take too long.
        _ if try_send(BURST) && mirror::ask(Request::Look) => Instant::NEVER,
        _ => Instant::now() + PAUSE,
    };
    alarm::note(Client::Console, due.0);
}

/// Offers the UART one byte of the text of `core`. The caller must hold the port.
fn send(core: usize, byte: u8, is_queued: bool) -> bool {
    console::offer(byte) && {
        WAS_QUEUED.store(is_queued, Relaxed);
        AUTHOR.store(if byte == b'\n' { 0 } else { core as u32 + 1 }, Relaxed);
        true
    }
}

fn send_queued(core: usize) -> bool {
    console::with_port(|| QUEUES.of(core).take(|byte| send(core, byte, true)))
}

/// Sends as much as the queue of `core` holds now.
fn send_queue(core: usize) {
    for _ in 0..QUEUES.of(core).len() {
        while !send_queued(core) {
            pause();
        }
    }
}

/// Sends up to `limit` queued bytes, if that needs no waiting. Returns whether this core has none left.
fn try_send(limit: usize) -> bool {
    let (this, queue) = (smp::current(), QUEUES.this());
    if queue.len() != 0 && futex::try_lock(&WRITER, Holder::current()) {
        for _ in 0..limit {
            let core = author().filter(|&core| QUEUES.of(core).len() != 0);
            let core = core.or_else(|| (queue.len() != 0 && claim_turn(queue)).then_some(this));
            if !core.is_some_and(send_queued) {
                break;
            }
        }
        release();
    }
    queue.len() == 0
}

/// Whether this core's `queue` may be sent, which at the latest it may when its patience has ended.
fn claim_turn(queue: &Queue) -> bool {
    if !has_turn(smp::current()) {
        let _ = (queue.waits_since).compare_exchange(0, Instant::now().0, Relaxed, Relaxed);
        if Instant::now() < Instant(queue.waits_since.load(Relaxed)) + PATIENCE {
            return false;
        }
        break_line_for(smp::current());
    }
    queue.waits_since.store(0, Relaxed);
    true
}

/// Waits until this core's queue is sent, and returns false if a writer stays in the way.
fn send_own() -> bool {
    let mut deadline = Instant::now() + PATIENCE;
    loop {
        pause();
        if try_send(usize::MAX) {
            return true;
        } else if writer().0 == 0 {
            deadline = Instant::now() + PATIENCE;
        } else if writer().is_on_this_core() || Instant::now() >= deadline {
            return false;
        }
    }
}

/// Sends the queue of `core` at once. If that cuts into another's text, it starts a new line.
fn barge(core: usize) {
    QUEUES.of(core).publish();
    if QUEUES.of(core).len() != 0 {
        let is_in_a_piece = writer().0 != 0 && !WAS_QUEUED.load(Relaxed);
        if author().is_some_and(|author| author != core || is_in_a_piece) {
            console::reserve_line();
        }
        send_queue(core);
    }
}

fn break_line_for(core: usize) {
    if !has_turn(core) {
        AUTHOR.store(0, Relaxed);
        console::reserve_line();
    }
}

/// Pauses in a wait for the UART. Input cannot interrupt a caller that is masked, so it is fetched.
fn pause() {
    if let Some(receive) = RECEIVE.get().filter(|_| is_masked()) {
        irq::masked(receive);
    }
    cpu::relax();
}
