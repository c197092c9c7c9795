//! The format of Landing Pad's unwind table.

#![no_std]
