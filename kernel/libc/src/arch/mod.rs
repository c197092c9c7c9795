//! All that depends on the instruction set. Each has a module with the same items.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "aarch64")]
pub use aarch64::*;
#[cfg(target_arch = "riscv64")]
mod riscv64;
#[cfg(target_arch = "riscv64")]
pub use riscv64::*;

unsafe extern "C" {
    /// Has the `setjmp` that saved `registers` return again, with `result`.
    #[link_name = "__longjmp"]
    pub fn jump(registers: *const Registers, result: core::ffi::c_int) -> !;
}

// Both have these from Linux's generic ABI.
pub const PAGE_SIZE: usize = 4096;
/// Where glibc's static initialisers write the kind in a `pthread_mutex_t`.
pub const MUTEX_KIND_OFFSET: usize = 16;
