//! The 16550s that raise a receive timeout with an empty FIFO, on a model of their registers.

use std::cell::{Cell, RefCell};

use landingpad_platform::UartKind;
use landingpad_platform::registers::RegisterFile;
use landingpad_platform::uart::{Port, ns16550};

const KIND: UartKind = UartKind::Ns16550 { shift: 2, width: 4 };
/// A K3's EFR2, TIMEOUTL and TIMEOUTH, as the firmware has left them.
const SETTINGS: [u32; 3] = [0x01, 0x12, 0x34];

struct Model {
    /// Only a K3 has these, and a read of its data does not end the timeout.
    settings: Option<RefCell<[u32; 3]>>,
    byte: Cell<Option<u8>>,
    timeout: Cell<bool>,
}

impl Model {
    fn timed_out(is_k3: bool, byte: Option<u8>) -> Self {
        Self {
            settings: is_k3.then(|| SETTINGS.into()),
            byte: byte.into(),
            timeout: true.into(),
        }
    }

    fn setting(&self, register: u16) -> (&RefCell<[u32; 3]>, usize) {
        let offset = 4 * u64::from(register);
        assert!(offset < KIND.size(), "{offset:#x} would not be mapped");
        let index = [0x8c, 0x98, 0x9c].iter().position(|&it| it == offset);
        (self.settings.as_ref().zip(index)).expect("there is no such register")
    }
}

impl Port for Model {
    fn kind(&self) -> UartKind {
        KIND
    }
}

impl RegisterFile for Model {
    fn get(&self, register: u16) -> u32 {
        match register {
            0 => {
                if self.settings.is_none() || self.byte.get().is_some() {
                    self.timeout.set(false);
                }
                self.byte.take().unwrap_or(0xee).into()
            }
            2 => {
                let cause = if self.timeout.get() { 0xcc } else { 0xc1 };
                if self.settings == Some([0x40, 0xff, 0xff].into()) {
                    self.timeout.set(false);
                }
                cause
            }
            5 => 0x60 | u32::from(self.byte.get().is_some()),
            _ => {
                let (settings, index) = self.setting(register);
                settings.borrow()[index]
            }
        }
    }

    fn set(&self, register: u16, value: u32) {
        let (settings, index) = self.setting(register);
        settings.borrow_mut()[index] = value;
    }
}

#[test]
fn a_timeout_ends_with_or_without_input_and_the_settings_stay() {
    for is_k3 in [false, true] {
        for byte in [None, Some(b'a')] {
            let uart = Model::timed_out(is_k3, byte);
            if is_k3 {
                ns16550::end_k3_timeout(&uart);
            }
            uart.acknowledge();
            assert_eq!(uart.has_byte().then(|| uart.take()), byte);
            assert!(!uart.timeout.get(), "{is_k3} {byte:?}");
            assert_eq!(uart.settings, is_k3.then(|| SETTINGS.into()));
        }
    }
}
