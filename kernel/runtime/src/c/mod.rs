//! The C library: what libstdc++, libgcc and ordinary programs need of glibc, with glibc's ABI.
//!
//! Only C calls these functions. Each one's safety contract is that of the C function of its name,
//! and a parameter that is a reference or a [`Text`](text::Text) carries that contract in its type.
//! `memcpy` and its kin, and `setjmp`, are in `arch`.

/// Gives an item its C name. It is weak, so that a program may bring its own, as it may on Linux.
macro_rules! export {
    attr() ($item:item) => {
        #[unsafe(no_mangle)]
        #[linkage = "weak"]
        $item
    };
}

/// Exports functions that only call another, to which their own contract is enough.
macro_rules! forward {
    ($(fn $name:ident $parameters:tt $(-> $result:ty)? = $call:expr;)*) => {$(
        #[export]
        #[allow(unused_unsafe, reason = "some of the functions that are called are safe")]
        unsafe extern "C" fn $name $parameters $(-> $result)? {
            // SAFETY: The C caller keeps this function's contract, which implies the callee's.
            unsafe { $call }
        }
    )*};
}

mod atomic;
mod complex;
mod condition;
mod device;
mod errno;
pub mod exit;
mod fortify;
mod input;
mod loader;
mod malloc;
mod math;
mod mutex;
pub mod once;
#[cfg(any(feature = "unwinder-dwarf", not(feature = "unwinder-libgcc")))]
mod personality;
mod rwlock;
mod stdio;
mod stdlib;
mod string;
pub mod text;
mod thread;
mod time;
mod unsupported;

// These follow this crate on the linker's command line, so what it defines is not taken from them.
// `landingpad-build` tells the linker where they are.
#[cfg_attr(
    feature = "cxx",
    link(name = "stdc++", kind = "static", modifiers = "-bundle")
)]
#[cfg_attr(
    all(feature = "unwinder-libgcc", not(feature = "unwinder-dwarf")),
    link(name = "gcc_eh", kind = "static", modifiers = "-bundle")
)]
#[allow(clippy::duplicated_attributes, reason = "each names another library")]
#[link(name = "gcc", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}
