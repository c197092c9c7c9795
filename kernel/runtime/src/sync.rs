//! A lock that unwinding releases.

use core::cell::UnsafeCell;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::{Deref, DerefMut};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize};

use crate::arch::cpu;

/// A spin lock that knows which core holds it. It needs the MMU on.
pub(crate) struct CoreLock {
    /// The holder's record, or zero.
    holder: AtomicUsize,
}

impl CoreLock {
    pub const fn new() -> Self {
        Self {
            holder: AtomicUsize::new(0),
        }
    }

    /// Takes the lock if it is free.
    #[inline]
    pub fn try_acquire(&self) -> bool {
        self.holder
            .compare_exchange(0, cpu::core_pointer(), Acquire, Relaxed)
            .is_ok()
    }

    /// Takes the lock, or returns false if this core holds it already and would wait for ever.
    #[inline]
    #[must_use]
    pub fn acquire(&self) -> bool {
        let this = cpu::core_pointer();
        loop {
            match self.holder.compare_exchange_weak(0, this, Acquire, Relaxed) {
                Ok(_) => return true,
                Err(holder) if holder == this => return false,
                Err(_) => self.wait(),
            }
        }
    }

    /// Only loads, which leave the line in the holder's cache too.
    #[cold]
    fn wait(&self) {
        while self.is_held() {
            cpu::relax();
        }
    }

    pub fn is_held(&self) -> bool {
        self.holder.load(Relaxed) != 0
    }

    pub fn is_mine(&self) -> bool {
        self.holder.load(Relaxed) == cpu::core_pointer()
    }

    /// Makes this core the holder, whoever is. The lock then no longer keeps that core out.
    pub fn steal(&self) {
        self.holder.store(cpu::core_pointer(), Relaxed);
    }

    /// Only for the core that took the lock.
    #[inline]
    pub fn release(&self) {
        self.holder.store(0, Release);
    }
}

/// A spin lock around a value.
///
/// An exception that passes its guard unlocks it, and there is no poisoning. It does not mask
/// interrupts: if a handler locks it, lock it elsewhere inside [`irq::masked`](crate::irq::masked).
pub struct Mutex<T: ?Sized> {
    lock: CoreLock,
    value: UnsafeCell<T>,
}

// SAFETY: The lock lets one core at a time at the value, which is as if it were sent there.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    /// An unlocked mutex.
    pub const fn new(value: T) -> Self {
        Self {
            lock: CoreLock::new(),
            value: UnsafeCell::new(value),
        }
    }

    /// The value.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock.
    ///
    /// # Panics
    ///
    /// If this core holds it already, as when a handler has interrupted the holder.
    #[track_caller]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        assert!(
            self.lock.acquire(),
            "deadlock: this core already holds the mutex"
        );
        MutexGuard {
            mutex: self,
            _this_core: PhantomData,
        }
    }

    /// Takes the lock if it is free.
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.lock.try_acquire().then(|| MutexGuard {
            mutex: self,
            _this_core: PhantomData,
        })
    }
}

/// Access to the value in a [`Mutex`], which stays locked until this is dropped.
#[must_use = "dropping the guard unlocks the mutex"]
pub struct MutexGuard<'a, T: ?Sized> {
    mutex: &'a Mutex<T>,
    _this_core: PhantomData<*const ()>,
}

impl<T: ?Sized> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: The guard holds the lock.
        unsafe { &*self.mutex.value.get() }
    }
}

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: The guard holds the lock, and is borrowed exclusively.
        unsafe { &mut *self.mutex.value.get() }
    }
}

impl<T: ?Sized> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        self.mutex.lock.release();
    }
}

/// A value that the boot core sets before anything else runs. It works with the MMU off.
pub(crate) struct BootCell<T> {
    is_set: AtomicBool,
    value: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: The contract of `set` leaves only shared reads once anything else runs.
unsafe impl<T: Sync> Sync for BootCell<T> {}

impl<T> BootCell<T> {
    pub const fn new() -> Self {
        Self {
            is_set: AtomicBool::new(false),
            value: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    /// # Safety
    ///
    /// No other core or interrupt handler may run yet, and no earlier reference may be in use.
    #[inline(always)]
    pub unsafe fn set(&self, value: T) -> &T {
        // SAFETY: The caller rules out every other access.
        let value = unsafe { &mut *self.value.get() }.write(value);
        self.is_set.store(true, Relaxed);
        value
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: The flag is set after the value is.
        self.is_set
            .load(Relaxed)
            .then(|| unsafe { (*self.value.get()).assume_init_ref() })
    }
}

/// A function that the program may set, read without a lock so that the failure path can use it.
pub(crate) struct Hook<F> {
    address: AtomicUsize,
    _function: PhantomData<F>,
}

impl<F: Copy> Hook<F> {
    /// # Safety
    ///
    /// `F` must be a function pointer.
    pub const unsafe fn new() -> Self {
        Self {
            address: AtomicUsize::new(0),
            _function: PhantomData,
        }
    }

    pub fn set(&self, function: Option<F>) {
        // SAFETY: An optional function pointer is one word, which is zero for `None`.
        self.address
            .store(unsafe { core::mem::transmute_copy(&function) }, Release);
    }

    pub fn get(&self) -> Option<F> {
        // SAFETY: The word is zero, or came from `set`.
        unsafe { core::mem::transmute_copy(&self.address.load(Acquire)) }
    }
}
