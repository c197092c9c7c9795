//! Arm's PL011 UART. All accesses are 32 bits wide, and the baud rate stays the firmware's.

use tock_registers::interfaces::{ReadWriteable, Readable, Writeable};
use tock_registers::registers::{ReadOnly, ReadWrite};
use tock_registers::{register_bitfields, register_structs};

use super::uart::Status;

register_bitfields![u32,
    Flags [BUSY 3, RXFE 4, TXFF 5],
    Line [PEN OFFSET(1) NUMBITS(1) [], WLEN OFFSET(5) NUMBITS(2) [EightBits = 3]],
    Control [UARTEN 0, TXE 8, RXE 9],
];

register_structs! {
    Registers {
        (0x00 => data: ReadWrite<u32>),
        (0x04 => _status),
        (0x18 => flags: ReadOnly<u32, Flags::Register>),
        (0x1c => _divisors),
        (0x2c => line: ReadWrite<u32, Line::Register>),
        (0x30 => control: ReadWrite<u32, Control::Register>),
        (0x34 => @END),
    }
}

#[derive(Clone, Copy)]
pub struct Pl011 {
    base: usize,
}

impl Pl011 {
    /// # Safety
    ///
    /// A PL011 must be at `base`, and be reachable as Device memory whenever this is used.
    pub unsafe fn new(base: usize) -> Self {
        Self { base }
    }

    fn registers(&self) -> &Registers {
        // SAFETY: `new` was promised a PL011 here.
        unsafe { &*core::ptr::with_exposed_provenance(self.base) }
    }

    /// Turns on what the firmware left off. A running UART keeps its settings and its FIFOs.
    pub fn enable(&self) {
        let registers = self.registers();
        if !registers.control.is_set(Control::UARTEN) {
            registers
                .line
                .modify(Line::WLEN::EightBits + Line::PEN::CLEAR);
        }
        let on = Control::UARTEN::SET + Control::TXE::SET + Control::RXE::SET;
        if !registers.control.matches_all(on) {
            registers.control.modify(on);
        }
    }

    pub fn status(&self) -> Status {
        let flags = self.registers().flags.extract();
        Status {
            has_byte: !flags.is_set(Flags::RXFE),
            has_room: !flags.is_set(Flags::TXFF),
            is_idle: !flags.is_set(Flags::BUSY),
        }
    }

    pub fn put(&self, byte: u8) {
        self.registers().data.set(byte.into());
    }

    pub fn take(&self) -> u8 {
        // The upper bits flag line errors.
        self.registers().data.get() as u8
    }
}
