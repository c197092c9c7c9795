//! The Itanium unwinding ABI, on the table that `landingpad build` puts in the image.
//!
//! Nothing here locks, allocates or remembers, so a throw costs the same each time, on any core
//! and in any handler. The stack is trusted: where it is corrupt, a throw faults and that is
//! reported. An interrupt frame is the end of the stack for everything but a backtrace.

mod abi;
mod general;
mod throw;

use core::{ptr, slice};

use landingpad_linker::BUILD_ID;
use landingpad_unwind::{Sites, Table, Unusable};

use crate::sync::BootCell;
use crate::{fatal, image};

unsafe extern "C" {
    static __GNU_EH_FRAME_HDR: u32;
    static __bss_start: u32;
}

static SITES: BootCell<Sites<'static>> = BootCell::new();

/// The table, whichever build it is for.
#[inline]
pub fn table() -> Result<Table<'static>, Unusable> {
    let start = (&raw const __GNU_EH_FRAME_HDR).expose_provenance();
    let words = ((&raw const __bss_start).addr() - start) / size_of::<u32>();
    // SAFETY: The linker script leaves this room for the table, aligned and mapped read-only.
    Table::new(unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(start), words) })
}

/// Checks the table, so that a throw need not.
///
/// # Safety
///
/// Only the boot core may call this, once, before anything throws.
pub unsafe fn init() {
    let sites = table().and_then(|table| {
        table.check_build(&image::header()[BUILD_ID])?;
        table.sites().ok_or(Unusable::Missing)
    });
    let problem = match sites {
        Ok(sites) => {
            // SAFETY: Nothing else runs yet.
            unsafe { SITES.set(sites) };
            return;
        }
        Err(Unusable::Missing) => "missing",
        Err(Unusable::Stale | Unusable::Version(_)) => "from another build",
    };
    fatal::cannot_boot(format_args!(
        "the unwind table is {problem}: make the image from the ELF with `landingpad build`"
    ))
}

/// Where the image starts. The table's addresses count from there.
#[inline(always)]
fn base() -> u64 {
    image::code().start as u64
}

#[inline(always)]
fn read(address: u64) -> u64 {
    // SAFETY: The table says that a live frame saved a register here.
    unsafe { crate::arch::cpu::peek(address as usize) as u64 }
}
