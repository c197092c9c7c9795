//! The boot services, as safe calls.
//!
//! The firmware is trusted to keep to the specification. Nothing here may be used once
//! [`MemoryMap::exit_boot_services`] has succeeded.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::alloc::{GlobalAlloc, Layout};
use core::ffi::c_void;
use core::fmt::{self, Write};
use core::ops::{Deref, DerefMut};
use core::ptr::{self, NonNull, null_mut};
use core::slice;
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use landingpad_platform::uefi::{self, Framebuffer};
use landingpad_platform::{PAGE_SIZE, Region, Tree, TreeError};
use r_efi::efi::{self, BootServices, Guid, Handle, Status, SystemTable};
use r_efi::protocols::{graphics_output as graphics, loaded_image, shell_parameters};

static HANDLE: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static SYSTEM: AtomicPtr<SystemTable> = AtomicPtr::new(null_mut());

/// How long a reason for failing stays on a screen before the firmware's menu covers it.
const READING_TIME_US: usize = 3_000_000;

/// The firmware that has started this program.
#[derive(Clone, Copy)]
pub struct Firmware(());

/// An error, unless `status` says that the firmware could do `what`.
pub fn check(status: Status, what: fmt::Arguments<'_>) -> Result<(), String> {
    match status.is_error() {
        true => Err(format!(
            "the firmware cannot {what}: UEFI error {}",
            status.as_usize() & 0xffff
        )),
        false => Ok(()),
    }
}

impl Firmware {
    /// # Safety
    ///
    /// The two values must be those that the entry point was given, and nothing may run before this.
    pub unsafe fn new(handle: Handle, system: *mut SystemTable) -> Self {
        HANDLE.store(handle, Relaxed);
        SYSTEM.store(system, Relaxed);
        Self(())
    }

    /// The same, for code that is given no arguments.
    pub fn current() -> Self {
        Self(())
    }

    fn system(self) -> &'static SystemTable {
        // SAFETY: The promise of `new`.
        unsafe { &*SYSTEM.load(Relaxed) }
    }

    pub fn services(self) -> &'static BootServices {
        // SAFETY: The table has them until they are ended.
        unsafe { &*self.system().boot_services }
    }

    /// The protocol of `handle` that has this `guid`. Its type must be `T` for it to be used.
    pub fn protocol<T>(self, handle: Handle, mut guid: Guid) -> Option<NonNull<T>> {
        let mut found = null_mut();
        // SAFETY: The firmware checks the handle, and the pointers are to locals.
        let status = unsafe { (self.services().handle_protocol)(handle, &mut guid, &mut found) };
        NonNull::new(found.cast()).filter(|_| !status.is_error())
    }

    /// The same, of every handle that has it.
    pub fn protocols<T>(self, mut guid: Guid) -> Vec<NonNull<T>> {
        let (mut count, mut handles, services) = (0, null_mut(), self.services());
        let locate = services.locate_handle_buffer;
        // SAFETY: The pointers are to locals. A success gives that many handles, in the pool.
        unsafe {
            if locate(
                efi::BY_PROTOCOL,
                &mut guid,
                null_mut(),
                &mut count,
                &mut handles,
            )
            .is_error()
            {
                return Vec::new();
            }
            let all = slice::from_raw_parts(handles, count).iter();
            let found = all.filter_map(|&it| self.protocol(it, guid)).collect();
            (services.free_pool)(handles.cast());
            found
        }
    }

    /// What the firmware knows of this program's file.
    pub fn loaded(self) -> &'static loaded_image::Protocol {
        let loaded = self.protocol(HANDLE.load(Relaxed), loaded_image::PROTOCOL_GUID);
        // SAFETY: That is the protocol's type, and it lasts as long as the program.
        unsafe { loaded.expect("every application has it").as_ref() }
    }

    /// The boot arguments that this program was started with.
    pub fn arguments(self) -> Option<String> {
        let loaded = self.loaded();
        let start = NonNull::new(loaded.load_options)?.as_ptr().cast();
        // SAFETY: The firmware says that they are there.
        let options = unsafe { slice::from_raw_parts(start, loaded.load_options_size as usize) };
        let shell = self.protocol::<()>(HANDLE.load(Relaxed), shell_parameters::PROTOCOL_GUID);
        uefi::arguments(options, shell.is_some())
    }

    /// The firmware's own tree, if it has one.
    pub fn tree(self) -> Option<Result<Tree<'static>, TreeError>> {
        let system = self.system();
        let tables = NonNull::new(system.configuration_table)?.as_ptr();
        // SAFETY: The firmware says that there are that many.
        let tables = unsafe { slice::from_raw_parts(tables, system.number_of_table_entries) };
        let is_tree = |it: &&efi::ConfigurationTable| it.vendor_guid == efi::DTB_TABLE_GUID;
        let start = tables.iter().find(is_tree)?.vendor_table.cast();
        // SAFETY: That table is a tree, which is as long as its header says.
        let bytes = |size| unsafe { slice::from_raw_parts(start, size) };
        Some(Tree::total_size(bytes(Tree::HEADER_SIZE)).and_then(|size| Tree::new(bytes(size))))
    }

    /// The first screen that can be drawn on without the firmware.
    pub fn framebuffer(self) -> Option<Framebuffer> {
        let screens = self.protocols::<graphics::Protocol>(graphics::PROTOCOL_GUID);
        screens.into_iter().find_map(|screen| {
            // SAFETY: That is the protocol's type, and its pointers are null or valid.
            let mode = unsafe { screen.as_ref().mode.as_ref() }?;
            // SAFETY: Likewise.
            let info = unsafe { mode.info.as_ref() }?;
            let bits = info.pixel_information;
            let masks = match info.pixel_format {
                graphics::PIXEL_RED_GREEN_BLUE_RESERVED_8_BIT_PER_COLOR => {
                    [0xff, 0xff00, 0xff_0000, 0xff00_0000]
                }
                graphics::PIXEL_BLUE_GREEN_RED_RESERVED_8_BIT_PER_COLOR => {
                    [0xff_0000, 0xff00, 0xff, 0xff00_0000]
                }
                graphics::PIXEL_BIT_MASK => [
                    bits.red_mask,
                    bits.green_mask,
                    bits.blue_mask,
                    bits.reserved_mask,
                ],
                _ => return None,
            };
            let (width, height) = (info.horizontal_resolution, info.vertical_resolution);
            let shape = [width, height, info.pixels_per_scan_line];
            Framebuffer::new(mode.frame_buffer_base, shape, masks)
        })
    }

    /// Says on the firmware's console why the program cannot boot, and leaves time to read it.
    pub fn give_up(mut self, reason: fmt::Arguments<'_>) {
        _ = write!(self, "\r\nlandingpad: cannot boot: {reason}\r\n");
        // SAFETY: It only waits.
        unsafe { (self.services().stall)(READING_TIME_US) };
    }

    /// Returns to the firmware.
    pub fn exit(self, status: Status) -> ! {
        loop {
            // SAFETY: The handle is this program's.
            unsafe { (self.services().exit)(HANDLE.load(Relaxed), status, 0, null_mut()) };
        }
    }
}

