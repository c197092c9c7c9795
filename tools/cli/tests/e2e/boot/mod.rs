//! Every machine, and every way into the kernel.

pub mod before_mmu;
pub mod consoles;
pub mod power_on;
pub mod riscv;
pub mod selftest;
pub mod strict;
pub mod watchdogs;
