//! Finding misuse of a [`Heap`]: a double free, a foreign pointer, an overrun, a write after free.
//!
//! Each allocation has a record and a fence in front, and another fence right behind its last byte. A
//! freed one is filled with a pattern, and is kept out of use for a while. The fences are looked at
//! when the allocation is freed, and the pattern when it comes into use again.

use core::alloc::Layout;
use core::ptr::{self, NonNull};
use core::{iter, slice};

use crate::block::Block;
use crate::{GRANULE, Heap};

/// Where something was done: the innermost frames, as the caller counts them, and then zeros.
pub type Place = [u32; 24];

const FENCE: usize = 32;
const FENCE_BYTE: u8 = 0xfd;
const FREED_BYTE: u8 = 0xdd;
/// How much of a freed allocation is filled.
const FILLED: usize = 256 << 10;
/// Freed allocations are kept until together they exceed this, or a sixteenth of the heap.
const KEPT: usize = 4 << 20;

const LIVE: usize = 0x4c50_6c69_7665_a55a;
const FREED: usize = 0x4c50_6672_6565_5aa5;

#[repr(C, align(16))]
struct Record {
    /// Neighbours among the live allocations, or for a freed one only the next to be freed after it.
    older: *mut Record,
    newer: *mut Record,
    /// The heap's own allocation, which this lies in.
    start: *mut u8,
    size: usize,
    allocated: Place,
    freed: Place,
    /// Mixed with the fields that must not be trusted without it. See [`Record::seal`].
    seal: usize,
    fence: [u8; FENCE + 8],
}

/// What was done wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The allocation had been freed already.
    DoubleFree,
    /// The pointer is no allocation, or its record has been overwritten.
    Foreign,
    /// The byte at this offset from the allocation, before its start or past its end, was written.
    Overrun(isize),
    /// The byte at this offset was written after the allocation was freed.
    WriteAfterFree(usize),
}

/// A misuse, and what is known about its allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misuse {
    /// What was done wrong.
    pub fault: Fault,
    /// The allocation's address.
    pub address: usize,
    /// Its size, or zero for a foreign pointer.
    pub size: usize,
    /// Where it was allocated, or zeros.
    pub allocated: Place,
    /// Where it was freed, or zeros.
    pub freed: Place,
}

impl Misuse {
    /// That `address` is no allocation.
    pub fn foreign(address: usize) -> Self {
        Self {
            fault: Fault::Foreign,
            address,
            size: 0,
            allocated: [0; _],
            freed: [0; _],
        }
    }
}

/// An allocation that is live, or freed and still kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    /// Its address.
    pub address: usize,
    /// Its size.
    pub size: usize,
    /// Where it was allocated.
    pub allocated: Place,
    /// Where it was freed, or zeros.
    pub freed: Place,
}

/// The offset of the first of `len` bytes at `start` that is not `byte`.
///
/// # Safety
/// The bytes must be readable.
unsafe fn first_other(start: *const u8, len: usize, byte: u8) -> Option<usize> {
    // SAFETY: The caller's promise.
    let bytes = unsafe { slice::from_raw_parts(start, len) };
    // Compared with itself by `memcmp`, which is quick even where this crate is not optimised.
    if len == 0 || bytes[0] == byte && bytes[1..] == bytes[..len - 1] {
        return None;
    }
    bytes.iter().position(|&other| other != byte)
}

impl Record {
    fn seal(&self, state: usize) -> usize {
        state
            ^ ptr::from_ref(self).addr()
            ^ self.start.addr().rotate_left(16)
            ^ self.size.rotate_left(32)
    }

    fn data(this: *mut Self) -> *mut u8 {
        this.wrapping_add(1).cast()
    }

    /// The bytes that the heap counts for this allocation.
    fn footprint(&self) -> usize {
        // SAFETY: The record is whole, so this is the heap's allocation.
        unsafe { Block::of(NonNull::new_unchecked(self.start)) }.size()
    }

