//! The one way from the UART to a reader, which takes the host's requests out of the input.

use core::hint;

use landingpad_wire::input::{Decoder, SIGNATURE};

use crate::base::mask::Masked;
use crate::base::sync::Mutex;
use crate::base::upcalls::{MONITOR_INPUT, SIFTED_INPUT};
use crate::drivers::uart::Port;
use crate::report::console;

/// Locked with interrupts masked. Its holder waits for no lock but that of the host's frames.
static DECODER: Mutex<Decoder> = Mutex::new(Decoder::new());

fn with_decoder<R>(work: impl FnOnce(&mut Decoder) -> R) -> R {
    // The host looks for it in the Image, which so holds it exactly if this function is linked.
    hint::black_box(SIGNATURE);
    let _masked = Masked::new();
    work(&mut DECODER.lock())
}

fn from_uart() -> Option<u8> {
    SIFTED_INPUT.get().unwrap_or(from_line)()
}

/// The next byte that is not the monitor's.
pub fn from_line() -> Option<u8> {
    if let Some(from_monitor) = MONITOR_INPUT.get() {
        return from_monitor();
    }
    console::uart()?.receive()
}

/// The next byte, if it has come.
pub fn take() -> Option<u8> {
    with_decoder(|decoder| decoder.take(from_uart))
}

/// Whether a read would not wait: there is a byte, or there will be no more.
pub fn is_ready() -> bool {
    with_decoder(|decoder| decoder.has_byte(from_uart) || decoder.has_ended())
}

/// Whether the input has ended, and its last byte has been taken.
pub fn has_ended() -> bool {
    with_decoder(|decoder| decoder.has_ended())
}

/// Whether the input comes from a pipe or a file. That is known once some has come.
pub fn is_piped() -> bool {
    with_decoder(|decoder| decoder.is_piped())
}

/// Lets a host that keeps pace with the program send more. A reader calls it before it waits.
pub fn acknowledge() {
    if !with_decoder(|decoder| decoder.owes_acknowledgement()) {
        return;
    }
    console::signal(|| with_decoder(Decoder::acknowledge));
}
