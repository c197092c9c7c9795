//! The UEFI entry: starts an Image as a bootloader for Linux would.
//!
//! It is a program of its own, without the runtime, so that only a file that UEFI is to start pays
//! for it, and so that it starts the Images of any release. The Image either follows it in one file
//! (`build --uefi`), or is `kernel8.img` on the same card. It is copied to pages that are only ever
//! run with the firmware's MMU off, so no page has to be both writable and executable.
//!
//! What goes into the tree is decided in `landingpad_platform::uefi`.

#![no_std]
#![feature(lang_items)]
#![expect(internal_features, reason = "there is no runtime to supply them")]

extern crate alloc;

mod arch;
mod boot;
mod files;
mod firmware;
mod start;
mod tree;
