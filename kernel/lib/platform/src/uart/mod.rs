//! The UART drivers, over registers that the kernel or a test's model provides.
//!
//! Every image has all of them, so what they have in common is data: a `Family` says where a UART
//! keeps its bytes and its status. Each keeps the baud rate and the pins that the firmware set up.

mod cadence;
mod geni;
mod imx;
mod lpuart;
mod meson;
pub mod ns16550;
pub mod pl011;
pub mod sbi;
mod scif;
mod sifive;
mod uartdm;

use tock_registers::RegisterLongName;

use crate::MAY_BE_RISCV;
use crate::registers::{Field, Register, RegisterFile};

/// A register layout that the kernel has a driver for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum UartKind {
    /// Arm's PL011, or the SBSA subset of it.
    Pl011 = 1,
    /// The Raspberry Pi's mini UART.
    Mini,
    /// The 16550 family. Register `n` is at `base + (n << shift)`.
    Ns16550 {
        /// `reg-shift`, at most 7.
        shift: u8,
        /// `reg-io-width`: 1, 2 or 4 bytes in each access.
        width: u8,
    },
    /// The UART of NXP's i.MX 8M.
    Imx,
    /// Cadence's UART, as in the Zynq UltraScale+.
    Cadence,
    /// The UART of Amlogic's chips.
    Meson,
    /// The low-power UART of NXP's i.MX 8, 8X, 8ULP and 9.
    Lpuart,
    /// The UART of Qualcomm's GENI serial engine.
    Geni,
    /// Qualcomm's UARTDM, version 1.4.
    Uartdm,
    /// The SCIF of Renesas's R-Car.
    Scif,
    /// The SCIF of Renesas's RZ/G2L and its kin, whose registers lie closer.
    RzScif,
    /// SiFive's UART.
    Sifive,
    /// The console of a RISC-V machine's firmware. It has no address, so it is not in [`Self::ALL`].
    Sbi,
}

/// In the order of [`UartKind::ALL`], but for those that only RISC-V machines have.
static FAMILIES: [Family; 11] = [
    pl011::FAMILY,
    ns16550::MINI,
    ns16550::FAMILY,
    imx::FAMILY,
    cadence::FAMILY,
    meson::FAMILY,
    lpuart::FAMILY,
    geni::FAMILY,
    uartdm::FAMILY,
    scif::FAMILY,
    scif::FAMILY,
];

impl UartKind {
    /// Every family in the order of its number, with the layout that it has if nothing says otherwise.
    pub const ALL: [Self; 12] = [
        Self::Pl011,
        Self::Mini,
        Self::Ns16550 { shift: 0, width: 1 },
        Self::Imx,
        Self::Cadence,
        Self::Meson,
        Self::Lpuart,
        Self::Geni,
        Self::Uartdm,
        Self::Scif,
        Self::RzScif,
        Self::Sifive,
    ];

    /// The family's number, from 1. Images' headers hold it, so it never changes.
    pub const fn number(self) -> u8 {
        match self {
            Self::Pl011 => 1,
            Self::Mini => 2,
            Self::Ns16550 { .. } => 3,
            Self::Imx => 4,
            Self::Cadence => 5,
            Self::Meson => 6,
            Self::Lpuart => 7,
            Self::Geni => 8,
            Self::Uartdm => 9,
            Self::Scif => 10,
            Self::RzScif => 11,
            Self::Sifive => 12,
            Self::Sbi => 13,
        }
    }

