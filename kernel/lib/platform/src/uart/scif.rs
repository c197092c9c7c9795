//! Renesas's SCIF. Tested only against a model of its registers.
//!
//! The offsets are R-Car's. An RZ/G2L has the same registers at half of them. They agree with
//! Linux's sh-sci.c.

use super::{Family, Port, Test};

crate::registers! {
    0x08 => SCR [RE 4, TE 5, RIE 6],
    0x0c => FTDR,
    /// A flag stays set until it has been read, and then written as zero.
    0x10 => FSR [DR 0, RDF 1, BRK 4, TDFE 5, TEND 6, ER 7],
    0x14 => FRDR,
    /// RTRG is zero for an interrupt at the first byte.
    0x18 => FCR [RTRG OFFSET(6) NUMBITS(2)],
    /// Its low bits count the bytes that wait.
    0x1c => FDR,
    0x24 => LSR [ORER 0],
}

pub(super) const FAMILY: Family = Family {
    last: LSR.number,
    transmit: FTDR.number,
    receive: FRDR.number,
    has_byte: Test::count(FDR),
    has_room: Test::set(FSR, FSR::TDFE),
    is_idle: Test::set(FSR, FSR::TEND),
};

/// Whether the register has 8 bits, where the others have 16.
pub(super) const fn is_narrow(register: u16) -> bool {
    register == FTDR.number || register == FRDR.number
}

pub(super) fn enable(port: &impl Port) {
    port.at(SCR).ensure(SCR::TE::SET + SCR::RE::SET);
}

/// Lets the transmitter's flags tell of the byte that has just been put.
pub(super) fn note_byte(port: &impl Port) {
    port.at(FSR).ensure(FSR::TDFE::CLEAR + FSR::TEND::CLEAR);
}

/// Clears the receiver's flags. After an overrun nothing is received until then, and RDF is set again
/// at once unless the FIFO is empty.
pub(super) fn listen(port: &impl Port) {
    use FSR::{BRK, DR, ER, RDF};
    (port.at(FSR)).ensure(DR::CLEAR + RDF::CLEAR + BRK::CLEAR + ER::CLEAR);
    port.at(LSR).ensure(LSR::ORER::CLEAR);
}

pub(super) fn interrupt_on_input(port: &impl Port, on: bool) {
    port.at(FCR).ensure(FCR::RTRG::CLEAR);
    port.at(SCR).ensure(SCR::RIE.val(on.into()));
}
