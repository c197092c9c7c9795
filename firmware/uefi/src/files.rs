//! Files in the root of the volume that this program came from, and a bootloader's initrd.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ptr::{NonNull, null_mut};

use r_efi::efi::{Guid, Status};
use r_efi::protocols::{file, load_file2, simple_file_system as volume};

use crate::firmware::{Firmware, Pages, check};

/// Some firmware fails to read more at once.
const MOST_AT_ONCE: usize = 1 << 20;

/// `LINUX_EFI_INITRD_MEDIA_GUID`, under which GRUB, systemd-boot, U-Boot and QEMU offer an initrd.
const INITRD: Guid = Guid::from_fields(
    0x5568_e427,
    0x68fc,
    0x4f3d,
    0xac,
    0x74,
    &[0xca, 0x55, 0x52, 0x31, 0xcc, 0x68],
);

/// An open file, and its name.
pub struct File(NonNull<file::Protocol>, &'static str);

impl File {
    /// `None` if there is no such file, or no volume, as after a boot from the network.
    pub fn open(firmware: Firmware, name: &'static str) -> Result<Option<Self>, String> {
        let device = firmware.loaded().device_handle;
        let Some(volume) = firmware.protocol::<volume::Protocol>(device, volume::PROTOCOL_GUID)
        else {
            return Ok(None);
        };
        let (mut root, mut file) = (null_mut(), null_mut());
        // SAFETY: That is the protocol's type, and the pointer is to a local.
        let status = unsafe { (volume.as_ref().open_volume)(volume.as_ptr(), &mut root) };
        check(status, format_args!("open the card"))?;
        let Some(root) = NonNull::new(root).map(|root| Self(root, "")) else {
            return Ok(None);
        };
        let mut path: Vec<_> = name.encode_utf16().chain([0]).collect();
        let (open, path) = (root.calls().open, path.as_mut_ptr());
        // SAFETY: The folder is open, and the path ends in a zero.
        match unsafe { open(root.0.as_ptr(), &mut file, path, file::MODE_READ, 0) } {
            Status::NOT_FOUND => Ok(None),
            status => check(status, format_args!("open {name}"))
                .map(|()| NonNull::new(file).map(|file| Self(file, name))),
        }
    }

    fn calls(&self) -> &file::Protocol {
        // SAFETY: It lasts until the file is closed.
        unsafe { self.0.as_ref() }
    }

    fn check(&self, status: Status) -> Result<(), String> {
        check(status, format_args!("read {}", self.1))
    }

    fn seek(&self, position: u64) -> Result<(), String> {
        // SAFETY: The file is open.
        self.check(unsafe { (self.calls().set_position)(self.0.as_ptr(), position) })
    }

    pub fn size(&self) -> Result<usize, String> {
        let mut size = 0;
        // That position stands for the end.
        self.seek(u64::MAX)?;
        // SAFETY: The file is open, and the pointer is to a local.
        self.check(unsafe { (self.calls().get_position)(self.0.as_ptr(), &mut size) })?;
        Ok(size as usize)
    }

    /// Fills `bytes` from the start of the file.
    pub fn read(&self, bytes: &mut [u8]) -> Result<(), String> {
        self.seek(0)?;
        for part in bytes.chunks_mut(MOST_AT_ONCE) {
            let (mut size, start) = (part.len(), part.as_mut_ptr().cast());
            // SAFETY: The file is open, and there is room for that many bytes.
            self.check(unsafe { (self.calls().read)(self.0.as_ptr(), &mut size, start) })?;
            if size != part.len() {
                return Err(format!("{} is cut short", self.1));
            }
        }
        Ok(())
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: The file is open, and is not used again.
        unsafe { (self.calls().close)(self.0.as_ptr()) };
    }
}

/// The whole of the file `name`, if there is one.
pub fn read(firmware: Firmware, name: &'static str) -> Result<Option<Pages>, String> {
    let Some(file) = File::open(firmware, name)? else {
        return Ok(None);
    };
    let mut pages = Pages::new(firmware, file.size()?)?;
    file.read(&mut pages).map(|()| Some(pages))
}

/// The initrd that whatever started this program offers, if any.
pub fn offered_initrd(firmware: Firmware) -> Result<Option<Pages>, String> {
    // A device path of one node, of a vendor's medium, and its end.
    let mut path = [&[4, 3, 20, 0], &INITRD.as_bytes()[..], &[0x7f, 0xff, 4, 0]].concat();
    let (mut rest, mut handle) = (path.as_mut_ptr().cast(), null_mut());
    let (locate, mut guid) = (
        firmware.services().locate_device_path,
        load_file2::PROTOCOL_GUID,
    );
    // SAFETY: The path is well formed, and the other pointers are to locals.
    if unsafe { locate(&mut guid, &mut rest, &mut handle) }.is_error() {
        return Ok(None);
    }
    let Some(source) = firmware.protocol::<load_file2::Protocol>(handle, guid) else {
        return Ok(None);
    };
    // SAFETY: That is the protocol's type. Each call has room for as many bytes as it says.
    let load = |size: &mut usize, start: *mut u8| unsafe {
        (source.as_ref().load_file)(source.as_ptr(), rest, false.into(), size, start.cast())
    };
    let mut size = 0;
    if load(&mut size, null_mut()) != Status::BUFFER_TOO_SMALL {
        return Ok(None);
    }
    let mut pages = Pages::new(firmware, size)?;
    check(
        load(&mut size, pages.as_mut_ptr()),
        format_args!("load the initrd"),
    )?;
    Ok(Some(pages))
}
