//! Finding a Pi 5's RP1, and the console on two UARTs. The model's registers are those of Linux's
//! `reset-brcmstb.c`, `pcie-brcmstb.c`, `rp1.c`, `pinctrl-rp1.c` and `amba-pl011.c`.

use std::cell::RefCell;
use std::collections::VecDeque;

use landingpad_platform::registers::RegisterFile;
use landingpad_platform::uart::{Port, pl011};
use landingpad_platform::{UartKind, rp1};

const DEBUG: u64 = 0x10_7d00_1000;
const WINDOWS: [u64; 2] = [0x1c_0000_0000, 0x1f_0000_0000];

#[derive(Default)]
struct Pl011 {
    control: u32,
    divisor: [u32; 2],
    latched: [u32; 2],
    queued: VecDeque<u8>,
    sent: Vec<u8>,
    received: VecDeque<u32>,
}

struct Board {
    resets: u32,
    status: u32,
    window: u64,
    identity: u32,
    pad: u32,
    /// The debug connector's, and the header's.
    uarts: [Pl011; 2],
}

impl Board {
    /// As the firmware leaves it, with 115200 baud from clocks of 44.2368 and 50 MHz.
    fn new(window: u64) -> RefCell<Self> {
        let uarts = [[24, 0], [27, 8]].map(|divisor| Pl011 {
            control: 0x301,
            divisor,
            latched: divisor,
            ..Pl011::default()
        });
        RefCell::new(Self {
            resets: 1 << 11,
            status: 0xe0b0,
            window,
            identity: 0x2000_1927,
            pad: 0x56,
            uarts,
        })
    }

    fn access(&mut self, address: u64, value: Option<u32>) -> u32 {
        let megabyte = (self.window >> 20) as u32;
        let (index, register) = match (address, value) {
            (0x10_0150_4338, None) => return self.resets,
            (0x10_0012_0000..0x10_0013_0000, _) if self.resets & 1 << 12 != 0 => panic!("an abort"),
            (0x10_0012_4068, None) => return self.status,
            (0x10_0012_4070, None) => return 0xfff0_0000 | (megabyte & 0xfff) << 4,
            (0x10_0012_4080, None) => return megabyte >> 12,
            (DEBUG..0x10_7d00_1200, _) => (0, address - DEBUG),
            _ if self.status & 0x30 != 0x30 => panic!("the core hangs"),
            _ => match (address - self.window, value) {
                (0, None) => return self.identity,
                (0xf_0040, None) => return self.pad,
                (0xf_0040, Some(value)) => return std::mem::replace(&mut self.pad, value),
                (offset @ 0x3_0000..0x3_0100, _) => (1, offset - 0x3_0000),
                _ => panic!("nothing is at {address:#x}"),
            },
        };
        let uart = &mut self.uarts[index];
        match (register, value) {
            (0x00, None) => return uart.received.pop_front().expect("the FIFO is empty"),
            (0x00, Some(value)) => {
                assert!(uart.queued.len() < 32, "the byte is lost");
                uart.queued.push_back(value as u8);
            }
            (0x18, None) => {
                return u32::from(!uart.queued.is_empty()) << 3
                    | u32::from(uart.received.is_empty()) << 4
                    | u32::from(uart.queued.len() == 32) << 5;
            }
            (0x24 | 0x28, None) => return uart.divisor[register as usize / 4 - 9],
            (0x24 | 0x28, Some(value)) => uart.divisor[register as usize / 4 - 9] = value,
            (0x2c, None) => return 0x70,
            (0x2c, Some(_)) if uart.control & 1 == 0 => uart.latched = uart.divisor,
            (0x30, None) => return uart.control,
            (0x30, Some(value)) => uart.control = value,
            _ => panic!("the UART refuses {value:?} at {register:#x}"),
        }
        0
    }
}

struct At<'a>(&'a RefCell<Board>, u64, Option<u64>);

impl RegisterFile for At<'_> {
    fn get(&self, number: u16) -> u32 {
        (self.0.borrow_mut()).access(self.1 + 4 * u64::from(number), None)
    }

    fn set(&self, number: u16, value: u32) {
        (self.0.borrow_mut()).access(self.1 + 4 * u64::from(number), Some(value));
    }
}

impl Port for At<'_> {
    fn kind(&self) -> UartKind {
        UartKind::Pl011
    }

    fn twin(&self) -> Option<Self> {
        self.2.map(|base| At(self.0, base, None))
    }
}

fn console(board: &RefCell<Board>) -> At<'_> {
    let twin = rp1::header_uart(DEBUG, |address| At(board, address, None));
    At(board, DEBUG, twin)
}

