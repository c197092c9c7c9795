//! What C and C++ need of the runtime, and the libraries that they are linked with.

#[cfg(feature = "std")]
mod backtrace;
mod device;
#[cfg(feature = "cxx")]
mod exceptions;
#[cfg(feature = "cxx")]
mod guard;
#[cfg(feature = "cxx")]
mod header;
#[cfg(any(feature = "unwinder-dwarf", not(feature = "unwinder-libgcc")))]
mod personality;
#[cfg(feature = "std")]
pub mod start;
#[cfg(any(feature = "cxx", feature = "std"))]
mod surroundings;
mod system;
#[cfg(feature = "cxx")]
mod terminate;

// These follow this crate on the linker's command line, so what it defines is not taken from them.
// `landingpad-build` tells the linker where they are.
#[cfg_attr(
    feature = "cxx",
    link(name = "stdc++", kind = "static", modifiers = "-bundle"),
    link(
        name = "--wrap=__cxa_rethrow",
        kind = "link-arg",
        modifiers = "+verbatim"
    )
)]
#[cfg_attr(
    all(feature = "unwinder-libgcc", not(feature = "unwinder-dwarf")),
    link(name = "gcc_eh", kind = "static", modifiers = "-bundle")
)]
#[allow(clippy::duplicated_attributes, reason = "each names another library")]
#[cfg_attr(
    any(feature = "cxx", feature = "unwinder-libgcc"),
    link(name = "gcc", kind = "static", modifiers = "-bundle")
)]
unsafe extern "C" {}

/// libgcc fills in a table the first time that it unwinds. That must not be the moment at which an
/// interrupt handler throws too, so it is done at boot.
#[cfg(feature = "unwinder-libgcc")]
#[used]
#[unsafe(link_section = ".preinit_array")]
static PRIME_UNWINDER: extern "C" fn() = {
    use core::ffi::c_void;

    use unwinding::abi::{_Unwind_Backtrace, UnwindContext, UnwindReasonCode};

    extern "C" fn stop(_: &UnwindContext<'_>, _: *mut c_void) -> UnwindReasonCode {
        UnwindReasonCode::NORMAL_STOP
    }
    extern "C" fn prime() {
        _Unwind_Backtrace(stop, core::ptr::null_mut());
    }
    prime
};
