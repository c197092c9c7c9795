//! The UART of Qualcomm's GENI serial engine. Tested only against a model of its registers.
//!
//! The engine's main sequencer sends and its secondary one receives, each while a command is active.
//! The firmware must have loaded the engine as a UART, in FIFO mode. The registers agree with
//! Linux's qcom_geni_serial.c and coreboot's qupv3_uart.c.

use super::{Family, Port, Test};
use crate::registers::{Readable, Writeable};

crate::registers! {
    0x040 => STATUS [MAIN_ACTIVE 0, SECONDARY_ACTIVE 12],
    0x270 => TX_TRANS_LEN,
    0x284 => RX_PACKING_CFG0,
    0x288 => RX_PACKING_CFG1,
    /// After how many bits of quiet the input interrupts.
    0x294 => RX_STALE_CNT,
    0x600 => M_CMD0,
    0x604 => M_CMD_CTRL [ABORT 1],
    0x614 => M_IRQ_EN,
    0x618 => M_IRQ_CLEAR,
    0x630 => S_CMD0,
    0x634 => S_CMD_CTRL [ABORT 1],
    0x644 => S_IRQ_EN,
    0x648 => S_IRQ_CLEAR,
    0x700 => TX_FIFO,
    0x780 => RX_FIFO,
    /// Its low bits count the words that wait.
    0x804 => RX_FIFO_STATUS,
    /// Above how many words it interrupts in any case.
    0x810 => RX_WATERMARK,
}

/// The command that sends, and the one that receives.
const START: u32 = 1 << 27;
/// The packing that gives each byte a word of its own.
const ONE_BYTE_A_WORD: u32 = 0xf;
/// The interrupts for input above the watermark, and for input after which the line has gone quiet.
const INPUT: u32 = 1 << 26 | 1 << 27;

pub(super) const FAMILY: Family = Family {
    last: RX_WATERMARK.number,
    transmit: TX_FIFO.number,
    receive: RX_FIFO.number,
    has_byte: Test::count(RX_FIFO_STATUS),
    has_room: Test::clear(STATUS, STATUS::MAIN_ACTIVE),
    is_idle: Test::clear(STATUS, STATUS::MAIN_ACTIVE),
};

/// Each byte is a command of its own, so the firmware's packing does not matter.
pub(super) fn announce_byte(port: &impl Port) {
    port.at(TX_TRANS_LEN).set(1);
    port.at(M_CMD0).set(START);
}

/// Ends the command that sends, and drops what it has not sent.
pub(super) fn abort_send(port: &impl Port) {
    port.at(M_CMD_CTRL).write(M_CMD_CTRL::ABORT::SET);
}

/// Takes the next step towards a receiver that runs with one byte in each word. The packing is
/// changed only while that stands still.
pub(super) fn listen(port: &impl Port) {
    if !port.at(STATUS).is_set(STATUS::SECONDARY_ACTIVE) {
        port.at(RX_PACKING_CFG0).set(ONE_BYTE_A_WORD);
        port.at(RX_PACKING_CFG1).set(0);
        port.at(S_CMD0).set(START);
    } else if port.at(RX_PACKING_CFG0).get() != ONE_BYTE_A_WORD {
        port.at(S_CMD_CTRL).write(S_CMD_CTRL::ABORT::SET);
    }
}

/// The firmware leaves the transmitter's interrupts on, so all others go off.
pub(super) fn interrupt_on_input(port: &impl Port, on: bool) {
    /// The end of an abort, after which [`listen`] has its next step to take.
    const ABORTED: u32 = 1 << 5;
    /// Passes the secondary sequencer's interrupts on.
    const SECONDARY: u32 = 1 << 31;
    // Firmware that polls sets neither. The values are Linux's.
    port.at(RX_STALE_CNT).set(160);
    port.at(RX_WATERMARK).set(2);
    port.at(S_IRQ_EN).set(if on { INPUT | ABORTED } else { 0 });
    port.at(M_IRQ_EN)
        .set(if on { INPUT | SECONDARY } else { 0 });
}

pub(super) fn acknowledge(port: &impl Port) {
    port.at(S_IRQ_CLEAR).set(u32::MAX);
    port.at(M_IRQ_CLEAR).set(u32::MAX);
}
