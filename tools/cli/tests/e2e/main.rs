//! End-to-end tests: the real `landingpad` command, real builds and QEMU.
//!
//! They are one executable, so that they link once and share the images that they build.

mod cable;
mod cli;
mod cxx;
mod flash;
mod image;
mod serial;
mod support;
