//! Asking the VideoCore's firmware, through the mailbox.

use core::mem::ManuallyDrop;
use core::time::Duration;

pub use landingpad_platform::mailbox::Tag;
use landingpad_platform::mailbox::{self, BUFFER_SIZE};

use crate::board::{Pi, Unit};
use crate::error::Error;
use crate::machine::Block;

const DEVICE: &str = "the firmware's mailbox";
const ANSWER_TIME: Duration = Duration::from_millis(mailbox::ANSWER_MS as u64);

impl Pi {
    /// Sends `tags` as one message, and leaves the answers in them.
    pub(crate) fn ask(self, tags: &mut [Tag<'_>]) -> Result<(), Error> {
        let _lock = self.lock(Unit::Mailbox, DEVICE)?;
        let kept = &self.0.mailbox;
        let (registers, mut buffer) = match critical_section::with(|cs| kept.borrow(cs).take()) {
            Some(parts) => parts,
            None => {
                let node = self.node(DEVICE, &[mailbox::COMPATIBLE], None)?;
                let machine = self.0.machine;
                (
                    machine.registers(&node)?,
                    machine.buffer(&node, BUFFER_SIZE)?,
                )
            }
        };
        mailbox::encode(tags, buffer.bytes());
        // Unless the answer has come, the firmware may yet write to the buffer, so it is never freed.
        let mut buffer = ManuallyDrop::new(buffer);
        buffer.lend(|address| self.exchange(registers, address))?;
        let mut buffer = ManuallyDrop::into_inner(buffer);
        let result = mailbox::decode(tags, buffer.bytes()).map_err(Error::Refused);
        critical_section::with(|cs| kept.borrow(cs).set(Some((registers, buffer))));
        result
    }

    fn exchange(self, registers: Block, address: u64) -> Result<(), Error> {
        Error::unless_within("the address of a message", address, 0u32, u32::MAX)?;
        self.wait(DEVICE, || mailbox::try_send(&registers, address as u32))?;
        self.wait_for("the firmware to answer", ANSWER_TIME, || {
            Ok(mailbox::is_answered(&registers, address as u32).then_some(()))
        })
    }
}
