//! Page tables, the heap, stacks, thread-local storage, devices' registers and DMA.

#[cfg(not(heap_checks))]
pub mod caches;
#[cfg(heap_checks)]
pub mod checks;
mod coherent;
pub mod device;
pub mod dma;
pub mod heap;
pub mod local;
#[cfg(heap_checks)]
mod shadow;
pub mod slots;
pub mod stack;
mod system;
pub mod tables;
pub mod tls;
#[cfg(not(heap_checks))]
pub mod unchecked;
#[cfg(heap_checks)]
pub mod watcher;
