//! Device tree discovery, memory maps and page tables for Landing Pad.

#![no_std]
