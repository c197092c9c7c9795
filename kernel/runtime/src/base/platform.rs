//! The machine, as its device tree describes it.

use landingpad_platform::Platform;
pub use landingpad_platform::{Node, Region, Tree};

use crate::base::cell::BootCell;
use crate::base::image;

static PLATFORM: BootCell<Platform<'static>> = BootCell::new();
static ENTRY_LEVEL: BootCell<u8> = BootCell::new();

/// Records what the boot found.
///
/// # Safety
///
/// Only the boot core may call this, once, before other cores or interrupts run.
#[inline(always)]
pub(crate) unsafe fn set(
    platform: Platform<'static>,
    entry_level: u8,
) -> &'static Platform<'static> {
    // SAFETY: Nothing has been set, so no reference exists, and nothing else is running.
    unsafe {
        ENTRY_LEVEL.set(entry_level);
        PLATFORM.set(platform)
    }
}

/// The platform, unless the boot failed before it was known.
pub(crate) fn try_get() -> Option<&'static Platform<'static>> {
    PLATFORM.get()
}

pub(crate) fn get() -> &'static Platform<'static> {
    // The boot reads the tree first. Every image has this, and a panic's message would add to each.
    try_get().unwrap_or_else(|| core::intrinsics::abort())
}

/// The device tree that the kernel booted with.
pub fn tree() -> Tree<'static> {
    get().tree
}

/// The board's name for people, if the tree has one.
pub fn model() -> Option<&'static str> {
    get().model
}

/// The ranges of RAM as the tree gives them, sorted by address.
pub fn memory() -> &'static [Region] {
    get().memory()
}

/// The ranges that the tree reserves, sorted by address. The heap keeps out of them.
pub fn reserved() -> &'static [Region] {
    get().reserved()
}

/// Where the bootloader put an initial RAM disk. The heap keeps out of it.
pub fn initrd() -> Option<Region> {
    get().initrd
}

/// The memory that this program occupies, with its bss, stacks and page tables.
pub fn image() -> Region {
    image::extent()
}

/// The `compatible` string and the address of the UART that the console drives. They are `"sbi"` and
/// zero for a RISC-V machine's firmware, and `""` and zero where there is only a screen.
pub fn console() -> (&'static str, u64) {
    (get().uart).map_or(("", 0), |uart| (uart.compatible, uart.base))
}

/// The exception level at which the bootloader entered the image: 1, 2 or 3.
pub fn entry_level() -> u8 {
    ENTRY_LEVEL.get().copied().unwrap_or(1)
}
