//! The property channel of a Raspberry Pi's mailbox, on which the VideoCore's firmware answers.
//!
//! A message is its size, a status, tags and a zero. A tag is its number, the size of its value, a
//! status and the value, which the answer overwrites. The firmware does not see the core's caches.

use crate::registers::{Readable, RegisterFile, Writeable};

/// What the mailbox's node is compatible with.
pub const COMPATIBLE: &str = "brcm,bcm2835-mbox";
/// More than the longest message of the kernel and its drivers.
pub const BUFFER_SIZE: usize = 256;
/// How long an answer may take. Setting a display up is the slowest request, and can take a second.
pub const ANSWER_MS: u32 = 3000;

// Mailbox 0 is read, and mailbox 1 is written.
crate::registers! {
    0x00 => READ,
    0x18 => READ_STATUS [EMPTY 30],
    0x20 => WRITE,
    0x38 => WRITE_STATUS [FULL 31],
}

const PROPERTY_CHANNEL: u32 = 8;
/// The status of a message that was understood. In a tag's, the other bits are the answer's size.
const ANSWERED: u32 = 1 << 31;

/// One request of a message.
pub struct Tag<'a> {
    /// What is asked.
    pub number: u32,
    /// What is sent, and afterwards the answer.
    pub value: &'a mut [u32],
    /// How many words of the answer the caller relies on.
    pub needed: usize,
}

impl<'a> Tag<'a> {
    /// A request whose answer fills `value`.
    pub fn question(number: u32, value: &'a mut [u32]) -> Self {
        let needed = value.len();
        Self {
            number,
            value,
            needed,
        }
    }

    /// A request whose answer may be empty.
    pub fn order(number: u32, value: &'a mut [u32]) -> Self {
        Self {
            needed: 0,
            ..Self::question(number, value)
        }
    }
}

/// Sends the message that is at this bus address, and returns false if the mailbox has no room.
pub fn try_send(registers: &impl RegisterFile, address: u32) -> bool {
    let has_room = !registers.at(WRITE_STATUS).is_set(WRITE_STATUS::FULL);
    if has_room {
        registers.at(WRITE).set(address | PROPERTY_CHANNEL);
    }
    has_room
}

/// Takes a letter, if one has come, and returns whether it is the answer to that message. Any other
/// is a late answer, to a message that was given up.
pub fn is_answered(registers: &impl RegisterFile, address: u32) -> bool {
    !registers.at(READ_STATUS).is_set(READ_STATUS::EMPTY)
        && registers.at(READ).get() == address | PROPERTY_CHANNEL
}

/// Writes the message that holds `tags`.
pub fn encode(tags: &[Tag<'_>], bytes: &mut [u8]) {
    let (words, mut count) = (bytes.as_chunks_mut().0, 1);
    let mut add = |word: u32| {
        words[count] = word.to_le_bytes();
        count += 1;
    };
    add(0);
    for tag in tags {
        let head = [tag.number, 4 * tag.value.len() as u32, 0];
        head.iter().chain(&*tag.value).for_each(|&word| add(word));
    }
    add(0);
    words[0] = (4 * count as u32).to_le_bytes();
}

/// Leaves the answers in `tags`, or returns the number of one that was refused.
///
/// It goes by the request's layout, so nothing that the firmware writes can lead it astray.
pub fn decode(tags: &mut [Tag<'_>], bytes: &[u8]) -> Result<(), u32> {
    let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
    let mut at = 2;
    for tag in tags {
        let status = word(at + 2);
        let words = (status & !ANSWERED) as usize / 4;
        if word(1) != ANSWERED || tag.needed > 0 && (status & ANSWERED == 0 || words < tag.needed) {
            return Err(tag.number);
        }
        at += 3;
        for place in &mut *tag.value {
            *place = word(at);
            at += 1;
        }
    }
    Ok(())
}
