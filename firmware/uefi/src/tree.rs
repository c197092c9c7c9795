//! The card's device tree, with the changes that the firmware would have made to its own.

use alloc::format;
use alloc::string::String;

use landingpad_platform::Tree;
use landingpad_platform::uefi::card::TREE;
use r_efi::efi::{Guid, Status};

use crate::files::File;
use crate::firmware::{Firmware, Pages, check};

/// U-Boot's `EFI_DT_FIXUP_PROTOCOL`, which `r-efi` lacks.
#[repr(C)]
struct Fixup {
    revision: u64,
    fixup: unsafe extern "efiapi" fn(*mut Self, *mut u8, *mut usize, u32) -> Status,
}

const FIXUP: Guid = Guid::from_fields(
    0xe617_d64c,
    0xfe08,
    0x46da,
    0xf4,
    0xdc,
    &[0xbb, 0xd5, 0x87, 0x0c, 0x73, 0x00],
);
/// The flags that ask for the changes, and for the tree's reservations to be set aside.
const APPLY_AND_RESERVE: u32 = 1 | 2;
/// Room for the changes. U-Boot asks for 12 KiB.
const ROOM: usize = 64 << 10;

/// `None` if the card has no tree.
pub fn of_card(firmware: Firmware) -> Result<Option<Pages>, String> {
    let Some(file) = File::open(firmware, TREE)? else {
        return Ok(None);
    };
    let size = file.size()?;
    let mut pages = Pages::new(firmware, size + ROOM)?;
    file.read(&mut pages[..size])?;
    Tree::new(&pages[..size]).map_err(|error| format!("{TREE}: {error}"))?;
    if let Some(it) = firmware.protocols::<Fixup>(FIXUP).first() {
        let (mut size, start) = (pages.len(), pages.as_mut_ptr());
        // SAFETY: That is the protocol's type, and the pages hold a sound tree and that many bytes.
        let status =
            unsafe { (it.as_ref().fixup)(it.as_ptr(), start, &mut size, APPLY_AND_RESERVE) };
        check(status, format_args!("adapt {TREE}"))?;
    }
    Ok(Some(pages))
}