    /// Checks a record that should be in `state`, and the bytes that it watches.
    ///
    /// # Safety
    /// `this` must be aligned and readable.
    #[expect(clippy::result_large_err, reason = "an error ends the run")]
    unsafe fn check(this: *mut Self, state: usize) -> Result<(), Misuse> {
        let data = Self::data(this);
        // SAFETY: The caller's promise. A record with a right seal was made by `adopt`, so its
        // allocation and fences lie in the heap.
        unsafe {
            let record = &*this;
            let fault = if record.seal == record.seal(FREED) && state == LIVE {
                Fault::DoubleFree
            } else if record.seal != record.seal(state) {
                return Err(Misuse::foreign(data.addr()));
            } else if let Some(at) = first_other(data.add(record.size), FENCE, FENCE_BYTE) {
                Fault::Overrun((record.size + at) as isize)
            } else if let Some(at) = first_other(record.fence.as_ptr(), FENCE + 8, FENCE_BYTE) {
                Fault::Overrun(at as isize - record.fence.len() as isize)
            } else if state == FREED
                && let Some(at) = first_other(data, record.size.min(FILLED), FREED_BYTE)
            {
                Fault::WriteAfterFree(at)
            } else {
                return Ok(());
            };
            Err(Misuse {
                fault,
                address: data.addr(),
                size: record.size,
                allocated: record.allocated,
                freed: record.freed,
            })
        }
    }
}

/// The records of one heap's allocations.
pub struct Checks {
    oldest_live: *mut Record,
    newest_live: *mut Record,
    oldest_freed: *mut Record,
    newest_freed: *mut Record,
    held: usize,
}

impl Default for Checks {
    fn default() -> Self {
        Self::new()
    }
}

#[expect(clippy::result_large_err, reason = "an error ends the run")]
impl Checks {
    /// How many bytes in front of a pointer must be readable for it to be checked.
    pub const FRONT: usize = size_of::<Record>();

    /// The least that [`padded`](Self::padded) asks for.
    pub const SMALLEST: usize = Self::FRONT + GRANULE + FENCE;

    /// No records. It is all zeros.
    pub const fn new() -> Self {
        Self {
            oldest_live: ptr::null_mut(),
            newest_live: ptr::null_mut(),
            oldest_freed: ptr::null_mut(),
            newest_freed: ptr::null_mut(),
            held: 0,
        }
    }

    /// What to ask the heap for in place of `layout`, and where in that the allocation will start.
    pub fn padded(layout: Layout) -> Option<(Layout, usize)> {
        let align = layout.align().max(GRANULE);
        let offset = Self::FRONT.next_multiple_of(align);
        let size = offset.checked_add(layout.size().max(1).next_multiple_of(GRANULE) + FENCE)?;
        Some((Layout::from_size_align(size, align).ok()?, offset))
    }

    /// Makes a checked allocation of `size` bytes at `offset` in `start`.
    ///
    /// # Safety
    /// `start` must be a new allocation of the heap, and that and `offset` as [`padded`](Self::padded)
    /// gave them.
    pub unsafe fn adopt(
        &mut self,
        start: NonNull<u8>,
        offset: usize,
        size: usize,
        place: Place,
    ) -> NonNull<u8> {
        // SAFETY: The allocation has room for all this, and the newest record is ours.
        unsafe {
            let data = start.add(offset);
            let record = data.cast::<Record>().sub(1).as_ptr();
            record.write(Record {
                older: self.newest_live,
                newer: ptr::null_mut(),
                start: start.as_ptr(),
                size,
                allocated: place,
                freed: [0; _],
                seal: 0,
                fence: [FENCE_BYTE; _],
            });
            (*record).seal = (*record).seal(LIVE);
            data.add(size).write_bytes(FENCE_BYTE, FENCE);
            append(&mut self.oldest_live, &mut self.newest_live, record);
            data
        }
    }

    /// The size of a live allocation, which is checked first.
    ///
    /// # Safety
    /// The [`FRONT`](Self::FRONT) bytes before `pointer` must be readable.
    pub unsafe fn size_of(&self, pointer: NonNull<u8>) -> Result<usize, Misuse> {
        let record = pointer.cast::<Record>().as_ptr().wrapping_sub(1);
        if !record.is_aligned() {
            return Err(Misuse::foreign(pointer.addr().get()));
        }
        // SAFETY: The caller's promise.
        unsafe { Record::check(record, LIVE).map(|()| (*record).size) }
    }

