//! An interrupt changes no register.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use super::unwinding::throw_and_catch;
use super::{Storm, need_interrupts};
use crate::arch::storm::{State, came_at_wfi, trample, weather};

/// How many more interrupts the storm has.
static REMAINING: AtomicU32 = AtomicU32::new(0);
/// Every floating-point mode that a handler started with.
static HANDLERS_MODES: AtomicU32 = AtomicU32::new(0);

#[landingpad::test]
fn all_keep_their_values_through_a_storm() {
    need_interrupts();
    let pattern = |index: usize| (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let known = State::new(pattern);
    let _storm = Storm::of(|_| {
        if REMAINING.load(Relaxed) % 50 == 1 {
            throw_and_catch();
        }
        HANDLERS_MODES.fetch_or(trample(), Relaxed);
        // Only those count that come at the `wfi`, or just after it.
        if came_at_wfi() {
            REMAINING.store(REMAINING.load(Relaxed).saturating_sub(1), Relaxed);
        }
    });
    let mut state = known.clone();
    REMAINING.store(500, Relaxed);
    weather(&mut state, &REMAINING);
    assert_eq!((state, HANDLERS_MODES.load(Relaxed)), (known, 0));
}
