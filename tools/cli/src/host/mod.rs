//! The computer that the command runs on: its streams, signals, processes, folders and files.

// First, so that its macros are in every module's scope.
#[macro_use]
pub mod streams;

pub mod cache;
pub mod keyboard;
pub mod launcher;
pub mod process;
pub mod scratch;
pub mod signals;
pub mod size;
pub mod sniff;
pub mod status;
pub mod stopwatch;
