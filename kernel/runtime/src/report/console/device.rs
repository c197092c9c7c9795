//! The console's UART, and writing to it with no lock. All of it works with the MMU off.

use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use core::{fmt, ptr, slice};

use embedded_io::{Write, WriteReady};
use landingpad_linker::EarlyUart;
use landingpad_platform::{Platform, Uart as Described};
use landingpad_wire::event::{self, ESCAPE, LITERAL};

use crate::arch::cpu;
use crate::arch::sbi::Sbi;
use crate::base::cell::{BootCell, Hook};
use crate::base::{image, time};
use crate::drivers::uart::{PATIENCE_MS, Port, Uart};
use crate::report::end;

static UART: BootCell<Uart> = BootCell::new();
/// Set when the transmitter has missed its deadline. Bytes are dropped until it has room again.
static STALLED: AtomicBool = AtomicBool::new(false);
/// When [`offer`] first found no room, or zero once a byte has been sent.
static FULL_SINCE: AtomicU64 = AtomicU64::new(0);
/// A model of a slow UART, in front of [`offer`]. It takes a byte if it has room, and says so.
// SAFETY: The type is a function pointer.
pub static MODEL: Hook<fn() -> bool> = unsafe { Hook::new() };
/// Is given all text that is sent, once the program has a screen or an output of its own.
// SAFETY: The type is a function pointer.
pub static COPY: Hook<fn(&[u8])> = unsafe { Hook::new() };
/// The record of the only core that may still send, or zero while all may.
static SPEAKER: AtomicUsize = AtomicUsize::new(0);
/// Set while a line is unfinished, and any other output must start a new one.
static LINE_RESERVED: AtomicBool = AtomicBool::new(false);

/// Keeps the rest of the current line for the caller.
pub fn reserve_line() {
    LINE_RESERVED.store(true, Relaxed);
}

/// Returns whether nothing has been printed since [`reserve_line`].
pub fn release_line() -> bool {
    // Not a swap: this also runs with the MMU off.
    let reserved = LINE_RESERVED.load(Relaxed);
    LINE_RESERVED.store(false, Relaxed);
    reserved
}

/// Finds a UART for the report of a boot that has none yet: the one that `landingpad build --board`
/// recorded, or the firmware's. Only a board file vouches for it, so nothing else touches it.
///
/// # Safety
///
/// The MMU must be off, and stay so.
pub unsafe fn use_early_uart() {
    let Described { kind, base, .. } = Described::SBI;
    let firmware = Sbi::new().map(|_| EarlyUart { kind, base });
    if let (None, Some(early)) = (UART.get(), EarlyUart::read(image::header()).or(firmware)) {
        // SAFETY: The board file vouches for the UART, and no other core runs without the MMU.
        unsafe { open(Uart::new(early.kind, early.base)) };
    }
}

/// # Safety
///
/// As for [`Uart::open`], and only the boot core may run.
unsafe fn open(mut uart: Uart) -> &'static Uart {
    // SAFETY: The caller's promise. Readers keep no reference.
    unsafe {
        uart.open();
        UART.set(uart)
    }
}

/// Switches to the platform's UART, after letting a Raspberry Pi's pin mux overrule the tree.
pub fn use_discovered_uart(platform: &mut Platform<'_>) {
    if let Some(mux) = platform.pin_mux {
        let register = ptr::with_exposed_provenance::<u32>(mux.register as usize);
        // SAFETY: The tree puts GPFSEL1 here, the MMU is off, and reading it has no effect.
        platform.uart = mux
            .select(unsafe { register.read_volatile() })
            .or(platform.uart);
    }
    let Some(uart) = platform.uart else {
        if image::has_screen() {
            return;
        }
        end::cannot_boot(format_args!(
            "the device tree names no console that has a driver"
        ));
    };
    // SAFETY: The tree vouches for the UART. The MMU is off, and the boot maps it and its twin.
    let uart = unsafe { open(Uart::new(uart.kind, uart.base)) };
    platform.twin = uart.twin().map(|twin| twin.base());
}

/// The console's UART, if it has one.
pub fn uart() -> Option<Uart> {
    UART.get().copied()
}

/// Sends `bytes` as output: each `\n` as `\r\n`, and so that none starts an event.
#[inline(never)]
pub fn send(bytes: &[u8]) {
    for byte in bytes {
        end_reserved_line();
        send_verbatim(match *byte {
            b'\n' => b"\r\n",
            ESCAPE => &[ESCAPE, LITERAL],
            _ => slice::from_ref(byte),
        });
    }
    copy(bytes);
}

fn copy(bytes: &[u8]) {
    if let Some(copy) = COPY.get() {
        copy(bytes);
    }
}

#[inline(never)]
fn end_reserved_line() {
    if release_line() {
        send(b"\n");
    }
}

/// Whether this core has not been silenced.
pub fn may_speak() -> bool {
    [0, cpu::core_pointer()].contains(&SPEAKER.load(Relaxed))
}

/// Sends one or two `bytes` as they are, unless this core has been silenced.
#[inline(never)]
pub fn send_verbatim(bytes: &[u8]) {
    let Some(mut uart) = uart().filter(|_| may_speak()) else {
        return;
    };
    FULL_SINCE.store(0, Relaxed);
    for &byte in bytes {
        if !STALLED.load(Relaxed) || uart.write_ready() == Ok(true) {
            STALLED.store(uart.write(&[byte]).is_err(), Relaxed);
        }
    }
}

/// Sends one byte of output if the UART has room, or drops it if that has missed its deadline.
/// Returns false if the byte must be offered again. A `\n` gets no `\r` here.
pub fn offer(byte: u8) -> bool {
    let has_room =
        uart().is_none_or(|uart| uart.has_room()) && MODEL.get().is_none_or(|takes| takes());
    if !has_room && !STALLED.load(Relaxed) {
        if FULL_SINCE.load(Relaxed) == 0 {
            FULL_SINCE.store(cpu::counter(), Relaxed);
        }
        if !time::has_passed(PATIENCE_MS, FULL_SINCE.load(Relaxed)) {
            return false;
        }
        STALLED.store(true, Relaxed);
    }
    match byte {
        b'\n' => {
            send_verbatim(b"\n");
            copy(b"\n");
        }
        _ => send(&[byte]),
    }
    true
}

/// Drops all that other cores send from now on.
pub fn silence_others() {
    SPEAKER.store(cpu::core_pointer(), Relaxed);
}

/// Waits until the last byte has left, which a reset or a power-off would cut short.
pub fn drain() {
    if let Some(mut uart) = uart() {
        let _ = uart.flush();
    }
}

/// Writes straight to the UART, whoever holds the console.
pub struct Direct;

impl fmt::Write for Direct {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        send(text.as_bytes());
        Ok(())
    }

    fn write_char(&mut self, character: char) -> fmt::Result {
        event::write_char(self, character)
    }
}

/// Sends an event line to the host, whoever holds the console.
#[inline(never)]
pub fn direct_event(words: fmt::Arguments<'_>) {
    end_reserved_line();
    event::send(|byte| send_verbatim(&[byte]), words);
    send_verbatim(b"\r\n");
}