#[test]
fn the_headers_uart_is_found_in_any_window_and_its_receiver_is_pulled_up() {
    for window in WINDOWS.into_iter().chain([0x1b_8000_0000]) {
        let board = Board::new(window);
        assert_eq!(console(&board).2, Some(window + 0x3_0000));
        // The input is on, the output is not disabled, and only the pull-up is.
        assert_eq!(board.borrow().pad & 0xcc, 0x48);
    }
}

#[test]
fn the_debug_connector_works_alone_unless_the_firmware_has_set_the_header_up() {
    let changes: [fn(&mut Board); 6] = [
        |board| board.resets = 1 << 12,
        |board| board.status = 0xe080,
        |board| board.status = 0xe090,
        |board| board.status = 0xe0a0,
        |board| board.identity = 0xdead_dead,
        |board| board.uarts[1].control = 0x300,
    ];
    for change in changes {
        let board = Board::new(WINDOWS[0]);
        change(&mut board.borrow_mut());
        let console = console(&board);
        assert!(console.has_room());
        console.put(b'a');
        let board = board.borrow();
        let queued = board.uarts.each_ref().map(|uart| uart.queued.len());
        assert_eq!((queued, board.pad), ([1, 0], 0x56));
    }
}

#[test]
fn on_any_other_board_nothing_is_touched() {
    let at = |_| -> At<'_> { panic!("it is touched") };
    assert_eq!(rp1::header_uart(0x900_0000, at), None);
}

#[test]
fn both_connectors_get_every_byte_at_the_pace_of_the_slower() {
    let text: Vec<u8> = (0..=255).collect();
    for slower in [0, 1] {
        let board = Board::new(WINDOWS[slower]);
        let (console, mut rest) = (console(&board), text.iter());
        for step in 0.. {
            if rest.len() == 0 && console.is_idle() {
                break;
            }
            while console.has_room()
                && let Some(&byte) = rest.next()
            {
                console.put(byte);
            }
            for (index, uart) in board.borrow_mut().uarts.iter_mut().enumerate() {
                if index != slower || step % 3 == 0 {
                    uart.sent.extend(uart.queued.pop_front());
                }
            }
        }
        assert!(board.borrow().uarts.iter().all(|uart| uart.sent == text));
    }
}

#[test]
fn input_comes_from_either_connector_and_noise_from_neither() {
    const BREAK: u32 = 1 << 10 | 1 << 8;
    for wired in [0, 1] {
        let board = Board::new(WINDOWS[wired]);
        let console = console(&board);
        assert!(!console.has_input());
        board.borrow_mut().uarts[wired].received = [0, 0xff, 7].into();
        assert!(console.has_input());
        board.borrow_mut().uarts[1 - wired].received = [BREAK, 1 << 8 | 0xfe].into();
        let input: Vec<_> = std::iter::from_fn(|| console.receive()).collect();
        assert_eq!((input, console.has_input()), (vec![0, 0xff, 7], false));
    }
}

#[test]
fn what_the_header_picked_up_before_its_pull_up_does_not_silence_the_debug_connector() {
    let board = Board::new(WINDOWS[0]);
    board.borrow_mut().uarts[1].received = [0xff; 32].into();
    board.borrow_mut().uarts[0].received = [7].into();
    assert_eq!(console(&board).receive(), Some(7));
    // The next program finds the pin pulled up, and keeps what was sent to it.
    board.borrow_mut().uarts[1].received = [8].into();
    assert_eq!(console(&board).receive(), Some(8));
}

#[test]
fn once_the_header_has_spoken_the_debug_connector_is_not_listened_to() {
    let board = Board::new(WINDOWS[0]);
    let console = console(&board);
    board.borrow_mut().uarts[0].received = [0xff; 32].into();
    board.borrow_mut().uarts[1].received = [7].into();
    assert_eq!([(); 2].map(|()| console.receive()), [Some(7), None]);
    assert_eq!(board.borrow().uarts[0].control, 0x101);
}

#[test]
fn the_loader_changes_the_rate_of_both_and_puts_it_back() {
    let board = Board::new(WINDOWS[0]);
    let console = console(&board);
    let first = pl011::Divisors::of(&console);
    // 921600 baud is 3 and 3.39 by clock / (16 x rate).
    for (own, expected) in [(3 * 64, [[3, 0], [3, 25]]), (first.own, [[24, 0], [27, 8]])] {
        first.change(&console, own);
        let uarts = &board.borrow().uarts;
        assert_eq!(uarts.each_ref().map(|uart| uart.latched), expected);
        assert!(uarts.iter().all(|uart| uart.control == 0x301));
    }
}