    /// The family's name in board files and reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Pl011 => "pl011",
            Self::Mini => "mini-uart",
            Self::Ns16550 { .. } => "16550",
            Self::Imx => "imx",
            Self::Cadence => "cadence",
            Self::Meson => "meson",
            Self::Lpuart => "lpuart",
            Self::Geni => "geni",
            Self::Uartdm => "uartdm",
            Self::Scif => "scif",
            Self::RzScif => "rz-scif",
            Self::Sifive => "sifive",
            Self::Sbi => "sbi",
        }
    }

    /// The shift from a register's number to its offset, and the bytes in each access.
    pub const fn layout(self) -> (u8, u8) {
        match self {
            Self::Ns16550 { shift, width } => (shift, width),
            Self::Scif => (2, 2),
            Self::RzScif => (1, 2),
            _ => (2, 4),
        }
    }

    /// The offset of a register, and the bytes in an access to it.
    pub const fn locate(self, register: u16) -> (usize, u8) {
        let (shift, width) = self.layout();
        let is_narrow = matches!(self, Self::Scif | Self::RzScif) && scif::is_narrow(register);
        ((register as usize) << shift, width >> is_narrow as u8)
    }

    /// How many bytes of registers a driver may touch.
    pub fn size(self) -> u64 {
        if MAY_BE_RISCV && self == Self::Sbi {
            return 0;
        }
        (u64::from(self.family().last) + 1) << self.layout().0
    }

    /// Which entry of its node's `interrupts` tells of input.
    pub fn input_interrupt(self) -> usize {
        (self == Self::RzScif).into()
    }

    /// Whether [`Port::is_idle`] may hold while the last bytes are still on their way.
    pub fn is_idle_early(self) -> bool {
        MAY_BE_RISCV && matches!(self, Self::Sifive | Self::Sbi)
    }

    fn family(self) -> &'static Family {
        match self {
            Self::Sifive if MAY_BE_RISCV => &sifive::FAMILY,
            Self::Sbi if MAY_BE_RISCV => &sbi::FAMILY,
            // No Arm machine has those two. The bound keeps a panic out of code that has no console yet.
            _ => &FAMILIES[usize::from(self.number() - 1).min(FAMILIES.len() - 1)],
        }
    }
}

/// Where a UART keeps its bytes and its status. Registers are given by number.
struct Family {
    /// The last register that is used.
    last: u16,
    transmit: u16,
    receive: u16,
    has_byte: Test,
    has_room: Test,
    /// The last bit of the last byte has left.
    is_idle: Test,
}

/// Holds if a register has one bit set and another clear. Either may be a bit that does not count.
#[derive(Clone, Copy)]
struct Test {
    register: u16,
    set: u8,
    clear: u8,
}

impl Test {
    /// Bits that are put above a register's own. The third says that its lowest byte is not zero.
    const ONE: u8 = 32;
    const ZERO: u8 = 33;
    const SOME: u8 = 34;

    /// Holds if the count in the register's lowest byte is not zero.
    const fn count(register: Register) -> Self {
        Self::set(register, Field::new(1, Self::SOME as usize))
    }

    const fn set<R: RegisterLongName>(register: Register<R>, bit: Field<u32, R>) -> Self {
        Self {
            register: register.number,
            set: bit.shift as u8,
            clear: Self::ZERO,
        }
    }

    const fn clear<R: RegisterLongName>(register: Register<R>, bit: Field<u32, R>) -> Self {
        Self::set(register, Field::new(1, Self::ONE as usize)).and_clear(bit)
    }

    const fn and_clear<R: RegisterLongName>(self, bit: Field<u32, R>) -> Self {
        let clear = bit.shift as u8;
        Self { clear, ..self }
    }

    #[inline(never)]
    fn holds(&self, port: &impl Port) -> bool {
        let value = port.get(self.register);
        let bits = u64::from(value) | 1 << Self::ONE | u64::from(value as u8 != 0) << Self::SOME;
        bits >> self.set & !(bits >> self.clear) & 1 != 0
    }

    #[inline(never)]
    fn holds_for_both(&self, port: &impl Port) -> bool {
        self.holds(port) && port.twin().is_none_or(|twin| self.holds(&twin))
    }
}

/// A UART, whose registers are reached as [`UartKind::locate`] says. None of the methods waits.
pub trait Port: RegisterFile {
    /// Which driver it takes.
    fn kind(&self) -> UartKind;

    /// A second PL011 that carries the same console. A Pi 5 has two connectors, and nothing tells
    /// which is wired.
    ///
    /// Both send every byte, and [`receive`](Self::receive) takes input from either. Only the first
    /// is [enabled](Self::enable) and interrupts.
    fn twin(&self) -> Option<Self> {
        None
    }

