//! `mmap`. A mapping is a block of the heap, so it is all there at once, and no protection is enforced.

use core::alloc::Layout;
use core::ffi::c_int;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::ptr::{self, NonNull};
use core::slice;

use landingpad_files::Result;
use landingpad_files::errno::{EACCES, EEXIST, EINVAL, ENODEV, ENOMEM, ENOSYS};
use landingpad_files::linux::*;

use super::pthread::word::Guarded;
use super::route::{self, Arguments, calls};
use crate::arch::PAGE_SIZE;
use crate::system;

/// What is asked of whoever keeps a mapping in step with a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notice {
    Synchronise,
    BecomesWritable,
    /// Its memory is about to be freed.
    Ends,
}

/// Hears of the mapping that starts at an address.
pub type Keeper = fn(usize, Notice) -> Result<()>;

/// The record of a mapping. It follows the pages, and is followed by a count for each of them: how often
/// that is mapped. It is not allocated apart, since the program's allocator may be what is calling.
struct Block {
    next: Link,
    start: usize,
    pages: usize,
    is_anonymous: bool,
    keeper: Option<Keeper>,
}

struct Link(Option<&'static mut Block>);

static BLOCKS: Guarded<Link> = Guarded::new(Link(None));

impl Block {
    fn counts(&mut self) -> &mut [u16] {
        let start = self.start + self.pages * PAGE_SIZE + size_of::<Self>();
        // SAFETY: `map` has put them there, and only this reaches them.
        unsafe { slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(start), self.pages) }
    }

    /// The counts of its pages among `addresses`.
    fn counts_in(&mut self, addresses: &Range<usize>) -> &mut [u16] {
        let [first, end] = [addresses.start, addresses.end]
            .map(|address| (address.saturating_sub(self.start) / PAGE_SIZE).min(self.pages));
        &mut self.counts()[first..end]
    }
}

fn pages(address: usize, len: usize) -> Result<Range<usize>> {
    let end = (address.checked_add(len)).and_then(|end| end.checked_next_multiple_of(PAGE_SIZE));
    end.filter(|_| address.is_multiple_of(PAGE_SIZE))
        .map(|end| address..end)
        .ok_or(EINVAL)
}

/// Runs `work` on the one mapping that has all of `addresses`.
fn with_block<R>(addresses: &Range<usize>, work: impl FnOnce(&mut Block) -> R) -> Result<R> {
    let mut link = &mut *BLOCKS.lock();
    while let Some(block) = &mut link.0 {
        if block.start <= addresses.start && addresses.end <= block.start + block.pages * PAGE_SIZE
        {
            return Ok(work(block));
        }
        link = &mut block.next;
    }
    Err(ENOMEM)
}

/// Maps `len` bytes of zeros. A mapping of a file says who keeps it in step, if anybody does.
pub fn map(len: usize, of_file: Option<Option<Keeper>>) -> Result<usize> {
    let size = pages(0, len).or(Err(ENOMEM))?.end;
    let pages = Some(size / PAGE_SIZE)
        .filter(|&pages| pages != 0)
        .ok_or(EINVAL)?;
    let layout = Layout::from_size_align(
        size.saturating_add(size_of::<Block>() + 2 * pages),
        PAGE_SIZE,
    );
    let memory = layout.ok().and_then(system::allocate).ok_or(ENOMEM)?;
    let start = memory.expose_provenance().get();
    // SAFETY: The memory is new, and has room for the pages, and then for the record and the counts.
    let block = unsafe {
        memory.write_bytes(0, size);
        memory.add(size).cast::<MaybeUninit<Block>>().as_mut()
    };
    let first = &mut *BLOCKS.lock();
    let block = block.write(Block {
        next: Link(first.0.take()),
        start,
        pages,
        is_anonymous: of_file.is_none(),
        keeper: of_file.flatten(),
    });
    block.counts().fill(1);
    first.0 = Some(block);
    Ok(start)
}

/// Maps pages of a mapping once more, at the addresses that they have.
pub fn map_again(address: usize, len: usize) -> Result<usize> {
    let addresses = pages(address, len)?;
    with_block(&addresses, |block| {
        let counts = block.counts_in(&addresses);
        if counts.contains(&u16::MAX) {
            return Err(ENOMEM);
        }
        counts.iter_mut().for_each(|count| *count += 1);
        Ok(address)
    })?
}

/// Takes the first mapping that has no page left out of the list.
fn take_unused() -> Option<&'static mut Block> {
    let mut link = &mut *BLOCKS.lock();
    while link.0.as_mut()?.counts().iter().any(|&count| count != 0) {
        link = &mut link.0.as_mut()?.next;
    }
    let block = link.0.take()?;
    link.0 = block.next.0.take();
    Some(block)
}

