//! The algorithms behind the C library, with no pointers.
//!
//! Where the C standard leaves a choice, these do what glibc does in the "C" locale, because
//! programs are compiled against its headers. The tests compare them with the host's glibc.

#![forbid(unsafe_code)]

pub mod calendar;
pub mod ctype;
mod decimal;
pub mod errno;
pub mod getopt;
pub mod langinfo;
pub mod names;
pub mod number;
pub mod printf;
pub mod random;
pub mod scanf;
pub mod sort;
mod spec;
pub mod strftime;
pub mod tz;
