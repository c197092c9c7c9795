//! What an optimiser could break. No name here is used, so it could drop whole tests too.

#![no_std]

extern crate alloc;

use alloc::vec::Vec;
use core::cell::Cell;
use core::hint::black_box;

use landingpad::panic;

struct Counted<'a>(&'a Cell<u32>);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() + 1);
    }
}

fn descend(depth: u32, drops: &Cell<u32>) {
    let _local = Counted(drops);
    assert!(depth > 1, "the bottom");
    descend(depth - 1, drops);
}

#[landingpad::test]
fn each_frame_drops_once() {
    let drops = Cell::new(0);
    let payload = panic::catch_unwind(|| descend(black_box(9), &drops)).unwrap_err();
    assert_eq!(panic::message(&*payload), Some("the bottom"));
    assert_eq!(drops.get(), 9);
}

#[landingpad::test]
fn a_half_built_vector_drops_what_it_has() {
    let drops = Cell::new(0);
    let make = |index| {
        assert!(index != black_box(5));
        Counted(&drops)
    };
    assert!(panic::catch_unwind(|| (0..8).map(make).collect::<Vec<_>>()).is_err());
    assert_eq!(drops.get(), 5);
}

mod deep {
    mod inside {
        #[landingpad::test]
        #[should_panic(expected = "divide by zero")]
        fn a_panic_of_core() {
            let _ = 1 / core::hint::black_box(0);
        }

        // These two have the same code, and may be merged.
        #[landingpad::test]
        fn twin_1() {}

        #[landingpad::test]
        fn twin_2() {}
    }
}
