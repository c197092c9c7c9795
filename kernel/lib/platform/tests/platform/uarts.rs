//! The drivers of the UARTs that no emulator has, on models of their registers.

use std::cell::RefCell;
use std::collections::VecDeque;

use landingpad_platform::UartKind;
use landingpad_platform::registers::RegisterFile;
use landingpad_platform::uart::Port;

use crate::support::send_every_byte;

const FIFO: usize = 4;

/// Both models start as after a reset, with everything off.
#[derive(Default)]
struct State {
    control: u32,
    /// Meson's MISC, or the LPUART's WATER.
    levels: u32,
    overrun: bool,
    received: VecDeque<u8>,
    queued: VecDeque<u8>,
    shifting: Option<u8>,
    sent: Vec<u8>,
}

struct Model(UartKind, RefCell<State>);

/// A bit of the control register that the firmware has set, and the driver must keep.
const FIRMWARES: u32 = 1 << 15;
/// A setting in the LPUART's status register: RXINV.
const INVERTED: u32 = 1 << 28;

fn flag(bit: u32, is_set: bool) -> u32 {
    u32::from(is_set) << bit
}

impl Model {
    fn both() -> [Self; 2] {
        [(UartKind::Meson, 0x200f), (UartKind::Lpuart, 0x2_0001)].map(|(kind, levels)| {
            let state = State {
                control: FIRMWARES,
                levels,
                ..State::default()
            };
            let model = Self(kind, state.into());
            model.enable();
            model
        })
    }

    fn control(&self, meson: u32, lpuart: u32) -> bool {
        let bit = if self.0 == UartKind::Meson {
            meson
        } else {
            lpuart
        };
        self.1.borrow().control >> bit & 1 != 0
    }

    /// The time of one character passes.
    fn tick(&self) {
        let is_on = self.control(12, 19);
        let state = &mut *self.1.borrow_mut();
        state.sent.extend(state.shifting.take());
        state.shifting = is_on.then(|| state.queued.pop_front()).flatten();
    }

    fn arrive(&self, bytes: &[u8]) {
        let is_on = self.control(13, 18);
        let state = &mut *self.1.borrow_mut();
        for &byte in bytes {
            let is_full = state.received.len() == FIFO;
            state.overrun |= is_full && self.0 == UartKind::Lpuart;
            if is_on && !is_full && !state.overrun {
                state.received.push_back(byte);
            }
        }
    }

    fn is_interrupting(&self) -> bool {
        let state = self.1.borrow();
        let count = state.received.len() as u32;
        self.control(27, 21)
            && match self.0 {
                UartKind::Meson => count >= state.levels & 0xff,
                _ => count > state.levels >> 16,
            }
    }

    fn take_all(&self) -> Vec<u8> {
        std::iter::from_fn(|| self.has_byte().then(|| self.take())).collect()
    }

    fn offset(&self, register: u16) -> (UartKind, u64) {
        let offset = u64::from(register) << self.0.layout().0;
        assert!(offset < self.0.size(), "{offset:#x} would not be mapped");
        (self.0, offset)
    }
}

impl Port for Model {
    fn kind(&self) -> UartKind {
        self.0
    }
}

impl RegisterFile for Model {
    fn get(&self, register: u16) -> u32 {
        let state = &mut *self.1.borrow_mut();
        let (received, queued) = (state.received.len(), state.queued.len());
        match self.offset(register) {
            (UartKind::Meson, 0x04) | (UartKind::Lpuart, 0x1c) => {
                0x800 | u32::from(state.received.pop_front().expect("there is no input"))
            }
            (UartKind::Meson, 0x08) | (UartKind::Lpuart, 0x18) => state.control,
            (UartKind::Meson, 0x10) | (UartKind::Lpuart, 0x2c) => state.levels,
            (UartKind::Meson, 0x0c) => {
                flag(20, received == 0)
                    | flag(21, queued == FIFO)
                    | flag(22, queued == 0)
                    | flag(25, state.shifting.is_some())
            }
            (UartKind::Lpuart, 0x14) => {
                INVERTED
                    | flag(19, state.overrun)
                    | flag(21, received as u32 > state.levels >> 16)
                    | flag(22, queued == 0 && state.shifting.is_none())
                    | flag(23, queued as u32 <= state.levels & 0xff)
            }
            other => panic!("a read of {other:x?}"),
        }
    }

    fn set(&self, register: u16, value: u32) {
        let state = &mut *self.1.borrow_mut();
        match self.offset(register) {
            (UartKind::Meson, 0x00) | (UartKind::Lpuart, 0x1c) => {
                assert!(state.queued.len() < FIFO, "the FIFO is full");
                state.queued.push_back(value.try_into().unwrap());
            }
            (UartKind::Meson, 0x08) | (UartKind::Lpuart, 0x18) => {
                assert!(value & FIRMWARES != 0, "a setting is lost");
                state.control = value;
            }
            (UartKind::Meson, 0x10) | (UartKind::Lpuart, 0x2c) => state.levels = value,
            (UartKind::Lpuart, 0x14) => {
                assert!(value & INVERTED != 0, "a setting is lost");
                state.overrun &= value & 1 << 19 == 0;
            }
            other => panic!("a write of {other:x?}"),
        }
    }
}

#[test]
fn every_byte_has_left_by_the_time_that_the_uart_is_idle() {
    for uart in Model::both() {
        send_every_byte(&uart, 2 * FIFO, Model::tick);
        assert!(uart.1.take().sent.into_iter().eq(0..=255), "{:?}", uart.0);
    }
}

#[test]
fn one_byte_interrupts_until_it_is_taken() {
    for uart in Model::both() {
        uart.interrupt_on_input(true);
        assert!(!uart.is_interrupting());
        uart.arrive(b"\xfe");
        assert!(uart.is_interrupting(), "{:?}", uart.0);
        uart.acknowledge();
        assert_eq!(uart.take_all(), b"\xfe");
        assert!(!uart.is_interrupting());

        uart.interrupt_on_input(false);
        uart.arrive(b"a");
        assert!(!uart.is_interrupting() && uart.has_byte());
    }
}

#[test]
fn input_goes_on_after_an_overrun() {
    for uart in Model::both() {
        uart.arrive(b"abcdef");
        assert_eq!(uart.take_all(), b"abcd");
        uart.arrive(b"g");
        assert_eq!(uart.take_all(), b"g", "{:?}", uart.0);
    }
}

#[test]
fn the_families_are_listed_in_the_order_of_their_numbers() {
    assert!(UartKind::ALL.map(UartKind::number).into_iter().eq(1..=12));
}
