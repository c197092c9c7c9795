//! The DesignWare UART's interrupts, on a model of its registers. No emulator has one.

use std::cell::RefCell;
use std::collections::VecDeque;

use landingpad_platform::UartKind;
use landingpad_platform::registers::RegisterFile;
use landingpad_platform::uart::Port;

use crate::support::platform;

struct Model {
    fifo: VecDeque<u8>,
    timeout: bool,
    busy_detect: bool,
}

impl Model {
    /// IIR's low bits: the pending interrupt of the highest priority.
    fn cause(&self) -> u8 {
        match self {
            Self { timeout: true, .. } => 0b1100,
            Self { fifo, .. } if !fifo.is_empty() => 0b0100,
            Self {
                busy_detect: true, ..
            } => 0b0111,
            _ => 0b0001,
        }
    }

    fn read(&mut self, register: u16) -> u8 {
        match register * 4 {
            0x00 => {
                assert!(
                    self.timeout || !self.fifo.is_empty(),
                    "some chips abort this read"
                );
                self.timeout = false;
                self.fifo.pop_front().unwrap_or(0xee)
            }
            0x08 => 0xc0 | self.cause(),
            0x14 => 0x60 | u8::from(!self.fifo.is_empty()),
            0x7c => {
                self.busy_detect = false;
                0x06
            }
            offset => panic!("a read at {offset:#x}"),
        }
    }
}

struct Uart(RefCell<Model>);

impl Port for Uart {
    fn kind(&self) -> UartKind {
        UartKind::Ns16550 { shift: 2, width: 4 }
    }
}

impl RegisterFile for Uart {
    fn get(&self, register: u16) -> u32 {
        self.0.borrow_mut().read(register).into()
    }

    fn set(&self, register: u16, _: u32) {
        panic!("a write of register {register}");
    }
}

#[test]
fn every_interrupt_ends_and_no_input_is_lost_or_made_up() {
    for input in [&b""[..], b"ab"] {
        for (timeout, busy_detect) in [(false, false), (false, true), (true, false), (true, true)] {
            let uart = Uart(RefCell::new(Model {
                fifo: input.to_vec().into(),
                timeout,
                busy_detect,
            }));
            let mut received = Vec::new();
            // The handler is called once for each cause.
            for _ in 0..2 {
                uart.acknowledge();
                while uart.has_byte() {
                    received.push(uart.take());
                }
            }
            assert_eq!(
                (uart.0.borrow().cause(), &received[..]),
                (1, input),
                "{timeout} {busy_detect}"
            );
        }
    }
}

#[test]
fn the_status_register_is_among_those_that_are_mapped() {
    let found = platform(
        "aliases { serial0 = \"/uart\"; };
         uart { compatible = \"snps,dw-apb-uart\"; reg = <0 0x7000 0 0x100>; reg-shift = <2>; };",
    );
    assert!(found.uart.unwrap().registers().contains(0x707f));
}
