//! Qualcomm's and Renesas's UARTs, on models of their registers as firmware leaves them.

use std::cell::RefCell;
use std::collections::VecDeque;

use landingpad_platform::UartKind::{self, Geni, RzScif, Scif, Uartdm};
use landingpad_platform::registers::RegisterFile;
use landingpad_platform::uart::Port;

use crate::support::send_every_byte;

const FIFO: usize = 16;
/// The packing of four bytes in a word, which some firmware leaves a GENI with.
const PACKED: u32 = 0x4380e;
/// The clock's setting in a SCIF's SCR.
const CLOCK: u32 = 0b10;

#[derive(Default)]
struct State {
    is_receiving: bool,
    /// GENI's RX_PACKING_CFG0, UARTDM's DMEN or a SCIF's SCR.
    mode: u32,
    /// GENI's RX_STALE_CNT, UARTDM's RFWR or a SCIF's FCR.
    level: u32,
    /// GENI's two masks, or UARTDM's one.
    masks: [u32; 2],
    /// GENI's S_IRQ_STATUS or a SCIF's FSR.
    flags: u32,
    /// How many bytes a Qualcomm UART has been told of, and whether a GENI's command is active.
    announced: u32,
    is_sending: bool,
    overrun: bool,
    received: VecDeque<u8>,
    queued: VecDeque<u8>,
    shifting: Option<u8>,
    sent: Vec<u8>,
}

struct Model(UartKind, RefCell<State>);

impl Model {
    /// Each kind, and the Qualcomm ones with and without a receiver that suits the driver.
    fn all() -> impl Iterator<Item = Self> {
        let starts = [
            (Geni, PACKED, true),
            (Geni, PACKED, false),
            (Geni, 0xf, true),
            (Uartdm, 0, true),
            (Uartdm, 0x30, true),
            (Scif, CLOCK, false),
            (RzScif, CLOCK | 0x30, true),
        ];
        starts.into_iter().map(|(kind, mode, is_receiving)| {
            let state = State {
                is_receiving,
                mode,
                level: if kind == Geni { 0 } else { 0x80 },
                masks: [if kind == Geni { 1 << 30 } else { 0 }, 0],
                ..State::default()
            };
            let model = Self(kind, state.into());
            model.enable();
            model
        })
    }

    fn is_scif(&self) -> bool {
        matches!(self.0, Scif | RzScif)
    }

    /// The time of one character passes.
    fn tick(&self) {
        let state = &mut *self.1.borrow_mut();
        state.sent.extend(state.shifting.take());
        if !self.is_scif() || state.mode & 0x20 != 0 {
            state.shifting = state.queued.pop_front();
        }
        state.is_sending &= state.announced != 0 || state.shifting.is_some();
    }

    fn arrive(&self, bytes: &[u8]) {
        let state = &mut *self.1.borrow_mut();
        for &byte in bytes {
            state.overrun |= state.received.len() == FIFO && self.0 != Geni;
            if state.is_receiving && state.received.len() < FIFO && !state.overrun {
                state.received.push_back(byte);
                state.flags |= u32::from(self.0 == Geni && state.level != 0) << 27;
            }
        }
    }

    /// A SCIF's FSR. Each flag is set whenever its condition holds, and stays so.
    fn status(state: &mut State) -> u32 {
        let trigger = [1, 4, 8, 14][state.level as usize >> 6 & 3];
        state.flags |= u32::from(state.received.len() >= trigger) << 1
            | u32::from(state.queued.len() <= 8) << 5
            | u32::from(state.queued.is_empty() && state.shifting.is_none()) << 6;
        state.flags
    }

    fn is_interrupting(&self) -> bool {
        let state = &mut *self.1.borrow_mut();
        let [first, second] = state.masks;
        match self.0 {
            // The transmitter's FIFO is always below its watermark.
            Geni => first & (1 << 30 | u32::from(state.flags & second != 0) << 31) != 0,
            Uartdm => first & 1 << 4 != 0 && state.received.len() as u32 > state.level,
            _ => state.mode & 0x40 != 0 && Self::status(state) & 2 != 0,
        }
    }

    fn take_all(&self) -> Vec<u8> {
        std::iter::from_fn(|| self.receive()).collect()
    }

    /// The kind and the offset, with an RZ's given as R-Car's.
    fn offset(&self, register: u16) -> (UartKind, usize) {
        let (offset, width) = self.0.locate(register);
        assert!(
            (offset as u64) < self.0.size(),
            "{offset:#x} would not be mapped"
        );
        let (kind, offset) = match self.0 {
            RzScif => (Scif, 2 * offset),
            kind => (kind, offset),
        };
        let right = match (kind, offset) {
            (Scif, 0x0c | 0x14) => 1,
            (Scif, _) => 2,
            _ => 4,
        };
        assert_eq!(width, right, "{kind:?} at {offset:#x}");
        (kind, offset)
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
        let received = state.received.len() as u32;
        match self.offset(register) {
            (Geni, 0x780) | (Uartdm, 0x140) | (Scif, 0x14) => {
                assert!(self.0 != Geni || state.mode == 0xf, "the word holds more");
                assert!(
                    self.0 != Uartdm || state.mode & 0x20 != 0,
                    "the word holds more"
                );
                state
                    .received
                    .pop_front()
                    .expect("there is no input")
                    .into()
            }
            (Geni, 0x284) | (Uartdm, 0x3c) | (Scif, 0x08) => state.mode,
            (Geni, 0x40) => u32::from(state.is_sending) | u32::from(state.is_receiving) << 12,
            // The high bits tell of the last word.
            (Geni, 0x804) => 0x9000_0000 | received,
            (Uartdm, 0x40) => state.announced,
            (Uartdm, 0xa4) => {
                let is_empty = state.queued.is_empty() && state.shifting.is_none();
                u32::from(received != 0) | u32::from(is_empty) << 3 | u32::from(state.overrun) << 4
            }
            (Scif, 0x10) => Self::status(state),
            (Scif, 0x18) => state.level,
            (Scif, 0x1c) => (state.queued.len() as u32) << 8 | received,
            (Scif, 0x24) => state.overrun.into(),
            other => panic!("a read of {other:x?}"),
        }
    }

