//! Two tests that the address sanitizer must fail, among two that it must not.

use std::hint::black_box;

#[test]
fn after_free() {
    let stale = black_box(vec![1u8; 10]).as_ptr();
    black_box(unsafe { *stale });
}

#[test]
fn past_the_end() {
    let local = [1u8; 10];
    black_box(unsafe { *black_box(local.as_ptr()).add(10) });
}

#[test]
fn rightly() {
    let text = std::thread::spawn(|| format!("{:?}", [1u8; 3])).join();
    assert_eq!(text.unwrap(), "[1, 1, 1]");
}

#[test]
#[should_panic = "capacity overflow"]
fn unwinds() {
    black_box(Vec::<u8>::with_capacity(black_box(usize::MAX)));
}
