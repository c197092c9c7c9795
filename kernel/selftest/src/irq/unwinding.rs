//! Throwing in handlers, and walking out of them.

use alloc::vec::Vec;
use alloc::{format, vec};
use core::cell::{Cell, RefCell};
use core::hint::{black_box, spin_loop};
use core::iter;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::SeqCst;
use core::time::Duration;

use landingpad::backtrace::Frame;
use landingpad::exception::{catch, throw};
use landingpad::panic::panicking;
use landingpad::sync::Mutex;
use landingpad::{heap, timer};

use super::{Counter, Storm, in_a_handler, need_interrupts};
use crate::support::{Failure, OnDrop, failure, message, payload_of, throw_from_depth};

/// Throws through three frames, and checks all that can be seen of it.
pub fn throw_and_catch() {
    let drops = Cell::new(0);
    assert!(!panicking());
    let body = || {
        let _during = OnDrop(|| assert!(panicking()));
        throw_from_depth(3, &drops);
    };
    assert_eq!(catch::<Failure, ()>(body), Err(failure(7)));
    assert_eq!((drops.get(), panicking()), (3, false));
}

#[landingpad::test]
fn a_handler_throws_while_a_throw_is_in_flight() {
    need_interrupts();
    let still_unwinding = Cell::new(false);
    let body = || {
        let _interrupted = OnDrop(|| {
            in_a_handler(throw_and_catch);
            still_unwinding.set(panicking());
        });
        throw(failure(1))
    };
    assert_eq!(catch::<Failure, ()>(body), Err(failure(1)));
    assert!(still_unwinding.get());
}

#[landingpad::test]
fn throws_and_allocations_survive_a_storm_of_the_same() {
    need_interrupts();
    fn work(round: u32) {
        let block = black_box(vec![round; 1 + round as usize % 700]);
        throw_and_catch();
        assert_eq!((block[0], block[block.len() - 1]), (round, round));
    }
    in_a_handler(|| {});
    let before = heap::used();
    let storm = Storm::of(work);
    let mut round = 0;
    while round < 20 || storm.calls() < 20 {
        work(round);
        round += 1;
    }
    drop(storm);
    assert_eq!(heap::used(), before);
}

#[landingpad::test]
fn handlers_have_thread_locals_of_their_own() {
    need_interrupts();
    #[thread_local]
    static VALUE: RefCell<u32> = RefCell::new(7);
    let mut ours = VALUE.borrow_mut();
    *ours = 1;
    assert_eq!(in_a_handler(|| VALUE.replace(8)), 7);
    assert_eq!(in_a_handler(|| VALUE.replace(7)), 8);
    assert_eq!(*ours, 1);
}

#[landingpad::test]
fn a_handler_that_wants_the_interrupted_codes_mutex_panics() {
    need_interrupts();
    static SHARED: Mutex<u8> = Mutex::new(0);
    let _held = SHARED.lock();
    let payload = in_a_handler(|| payload_of(|| drop(SHARED.lock())));
    assert!(message(&*payload).contains("deadlock"));
}

#[landingpad::test]
fn a_backtrace_crosses_the_interrupt() {
    static WALKED: AtomicBool = AtomicBool::new(false);
    static FUNCTIONS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

    #[inline(never)]
    fn walk() {
        let frames = iter::successors(Some(Frame::current()), Frame::caller);
        *FUNCTIONS.lock() = frames.filter_map(|frame| frame.function_start()).collect();
        WALKED.store(true, SeqCst);
    }

    #[inline(never)]
    fn interrupted() {
        let timer = timer::after(Duration::from_millis(1), walk).unwrap();
        while !WALKED.load(SeqCst) && timer.is_active() {
            spin_loop();
        }
    }

    #[inline(never)]
    fn its_caller() {
        interrupted();
        black_box(());
    }

    need_interrupts();
    its_caller();
    let functions = FUNCTIONS.lock();
    let place = |function: fn()| functions.iter().position(|&at| at == function as usize);
    assert_eq!(place(walk), Some(0));
    assert!(place(interrupted).is_some(), "{:x?}", *functions);
    assert_eq!(place(its_caller), place(interrupted).map(|at| at + 1));
}

#[landingpad::test]
fn a_backtrace_crosses_from_wherever_the_interrupt_came() {
    static IS_INSIDE: AtomicBool = AtomicBool::new(false);

    #[inline(never)]
    fn busy(walks: &Counter) {
        IS_INSIDE.store(true, SeqCst);
        while walks.get() < 100 {
            black_box(format!("{:?}", black_box(vec![7_u8; 60])));
        }
        IS_INSIDE.store(false, SeqCst);
    }

    need_interrupts();
    let (walks, lost) = (Counter::default(), Counter::default());
    let (their_walks, their_lost) = (walks.clone(), lost.clone());
    let walk = move |_| {
        if IS_INSIDE.load(SeqCst) {
            let mut frames = iter::successors(Some(Frame::current()), Frame::caller);
            if !frames.any(|frame| frame.function_start() == Some(busy as fn(_) as usize)) {
                their_lost.add();
            }
            their_walks.add();
        }
    };
    let _storm = Storm::of(walk);
    busy(&walks);
    assert_eq!(lost.get(), 0);
}
