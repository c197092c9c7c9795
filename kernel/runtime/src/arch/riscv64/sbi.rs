//! The firmware's Supervisor Binary Interface, and the three interrupts that a hart has itself.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU8};

use riscv::register::{sie, sip};
use sbi_rt::{ColdReboot, HartMask, NoReason, Physical, Shutdown, WarmReboot};

use crate::arch::Local;

/// The number by which OpenSBI names itself.
const OPENSBI: usize = 1;

/// Set while a `\r` is held back. OpenSBI puts one of its own before each `\n`.
static OWES_RETURN: AtomicBool = AtomicBool::new(false);
/// A byte of the console's input. The firmware can only give one, and not tell that it has one.
static INPUT: AtomicU8 = AtomicU8::new(0);
static HAS_INPUT: AtomicBool = AtomicBool::new(false);

/// Shows that the machine has the interface.
pub struct Sbi(());

impl Sbi {
    /// The boot protocol promises it.
    pub fn new() -> Option<Self> {
        Some(Self(()))
    }

    /// Asks for a reset, or else for the power to go. It returns if the firmware refuses.
    pub fn stop(&self, is_reset: bool) {
        if is_reset {
            // A cold one goes through a JH7110's power chip, which U-Boot leaves out of reach.
            sbi_rt::system_reset(WarmReboot, NoReason);
            sbi_rt::system_reset(ColdReboot, NoReason);
        } else {
            sbi_rt::system_reset(Shutdown, NoReason);
        }
    }

    /// Starts `hart` at `entry`, and returns the firmware's error code, or zero.
    ///
    /// # Safety
    ///
    /// The code at `entry` must be ready for that hart.
    pub unsafe fn start(&self, hart: u64, entry: u64) -> i32 {
        sbi_rt::hart_start(hart as usize, entry as usize, 0).error as i32
    }

    /// Sends a byte on the firmware's console.
    pub fn put_byte(&self, byte: u8) {
        let put = |byte: u8| {
            if sbi_rt::console_write_byte(byte).is_err() {
                #[expect(deprecated, reason = "firmware before SBI 2.0 has nothing else")]
                sbi_rt::legacy::console_putchar(byte.into());
            }
        };
        if OWES_RETURN.load(Relaxed) && byte != b'\n' {
            put(b'\r');
        }
        let is_held = byte == b'\r' && sbi_rt::get_sbi_impl_id() == OPENSBI;
        OWES_RETURN.store(is_held, Relaxed);
        if !is_held {
            put(byte);
        }
    }

    /// Whether that console has a byte for [`take_byte`](Self::take_byte).
    pub fn has_byte(&self) -> bool {
        if !HAS_INPUT.load(Relaxed) {
            // The image lies at its physical address.
            let place = Physical::new(1, INPUT.as_ptr().expose_provenance(), 0);
            let has_come = match sbi_rt::console_read(place).ok() {
                Some(count) => count != 0,
                #[expect(deprecated, reason = "firmware before SBI 2.0 has nothing else")]
                None => u8::try_from(sbi_rt::legacy::console_getchar())
                    .map(|byte| INPUT.store(byte, Relaxed))
                    .is_ok(),
            };
            HAS_INPUT.store(has_come, Relaxed);
        }
        HAS_INPUT.load(Relaxed)
    }

    /// Takes that byte.
    pub fn take_byte(&self) -> u8 {
        HAS_INPUT.store(false, Relaxed);
        INPUT.load(Relaxed)
    }

    /// Raises [`Local::Software`] on `hart`.
    pub fn interrupt(&self, hart: u64) {
        sbi_rt::send_ipi(HartMask::from_mask_base(1, hart as usize));
    }

    /// Lets one of the calling hart's interrupts through, whenever it has them unmasked.
    pub fn enable(&self, which: Local) {
        // SAFETY: The caller has interrupts masked until it has installed the vector.
        unsafe {
            match which {
                Local::Software => sie::set_ssoft(),
                Local::Timer => sie::set_stimer(),
                Local::External => sie::set_sext(),
            }
        }
    }

    /// Keeps [`Local::Software`] pending on the calling hart, or ends that.
    pub fn hold_back_software(&self, is_held: bool) {
        match is_held {
            // SAFETY: It only delays an interrupt.
            true => unsafe { sie::clear_ssoft() },
            false => self.enable(Local::Software),
        }
    }

    /// The calling hart's most urgent interrupt. A software interrupt is then no longer pending.
    pub fn take(&self) -> Option<Local> {
        let pending = sip::read();
        if pending.ssoft() && sie::read().ssoft() {
            // SAFETY: The caller acts on it.
            unsafe { sip::clear_ssoft() };
            Some(Local::Software)
        } else if pending.stimer() {
            Some(Local::Timer)
        } else {
            pending.sext().then_some(Local::External)
        }
    }
}