    fn set(&self, register: u16, value: u32) {
        let state = &mut *self.1.borrow_mut();
        match (self.offset(register), value) {
            ((Geni, 0x700) | (Uartdm, 0x100) | (Scif, 0x0c), _) => {
                assert!(state.queued.len() < FIFO, "the FIFO is full");
                if !self.is_scif() {
                    assert_eq!(std::mem::take(&mut state.announced), 1);
                    assert!(self.0 != Geni || state.is_sending, "no command is active");
                }
                state.queued.push_back(value.try_into().unwrap());
            }
            ((Geni, 0x270) | (Uartdm, 0x40), _) => {
                assert!(
                    state.queued.is_empty() && !state.is_sending,
                    "it is too early"
                );
                state.announced = value;
            }
            ((Geni, 0x600), 0x800_0000) => state.is_sending = true,
            ((Geni, 0x604), 2) => {
                state.queued.clear();
                (state.is_sending, state.announced) = (false, 0);
            }
            ((Geni, 0x284), _) if !state.is_receiving => state.mode = value,
            ((Geni, 0x288), 0) | ((Geni, 0x810), 1..16) | ((Geni, 0x618), _) => {}
            ((Geni, 0x630), 0x800_0000) | ((Uartdm, 0xa8), 1) => state.is_receiving = true,
            ((Geni, 0x634), 2) => (state.is_receiving, state.flags) = (false, 1 << 5),
            ((Geni, 0x614) | (Uartdm, 0xb0), _) => state.masks[0] = value,
            ((Geni, 0x644), _) => state.masks[1] = value,
            ((Geni, 0x648), _) => state.flags &= !value,
            ((Uartdm, 0x3c), _) => state.mode = value,
            ((Geni, 0x294) | (Uartdm, 0x20) | (Scif, 0x18), _) => state.level = value,
            ((Uartdm, 0xa8), 0x10) => state.is_receiving = false,
            ((Uartdm, 0xa8), 0x30) | ((Scif, 0x24), 0) => state.overrun = false,
            ((Scif, 0x08), _) => {
                assert!(value & CLOCK != 0, "a setting is lost");
                (state.mode, state.is_receiving) = (value, value & 0x10 != 0);
            }
            ((Scif, 0x10), _) => state.flags &= value,
            other => panic!("a write of {other:x?}"),
        }
    }
}

#[test]
fn every_byte_has_left_by_the_time_that_the_uart_is_idle() {
    for uart in Model::all() {
        send_every_byte(&uart, 2 * FIFO, Model::tick);
        assert!(uart.1.take().sent.into_iter().eq(0..=255), "{:?}", uart.0);
    }
}

#[test]
fn a_send_that_a_genis_firmware_has_left_is_finished_or_else_ended() {
    for missing in [0, 3] {
        let state = State {
            is_sending: true,
            announced: missing,
            queued: b"boot".to_vec().into(),
            ..State::default()
        };
        let uart = Model(Geni, state.into());
        uart.end_stalled_send(|| {
            (0..=FIFO).for_each(|_| uart.tick());
            uart.is_idle()
        });
        send_every_byte(&uart, 2 * FIFO, Model::tick);
        let expected = b"boot".iter().copied().chain(0..=255);
        assert!(uart.1.take().sent.into_iter().eq(expected), "{missing}");
    }
}

#[test]
fn one_byte_interrupts_until_it_is_taken() {
    for uart in Model::all() {
        // As the console's handler does, which is also called once at the start.
        let serve = || {
            uart.acknowledge();
            let bytes = uart.take_all();
            uart.interrupt_on_input(true);
            bytes
        };
        serve();
        if uart.is_interrupting() {
            serve();
        }
        assert!(!uart.is_interrupting(), "{:?}", uart.0);
        uart.arrive(b"\xfe");
        assert!(uart.is_interrupting(), "{:?}", uart.0);
        assert_eq!(serve(), b"\xfe");
        assert!(!uart.is_interrupting(), "{:?}", uart.0);

        uart.interrupt_on_input(false);
        uart.arrive(b"a");
        assert!(!uart.is_interrupting() && uart.has_byte());
    }
}

#[test]
fn polled_input_goes_on_after_an_overrun() {
    for uart in Model::all() {
        assert!(!uart.has_byte() && !uart.has_byte());
        uart.arrive(b"abcdefghijklmnopqrs");
        assert_eq!(uart.take_all(), b"abcdefghijklmnop");
        uart.arrive(b"t");
        assert_eq!(uart.take_all(), b"t", "{:?}", uart.0);
    }
}
