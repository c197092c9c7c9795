//! SiFive's UART, as in the FU540 and FU740.

use super::{Family, Port, Test};
use crate::registers::Writeable;

crate::registers! {
    0x00 => TXDATA [FULL 31],
    0x04 => RXDATA,
    0x08 => TXCTRL [TXEN OFFSET(0) NUMBITS(1) [], TXCNT OFFSET(16) NUMBITS(3) []],
    0x0c => RXCTRL [RXEN OFFSET(0) NUMBITS(1) [], RXCNT OFFSET(16) NUMBITS(3) []],
    0x10 => IE [RXWM 1],
    /// TXWM is set while fewer bytes than TXCNT are queued, and RXWM while more than RXCNT wait.
    0x14 => IP [TXWM 0, RXWM 1],
}

pub(super) const FAMILY: Family = Family {
    last: IP.number,
    transmit: TXDATA.number,
    receive: RXDATA.number,
    has_byte: Test::set(IP, IP::RXWM),
    has_room: Test::clear(TXDATA, TXDATA::FULL),
    // Nothing tells of the last byte, which may still be on its way.
    is_idle: Test::set(IP, IP::TXWM),
};

pub(super) fn enable(port: &impl Port) {
    (port.at(TXCTRL)).ensure(TXCTRL::TXEN::SET + TXCTRL::TXCNT.val(1));
    (port.at(RXCTRL)).ensure(RXCTRL::RXEN::SET + RXCTRL::RXCNT.val(0));
}

pub(super) fn interrupt_on_input(port: &impl Port, on: bool) {
    port.at(IE).write(IE::RXWM.val(on.into()));
}
