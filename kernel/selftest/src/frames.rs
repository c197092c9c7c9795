//! The frame cursor.

use alloc::vec::Vec;
use core::hint::black_box;
use core::iter;

use landingpad::backtrace::Frame;

/// Each frame's function, PC and SP, innermost first.
type Walk = Vec<(Option<usize>, usize, usize)>;

#[inline(never)]
fn inner() -> Walk {
    let frame = Frame::current();
    let mut walk = Walk::new();
    for frame in iter::successors(Some(frame), Frame::caller) {
        walk.push((frame.function_start(), frame.pc(), frame.sp()));
    }
    walk
}

#[inline(never)]
fn outer() -> (Walk, usize) {
    let local = [0_u8; 64];
    let address = black_box(&local).as_ptr().addr();
    (black_box(inner()), address)
}

#[landingpad::test]
fn the_cursor_names_each_function() {
    let (walk, _) = outer();
    for (&(start, pc, _), function) in walk.iter().zip([inner as *const (), outer as *const ()]) {
        assert_eq!(start, Some(function.addr()));
        assert!((1..4096).contains(&(pc - function.addr())));
    }
    assert!(walk.len() > 2);
}

#[landingpad::test]
fn stack_pointers_bracket_each_frame() {
    let (walk, local_of_outer) = outer();
    assert!((walk[1].2..walk[2].2).contains(&local_of_outer));
    assert!(walk.is_sorted_by(|callee, caller| callee.2 < caller.2));
}

#[landingpad::test]
fn the_walk_ends_at_the_top_of_the_stack() {
    let (walk, _) = outer();
    let top = landingpad::platform::image().end() as usize;
    assert!((1..4096).contains(&(top - walk.last().unwrap().2)));
}
