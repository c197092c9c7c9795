//! The serial protocol of Landing Pad, for both ends.

#![no_std]
