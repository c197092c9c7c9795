//! Qualcomm's UARTDM, version 1.4. Tested only against a model of its registers.
//!
//! The registers agree with U-Boot's serial_msm.c and Linux's msm_serial.c.

use super::{Family, Port, Test};
use crate::registers::{Readable, Writeable};

crate::registers! {
    /// RXLEV is raised while the FIFO holds more words than this.
    0x020 => RFWR,
    /// With RX_SC, each byte of input gets a word of its own.
    0x03c => DMEN [RX_SC 5],
    0x040 => NCF_TX,
    0x0a4 => SR [RX_READY 0, TX_EMPTY 3, OVERRUN 4],
    0x0a8 => CR [
        RX_ENABLE OFFSET(0) NUMBITS(1) [],
        COMMAND OFFSET(4) NUMBITS(4) [ResetReceiver = 1, ResetErrors = 3],
    ],
    0x0b0 => IMR [RXLEV 4],
    0x100 => TF,
    0x140 => RF,
}

pub(super) const FAMILY: Family = Family {
    last: RF.number,
    transmit: TF.number,
    receive: RF.number,
    has_byte: Test::set(SR, SR::RX_READY),
    // The count may be written only once the last has been used up.
    has_room: Test::set(SR, SR::TX_EMPTY),
    is_idle: Test::set(SR, SR::TX_EMPTY),
};

/// Says how many bytes the next word holds. Reading the count back lets it settle first.
pub(super) fn announce_byte(port: &impl Port) {
    port.at(NCF_TX).set(1);
    port.at(NCF_TX).get();
}

/// Has the receiver run with one byte in each word, and clears an overrun.
pub(super) fn listen(port: &impl Port) {
    if !port.at(DMEN).is_set(DMEN::RX_SC) {
        port.at(DMEN).ensure(DMEN::RX_SC::SET);
        port.at(CR).write(CR::COMMAND::ResetReceiver);
        port.at(CR).write(CR::RX_ENABLE::SET);
    }
    if port.at(SR).is_set(SR::OVERRUN) {
        port.at(CR).write(CR::COMMAND::ResetErrors);
    }
}

pub(super) fn interrupt_on_input(port: &impl Port, on: bool) {
    port.at(RFWR).set(0);
    port.at(IMR).write(IMR::RXLEV.val(on.into()));
}
