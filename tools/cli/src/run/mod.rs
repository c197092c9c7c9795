//! A running program: its input, output and end, its tests, and stopping it for a report or for GDB.

pub mod coverage;
pub mod environment;
pub mod files;
pub mod gdb;
mod hang;
mod input;
pub mod libtest;
pub mod profile;
pub mod session;
mod strict;
