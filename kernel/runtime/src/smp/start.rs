//! Starting a core: its stacks and thread-locals, then PSCI or a spin table.

use alloc::alloc::{Layout, alloc, dealloc};
use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::time::Duration;

use landingpad_platform::cores::Start;
use landingpad_platform::{Mapping, PAGE_SIZE, Region, WINDOW};

use super::caches::Caches;
use super::{Error, end, wait_for};
use crate::arch::secondary;
use crate::cores::Peer;
use crate::drivers::power;
use crate::per_core::{self, Core, STACK_GUARD, Stack};
use crate::time::Instant;
use crate::{console, heap, irq, memory, platform, tls};

/// Silicon needs a millisecond. An emulator on a busy host can need seconds.
pub const PATIENCE: Duration = Duration::from_secs(5);

/// PSCI's answer while an earlier `CPU_ON` is still under way.
const ON_PENDING: i32 = -5;

/// Starts a core that the caller has claimed, unless it is running.
pub fn ensure(core: usize, peer: &Peer) -> Result<(), Error> {
    let is_started = &mut || peer.work.is_started.load(SeqCst);
    if is_started() {
        return Ok(());
    }
    match peer.cpu.start {
        Start::Unusable(method) => return Err(Error::Unsupported(core, method)),
        Start::Psci(conduit, function) => {
            prepare(core, peer)?;
            let arguments = [peer.cpu.affinity, secondary::entry(), 0];
            // SAFETY: The core will run our own entry, for which all is prepared.
            let answer =
                unsafe { power::psci(conduit, platform::entry_level(), function, arguments) };
            match answer.ok_or(Error::Unsupported(core, "psci"))? as i32 {
                0 | ON_PENDING => {}
                code => return Err(Error::Refused(core, code)),
            }
        }
        Start::SpinTable(address) => {
            let word = release_word(address).ok_or(Error::Unsupported(core, "spin-table"))?;
            prepare(core, peer)?;
            secondary::publish(word, secondary::entry());
        }
    }
    wait_for(core, Instant::now() + PATIENCE, is_started)
        .then_some(())
        .ok_or(Error::TimedOut(core))
}

/// Gives a core its memory, once. That is never taken back, since the core may yet come for it.
fn prepare(core: usize, peer: &Peer) -> Result<(), Error> {
    if peer.work.is_prepared.load(Relaxed) {
        return Ok(());
    }
    irq::prepare();
    end::prepare();
    console::share();
    // SAFETY: No core starts without coming this way.
    unsafe { heap::set_front(&Caches) };
    let this = per_core::this();
    let [stack, fault_stack] =
        stacks([this.stack.size(), this.fault_stack.size()]).ok_or(Error::OutOfMemory(core))?;
    let tls = tls::allocate().ok_or(Error::OutOfMemory(core))?;
    let record = Core::new(core, stack, fault_stack);
    // SAFETY: The stacks and the storage are new, and are never freed.
    unsafe { secondary::prepare(peer.cpu.affinity, record, tls.as_ptr()) };
    peer.work.is_prepared.store(true, Relaxed);
    Ok(())
}

/// Stacks from the heap, which has no gaps, each mapped again with a guard below it.
fn stacks(sizes: [usize; 2]) -> Option<[Stack; 2]> {
    let layout = Layout::from_size_align(sizes.iter().sum(), PAGE_SIZE as usize).ok()?;
    // SAFETY: Stacks are not empty.
    let block = NonNull::new(unsafe { alloc(layout) })?.as_ptr();
    let stack = |offset: usize, size: usize| {
        let physical = Region::new((block.expose_provenance() + offset) as u64, size as u64);
        let bottom = alias(physical, Mapping::Data)?;
        Some(Stack {
            bottom,
            top: bottom.wrapping_add(size),
        })
    };
    let both = stack(0, sizes[0]).zip(stack(sizes[0], sizes[1]));
    if both.is_none() {
        // SAFETY: The block is ours, and an alias that was made of it will never be used.
        unsafe { dealloc(block, layout) };
    }
    both.map(Into::into)
}

/// The word that a parked core watches. A Pi's is in page 0, which the identity map leaves out.
fn release_word(address: u64) -> Option<&'static AtomicU64> {
    let mut ram = platform::memory().iter().chain(platform::reserved());
    let mapping = match ram.any(|range| range.contains(address)) {
        true => Mapping::Data,
        false => Mapping::Device,
    };
    let offset = address % PAGE_SIZE;
    let page = alias(Region::new(address - offset, PAGE_SIZE), mapping)?;
    // SAFETY: The tree gives this aligned word to whoever starts the core, and it stays mapped.
    Some(unsafe { AtomicU64::from_ptr(page.add(offset as usize).cast()) })
}

/// Maps whole pages at a new address, with nothing mapped just below.
fn alias(physical: Region, mapping: Mapping) -> Option<*mut u8> {
    static NEXT: AtomicU64 = AtomicU64::new(WINDOW.start);
    let guard = STACK_GUARD as u64;
    let address = NEXT.fetch_add(guard + physical.size, Relaxed) + guard;
    memory::with_tables(|tables| tables.map(address, physical, mapping)).ok()?;
    Some(ptr::with_exposed_provenance_mut(address as usize))
}
