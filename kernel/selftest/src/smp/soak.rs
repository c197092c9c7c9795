//! Four cores throw in both languages at once, while a timer's handler on each does the same.
//!
//! The boot argument `soak=N` sets how many times each core throws.

use core::cell::Cell;
use core::hint::black_box;

use landingpad::exception::{catch, throw};
use landingpad::time::Instant;
use landingpad::{env, heap, println, smp};

use super::{need_cores, on_cores};
use crate::irq::{Storm, eventually, need_interrupts};
use crate::support::OnDrop;

const SHORT: u32 = 100;
const LANGUAGES: &str = if cfg!(feature = "cxx") {
    "Rust and C++"
} else {
    "Rust"
};

/// Counts its drop. It is thrown and caught below the counter's frame, on one core.
struct Token(u64, *const Cell<i32>);

// SAFETY: No token leaves the core that made it.
unsafe impl Send for Token {}

impl Drop for Token {
    fn drop(&mut self) {
        // SAFETY: The counter outlives the token.
        unsafe { &*self.1 }.update(|count| count + 1);
    }
}

/// Calls `body` under a Rust frame and a C++ one, each of which counts its cleanup.
#[inline(never)]
fn under_two_frames(counts: [&Cell<i32>; 2], body: &dyn Fn()) {
    let _counted = OnDrop(|| counts[0].update(|count| count + 1));
    #[cfg(feature = "cxx")]
    crate::cxx::cxx_with_destructor(crate::cxx::call, &body, counts[1]);
    #[cfg(not(feature = "cxx"))]
    landingpad::exception::finally(body, || counts[1].update(|count| count + 1));
}

/// Throws a value that no other throw has, in the language whose turn it is, and checks the catch.
/// `who` tells the throwers of one core apart.
pub fn throw_once(who: u8, round: u32) {
    let own = 1 << 63 | (smp::current() as u64) << 40 | u64::from(who) << 32 | round as u64;
    let [rust, cxx, token] = [0; 3].map(Cell::new);
    let caught = match round % 2 {
        #[cfg(feature = "cxx")]
        1 => crate::irq::cxx::token_of(&|| {
            under_two_frames([&rust, &cxx], &|| {
                crate::irq::cxx::cxx_throw_token(own, &token)
            });
        }),
        _ => {
            let body = || throw(Token(black_box(own), &token));
            let outcome = catch::<Token, _>(|| under_two_frames([&rust, &cxx], &body));
            outcome.err().map_or(0, |token| token.0)
        }
    };
    assert_eq!(caught, own, "another's exception was caught");
    assert_eq!([rust, cxx, token].map(Cell::into_inner), [1; 3]);
}

/// One core's part. Returns how often its handler threw.
fn work(rounds: u32) -> u32 {
    let storm = Storm::of(|round| throw_once(1, round));
    (0..rounds).for_each(|round| throw_once(0, round));
    eventually(|| storm.calls() >= 2);
    storm.calls()
}

#[landingpad::test]
fn each_core_catches_its_own_and_nothing_is_left() {
    need_cores();
    need_interrupts();
    let asked = env::args().find_map(|word| {
        let count = word.strip_prefix("soak=")?.parse::<u32>();
        Some(count.expect("`soak=` takes a number of throws"))
    });
    let cores = smp::count().min(4);
    // What a core keeps for good, it allocates the first time.
    on_cores(cores, || work(2));

    let (before, start) = (heap::used(), Instant::now());
    let rounds = asked.unwrap_or(SHORT);
    let by_handlers: u32 = on_cores(cores, move || work(rounds)).into_iter().sum();
    let after = heap::used();
    if asked.is_some() {
        println!(
            "soak: {cores} cores threw {rounds} times each in {LANGUAGES}, and handlers \
             {by_handlers} times, in {:.1?}; the heap went from {before} to {after} bytes",
            start.elapsed()
        );
    }
    assert_eq!(after, before);
}
