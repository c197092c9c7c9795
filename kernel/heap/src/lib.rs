//! The allocator behind the Landing Pad heap.

#![no_std]
