//! The pure half of the boot, on the host. Trees are compiled with `dtc`.
//!
//! The trees in `../cases` are compared with their answers by the tests of `landingpad inspect`.

mod autostart;
mod bcm2712;
mod cores;
mod damage;
mod designware;
mod discovery;
mod framebuffer;
mod harts;
mod interrupts;
mod memory;
mod nodes;
mod ns16550;
mod paging;
mod rp1;
mod support;
mod syndrome;
mod uarts;
#[cfg(feature = "alloc")]
mod uefi;
mod vendors;
mod watchdog;
