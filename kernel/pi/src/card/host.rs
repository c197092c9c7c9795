//! An SD host controller, polled, at default speed (SD Host Controller Specification 3.00).
//!
//! The Pi's take only 32-bit accesses, so the narrow registers are written in groups.

use core::cell::Cell;
use core::time::Duration;

use embedded_sdmmc_types::blockdevice::Block as Sector;
use landingpad_platform::registers::{
    Field, FieldValue, ReadWriteable, Readable, RegisterFile, Writeable,
};

use crate::board::Pi;
use crate::error::Error;
use crate::machine::Block;

const DEVICE: &str = "the SD controller";

landingpad_platform::registers! {
    0x04 => BLOCK [SIZE OFFSET(0) NUMBITS(12), COUNT OFFSET(16) NUMBITS(16)],
    0x08 => ARGUMENT,
    /// The transfer mode too.
    0x0c => COMMAND [
        COUNTED OFFSET(1) NUMBITS(1),
        AUTO_STOP OFFSET(2) NUMBITS(1),
        READ OFFSET(4) NUMBITS(1),
        MULTIPLE OFFSET(5) NUMBITS(1),
        RESPONSE OFFSET(16) NUMBITS(5),
        HAS_DATA OFFSET(21) NUMBITS(1),
        NUMBER OFFSET(24) NUMBITS(6),
    ],
    /// The first of four.
    0x10 => RESPONSE,
    0x20 => DATA,
    /// A card holds DAT0 low while it programs.
    0x24 => STATE [COMMAND_IN_USE 0, DATA_IN_USE 1, DAT0 20],
    0x28 => HOST [
        FOUR_LINES OFFSET(1) NUMBITS(1) [],
        POWER OFFSET(8) NUMBITS(1) [],
        VOLTS OFFSET(9) NUMBITS(3) [V3_3 = 7],
    ],
    /// The data's timeout and the resets too.
    0x2c => CLOCK [
        INTERNAL OFFSET(0) NUMBITS(1) [],
        STABLE OFFSET(1) NUMBITS(1) [],
        TO_CARD OFFSET(2) NUMBITS(1) [],
        DIVISOR_HIGH OFFSET(6) NUMBITS(2) [],
        DIVISOR_LOW OFFSET(8) NUMBITS(8) [],
        DATA_TIMEOUT OFFSET(16) NUMBITS(4) [Longest = 0xe],
        RESET_ALL OFFSET(24) NUMBITS(1) [],
        RESET_COMMAND OFFSET(25) NUMBITS(1) [],
        RESET_DATA OFFSET(26) NUMBITS(1) [],
    ],
    /// A one clears an event. The next two have the same bits.
    0x30 => STATUS [COMMAND_DONE 0, TRANSFER_DONE 1, WRITE_READY 4, READ_READY 5, COMMAND_TIMEOUT 16],
    0x34 => STATUS_ENABLE,
    0x38 => SIGNAL_ENABLE,
    0x40 => CAPABILITIES [MEGAHERTZ OFFSET(8) NUMBITS(8)],
}

/// A timeout, CRC, end bit or index error of a command or its data, or of the automatic stop.
const ERRORS: u32 = 0x17f << 16;
const EVENTS: u32 = ERRORS
    | STATUS::COMMAND_DONE::SET.value
    | STATUS::TRANSFER_DONE::SET.value
    | STATUS::WRITE_READY::SET.value
    | STATUS::READ_READY::SET.value;

/// A card may take half a second over a write, and worn ones take several times that.
const CARD_TIME: Duration = Duration::from_secs(5);

/// The most sectors that one command can move.
pub const LONGEST_RUN: usize = 0xffff;

