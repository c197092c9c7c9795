//! Arm's PL011 UART. All accesses are 32 bits wide, and only the serial loader changes the baud rate.

use tock_registers::interfaces::{ReadWriteable, Readable, Writeable};
use tock_registers::registers::{ReadOnly, ReadWrite};
use tock_registers::{register_bitfields, register_structs};

use super::uart::Status;

register_bitfields![u32,
    Flags [BUSY 3, RXFE 4, TXFF 5],
    Line [PEN OFFSET(1) NUMBITS(1) [], FEN OFFSET(4) NUMBITS(1) [], WLEN OFFSET(5) NUMBITS(2) [EightBits = 3]],
    Control [UARTEN 0, TXE 8, RXE 9],
];

register_structs! {
    Registers {
        (0x00 => data: ReadWrite<u32>),
        (0x04 => _status),
        (0x18 => flags: ReadOnly<u32, Flags::Register>),
        (0x1c => _infrared),
(0x24 => whole: ReadWrite<u32>),
(0x28 => fraction: ReadWrite<u32>),
        (0x2c => line: ReadWrite<u32, Line::Register>),
        (0x30 => control: ReadWrite<u32, Control::Register>),
        (0x34 => _levels),
        (0x38 => interrupts: ReadWrite<u32>),
        (0x3c => @END),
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

    /// The baud rate's divisor, in 64ths.
    pub fn divisor(&self) -> u32 {
        let registers = self.registers();
        (registers.whole.get() & 0xffff) << 6 | registers.fraction.get() & 0x3f
    }

    /// Changes the baud rate. The transmitter must be idle.
    pub fn set_divisor(&self, divisor: u32) {
        self.while_disabled(|registers| {
            registers.whole.set(divisor >> 6);
            registers.fraction.set(divisor & 0x3f);
            // Only a write of the line control makes them take effect (PL011 manual, UARTLCR_H).
            registers.line.set(registers.line.get());
        });
    }

    /// Turns the FIFOs on. The transmitter must be idle.
    pub fn enable_fifos(&self) {
        if !self.registers().line.is_set(Line::FEN) {
            self.while_disabled(|registers| registers.line.modify(Line::FEN::SET));
        }
    }

    /// The line control and the divisors must not change while the UART runs.
    fn while_disabled(&self, change: impl FnOnce(&Registers)) {
        let registers = self.registers();
        registers.control.modify(Control::UARTEN::CLEAR);
        change(registers);
        registers.control.modify(Control::UARTEN::SET);
    }

    pub fn interrupt_on_input(&self, on: bool) {
        // The FIFO has reached its level, or holds less and has stood still. Emptying it ends both.
        const RECEIVED: u32 = 1 << 4 | 1 << 6;
        self.registers()
            .interrupts
            .set(if on { RECEIVED } else { 0 });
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
