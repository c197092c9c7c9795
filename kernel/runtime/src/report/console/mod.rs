//! The console's output.
//!
//! A program with one core and no interrupts writes straight to the UART, and so does the end of a
//! run. In between, all text goes through `cores/printing`, which keeps each piece of it whole.
//! What has been sent is then [mirrored](mirror) on the screen and the program's own outputs.

#[cfg(feature = "std")]
pub mod captured;
mod device;
pub mod mirror;

use core::fmt;

pub use device::{Direct, MODEL, direct_event, offer, uart, use_discovered_uart, use_early_uart};
pub use device::{release_line, reserve_line};

use super::end;
use crate::arch::cpu;
use crate::base::lock::CoreLock;
use crate::base::mask::Masked;
use crate::base::time;
use crate::base::upcalls::{CAPTURE, Printing, SHARED_CONSOLE};

/// Held with interrupts masked while a byte, a signal or an event is sent.
static PORT: CoreLock = CoreLock::new();

/// Prints to the console, in one piece.
#[macro_export]
macro_rules! print {
    ($($argument:tt)*) => {
        $crate::_print(::core::format_args!($($argument)*))
    };
}

/// Prints a line to the console, in one piece.
#[macro_export]
macro_rules! println {
    () => {
        $crate::print!("\n")
    };
    ($($argument:tt)*) => {
        $crate::print!("{}\n", ::core::format_args!($($argument)*))
    };
}

/// What the macros call.
#[inline(never)]
pub fn print(text: fmt::Arguments<'_>) {
    struct Text;

    impl fmt::Write for Text {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            write(text.as_bytes());
            Ok(())
        }

        fn write_char(&mut self, character: char) -> fmt::Result {
            landingpad_wire::event::write_char(self, character)
        }
    }

    let _lock = lock();
    let _ = fmt::Write::write_fmt(&mut Text, text);
}

/// Sends `bytes`, in one piece.
pub fn write(bytes: &[u8]) {
    #[cfg(feature = "std")]
    if crate::base::per_core::this().handlers.get() != 0 {
        captured::flush();
    }
    let bytes = CAPTURE.get().map_or(bytes, |hold| hold(bytes));
    if !ask(Printing::Write(bytes)) {
        device::send(bytes);
    }
}

/// Returns false if the console is not shared, or no longer.
#[inline(never)]
fn ask(request: Printing<'_>) -> bool {
    // A fatal report does not wait: the holder may never run again.
    !end::in_progress() && SHARED_CONSOLE.get().is_some_and(|serve| serve(request))
}

/// Waits until all that has been printed has left the UART. A handler does not wait.
pub fn drain() {
    if !ask(Printing::Flush) {
        device::drain();
    }
}

/// Sends an event line to the host.
pub fn event(words: fmt::Arguments<'_>) {
    let _lock = lock();
    with_port(|| direct_event(words));
}

/// Sends what `make` gives as it is. That is no text, so it need not wait for another core's line.
pub fn signal<const N: usize>(make: impl FnOnce() -> [u8; N]) {
    with_port(|| device::send_verbatim(&make()));
}

/// Runs `work`, which must be short, while nothing else sends.
#[inline]
pub fn with_port<R>(work: impl FnOnce() -> R) -> R {
    let _masked = Masked::new();
    let outermost = PORT.acquire();
    let result = work();
    if outermost {
        release();
    }
    result
}

#[inline(always)]
fn release() {
    cpu::order_output();
    PORT.release();
}

/// Makes one piece of all that is printed while it lives.
pub struct Lock {
    needs_end: bool,
}

/// Takes the console. The holder may take it again, as when something that it prints panics.
#[inline]
pub fn lock() -> Lock {
    let needs_end = ask(Printing::Begin);
    Lock { needs_end }
}

impl Drop for Lock {
    #[inline]
    fn drop(&mut self) {
        if self.needs_end {
            ask(Printing::End);
        }
    }
}

/// Gives a thread that is printing two seconds to finish, unless the caller has interrupts masked.
pub fn close() {
    ask(Printing::Close);
}

/// Takes the UART for good, and drops whatever other cores send from now on.
pub fn seize() {
    let is_ours = time::poll(2000, &mut || PORT.is_mine() || PORT.try_acquire());
    device::silence_others();
    if !is_ours {
        PORT.steal();
    }
}

/// Sends all that is queued, and from then on writes straight to the UART.
#[inline(never)]
pub fn stop_sharing() {
    if let Some(serve) = SHARED_CONSOLE.get() {
        SHARED_CONSOLE.set(None);
        serve(Printing::Rescue);
    }
}

/// Lets go of the UART, for a core that is about to stop for good.
pub fn abandon() {
    if PORT.is_mine() {
        release();
    }
}

/// Keeps other cores off the UART, if its holder lets go within 100 ms. It is for the monitor,
/// which may have stopped the holder, or this core in the middle of masking its interrupts.
pub fn hold() -> Option<impl Drop> {
    struct Held;

    impl Drop for Held {
        fn drop(&mut self) {
            release();
        }
    }

    (!PORT.is_mine() && time::poll(100, &mut || PORT.try_acquire())).then(|| Held)
}
