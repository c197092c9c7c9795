//! Each misuse is found, with its places, and right use never is.

use std::alloc::Layout;
use std::ptr::NonNull;

use landingpad_heap::Heap;
use landingpad_heap::checks::{Checks, Fault, Misuse};

struct Rig {
    heap: Heap,
    checks: Checks,
    _memory: Vec<u8>,
}

impl Rig {
    fn new() -> Self {
        let (mut heap, mut memory) = (Heap::new(), vec![0; 1 << 20]);
        // SAFETY: the vector lives as long as the heap, and is not touched again.
        unsafe { heap.add(memory.as_mut_ptr(), memory.len()) };
        Self {
            heap,
            checks: Checks::new(),
            _memory: memory,
        }
    }

    fn allocate(&mut self, size: usize, align: usize, place: u32) -> *mut u8 {
        let (padded, offset) =
            Checks::padded(Layout::from_size_align(size, align).unwrap()).unwrap();
        let start = self.heap.allocate(padded).unwrap();
        // SAFETY: the allocation is new, and was padded for this.
        unsafe { self.checks.adopt(start, offset, size, [place; _]) }.as_ptr()
    }

    fn free(&mut self, pointer: *mut u8, place: u32) -> Option<(Fault, u32, u32)> {
        // SAFETY: every pointer of these tests lies well inside the heap's memory.
        summary(
            unsafe {
                self.checks
                    .free(&mut self.heap, NonNull::new(pointer).unwrap(), [place; _])
            }
            .err(),
        )
    }

    fn write(&self, pointer: *mut u8, offset: isize, len: usize) {
        // SAFETY: the bytes lie inside the heap's memory, if not inside their allocation.
        unsafe { pointer.offset(offset).write_bytes(1, len) };
    }
}

fn summary(misuse: Option<Misuse>) -> Option<(Fault, u32, u32)> {
    misuse.map(|it| (it.fault, it.allocated[0], it.freed[0]))
}

#[test]
fn right_use_is_never_blamed_and_loses_nothing() {
    let (mut rig, mut rng, mut live) = (Rig::new(), fastrand::Rng::with_seed(1), Vec::new());
    for _ in 0..5000 {
        if live.len() < 50 && rng.bool() || live.is_empty() {
            let (size, align) = (rng.usize(..3000), 1 << rng.u32(..13));
            let pointer = rig.allocate(size, align, 1);
            assert_eq!(pointer.addr() % align, 0);
            rig.write(pointer, 0, size);
            live.push(pointer);
        } else {
            assert_eq!(rig.free(live.swap_remove(rng.usize(..live.len())), 2), None);
        }
    }
    assert_eq!(rig.checks.verify(), Ok(()));
    assert!(live.into_iter().all(|it| rig.free(it, 2).is_none()));
    assert_eq!(rig.heap.used(), rig.checks.held());
    assert!(rig.checks.held() <= rig.heap.size() / 16);
}

#[test]
fn a_double_free_is_found_though_the_same_size_was_allocated_since() {
    let mut rig = Rig::new();
    let first = rig.allocate(40, 8, 1);
    rig.free(first, 2);
    assert_ne!(rig.allocate(40, 8, 3), first);
    assert_eq!(rig.free(first, 4), Some((Fault::DoubleFree, 1, 2)));
}

#[test]
fn a_pointer_into_an_allocation_is_foreign() {
    let mut rig = Rig::new();
    let pointer = rig.allocate(400, 8, 1);
    for offset in [1, 16, 320] {
        assert_eq!(
            rig.free(pointer.wrapping_add(offset), 2),
            Some((Fault::Foreign, 0, 0))
        );
    }
}

#[test]
fn one_byte_past_either_end_is_an_overrun() {
    for offset in [13, 44, -1, -32] {
        let mut rig = Rig::new();
        let pointer = rig.allocate(13, 1, 1);
        rig.write(pointer, offset, 1);
        let expected = Some((Fault::Overrun(offset), 1, 0));
        assert_eq!(summary(rig.checks.verify().err()), expected);
        assert_eq!(rig.free(pointer, 2), expected);
    }
}

#[test]
fn an_overrun_that_destroys_the_next_record_is_blamed_when_that_is_freed() {
    let mut rig = Rig::new();
    let [lower, upper] = [1, 2].map(|place| rig.allocate(16, 8, place));
    rig.write(lower, 0, upper.addr() - lower.addr());
    assert_eq!(rig.free(upper, 3), Some((Fault::Overrun(16), 1, 0)));
}

#[test]
fn a_write_after_free_is_found_before_the_memory_is_used_again() {
    let mut rig = Rig::new();
    let pointer = rig.allocate(100, 8, 1);
    rig.free(pointer, 2);
    rig.write(pointer, 99, 1);
    let large = rig.allocate(100_000, 8, 3);
    assert_eq!(rig.free(large, 4), Some((Fault::WriteAfterFree(99), 1, 2)));
}

#[test]
fn the_nearest_allocation_is_found_whether_it_is_live_or_freed() {
    let mut rig = Rig::new();
    assert_eq!(rig.checks.nearest(0), None);
    let pointers = [1, 2, 3].map(|place| rig.allocate(40, 16, place));
    rig.free(pointers[1], 4);
    for (pointer, places) in pointers.into_iter().zip([(1, 0), (2, 4), (3, 0)]) {
        for offset in [-100, 0, 39, 140] {
            let found = rig
                .checks
                .nearest(pointer.wrapping_offset(offset).addr())
                .unwrap();
            assert_eq!((found.address, found.size), (pointer.addr(), 40));
            assert_eq!((found.allocated[0], found.freed[0]), places);
        }
    }
}
