//! A device's registers, for a program that has no Rust to call [`device::map`] from.

use core::ffi::c_uint;
use core::{ptr, str};

use super::text::Text;
use crate::device;

/// Maps entry `index` of the `reg` of the first enabled node that lists `compatible`, or gives null.
#[export]
unsafe extern "C" fn landingpad_map_device(compatible: Text<'_>, index: c_uint) -> *mut u8 {
    let node = str::from_utf8(compatible.all()).ok().and_then(device::find);
    // SAFETY: The caller answers for what it makes the device do.
    let registers = node.and_then(|node| unsafe { device::map(&node, index as usize) }.ok());
    registers.map_or(ptr::null_mut(), |registers| registers.as_ptr())
}