/// A mapping's memory is freed with the last of its pages.
pub fn unmap(address: usize, len: usize) -> Result<usize> {
    let addresses = Some(pages(address, len)?)
        .filter(|it| !it.is_empty())
        .ok_or(EINVAL)?;
    {
        let mut link = &mut *BLOCKS.lock();
        while let Some(block) = &mut link.0 {
            (block.counts_in(&addresses).iter_mut())
                .for_each(|count| *count = count.saturating_sub(1));
            link = &mut block.next;
        }
    }
    while let Some(&mut Block { start, keeper, .. }) = take_unused() {
        // As on Linux, only `msync` tells of a failure to write.
        _ = keeper.map(|keeper| keeper(start, Notice::Ends));
        // SAFETY: `map` has allocated it, and the program has given all of it up.
        unsafe {
            system::deallocate(NonNull::new_unchecked(ptr::with_exposed_provenance_mut(
                start,
            )))
        };
    }
    Ok(0)
}

/// Fills anonymous pages with zeros, as if they were new.
fn renew(addresses: &Range<usize>) -> Result<usize> {
    with_block(addresses, |block| {
        if block.is_anonymous {
            (block.counts_in(addresses).iter_mut()).for_each(|count| *count = 1);
            // SAFETY: They are the program's, which has asked for this.
            unsafe {
                ptr::with_exposed_provenance_mut::<u8>(addresses.start)
                    .write_bytes(0, addresses.len())
            };
        }
        block.is_anonymous.then_some(addresses.start).ok_or(EINVAL)
    })?
}

fn tell(addresses: &Range<usize>, notice: Notice) -> Result<usize> {
    let (start, keeper) = with_block(addresses, |block| (block.start, block.keeper))?;
    keeper
        .map_or(Ok(()), |keeper| keeper(start, notice))
        .map(|()| 0)
}

fn remap(old: &Range<usize>, len: usize, flags: u32) -> Result<usize> {
    let (kept, is_anonymous) = (
        pages(old.start, len)?,
        with_block(old, |block| block.is_anonymous)?,
    );
    if flags & !MREMAP_MAYMOVE != 0 || kept.is_empty() {
        return Err(EINVAL);
    } else if kept.end <= old.end {
        _ = unmap(kept.end, old.end - kept.end);
        return Ok(old.start);
    } else if flags == 0 || !is_anonymous {
        return Err(ENOMEM);
    }
    let new = map(len, None)?;
    let [from, to] = [old.start, new].map(ptr::with_exposed_provenance_mut::<u8>);
    // SAFETY: Both are mappings, and the new one is longer.
    unsafe { to.copy_from_nonoverlapping(from, old.len()) };
    unmap(old.start, old.len()).map(|_| new)
}

/// # Safety
///
/// As for a [`route::Call`].
#[inline]
#[allow(non_upper_case_globals, reason = "these are Linux's names")]
pub unsafe fn call(number: u32, all: &Arguments) -> Result<usize> {
    let ([address, len, ..], value, flags) = (*all, all[2] as u32, all[3] as u32);
    let addresses = || pages(address, len);
    match number {
        // The heap is never executable.
        __NR_mmap | __NR_mprotect if value & PROT_EXEC != 0 => Err(EACCES),
        __NR_mmap if flags & (MAP_SHARED | MAP_PRIVATE) == 0 => Err(EINVAL),
        __NR_mmap if flags & MAP_FIXED_NOREPLACE != 0 => Err(EEXIST),
        __NR_mmap => match (flags & MAP_ANONYMOUS != 0, flags & MAP_FIXED != 0) {
            (true, false) => map(len, None),
            (true, true) => renew(&addresses()?),
            (false, false) => {
                // SAFETY: The contract is the same.
                unsafe { route::to_files(route::MAP_FILE, all) }.unwrap_or(Err(ENODEV))
            }
            (false, true) => Err(EINVAL),
        },
        __NR_munmap => unmap(address, len),
        __NR_mremap => remap(&addresses()?, all[2], flags),
        __NR_msync => tell(&addresses()?, Notice::Synchronise),
        __NR_mprotect if value & PROT_WRITE != 0 => tell(&addresses()?, Notice::BecomesWritable),
        __NR_mprotect => with_block(&addresses()?, |_| 0),
        __NR_madvise if value == MADV_DONTNEED => addresses().map(|it| renew(&it)).map(|_| 0),
        __NR_madvise => addresses().map(|_| 0),
        _ => Err(ENOSYS),
    }
}

calls! { call;
    fn mmap | mmap64(address, len, rights, flags, descriptor, offset) = __NR_mmap(address, len, rights, flags, descriptor, offset);
    fn munmap(address, len) = __NR_munmap(address, len);
    fn mremap(address, len, new_len, flags) = __NR_mremap(address, len, new_len, flags);
    fn msync(address, len) = __NR_msync(address, len);
    fn mprotect(address, len, rights) = __NR_mprotect(address, len, rights);
    fn madvise(address, len, advice) = __NR_madvise(address, len, advice);
}

forward! {
    // Nothing is ever paged out.
    fn mlock | munlock | mlockall | munlockall | posix_madvise() -> c_int = 0;
}
