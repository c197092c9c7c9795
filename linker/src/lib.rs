//! The linker script of Landing Pad.

#![no_std]
