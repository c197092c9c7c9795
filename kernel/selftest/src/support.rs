//! What the tests share.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::alloc::Layout;
use core::any::Any;
use core::cell::{Cell, RefCell};
use core::hint::black_box;
use core::ptr;

use landingpad::exception::throw;

/// Something to throw, with fields of several kinds to read back.
#[derive(Debug, PartialEq)]
pub struct Failure {
    pub code: u32,
    pub ratio: f64,
    pub place: String,
}

pub fn failure(code: u32) -> Failure {
    Failure {
        code,
        ratio: 0.75,
        place: "sector 9".into(),
    }
}

/// The text that a panic carries.
pub fn message(payload: &(dyn Any + Send)) -> &str {
    landingpad::panic::message(payload).expect("the payload is text")
}

/// Records what happens, in order.
#[derive(Default)]
pub struct Log(RefCell<Vec<&'static str>>);

impl Log {
    pub fn note(&self, what: &'static str) {
        self.0.borrow_mut().push(what);
    }

    /// A value that notes `what` when it is dropped.
    pub fn on_drop(&self, what: &'static str) -> impl Sized {
        OnDrop(move || self.note(what))
    }

    pub fn entries(&self) -> Vec<&'static str> {
        self.0.borrow().clone()
    }
}

/// Calls its closure when it is dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Throws `failure(7)` from under `depth` real frames, each of which counts its drop.
#[inline(never)]
pub fn throw_from_depth(depth: u32, drops: &Cell<u32>) {
    let _counted = OnDrop(|| drops.set(drops.get() + 1));
    if black_box(depth) == 1 {
        throw(failure(7));
    }
    throw_from_depth(depth - 1, drops);
}

/// Holds every byte of the heap until it is dropped. It touches two words of each block.
pub struct Hog(*mut Block);

struct Block {
    next: *mut Block,
    layout_size: usize,
}

impl Hog {
    pub fn new() -> Self {
        let mut hog = Self(ptr::null_mut());
        let mut size = landingpad::heap::size().next_power_of_two();
        while size >= size_of::<Block>() {
            // SAFETY: The size is not zero.
            let block = black_box(unsafe { alloc::alloc::alloc(layout(size)) }).cast::<Block>();
            if block.is_null() {
                size /= 2;
            } else {
                // SAFETY: The block is new, aligned and large enough.
                unsafe {
                    block.write(Block {
                        next: hog.0,
                        layout_size: size,
                    })
                };
                hog.0 = block;
            }
        }
        hog
    }

    /// The start and the end of each block.
    pub fn blocks(&self) -> impl Iterator<Item = (u64, u64)> {
        // SAFETY: Each link is null, or a block that `new` wrote and that `self` still holds.
        let follow = |link: *mut Block| unsafe { link.as_ref() };
        core::iter::successors(follow(self.0), move |block| follow(block.next)).map(|block| {
            let start = ptr::from_ref(block).addr();
            (start as u64, (start + block.layout_size) as u64)
        })
    }
}

impl Drop for Hog {
    fn drop(&mut self) {
        while !self.0.is_null() {
            // SAFETY: The block was written by `new`, and is freed once, with its own layout.
            unsafe {
                let Block { next, layout_size } = self.0.read();
                alloc::alloc::dealloc(self.0.cast(), layout(layout_size));
                self.0 = next;
            }
        }
    }
}

fn layout(size: usize) -> Layout {
    Layout::from_size_align(size, align_of::<Block>()).expect("a size that the heap could have")
}

/// Panics, and returns the payload.
pub fn payload_of(body: impl FnOnce()) -> Box<dyn Any + Send> {
    landingpad::panic::catch_unwind(body).expect_err("the body should have panicked")
}
