//! From the firmware's call to Rust, and what the language needs in place of a runtime.

use core::ops::Range;
use core::panic::PanicInfo;
use core::{ptr, slice};

use r_efi::efi::{Handle, Status, SystemTable};

use crate::boot;
use crate::firmware::Firmware;

unsafe extern "C" {
    static __text_start: u8;
    static __text_end: u8;
    static __rela_start: [usize; 3];
    static __rela_end: [usize; 3];
    static __end: u8;
}

/// The page of headers, which the linker script leaves before the code.
const HEADERS: usize = 4096;

/// This program's code.
fn code() -> Range<usize> {
    (&raw const __text_start).expose_provenance()..(&raw const __text_end).expose_provenance()
}

/// The application's entry point.
///
/// # Safety
///
/// The firmware must have loaded the whole file, and passes its own two values.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".text.uefi_start")]
unsafe extern "efiapi" fn uefi_start(handle: Handle, system: *mut SystemTable) -> Status {
    let base = code().start - HEADERS;
    let mut next = &raw const __rela_start;
    // SAFETY: The script gathers the relocations there. In a static link, each adds the base to a
    // word of the writable section. Nothing has read such a word yet.
    unsafe {
        while next < &raw const __rela_end {
            let [offset, _, addend] = next.read();
            ptr::with_exposed_provenance_mut::<usize>(base + offset).write_volatile(base + addend);
            next = next.add(1);
        }
        run(Firmware::new(handle, system), base)
    }
}

/// Not inlined, so that no pointer is loaded before it is relocated.
#[inline(never)]
fn run(firmware: Firmware, base: usize) -> Status {
    let end = (&raw const __end).expose_provenance();
    let size = (base + firmware.loaded().image_size as usize).saturating_sub(end);
    // SAFETY: The firmware has loaded the file up to there, and nothing writes to that section.
    let behind = unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(end), size) };
    let Err(reason) = boot::boot(firmware, behind, code());
    firmware.give_up(format_args!("{reason}"));
    Status::LOAD_ERROR
}

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    let firmware = Firmware::current();
    firmware.give_up(format_args!("{}", info.message()));
    firmware.exit(Status::ABORTED)
}

// `core` and `alloc` are built to unwind, and name these two. No panic here gets that far.
#[lang = "eh_personality"]
extern "C" fn personality() {}

#[unsafe(no_mangle)]
extern "C" fn _Unwind_Resume() -> ! {
    Firmware::current().exit(Status::ABORTED)
}
