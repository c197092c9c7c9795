//! From UEFI's state to that of Linux's `Documentation/arch/riscv/boot.rst`.

use alloc::string::String;
use core::arch::asm;
use core::ops::Range;

use landingpad_platform::Tree;
use r_efi::efi::{Guid, Status};

use crate::firmware::Firmware;

/// `RISCV_EFI_BOOT_PROTOCOL`, which `r-efi` lacks.
#[repr(C)]
struct Boot {
    revision: u64,
    get_boot_hart_id: unsafe extern "efiapi" fn(*mut Self, *mut usize) -> Status,
}

const BOOT: Guid = Guid::from_fields(
    0xccd1_5fec,
    0x6f73,
    0x4eec,
    0x83,
    0x95,
    &[0x3e, 0x69, 0xe4, 0xb9, 0x40, 0xbf],
);

/// The hart that this runs on. Firmware from before the protocol names it in the tree.
pub fn boot_core(firmware: Firmware, tree: Tree<'_>) -> Result<usize, String> {
    let by_protocol = firmware.protocols::<Boot>(BOOT).first().and_then(|boot| {
        let mut hart = 0;
        // SAFETY: That is the protocol's type, and the pointer is to a local.
        let status = unsafe { (boot.as_ref().get_boot_hart_id)(boot.as_ptr(), &mut hart) };
        (!status.is_error()).then_some(hart)
    });
    let by_tree = || Some(tree.node("/chosen")?.u32("boot-hartid")? as usize);
    (by_protocol.or_else(by_tree)).ok_or("the firmware does not say which hart it runs on".into())
}

/// Jumps to `image` on `hart`, with interrupts and paging off. The caches are coherent.
///
/// # Safety
///
/// The boot services must have ended, and this code must be mapped to itself.
pub unsafe fn start(image: Range<usize>, tree: Range<usize>, _: [Range<usize>; 2], hart: usize) -> ! {
    // SAFETY: This code runs on when paging goes off.
    unsafe {
        asm!(
            "csrw sie, zero",
            "csrci sstatus, 2",
            "csrw satp, zero",
            "sfence.vma",
            "fence.i", // Fetches see the Image that has been stored.
            "jr a2",
            in("a0") hart,
            in("a1") tree.start,
            in("a2") image.start,
            options(noreturn),
        )
    }
}
