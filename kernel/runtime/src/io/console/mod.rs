//! The serial console: [`print!`](crate::print), [`println!`](crate::println), and bytes both ways.
//!
//! Each `\n` goes out as `\r\n`. If the UART stops taking bytes for two seconds, output is dropped
//! until it takes them again.
//!
//! A program that is linked with `--screen` shows its output on the screen too, and [`add_output`] sends
//! it anywhere else.
//!
//! Input that is piped to `landingpad run` has an end. What comes from a terminal has none.

#[cfg(any(feature = "cxx", feature = "std", feature = "unwinder-libgcc"))]
pub(crate) mod host;
mod input;
mod line;
mod receive;

use core::convert::Infallible;
use core::sync::atomic::AtomicU32;
use core::time::Duration;
use core::{fmt, iter};

use embedded_io::{ErrorType, Read, ReadReady, Write};
pub use input::Input;
pub use line::{lines, read_input, read_line};

use crate::base::futex;
use crate::base::time::Instant;
pub use crate::report::console::mirror::add_output;
use crate::report::console::{MODEL, drain, write};
pub use crate::report::screen::leave as leave_screen;

/// Puts a model of a slow UART in front of the real one, for tests and benchmarks, while the program has
/// interrupts or a second core. It takes a byte if it has room, and returns whether it had.
#[doc(hidden)]
pub fn set_model(model: Option<fn() -> bool>) {
    MODEL.set(model);
}

/// The console, for code that takes a [`fmt::Write`] or the traits of [`embedded_io`].
///
/// Input is raw: there is no echo, and terminals send Enter as `\r`.
#[derive(Clone, Copy, Debug)]
pub struct Console;

impl fmt::Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        write(text.as_bytes());
        Ok(())
    }

    fn write_char(&mut self, character: char) -> fmt::Result {
        landingpad_wire::event::write_char(self, character)
    }
}

impl ErrorType for Console {
    type Error = Infallible;
}

impl Write for Console {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        write(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        drain();
        Ok(())
    }
}

impl Read for Console {
    /// Waits for input, for as long as it takes, and returns what has come: nothing at its end.
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        let mut count = 0;
        // Another core may read first.
        while count == 0 && !buffer.is_empty() && !receive::has_ended() {
            wait_for_input();
            for (slot, byte) in buffer.iter_mut().zip(iter::from_fn(receive::take)) {
                *slot = byte;
                count += 1;
            }
        }
        receive::acknowledge();
        Ok(count)
    }
}

impl ReadReady for Console {
    fn read_ready(&mut self) -> Result<bool, Infallible> {
        let is_ready = receive::is_ready();
        receive::acknowledge();
        Ok(is_ready)
    }
}

fn wait_for_input() {
    while Console.read_ready() != Ok(true) {
        // Other threads run meanwhile. At 115200 baud, this is less than the smallest FIFO lasts.
        futex::wait(
            &AtomicU32::new(0),
            0,
            Instant::now() + Duration::from_micros(500),
        );
    }
}
