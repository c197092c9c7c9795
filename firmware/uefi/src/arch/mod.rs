//! The jump into the Image. Both instruction sets export the same names.

cfg_select! {
    target_arch = "riscv64" => {
        mod riscv64;
        pub use riscv64::{boot_core, start};
    }
    _ => {
        mod aarch64;
        pub use aarch64::{boot_core, start};
    }
}
