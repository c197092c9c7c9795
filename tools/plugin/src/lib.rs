//! A plugin for QEMU. It is loaded only there, and never linked into the command or an image.
//!
//! Its argument `mode=NAME` chooses what it does. [`qemu`] is all that it knows of QEMU, and holds
//! all of its `unsafe`.

#![deny(unsafe_code)]

mod profile;
#[expect(unsafe_code, reason = "QEMU's interface is C's")]
pub mod qemu;
mod strict;
mod uefi;

/// Starts the mode that the arguments name.
fn install(setup: qemu::Setup) -> Result<(), String> {
    match setup.argument("mode") {
        Some("profile") => profile::Profile::new(&setup).map(|mode| setup.start(mode)),
        Some("strict") => strict::Strict::new(&setup).map(|mode| setup.start(mode)),
        other => Err(format!("there is no mode {other:?}")),
    }
}