impl Write for Firmware {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let console = NonNull::new(self.system().con_out).ok_or(fmt::Error)?;
        for unit in text.encode_utf16() {
            let mut string = [unit, 0];
            // SAFETY: The console is the firmware's, and the string ends in a zero.
            unsafe { (console.as_ref().output_string)(console.as_ptr(), string.as_mut_ptr()) };
        }
        Ok(())
    }
}

struct Pool;

#[global_allocator]
static POOL: Pool = Pool;

// SAFETY: The firmware's blocks are distinct, and aligned to eight bytes, which is checked to be enough.
unsafe impl GlobalAlloc for Pool {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (mut block, allocate) = (null_mut(), Firmware::current().services().allocate_pool);
        // SAFETY: The pointer is to a local.
        let status = unsafe { allocate(efi::LOADER_DATA, layout.size(), &mut block) };
        match status.is_error() || layout.align() > 8 {
            true => null_mut(),
            false => block.cast(),
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: It came from the pool.
        unsafe { (Firmware::current().services().free_pool)(block.cast()) };
    }
}

/// Bytes that start a run of whole pages.
pub struct Pages(Firmware, Region);

impl Pages {
    pub fn new(firmware: Firmware, size: usize) -> Result<Self, String> {
        let mut pages = Region::new(0, size as u64);
        let (allocate, count) = (firmware.services().allocate_pages, Self::count(pages));
        // SAFETY: The pointer is to a local.
        let status = unsafe {
            allocate(
                efi::ALLOCATE_ANY_PAGES,
                efi::LOADER_DATA,
                count,
                &mut pages.base,
            )
        };
        check(status, format_args!("spare {size} bytes of memory"))?;
        Ok(Self(firmware, pages))
    }

    fn count(region: Region) -> usize {
        region.size.div_ceil(PAGE_SIZE).max(1) as usize
    }

    pub fn region(&self) -> Region {
        self.1
    }

    fn bytes(&self) -> *mut [u8] {
        let start = ptr::with_exposed_provenance_mut(self.1.base as usize);
        ptr::slice_from_raw_parts_mut(start, self.1.size as usize)
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: The pages are ours, and are RAM, which holds some bytes whatever came before.
        unsafe { &*self.bytes() }
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: Likewise.
        unsafe { &mut *self.bytes() }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: They are ours, and nothing borrows them.
        unsafe { (self.0.services().free_pages)(self.1.base, Self::count(self.1)) };
    }
}

/// The firmware's map of memory, in a buffer that needs no further allocation.
pub struct MemoryMap {
    firmware: Firmware,
    buffer: Vec<u8>,
    size: usize,
    stride: usize,
    key: usize,
}

impl MemoryMap {
    pub fn new(firmware: Firmware) -> Result<Self, String> {
        let mut map = Self {
            firmware,
            buffer: Vec::new(),
            size: 0,
            stride: 0,
            key: 0,
        };
        // With no buffer, this learns the size. Each later allocation can add two entries.
        _ = map.read();
        map.buffer = vec![0; map.size + 4 * PAGE_SIZE as usize];
        map.read().map(|()| map)
    }

    pub fn read(&mut self) -> Result<(), String> {
        self.size = self.buffer.len();
        let (get, buffer) = (
            self.firmware.services().get_memory_map,
            self.buffer.as_mut_ptr(),
        );
        // SAFETY: The buffer has that size, and the pool's alignment.
        let status = unsafe {
            get(
                &mut self.size,
                buffer.cast(),
                &mut self.key,
                &mut self.stride,
                &mut 0,
            )
        };
        check(status, format_args!("give its memory map"))
    }

    /// How many ranges any reading can have.
    pub fn most_ranges(&self) -> usize {
        self.buffer.len() / size_of::<efi::MemoryDescriptor>()
    }

    pub fn ram(&self) -> impl Iterator<Item = Region> {
        uefi::ram(&self.buffer[..self.size], self.stride)
    }

    /// Takes the machine over, unless the map has changed since it was read.
    pub fn exit_boot_services(&self) -> bool {
        let exit = self.firmware.services().exit_boot_services;
        // SAFETY: The handle is this program's. The module's users owe the rest.
        !unsafe { exit(HANDLE.load(Relaxed), self.key) }.is_error()
    }
}