/// The kind of a command's response, as its length and checks in the command register.
#[derive(Clone, Copy)]
pub enum Response {
    None = 0x00,
    /// R2
    Long = 0x09,
    /// R3, which has neither a CRC nor the command's number.
    Unchecked = 0x02,
    /// R1, R6 and R7
    Short = 0x1a,
    /// R1b
    ShortThenBusy = 0x1b,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// The clock that a controller says that it divides, in hertz.
pub fn stated_clock(registers: Block) -> u32 {
    registers.at(CAPABILITIES).read(CAPABILITIES::MEGAHERTZ) * 1_000_000
}

pub struct Host {
    pub pi: Pi,
    registers: Block,
    /// The clock that is divided for the card, in hertz.
    base: u32,
    /// How long to wait after a write.
    gap: Cell<Duration>,
    /// The last command, for errors to name.
    command: Cell<u8>,
}

impl Host {
    pub fn new(pi: Pi, registers: Block, base: u32) -> Self {
        Self {
            pi,
            registers,
            base,
            gap: Cell::new(Duration::from_micros(20)),
            command: Cell::new(0),
        }
    }

    /// Starts afresh, with one data line and the slow clock at which every card can be identified.
    pub fn reset(&self) -> Result<(), Error> {
        // A card that is reset while it programs may lose data. An empty slot's line is pulled up.
        let is_idle = || self.at(STATE).is_set(STATE::DAT0);
        let _ = self.pi.wait("the SD card to finish writing", is_idle);
        self.gap.set(Duration::from_micros(20));
        self.at(CLOCK).write(CLOCK::RESET_ALL::SET);
        self.wait_for_reset(CLOCK::RESET_ALL)?;
        self.at(HOST).write(HOST::VOLTS::V3_3);
        self.at(HOST).write(HOST::VOLTS::V3_3 + HOST::POWER::SET);
        self.at(SIGNAL_ENABLE).set(0);
        self.at(STATUS_ENABLE).set(EVENTS);
        self.set_clock(400_000)?;
        // The supply must rise, and the card must then see 74 clock cycles.
        self.pi.pause(10_000);
        Ok(())
    }

    /// Gives the card a clock of at most `hertz`.
    pub fn set_clock(&self, hertz: u32) -> Result<(), Error> {
        let half = self.base.div_ceil(2 * hertz);
        Error::unless_within("the SD clock's divisor", half, 1u32, 0x3ffu32)?;
        self.wait_for_lines()?;
        let clock = self.at(CLOCK);
        clock.modify(CLOCK::TO_CARD::CLEAR);
        let divisor = CLOCK::DIVISOR_LOW.val(half) + CLOCK::DIVISOR_HIGH.val(half >> 8);
        let running = CLOCK::DATA_TIMEOUT::Longest + divisor + CLOCK::INTERNAL::SET;
        clock.write(running);
        (self.pi).wait("the SD clock", || clock.is_set(CLOCK::STABLE))?;
        clock.write(running + CLOCK::TO_CARD::SET);
        self.gap.set(Duration::from_secs(4 * 2) * half / self.base);
        Ok(())
    }

    pub fn use_four_lines(&self) {
        (self.at(HOST)).write(HOST::VOLTS::V3_3 + HOST::POWER::SET + HOST::FOUR_LINES::SET);
    }

    /// Sends a command without data, and returns the low word of its response.
    pub fn command(&self, number: u8, argument: u32, response: Response) -> Result<u32, Error> {
        self.wait_for_lines()?;
        self.issue(number, argument, COMMAND::RESPONSE.val(response as u32))
    }

    /// Waits until the card has let go of DAT0, after a command that keeps it busy.
    pub fn wait_while_busy(&self) -> Result<(), Error> {
        self.wait_for_lines()?;
        let is_idle = || Ok(self.at(STATE).is_set(STATE::DAT0).then_some(()));
        self.pi.wait_for("the card to be ready", CARD_TIME, is_idle)
    }

    /// The last long response, with each bit where the card's register has it, and no CRC.
    pub fn long_response(&self) -> u128 {
        let word = |index| u128::from(self.at(RESPONSE.plus(index)).get()) << (32 * index);
        (0..4).map(word).sum::<u128>() << 8
    }

