//! Any of the supported UARTs, behind `embedded-io`. Bytes pass unchanged.
//!
//! The drivers are in `landingpad_platform::uart`. This gives them their registers, and does the waiting.
//!
//! There is no lock here and no atomic instruction, so it works with the MMU off.

use core::ptr;

use embedded_io::{ErrorKind, ErrorType, Write, WriteReady};
use landingpad_platform::registers::RegisterFile;
pub use landingpad_platform::uart::Port;
use landingpad_platform::uart::sbi;
use landingpad_platform::{UartKind, rp1};

use crate::arch::sbi::Sbi;
use crate::base::time;

/// How long a transmitter may stand still. A FIFO of 256 bytes takes 270 ms at 9600 baud.
pub const PATIENCE_MS: u32 = 2000;

#[derive(Clone, Copy)]
pub struct Uart {
    kind: UartKind,
    base: usize,
    /// The base of its twin, or zero.
    twin: usize,
}

impl Uart {
    /// Names a UART, without touching it yet.
    ///
    /// # Safety
    ///
    /// One of this kind must be at `base`, and be reachable as Device memory whenever it is used.
    pub unsafe fn new(kind: UartKind, base: u64) -> Self {
        let base = base as usize;
        Self {
            kind,
            base,
            twin: 0,
        }
    }

    /// Turns it on. If it is a Pi 5's debug UART, the header's becomes its twin.
    ///
    /// # Safety
    ///
    /// The MMU must be off, and the twin be reachable as Device memory whenever the result is used.
    #[inline(never)]
    pub unsafe fn open(&mut self) {
        self.enable();
        self.end_stalled_send(|| self.wait_for(Self::is_idle).is_ok());
        self.twin = rp1::header_uart(self.base as u64, Unmapped).unwrap_or(0) as usize;
    }

    /// Where its registers are.
    pub fn base(&self) -> u64 {
        self.base as u64
    }

    /// Where a register is, and how many bytes an access to it has.
    #[inline(never)]
    fn locate(&self, register: u16) -> (*mut u8, u8) {
        let (offset, width) = self.kind.locate(register);
        (ptr::with_exposed_provenance_mut(self.base + offset), width)
    }

    /// The firmware, if that stands in for the registers.
    fn firmware(&self) -> Option<Sbi> {
        Sbi::new().filter(|_| self.kind == UartKind::Sbi)
    }

    #[inline(never)]
    fn wait_for(&self, ready: fn(&Self) -> bool) -> Result<(), ErrorKind> {
        let came = time::poll(PATIENCE_MS, &mut || ready(self));
        came.then_some(()).ok_or(ErrorKind::TimedOut)
    }
}

impl Port for Uart {
    fn kind(&self) -> UartKind {
        self.kind
    }

    fn twin(&self) -> Option<Self> {
        (self.twin != 0).then_some(Self {
            kind: UartKind::Pl011,
            base: self.twin,
            twin: 0,
        })
    }
}

/// The registers at a physical address that `rp1::header_uart` names, while the MMU is off.
struct Unmapped(u64);

impl Unmapped {
    fn word(&self, number: u16) -> *mut u32 {
        ptr::with_exposed_provenance_mut(self.0 as usize + 4 * usize::from(number))
    }
}

impl RegisterFile for Unmapped {
    fn get(&self, number: u16) -> u32 {
        // SAFETY: The console's address shows a Pi 5, and RP1 is named only once its link is up.
        unsafe { self.word(number).read_volatile() }
    }

    fn set(&self, number: u16, value: u32) {
        // SAFETY: As in `get`.
        unsafe { self.word(number).write_volatile(value) }
    }
}

impl RegisterFile for Uart {
    #[inline(never)]
    fn get(&self, register: u16) -> u32 {
        if let Some(firmware) = self.firmware() {
            return match register {
                sbi::DATA => firmware.take_byte().into(),
                sbi::WAITING => firmware.has_byte().into(),
                _ => 1,
            };
        }
        // SAFETY: `new` was promised a UART of this kind, whose driver names only its registers.
        unsafe {
            match self.locate(register) {
                (address, 4) => address.cast::<u32>().read_volatile(),
                (address, 2) => address.cast::<u16>().read_volatile().into(),
                (address, _) => address.read_volatile().into(),
            }
        }
    }

    #[inline(never)]
    fn set(&self, register: u16, value: u32) {
        if let Some(firmware) = self.firmware() {
            return firmware.put_byte(value as u8);
        }
        // SAFETY: As in `get`.
        unsafe {
            match self.locate(register) {
                (address, 4) => address.cast::<u32>().write_volatile(value),
                (address, 2) => address.cast::<u16>().write_volatile(value as u16),
                (address, _) => address.write_volatile(value as u8),
            }
        }
    }
}

impl ErrorType for Uart {
    type Error = ErrorKind;
}

impl Write for Uart {
    /// Sends the first of `bytes`.
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        let Some(&byte) = bytes.first() else {
            return Ok(0);
        };
        self.wait_for(Self::has_room)?;
        self.put(byte);
        Ok(1)
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        self.wait_for(Self::is_idle)?;
        if self.kind.is_idle_early() {
            // A FIFO of 64 bytes takes 6 ms at 115200 baud.
            time::poll(10, &mut || false);
        }
        Ok(())
    }
}

impl WriteReady for Uart {
    fn write_ready(&mut self) -> Result<bool, ErrorKind> {
        Ok(self.has_room())
    }
}
