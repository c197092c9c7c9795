//! `cargo test` and `landingpad test`.

pub mod coverage;
pub mod harness;
pub mod unchanged;
