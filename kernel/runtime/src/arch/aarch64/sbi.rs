//! RISC-V's firmware interface, which drivers may ask for, and an Arm machine does not have.

use crate::arch::Local;

/// There is none, so what takes one is never linked.
pub enum Sbi {}

impl Sbi {
    #[inline(always)]
    pub fn new() -> Option<Self> {
        None
    }

    pub fn stop(&self, _is_reset: bool) {
        match *self {}
    }

    /// # Safety
    ///
    /// Nothing can call it.
    pub unsafe fn start(&self, _hart: u64, _entry: u64) -> i32 {
        match *self {}
    }

    pub fn put_byte(&self, _byte: u8) {
        match *self {}
    }

    pub fn has_byte(&self) -> bool {
        match *self {}
    }

    pub fn take_byte(&self) -> u8 {
        match *self {}
    }

    pub fn interrupt(&self, _hart: u64) {
        match *self {}
    }

    pub fn enable(&self, _which: Local) {
        match *self {}
    }

    pub fn hold_back_software(&self, _is_held: bool) {
        match *self {}
    }

    pub fn take(&self) -> Option<Local> {
        match *self {}
    }
}
