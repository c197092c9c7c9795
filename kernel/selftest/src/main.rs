//! The self-test kernel. It says what it has booted on, and tests the runtime through its public API.

#![no_std]
#![no_main]
#![feature(thread_local)]

extern crate alloc;

mod arch;
mod cpu;
#[cfg(feature = "cxx")]
mod cxx;
#[cfg(not(feature = "cxx"))]
mod cxx {
    #[landingpad::test]
    fn all() {
        landingpad::testing::skip("built without the C++ cross compiler")
    }
}
mod dma;
mod entropy;
mod exception;
mod frames;
mod heap;
mod irq;
mod local;
mod mapping;
mod smp;
mod startup;
mod support;
mod thread;
mod unwind;

use landingpad::{platform, println};

#[landingpad::main]
fn main() -> u8 {
    println!("model:   {}", platform::model().unwrap_or("unknown"));
    println!("entered: {}", arch::privilege());
    for range in platform::memory() {
        println!("memory:  {range}");
    }
    let (compatible, base) = platform::console();
    println!("console: {compatible} at {base:#x}");
    println!("image:   {}", platform::image());
    println!("heap:    {} KiB", landingpad::heap::size() >> 10);
    println!("cores:   {}", landingpad::smp::count());
    for word in landingpad::env::args() {
        println!("arg:     {word}");
    }
    if let Some(initrd) = platform::initrd() {
        let start = core::ptr::with_exposed_provenance(initrd.base as usize);
        // SAFETY: The initrd is in RAM, which is mapped, and the heap keeps out of it.
        let bytes: &[u8] = unsafe { core::slice::from_raw_parts(start, initrd.size as usize) };
        let sum: u64 = bytes.iter().map(|&byte| u64::from(byte)).sum();
        println!("initrd:  {} bytes, whose sum is {sum}", bytes.len());
    }
    landingpad::testing::run()
}
