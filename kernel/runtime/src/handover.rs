//! What the serial loader needs of the hardware: the console's bare UART, the watchdogs, and a way to leave.

use core::ops::Range;

use embedded_io::Write;
use landingpad_platform::UartKind;
use landingpad_platform::uart::{ns16550, pl011};
use landingpad_wire::baud::Divisor;

use crate::arch;
use crate::base::platform;
pub use crate::drivers::autostart::{feed_watchdogs, stop_watchdogs};
use crate::drivers::uart::{Port, Uart};
use crate::memory::tables;
use crate::report::console;

/// The console's UART, with no lock and no translation of line ends.
pub struct RawConsole {
    uart: Uart,
    first: Option<First>,
}

/// How the firmware left the baud rate.
#[derive(Clone, Copy)]
enum First {
    Pl011(pl011::Divisors),
    Mini(u32),
}

impl RawConsole {
    /// Takes the UART as the firmware left it.
    pub fn open() -> Self {
        let uart = console::uart().expect("the boot stops without a console");
        let first = match (uart.kind(), platform::console().0) {
            // The SBSA's subset has neither divisors nor line control.
            (_, "arm,sbsa-uart") => None,
            (UartKind::Pl011, _) => {
                console::drain();
                pl011::enable_fifos(&uart);
                uart.twin().inspect(pl011::enable_fifos);
                Some(First::Pl011(pl011::Divisors::of(&uart)))
            }
            (UartKind::Mini, _) => Some(First::Mini(ns16550::mini_divisor(&uart))),
            _ => None,
        };
        Self { uart, first }
    }

    /// Sends `bytes`, or as many as go before the transmitter misses its deadline.
    pub fn send(&mut self, bytes: &[u8]) {
        let _ = self.uart.write_all(bytes);
    }

    /// A byte that has arrived.
    pub fn take(&mut self) -> Option<u8> {
        self.uart.receive()
    }

    /// The divisor that the firmware left, if this UART's can be changed.
    pub fn first_divisor(&self) -> Option<Divisor> {
        self.first.map(|first| match first {
            First::Pl011(divisors) => Divisor::Pl011(divisors.own),
            First::Mini(divisor) => Divisor::Mini(divisor),
        })
    }

    /// Takes a divisor of the same kind as the first, once all that was sent has left.
    pub fn set_divisor(&mut self, divisor: Divisor) {
        console::drain();
        match (self.first, divisor) {
            (Some(First::Pl011(first)), Divisor::Pl011(value)) => first.change(&self.uart, value),
            (Some(First::Mini(_)), Divisor::Mini(value)) => {
                ns16550::set_mini_divisor(&self.uart, value)
            }
            _ => {}
        }
    }
}

/// The RAM that [`start`] may fill, lowest first. It is the heap's until then.
pub fn free_memory() -> impl Iterator<Item = Range<u64>> {
    tables::usable(platform::get()).map(|region| region.base..region.end())
}

/// Moves `bytes` to the start of `place`, and enters the Image at `entry` as the boot protocol
/// says, at the level that this image was entered at.
///
/// # Safety
///
/// `place` must lie in [`free_memory`], and have room for `bytes` and all that the Image takes.
/// `bytes` must be a device tree, then an Image that comes to lie at `entry`. No other core or
/// device may be at work, and this image must have been entered below EL3.
pub unsafe fn start(bytes: &[u8], place: Range<u64>, entry: u64) -> ! {
    console::drain();
    let place = place.start as usize..place.end as usize;
    // SAFETY: The caller's promises are the same.
    unsafe { arch::handover::start(bytes, place, entry as usize, platform::entry_level()) }
}
