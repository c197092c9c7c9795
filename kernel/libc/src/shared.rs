//! The library's own state, which every thread and every interrupt handler may reach.

use core::marker::PhantomData;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicPtr, fence};
use core::{mem, ptr};

use spin::mutex::SpinMutex;

use crate::system::Masked;

/// A value behind a spin lock that is held with interrupts masked.
pub struct Shared<T>(SpinMutex<T>);

impl<T> Shared<T> {
    pub const fn new(value: T) -> Self {
        Self(SpinMutex::new(value))
    }

    /// Runs `work`, which must be short, and must not call the program.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let _masked = Masked::new();
        work(&mut self.0.lock())
    }
}

/// A place for the function pointer `F`. Only a program that can set it links that function.
pub struct Hook<F>(AtomicPtr<()>, PhantomData<F>);

impl<F: Copy> Hook<F> {
    /// # Safety
    ///
    /// `F` must be a function pointer.
    pub const unsafe fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    pub fn set(&self, function: F) {
        // Seeing the only value that is ever stored, LTO would link it into every program.
        let function = core::hint::black_box(function);
        // SAFETY: A function pointer is as good as any other.
        (self.0).store(unsafe { mem::transmute_copy(&function) }, SeqCst);
    }

    #[inline(always)]
    pub fn get(&self) -> Option<F> {
        // SAFETY: It is null, which stands for `None`, or what `set` was given.
        unsafe { mem::transmute_copy(&self.0.load(Relaxed)) }
    }
}

/// The address of a weak symbol, which is null if nothing defines it.
///
/// The read is volatile, or RISC-V's code would work the address out from the program counter, which
/// makes an absent symbol the image's start.
#[inline(always)]
pub fn weak<T: Copy>(symbol: &'static T) -> T {
    // SAFETY: It is a reference.
    unsafe { ptr::read_volatile(symbol) }
}

/// Runs `work` under the one lock of all atomic objects that no instruction can update.
pub fn locked<R>(work: impl FnOnce() -> R) -> R {
    static LOCK: Shared<()> = Shared::new(());
    // A lock alone would let the accesses to other atomics, on either side, pass into it.
    fence(SeqCst);
    let result = LOCK.with(|()| work());
    fence(SeqCst);
    result
}
