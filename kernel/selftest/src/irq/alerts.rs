//! Alerts that a core sends to itself.

use landingpad::alert::{self, Alert};
use landingpad::exception::{catch, throw};
use landingpad::panic::catch_unwind;
use landingpad::sync::Mutex;
use landingpad::time::Instant;
use landingpad::timer;

use super::{AGES, FAST, in_a_handler, need_interrupts};
use crate::support::{Log, OnDrop};

pub fn is_alerted(body: impl FnOnce()) -> bool {
    catch::<Alert, ()>(body).is_err()
}

#[landingpad::test]
fn a_timer_ends_a_wait_and_its_cleanups_run() {
    need_interrupts();
    let log = Log::default();
    let _timer = timer::after(FAST, || alert::send(0)).unwrap();
    assert!(is_alerted(|| {
        let _held = log.on_drop("cleanup");
        alert::sleep(AGES);
        log.note("slept");
    }));
    assert_eq!(log.entries(), ["cleanup"]);
}

#[landingpad::test]
fn one_waits_for_an_alertable_place_and_is_raised_once() {
    let log = Log::default();
    assert!(is_alerted(|| {
        alert::send(0);
        alert::send(0);
        log.note("sent");
        alert::wait_until(|| true);
    }));
    assert_eq!(log.entries(), ["sent"]);
    assert!(!is_alerted(alert::check));
}

#[landingpad::test]
fn only_a_handler_for_alerts_catches_one() {
    let log = Log::default();
    alert::send(0);
    assert!(is_alerted(|| {
        let _ = catch_unwind(|| {
            let _ = catch::<u32, ()>(alert::check);
            log.note("after catch");
        });
        log.note("after catch_unwind");
    }));
    assert!(log.entries().is_empty());
}

#[landingpad::test]
fn none_is_raised_in_a_cleanup() {
    alert::send(0);
    let body = || {
        let _waits = OnDrop(alert::check);
        throw(1_u8)
    };
    assert_eq!(catch::<u8, ()>(body), Err(1));
    assert!(is_alerted(alert::check));
}

#[landingpad::test]
fn none_is_raised_in_a_handler() {
    need_interrupts();
    static RAISED: Mutex<Option<bool>> = Mutex::new(None);
    assert!(is_alerted(|| {
        in_a_handler(|| {
            alert::send(0);
            *RAISED.lock() = Some(is_alerted(alert::check));
        });
        alert::check();
    }));
    assert_eq!(*RAISED.lock(), Some(false));
}

#[landingpad::test]
fn a_sleep_without_one_lasts() {
    let start = Instant::now();
    alert::sleep(10 * FAST);
    assert!(start.elapsed() >= 10 * FAST);
}
