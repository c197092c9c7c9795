//! What a running program uses: memory, cores, threads, streams and devices.

pub mod aftermath;
pub mod deadlines;
mod entropy;
pub mod examples;
pub mod failures;
pub mod heap;
pub mod sanitizers;
pub mod screen;
pub mod smp;
pub mod soundness;
pub mod streams;
pub mod tasks;
pub mod threads;
pub mod unattended;
pub mod virtio;