    /// Sends a command that moves `count` sectors, and returns the card's status.
    pub fn start(
        &self,
        number: u8,
        argument: u32,
        direction: Direction,
        count: usize,
    ) -> Result<u32, Error> {
        let mut bits = COMMAND::HAS_DATA::SET
            + COMMAND::RESPONSE.val(Response::Short as u32)
            + COMMAND::READ.val((direction == Direction::Read).into());
        if count > 1 {
            bits += COMMAND::MULTIPLE::SET + COMMAND::COUNTED::SET + COMMAND::AUTO_STOP::SET;
        }
        self.wait_for_lines()?;
        (self.at(BLOCK)).write(BLOCK::COUNT.val(count as u32) + BLOCK::SIZE.val(Sector::LEN_U32));
        self.issue(number, argument, bits)
    }

    pub fn receive(&self, sector: &mut Sector) -> Result<(), Error> {
        self.wait_for_event(STATUS::READ_READY, "data from the SD card")?;
        for word in sector.as_chunks_mut().0 {
            *word = self.at(DATA).get().to_le_bytes();
        }
        Ok(())
    }

    pub fn send(&self, sector: &Sector) -> Result<(), Error> {
        self.wait_for_event(STATUS::WRITE_READY, "the SD card to take data")?;
        for word in sector.as_chunks().0 {
            self.registers.at(DATA).set(u32::from_le_bytes(*word));
        }
        Ok(())
    }

    /// Waits for the transfer to end, and for the card to have programmed what it was sent.
    pub fn finish(&self) -> Result<(), Error> {
        self.wait_for_event(STATUS::TRANSFER_DONE, "the SD card to end a transfer")
    }

    /// The card's status at the stop that ended a transfer of several sectors.
    pub fn stop_response(&self) -> u32 {
        self.at(RESPONSE.plus(3)).get()
    }

    fn issue(
        &self,
        number: u8,
        argument: u32,
        bits: FieldValue<u32, COMMAND::Register>,
    ) -> Result<u32, Error> {
        self.command.set(number);
        self.at(STATUS).set(EVENTS);
        self.at(ARGUMENT).set(argument);
        (self.at(COMMAND)).write(COMMAND::NUMBER.val(number.into()) + bits);
        self.wait_for_event(STATUS::COMMAND_DONE, "the SD card to answer")?;
        Ok(self.at(RESPONSE).get())
    }

    fn wait_for_lines(&self) -> Result<(), Error> {
        let free = STATE::COMMAND_IN_USE::CLEAR + STATE::DATA_IN_USE::CLEAR;
        self.pi.wait_for("the SD bus", CARD_TIME, || {
            Ok(self.at(STATE).matches_all(free).then_some(()))
        })
    }

    /// Waits for `event` and clears it. A command that nothing answers gives [`Error::NoCard`].
    fn wait_for_event(
        &self,
        event: Field<u32, STATUS::Register>,
        what: &'static str,
    ) -> Result<(), Error> {
        let status = self.pi.wait_for(what, CARD_TIME, || {
            let status = self.at(STATUS).get();
            Ok((event.is_set(status) || status & ERRORS != 0).then_some(status))
        })?;
        if status & ERRORS == 0 {
            self.at(STATUS).write(event.val(1));
            return Ok(());
        }
        // After an error the controller takes no command until its lines have been reset.
        for line in [CLOCK::RESET_COMMAND, CLOCK::RESET_DATA] {
            self.at(CLOCK).modify(line.val(1));
            self.wait_for_reset(line)?;
        }
        let command = self.command.get();
        Err(
            match status & ERRORS == STATUS::COMMAND_TIMEOUT::SET.value {
                true => Error::NoCard,
                false => Error::CardBus { command, status },
            },
        )
    }

    fn wait_for_reset(&self, bit: Field<u32, CLOCK::Register>) -> Result<(), Error> {
        self.pi.wait(DEVICE, || !self.at(CLOCK).is_set(bit))
    }
}

impl RegisterFile for Host {
    fn get(&self, number: u16) -> u32 {
        self.registers.get(number)
    }

    /// The Pi 3's controller can lose a write that comes within two card cycles of the last, unless
    /// it is data. This leaves four.
    fn set(&self, number: u16, value: u32) {
        self.registers.set(number, value);
        self.pi.0.machine.delay(self.gap.get());
    }
}
