//! `thread_local!` on the boot core.

use alloc::vec;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use landingpad::panic;

landingpad::thread_local! {
    static MADE: Cell<u32> = const { Cell::new(0) };
    static LIST: RefCell<Vec<u32>> = {
        MADE.set(MADE.get() + 1);
        RefCell::new(vec![1])
    };
}

#[landingpad::test]
fn is_made_once_at_first_use_and_outlives_a_panic() {
    assert_eq!(MADE.get(), 0);
    let interrupted = panic::catch_unwind(|| {
        LIST.with_borrow_mut(|list| {
            list.push(2);
            panic!("while it is borrowed");
        })
    });
    assert!(interrupted.is_err());
    assert_eq!((LIST.with_borrow(Vec::clone), MADE.get()), (vec![1, 2], 1));
}
