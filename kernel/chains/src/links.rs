//! The links in Rust: each role in each kind of frame. `links.cpp` has those in C++.

use core::hint::black_box;
use core::mem::MaybeUninit;

use landingpad::exception::{catch, finally, throw};
use landingpad::{cxx, panic};

use crate::{Link, Step, chain_note, chain_value};

pub const MESSAGE: &str = "the end of a chain";

pub static LINKS: [[Link; 7]; 3] = [roles::<()>(), roles::<Aligned>(), roles::<[u8; 70_000]>()];
pub static ENDS: [Link; 3] = [returns, throws, panics];

#[repr(align(256))]
struct Aligned(#[expect(dead_code, reason = "only its place matters")] u8);

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0();
    }
}

const fn roles<Room>() -> [Link; 7] {
    [
        link::<Room, b'-'>,
        link::<Room, b'D'>,
        link::<Room, b'T'>,
        link::<Room, b'U'>,
        link::<Room, b'X'>,
        link::<Room, b'F'>,
        link::<Room, b'R'>,
    ]
}

/// # Safety
///
/// Another step must follow `at`.
unsafe extern "C-unwind" fn link<Room, const ROLE: u8>(at: *const Step) -> u64 {
    // SAFETY: The caller vouches for this step and the next.
    let (step, next) = unsafe { (&*at, || ((*at.add(1)).link)(at.add(1))) };
    let mut room = (MaybeUninit::<Room>::uninit(), chain_value(step, 0));
    let slot = &black_box(&mut room).1;
    let (a, b) = (chain_value(step, 1), chain_value(step, 2));
    let (x, y) = (chain_value(step, 3) as f64, chain_value(step, 4) as f64);
    let note = |event| chain_note(step, event, *slot, a, b, x, y);
    let caught = || {
        note(ROLE);
        0
    };
    let result = match ROLE {
        b'D' => {
            let _local = OnDrop(|| note(ROLE));
            next()
        }
        b'T' => catch::<u32, _>(next).unwrap_or_else(|_| caught()),
        b'U' => panic::catch_unwind(next).unwrap_or_else(|_| caught()),
        b'X' => cxx::catch(next).unwrap_or_else(|_| caught()),
        b'F' => finally(next, || note(ROLE)),
        b'R' => panic::catch_unwind(next).unwrap_or_else(|payload| {
            note(ROLE);
            panic::resume_unwind(payload)
        }),
        _ => next(),
    };
    note(b'.');
    result + 1
}

extern "C-unwind" fn returns(_: *const Step) -> u64 {
    100
}

extern "C-unwind" fn throws(_: *const Step) -> u64 {
    throw(1_u32)
}

extern "C-unwind" fn panics(_: *const Step) -> u64 {
    panic!("the end of a chain")
}
