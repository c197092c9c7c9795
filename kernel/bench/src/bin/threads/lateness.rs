//! The worst lateness of a timer's handler and of a thread of top priority, beside threads that do
//! all that might delay them.

use alloc::vec::Vec;
use core::hint::black_box;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};
use core::time::Duration;

use landingpad::time::Instant;
use landingpad::{console, entropy, exception, println, thread, timer};
use landingpad_bench::{counter_frequency, ticks};

use crate::{here, join};

/// The periods of the timer and of the thread, in nanoseconds, and how many the thread has. The
/// first run is at 1 kHz. The second takes far more samples, so that it meets every masked stretch.
const RUNS: [(u64, u64, u32); 2] = [(1_000_100, 1_000_000, 100), (41_300, 53_700, 4000)];

static STOP: AtomicBool = AtomicBool::new(false);
/// The ticks that the slow UART takes for a byte.
static CHARACTER: AtomicU64 = AtomicU64::new(0);

const LOADS: [fn(); 7] = [
    || (),
    || drop(black_box([24, 700, 100_000].map(Vec::<u8>::with_capacity))),
    || _ = exception::catch::<u32, ()>(|| exception::throw(7_u32)),
    || println!("{:.<200}", "A long line, which takes 17 ms at 115200 baud"),
    || thread::sleep(Duration::from_micros(70)),
    || {
        join(
            here()
                .stack_size(5 << 20)
                .spawn(|| ())
                .expect("there is room for a stack"),
        )
    },
    || entropy::fill_insecure(&mut [0; 256]),
];

/// A UART with a FIFO of 16 bytes, which sends one in 87 µs.
fn slow_uart() -> bool {
    static EMPTY_AT: AtomicU64 = AtomicU64::new(0);
    let (now, character) = (ticks(), CHARACTER.load(Relaxed));
    let empty_at = EMPTY_AT.load(Relaxed).max(now);
    let has_room = empty_at - now <= 15 * character;
    if has_room {
        EMPTY_AT.store(empty_at + character, Relaxed);
    }
    has_room
}

/// In nanoseconds, each of which is an instruction in QEMU.
pub fn measure() -> [u64; 2] {
    STOP.store(false, Relaxed);
    CHARACTER.store(counter_frequency() * 87 / 1_000_000, Relaxed);
    console::set_model(Some(slow_uart));
    thread::set_time_slice(Duration::from_micros(230));
    thread::set_priority(thread::HIGHEST_PRIORITY).expect("the machine has interrupts");
    let loads = LOADS.map(|load| {
        let body = move || {
            while !STOP.load(Relaxed) {
                load();
            }
        };
        here()
            .priority(0)
            .spawn(body)
            .expect("there is room for a thread")
    });
    let [first, second] = RUNS.map(run);
    STOP.store(true, Relaxed);
    loads.into_iter().for_each(join);
    console::set_model(None);
    [0, 1].map(|which| first[which].max(second[which]))
}

fn run((timer_period, thread_period, periods): (u64, u64, u32)) -> [u64; 2] {
    static WORST: AtomicU64 = AtomicU64::new(0);
    let (rate, mut calls) = (counter_frequency(), 0);
    let start = ticks();
    let timer = timer::every(Duration::from_nanos(timer_period), move || {
        let now = (ticks() - start) * 1_000_000_000 / rate;
        calls += 1;
        WORST.fetch_max(now.saturating_sub(calls * timer_period), Relaxed);
    });
    let (first, mut worst) = (Instant::now(), Duration::ZERO);
    for period in 1..=periods {
        let due = first + Duration::from_nanos(thread_period) * period;
        thread::sleep_until(due);
        worst = worst.max(due.elapsed());
    }
    drop(timer.expect("the machine has interrupts"));
    [WORST.swap(0, Relaxed), worst.as_nanos() as u64]
}
