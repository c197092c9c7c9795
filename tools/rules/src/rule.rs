//! Each rule, in the words of its report.

/// A mistake that an emulator forgives.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    /// What the program did.
    pub mistake: &'static str,
    /// What follows from it, after the words "On a board".
    pub effect: &'static str,
    /// What happened at the place where it shows, and at the place behind it.
    pub places: [&'static str; 2],
    /// What to do about it.
    pub cure: &'static str,
}

macro_rules! rules {
    ($($name:ident $places:tt $mistake:literal $effect:literal $cure:literal)*) => {$(
        #[doc = $mistake]
        pub const $name: &Rule =
            &Rule { mistake: $mistake, effect: $effect, places: $places, cure: $cure };
    )*};
}

rules! {
    ATOMIC ["accessed", ""]
    "an atomic operation on memory that is not cached"
    "it may fault, or never succeed"
    "use plain loads and stores there, or cached memory with the MMU and the caches on"

    UNALIGNED ["accessed", ""]
    "an unaligned access to Device memory"
    "it faults"
    "use aligned, volatile accesses, or map memory that holds no registers as write-combining"

    CODE_DIRTY ["run", "written"]
    "code runs that is still in the data cache"
    "the core fetches the old bytes"
    "call `__builtin___clear_cache`, or use `dc cvau`, `dsb ish`, `ic ivau`, `dsb ish` and `isb`"

    CODE_STALE ["run", "written"]
    "new code runs with no invalidation of the instruction cache"
    "the core may run what was there before"
    "after the clean and its `dsb ish`, use `ic ivau`, `dsb ish` and `isb`"

    CODE_PREFETCHED ["run", "written"]
    "new code runs with no `isb`"
    "the core may have fetched the old instructions already"
    "use `isb` on each core that will run it, after the invalidation and its `dsb`"

    CODE_UNFENCED ["run", "written"]
    "new code runs with no `fence.i`"
    "the hart may run what was there before"
    "use `fence.i` after the stores, on each hart that will run it"

    UNKNOWN_CODE ["turned on", ""]
    "the MMU goes on before the instruction cache is emptied"
    "that cache may hold what earlier software left"
    "first use `ic iallu`, `dsb nsh` and `isb` (on RISC-V, `fence.i`)"

    UNKNOWN_TLB ["turned on", ""]
    "the MMU goes on before the TLB is emptied"
    "the TLB may hold mappings that earlier software left"
    "first use `tlbi vmalle1`, `dsb nsh` and `isb` (on RISC-V, `sfence.vma`)"

    UNKNOWN_LINE ["stored", ""]
    "a store with the caches off, to memory that they may hold"
    "a line that earlier software left may later be written over it"
    "first invalidate the range, with `dc ivac` and `dsb sy`"

    DIRTY_READ ["read", "stored"]
    "an uncached read of bytes that are still in the cache"
    "it gets what memory held before the store"
    "clean them after the store, with `dma::clean` or `landingpad_cache_clean`"

    DIRTY_STORE ["stored", "cached store"]
    "an uncached store to a line that is dirty in the cache"
    "the line is later written over it"
    "first clean the range, with `dma::clean` or `landingpad_cache_clean`"

    STALE_READ ["read", "written"]
    "a cached read of bytes that were written past the cache"
    "it may get an old copy"
    "once they are written, drop them with `dma::invalidate` or `landingpad_cache_invalidate`"

    SHARED_LINE ["cached store", "written"]
    "a cache line holds both a new store and bytes that were written past the cache"
    "one of the two is lost"
    "give the buffer lines of its own, by aligning both of its ends to 128 bytes"

    LENT_DIRTY ["given", "stored"]
    "a device is given bytes that are still in the cache"
    "it reads what memory held before, and what it writes may be overwritten"
    "first clean them, with `dma::clean` or `landingpad_cache_clean`, or use `dma::Buffer`"

    DOORBELL ["told", "stored"]
    "a device is told of stores with no barrier after them"
    "it may look before they have arrived"
    "put `dma::barrier` or `landingpad_dma_barrier` between the two"

    STALE_MAPPING ["used", "changed"]
    "a mapping has changed with no invalidation of the TLB"
    "a core may go on with the old one"
    "after the change use `dsb ishst`, `tlbi`, `dsb ish` and `isb` (on RISC-V, `sfence.vma` on each hart)"

    NO_BREAK ["mapped", "taken away"]
    "a mapping is replaced with no break before the make"
    "the TLB may hold both, and then abort or mix them"
    "clear the entry, use `dsb ishst`, `tlbi` and `dsb ish`, and only then store the new one"

    NEW_MAPPING ["used", "mapped"]
    "a new mapping is used with no `dsb` and `isb`"
    "the access may fault"
    "use `dsb ishst` and `isb` after storing the entry"

    NO_DSB ["relied on", "begun"]
    "maintenance is relied on before a `dsb` has completed it"
    "it may not have happened yet"
    "put a `dsb` after each step: the store to a page table, `dc`, `ic` and `tlbi`"

    NO_ISB ["relied on", "set"]
    "a setting of the MMU is relied on with no `isb`"
    "the old setting may still hold"
    "put an `isb` after the `msr`"

    ENTRY_DIRTY ["", ""]
    "the UEFI entry starts the Image with bytes that may be only in the data cache"
    "the Image finds old bytes in itself, in its tree, or in the code that starts it"
    "after the last store and the last call of the firmware, use `dc civac` on them, and `dsb sy`"

    ENTRY_STALE ["", ""]
    "the UEFI entry starts the Image with no invalidation of the instruction cache"
    "the core may run what was there before"
    "after the clean and its `dsb sy`, use `ic iallu`, `dsb sy` and `isb` (on RISC-V, `fence.i`)"

    ENTRY_MAPPED ["", ""]
    "the UEFI entry starts the Image with the firmware's MMU on"
    "the Image faults, or loses what it stores"
    "turn the MMU off first"

    UNFOLLOWED ["accessed", ""]
    "the page tables cannot be followed, so this access is not checked"
    "that is no mistake"
    "map the tables at their own physical addresses, or run without --strict"
}
