//! Urgent handlers, which interrupt ordinary ones.

use alloc::string::ToString;
use core::cell::Cell;
use core::time::Duration;

use landingpad::exception::{catch, throw};
use landingpad::time::{self, Instant};
use landingpad::{irq, platform, timer};

use super::devices::line_of_the_console;
use super::{Counter, FAST, eventually, in_a_handler, need_interrupts};

landingpad::thread_local! { static MARK: Cell<u32> = Cell::new(0); }

/// Whether the request has worked. Only a Pi 3's controller may refuse, and must say why.
fn is_granted(answer: Result<(), irq::Error>) -> bool {
    let mut controllers = platform::tree().find_compatible("brcm,bcm2836-l1-intc");
    let has_gic = platform::tree()
        .find_compatible("arm,gic-400")
        .next()
        .is_some();
    assert_eq!(
        answer.is_err(),
        controllers.next().is_some() && !has_gic,
        "{answer:?}"
    );
    answer
        .inspect_err(|error| assert!(error.to_string().contains("has no priorities")))
        .is_ok()
}

/// Spins, as a handler must, until `count` is above `before`. Returns whether it came to that.
fn rises(count: &Counter, before: u32) -> bool {
    let deadline = Instant::now() + Duration::from_secs(30);
    while count.get() <= before && Instant::now() < deadline {}
    count.get() > before
}

/// What an urgent handler may do, none of which the interrupted one may notice.
fn be_busy() {
    MARK.set(2);
    assert_eq!(catch::<u32, ()>(|| throw(7_u32)), Err(7));
    assert!(irq::in_handler());
}

#[landingpad::test]
fn an_urgent_timer_interrupts_a_handler_and_nothing_else_does() {
    need_interrupts();
    let (urgent, ordinary) = (Counter::default(), Counter::default());
    let _ordinary = timer::every(5 * FAST, ordinary.adder()).unwrap();
    let mut count = urgent.adder();
    let timer = timer::every(50 * FAST, move || (be_busy(), count()).1).unwrap();
    if !is_granted(timer.make_urgent()) {
        return;
    }
    let (rose, mark, ordinary_calls, masked_calls) = in_a_handler(move || {
        MARK.set(1);
        let before = ordinary.get();
        let rose = rises(&urgent, urgent.get() + 1);
        let masked_calls = irq::masked(|| {
            let before = urgent.get();
            time::delay(60 * FAST);
            urgent.get() - before
        });
        (
            rose && irq::are_masked(),
            MARK.get(),
            ordinary.get() - before,
            masked_calls,
        )
    });
    assert_eq!((rose, mark, ordinary_calls, masked_calls), (true, 1, 0, 0));
}

#[landingpad::test]
fn a_line_interrupts_a_handler_only_while_it_is_urgent() {
    let ((node, raise), calls) = (line_of_the_console(), Counter::default());
    for is_urgent in [true, false] {
        let mut count = calls.adder();
        let handler = irq::attach(&node, 0, move || (raise(false), be_busy(), count()).2).unwrap();
        let is_urgent = is_urgent && is_granted(handler.make_urgent());
        let (theirs, before) = (calls.clone(), calls.get());
        let has_interrupted = in_a_handler(move || {
            raise(true);
            time::delay(10 * FAST);
            theirs.get() != before || is_urgent && rises(&theirs, before)
        });
        assert_eq!(has_interrupted, is_urgent);
        eventually(|| calls.get() > before);
    }
}

#[landingpad::test]
fn an_urgent_timer_interrupts_the_handler_of_a_line() {
    let ((node, raise), ticks, verdict) = (
        line_of_the_console(),
        Counter::default(),
        Counter::default(),
    );
    let timer = timer::every(50 * FAST, ticks.adder()).unwrap();
    if !is_granted(timer.make_urgent()) {
        return;
    }
    let theirs = verdict.clone();
    let handler = irq::attach(&node, 0, move || {
        raise(false);
        assert!(rises(&ticks, ticks.get()));
        theirs.add();
    });
    let _handler = handler.unwrap();
    raise(true);
    eventually(|| verdict.get() > 0);
}
