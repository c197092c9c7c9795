//! The C names.
//!
//! Only C calls these functions. Each one's safety contract is that of the C function of its name,
//! and a parameter that is a reference or a [`Text`](text::Text) carries that contract in its type.
//!
//! They are all "C-unwind". A "C" function has a table that stops unwinding, which the linker would
//! keep in every image, even when it drops the function.
//!
//! `memcpy` and its kin are the runtime's, which needs them itself.

/// Gives an item its C name. It is weak, so that a program may bring its own, as it may on Linux.
macro_rules! export {
    attr() ($item:item) => {
        #[unsafe(no_mangle)]
        #[linkage = "weak"]
        $item
    };
}

/// Exports functions that only call another, to which their own contract is enough.
///
/// `fn a | b(...)` gives one function two names. C may pass more arguments than are listed.
macro_rules! forward {
    ($(fn $($name:ident)|+ ($($parameters:tt)*) $(-> $result:ty)? = $call:expr;)*) => {
        $(forward!(@each [$($name)+] ($($parameters)*) [$($result)?] $call);)*
    };
    (@each [$($name:ident)+] $parameters:tt $result:tt $call:expr) => {
        $(forward!(@one $name $parameters $result $call);)+
    };
    (@one $name:ident $parameters:tt [$($result:ty)?] $call:expr) => {
        #[export]
        #[allow(unused_unsafe, reason = "some of the functions that are called are safe")]
        #[allow(private_interfaces, reason = "most are called only by C")]
        pub unsafe extern "C-unwind" fn $name $parameters $(-> $result)? {
            // SAFETY: The C caller keeps this function's contract, which implies the callee's.
            unsafe { $call }
        }
    };
}

mod alarm;
mod atomic;
mod calendar;
mod complex;
mod console;
mod ctype;
mod descriptor;
mod environment;
mod errno;
mod exit;
mod fenv;
mod files;
mod folder;
mod fortify;
mod getopt;
mod glob;
mod inet;
mod interruption;
mod loader;
mod locale;
mod long_double;
mod malloc;
mod mapping;
mod math;
mod multibyte;
mod number;
mod path;
mod process;
pub mod pthread;
mod random;
mod record;
mod route;
mod setjmp;
mod signal;
mod status;
mod stdio;
mod stdlib;
mod string;
pub mod syscall;
mod table;
mod temporary;
pub mod text;
mod time;
mod unavailable;
mod waiting;
mod wide_string;
