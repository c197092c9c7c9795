//! The boot, as a straight line.
//!
//! The entry code in `arch` has reached the kernel's privilege level, turned FP on, set the vectors,
//! relocated the image and cleared bss. It calls [`before_mmu`] on the fault stack, then
//! [`after_mmu`] on the main one.

use core::{ptr, slice};

use landingpad_platform::watchdog::Block;
use landingpad_platform::{Platform, Region, Tree};

use crate::arch::{TREE_REGISTER, cpu};
use crate::base::upcalls::upcall;
use crate::base::{image, platform};
use crate::drivers::power;
use crate::memory::{heap, stack, tables, tls};
use crate::report::{console, end};

unsafe extern "C-unwind" {
    /// `main`, or in a test binary the harness. It returns the exit status.
    safe fn __landingpad_program() -> u8;
}

upcall! {
    extern "C-unwind" fn landingpad_before_mmu(tree_address: usize, entry_level: u8) {
        before_mmu(tree_address, entry_level);
    }
}

upcall! {
    extern "C-unwind" fn landingpad_after_mmu() -> ! {
        after_mmu()
    }
}

/// Reads the tree, finds the console, and turns on the MMU and the caches.
///
/// Until the last step all memory is Device memory: an unaligned access faults, and an atomic
/// read-modify-write may never succeed. Nothing that this calls may take a lock or allocate.
#[inline(always)]
fn before_mmu(tree_address: usize, entry_level: u8) {
    let mut platform = Platform::discover(read_tree(tree_address));
    console::use_discovered_uart(&mut platform);
    // SAFETY: This is the boot core, before anything has asked for the platform.
    let platform = unsafe { platform::set(platform, entry_level) };
    if let Some(block) = power::pi_block() {
        // Some firmware leaves the watchdog running, with about 16 seconds to go.
        block.disarm();
    }
    if let Err(defect) = platform.check() {
        end::cannot_boot(format_args!("{defect}"));
    }
    if let Err(lack) = cpu::configure(platform.tree) {
        end::cannot_boot(format_args!("{lack}"));
    }
    // SAFETY: The MMU is off, and nothing has been stored outside the image.
    if let Err(error) = unsafe { tables::enable(platform) } {
        end::cannot_boot(format_args!("{error}"));
    }
    if stack::widen_gaps().is_none() {
        end::cannot_boot(format_args!("cannot map the stack: the limit is 4 GiB"));
    }
}

/// Brings up the rest, runs the program, and exits.
#[inline(always)]
fn after_mmu() -> ! {
    console::event(format_args!("{}", landingpad_wire::event::BOOT));
    cpu::unmask_bus_errors();
    #[cfg(not(any(feature = "unwinder-dwarf", feature = "unwinder-libgcc")))]
    // SAFETY: This is the boot core, and nothing has thrown yet.
    unsafe {
        crate::unwind::table::init()
    };
    // SAFETY: This is the only call, and nothing else uses the RAM that the platform leaves free.
    unsafe { heap::init(tables::usable(platform::get())) };
    #[cfg(heap_checks)]
    if let Some(watcher) = crate::memory::watcher::get() {
        (watcher.start)();
    }
    init_tls();
    cfg_select! {
        feature = "std" => crate::ffi::start::run(),
        _ => {
            for constructor in image::constructors() {
                constructor();
            }
            end::exit(__landingpad_program())
        }
    }
}

/// Gives the boot core its thread-locals, from the heap.
#[inline(never)]
fn init_tls() {
    let Some(block) = tls::allocate() else {
        end::cannot_boot(format_args!(
            "no free memory for {} bytes of thread-local storage",
            tls::size()
        ));
    };
    // SAFETY: The block is new and never freed, and this function uses no thread-local.
    unsafe { cpu::set_thread_pointer(block.as_ptr()) };
}

/// The tree that the loader passed.
fn read_tree(address: usize) -> Tree<'static> {
    // QEMU passes 0 to an ELF, and 0x100, an ATAG list, on a Pi without `-dtb`.
    if address < 4096 {
        end::cannot_boot(format_args!(
            "no device tree: {TREE_REGISTER} is {address:#x}"
        ));
    }
    if image::extent().contains(address as u64) {
        let image: Region = image::extent();
        end::cannot_boot(format_args!(
            "the device tree at {address:#x} lies in the image's memory, {image}"
        ));
    }
    // SAFETY: The boot protocol promises a tree here, and nothing ever writes to it. If the promise
    // is broken and no memory is there, the read faults, and that is reported.
    let bytes =
        |size| unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address), size) };
    match Tree::total_size(bytes(Tree::HEADER_SIZE)).and_then(|size| Tree::new(bytes(size))) {
        Ok(tree) => tree,
        Err(error) => end::cannot_boot(format_args!("bad device tree at {address:#x}: {error}")),
    }
}