    /// Frees an allocation, and gives `heap` those that have been kept for long enough.
    ///
    /// # Safety
    /// As for [`size_of`](Self::size_of). `heap` must be the one that all allocations came from.
    pub unsafe fn free(
        &mut self,
        heap: &mut Heap,
        pointer: NonNull<u8>,
        place: Place,
    ) -> Result<(), Misuse> {
        // SAFETY: The record is used only once it has been checked, and its neighbours are ours.
        unsafe {
            let record = pointer.cast::<Record>().as_ptr().wrapping_sub(1);
            let size = self
                .size_of(pointer)
                .map_err(|misuse| self.blame_an_overrun(misuse))?;
            let Record { older, newer, .. } = *record;
            *older
                .as_mut()
                .map_or(&mut self.oldest_live, |older| &mut older.newer) = newer;
            *newer
                .as_mut()
                .map_or(&mut self.newest_live, |newer| &mut newer.older) = older;
            ((*record).newer, (*record).freed) = (ptr::null_mut(), place);
            (*record).seal = (*record).seal(FREED);
            pointer.write_bytes(FREED_BYTE, size.min(FILLED));
            self.held += (*record).footprint();
            append(&mut self.oldest_freed, &mut self.newest_freed, record);
            self.release(heap, KEPT.min(heap.size() / 16))
        }
    }

    /// A record that is no longer whole may have been overwritten from the allocation below it.
    fn blame_an_overrun(&self, misuse: Misuse) -> Misuse {
        match misuse.fault {
            Fault::Foreign => self.verify().err().unwrap_or(misuse),
            _ => misuse,
        }
    }

    /// Gives freed allocations back to `heap`, oldest first, until at most `keep` bytes are left.
    ///
    /// # Safety
    /// `heap` must be the one that all allocations came from.
    pub unsafe fn release(&mut self, heap: &mut Heap, keep: usize) -> Result<(), Misuse> {
        while self.held > keep {
            let record = self.oldest_freed;
            // SAFETY: Bytes are held, so there is a record, and it is checked before it is trusted.
            unsafe {
                Record::check(record, FREED).map_err(|misuse| self.blame_an_overrun(misuse))?;
                self.oldest_freed = (*record).newer;
                if self.oldest_freed.is_null() {
                    self.newest_freed = ptr::null_mut();
                }
                self.held -= (*record).footprint();
                heap.free(NonNull::new_unchecked((*record).start));
            }
        }
        Ok(())
    }

    /// Checks every allocation that is live, or freed and still kept.
    pub fn verify(&self) -> Result<(), Misuse> {
        let mut lost = Ok(());
        for (mut record, state) in [(self.oldest_live, LIVE), (self.oldest_freed, FREED)] {
            let mut older = ptr::null_mut();
            while !record.is_null() {
                // SAFETY: The link is from a record that is whole. An overrun from below would have
                // passed over that record's link to the one before it first.
                unsafe {
                    match Record::check(record, state) {
                        Err(misuse) if misuse.fault != Fault::Foreign => return Err(misuse),
                        Ok(()) if state == FREED || (*record).older == older => {}
                        _ => {
                            lost = Err(Misuse::foreign(Record::data(record).addr()));
                            break;
                        }
                    }
                    (older, record) = (record, (*record).newer);
                }
            }
        }
        lost
    }

    /// The allocation that holds `address`, or else the one that is nearest to it.
    pub fn nearest(&self, address: usize) -> Option<Allocation> {
        let list = |oldest: *mut Record, state| {
            let whole = move |record: *mut Record| {
                // SAFETY: The link is ours, or from a record that is whole.
                unsafe { record.as_ref() }.filter(|it| it.seal == it.seal(state))
            };
            iter::successors(whole(oldest), move |record| whole(record.newer))
        };
        let start = |record: &Record| ptr::from_ref(record).addr() + Self::FRONT;
        let all = list(self.oldest_live, LIVE).chain(list(self.oldest_freed, FREED));
        let record = all.min_by_key(|record| {
            let start = start(record);
            address.abs_diff(address.clamp(start, start + record.size))
        })?;
        Some(Allocation {
            address: start(record),
            size: record.size,
            allocated: record.allocated,
            freed: record.freed,
        })
    }

    /// The bytes of freed allocations that the heap still counts as used.
    pub fn held(&self) -> usize {
        self.held
    }
}

/// # Safety
/// `newest` must be null or a record.
unsafe fn append(oldest: &mut *mut Record, newest: &mut *mut Record, record: *mut Record) {
    // SAFETY: The caller's promise.
    *unsafe { newest.as_mut() }.map_or(oldest, |newest| &mut newest.newer) = record;
    *newest = record;
}