    /// Turns on what the firmware left off. A running UART keeps its settings and its FIFOs.
    fn enable(&self) {
        match self.kind() {
            UartKind::Pl011 => pl011::enable(self),
            UartKind::Imx => imx::enable(self),
            UartKind::Cadence => cadence::enable(self),
            UartKind::Meson => meson::enable(self),
            UartKind::Lpuart => lpuart::enable(self),
            UartKind::Scif | UartKind::RzScif => scif::enable(self),
            UartKind::Sifive if MAY_BE_RISCV => sifive::enable(self),
            _ => {}
        }
    }

    /// Ends a send for which the firmware announced more bytes than it gave, behind which ours would
    /// wait for ever. `drains` waits as long as a full FIFO takes, and says whether the UART became idle.
    fn end_stalled_send(&self, drains: impl FnOnce() -> bool) {
        if self.kind() == UartKind::Geni && !drains() {
            geni::abort_send(self);
        }
    }

    /// Has the UART raise its interrupt when input arrives, or stop doing so.
    fn interrupt_on_input(&self, on: bool) {
        match self.kind() {
            UartKind::Pl011 => pl011::interrupt_on_input(self, on),
            UartKind::Mini | UartKind::Ns16550 { .. } => ns16550::interrupt_on_input(self, on),
            UartKind::Imx => imx::interrupt_on_input(self, on),
            UartKind::Cadence => cadence::interrupt_on_input(self, on),
            UartKind::Meson => meson::interrupt_on_input(self, on),
            UartKind::Lpuart => lpuart::interrupt_on_input(self, on),
            UartKind::Geni => geni::interrupt_on_input(self, on),
            UartKind::Uartdm => uartdm::interrupt_on_input(self, on),
            UartKind::Scif | UartKind::RzScif => scif::interrupt_on_input(self, on),
            UartKind::Sifive => sifive::interrupt_on_input(self, on),
            UartKind::Sbi => {}
        }
    }

    /// Ends an interrupt that taking the input does not end. Call it first, and then take all input.
    fn acknowledge(&self) {
        match self.kind() {
            UartKind::Ns16550 { .. } => ns16550::acknowledge(self),
            UartKind::Cadence => cadence::acknowledge(self),
            UartKind::Geni => geni::acknowledge(self),
            _ => {}
        }
    }

    /// Whether [`take`](Self::take) has a byte to return.
    fn has_byte(&self) -> bool {
        // Here, and not in `enable`, so that a program that reads nothing has none of it.
        match self.kind() {
            UartKind::Lpuart => lpuart::end_overrun(self),
            UartKind::Geni => geni::listen(self),
            UartKind::Uartdm => uartdm::listen(self),
            UartKind::Scif | UartKind::RzScif => scif::listen(self),
            _ => {}
        }
        self.kind().family().has_byte.holds(self)
    }

    /// Whether [`put`](Self::put) may be called once.
    fn has_room(&self) -> bool {
        self.kind().family().has_room.holds_for_both(self)
    }

    /// Whether the last bit of the last byte has left.
    fn is_idle(&self) -> bool {
        self.kind().family().is_idle.holds_for_both(self)
    }

    /// Sends a byte.
    fn put(&self, byte: u8) {
        match self.kind() {
            UartKind::Geni => geni::announce_byte(self),
            UartKind::Uartdm => uartdm::announce_byte(self),
            _ => {}
        }
        let register = self.kind().family().transmit;
        self.set(register, byte.into());
        if let Some(twin) = self.twin() {
            twin.set(register, byte.into());
        } else if matches!(self.kind(), UartKind::Scif | UartKind::RzScif) {
            scif::note_byte(self);
        }
    }

    /// Whether anything waits here or in the twin, if only noise.
    fn has_input(&self) -> bool {
        self.has_byte() || self.twin().is_some_and(|twin| twin.has_byte())
    }

    /// The next byte from here or from the twin, if one has come.
    ///
    /// The twin's first byte shows that it is the one that is wired, and turns the receiver here off.
    fn receive(&self) -> Option<u8> {
        match self.twin() {
            None => self.has_byte().then(|| self.take()),
            Some(twin) => pl011::from_either(self, &twin),
        }
    }

    /// Takes a byte that has arrived.
    fn take(&self) -> u8 {
        // The upper bits flag line errors.
        self.get(self.kind().family().receive) as u8
    }
}
