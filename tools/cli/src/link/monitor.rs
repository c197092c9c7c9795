//! Whether a program is linked with the monitor, by which the host stops it over a cable.

use std::env;

use landingpad_isa::Isa;
use landingpad_wire::monitor::SIGNATURE;

/// With `0` no program has the monitor, and with any other value each has.
pub const VARIABLE: &str = "LANDINGPAD_MONITOR";
/// Without the above, a program has it if it is built to run on this port.
pub const PORT_VARIABLE: &str = "LANDINGPAD_PORT";

/// Tells the linker to keep it.
pub const ARGUMENT: &str = "--undefined=__landingpad_monitor";

/// Whether the environment asks for it. Where that is silent, `otherwise` decides.
pub fn is_wanted(otherwise: bool) -> bool {
    super::switch(VARIABLE).unwrap_or(otherwise)
}

/// The same for a build that Cargo has started. A test binary always has a use for it.
pub fn is_wanted_by_cargo(is_test: bool) -> bool {
    is_wanted(is_test || env::var_os(PORT_VARIABLE).is_some_and(|port| !port.is_empty()))
}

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
