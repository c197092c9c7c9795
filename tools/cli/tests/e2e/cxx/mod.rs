//! C and C++: programs, the C library, the headers and the link.

pub mod files;
mod header;
pub mod libc;
pub mod linking;
pub mod programs;
pub mod redirects;
