//! Timers, and holding them back.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

use landingpad::exception::{catch, throw};
use landingpad::sync::Mutex;
use landingpad::time::{Instant, delay};
use landingpad::timer::{self, Timer};
use landingpad::{alert, irq};

use super::{AGES, Counter, FAST, eventually, in_a_handler, need_interrupts};

#[landingpad::test]
fn a_one_shot_fires_once_and_never_early() {
    need_interrupts();
    let (calls, start) = (Counter::default(), Instant::now());
    let theirs = calls.clone();
    let timer = timer::after(10 * FAST, move || {
        assert!(start.elapsed() >= 10 * FAST && irq::in_handler());
        theirs.add();
    });
    let timer = timer.unwrap();
    eventually(|| !timer.is_active());
    alert::sleep(20 * FAST);
    assert_eq!((calls.get(), irq::in_handler()), (1, false));
}

#[landingpad::test]
fn a_periodic_one_fires_until_it_is_dropped() {
    need_interrupts();
    let (calls, start) = (Counter::default(), Instant::now());
    let timer = timer::every(FAST, calls.adder()).unwrap();
    eventually(|| calls.get() >= 10);
    drop(timer);
    let count = calls.get();
    assert!(start.elapsed() >= count * FAST);
    alert::sleep(10 * FAST);
    assert_eq!(calls.get(), count);
}

#[landingpad::test]
fn they_expire_in_order_of_their_deadlines() {
    need_interrupts();
    let order = Arc::new(Mutex::new(Vec::new()));
    let start = |name, delay| {
        let order = Arc::clone(&order);
        timer::after(delay, move || order.lock().push(name)).unwrap()
    };
    let timers = irq::masked(|| {
        [
            start("distant", AGES),
            start("never", Duration::MAX),
            start("first", Duration::ZERO),
            start("second", Duration::ZERO),
            start("third", FAST),
        ]
    });
    eventually(|| !timers[4].is_active());
    assert_eq!(*order.lock(), ["first", "second", "third"]);
}

#[landingpad::test]
fn a_handler_can_cancel_itself_and_start_another() {
    need_interrupts();
    static SELF: Mutex<Option<Timer>> = Mutex::new(None);
    let (first, second) = (Counter::default(), Counter::default());
    let theirs = (first.clone(), second.clone());
    let handler = move || {
        theirs.0.add();
        drop(SELF.lock().take());
        timer::after(5 * FAST, theirs.1.adder()).unwrap().keep();
    };
    irq::masked(|| *SELF.lock() = Some(timer::every(FAST, handler).unwrap()));
    eventually(|| second.get() > 0);
    assert_eq!((first.get(), second.get()), (1, 1));
}

#[landingpad::test]
fn a_period_that_is_too_short_is_refused() {
    let error = timer::every(Duration::from_micros(9), || {}).unwrap_err();
    assert!(alloc::format!("{error}").contains("below the shortest, 10µs"));
}

#[landingpad::test]
fn masking_holds_a_handler_back_until_the_outermost_end() {
    need_interrupts();
    let calls = Counter::default();
    let _timer = critical_section::with(|_| {
        let timer = irq::masked(|| timer::after(Duration::ZERO, calls.adder()).unwrap());
        critical_section::with(|_| delay(FAST));
        alert::sleep(10 * FAST);
        assert_eq!(calls.get(), 0);
        timer
    });
    eventually(|| calls.get() == 1);
}

#[landingpad::test]
fn a_throw_out_of_a_critical_section_unmasks() {
    need_interrupts();
    let body = || irq::masked(|| critical_section::with(|_| throw(3_u8)));
    assert_eq!(catch::<u8, ()>(body), Err(3));
    assert_eq!(in_a_handler(|| critical_section::with(|_| 4)), 4);
}
