//! What an Image shows of the monitor, by which the host stops a program over a cable.

use landingpad_isa::Isa;
use landingpad_wire::monitor::SIGNATURE;

/// Where the byte is that switches the monitor of `image` on, if it has one.
pub fn switch(image: &[u8]) -> Option<usize> {
    super::byte_behind(&SIGNATURE, image)
}

/// Why a program cannot be stopped over the cable, and the cure.
pub fn why_missing(isa: &Isa) -> String {
    match isa.debug.has_monitor {
        true => {
            "this program was built without the monitor. Give `run` its sources, or build it with \
                 --monitor"
                .into()
        }
        false => format!(
            "there is no monitor for {}, so only QEMU can stop a program",
            isa.name
        ),
    }
}
