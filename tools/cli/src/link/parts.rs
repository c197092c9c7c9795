//! The parts of the runtime that no program calls, and that are linked only when asked for.

use std::env;

use object::Object;

use super::Elf;

/// One of those.
pub struct Part {
    /// With `0` no program has it, and with any other value each has.
    pub variable: &'static str,
    symbol: &'static str,
}

/// Lets the host stop the program over a cable.
pub const MONITOR: Part = Part {
    variable: "LANDINGPAD_MONITOR",
    symbol: "__landingpad_monitor",
};

/// Shows the console on the screen.
pub const SCREEN: Part = Part {
    variable: "LANDINGPAD_SCREEN",
    symbol: "__landingpad_screen",
};

/// Stops or feeds the watchdogs that U-Boot leaves running.
pub const WATCHDOGS: Part = Part {
    variable: "LANDINGPAD_WATCHDOGS",
    symbol: "__landingpad_watchdogs",
};

/// Each part, and whether a build that Cargo has started has it. A test binary always has a use for
/// the monitor.
pub fn for_cargo(is_test: bool) -> [(Part, bool); 3] {
    let has_port = env::var_os(PORT_VARIABLE).is_some_and(|port| !port.is_empty());
    [
        (MONITOR, MONITOR.is_wanted(is_test || has_port)),
        (SCREEN, SCREEN.is_wanted(false)),
        (WATCHDOGS, WATCHDOGS.is_wanted(false)),
    ]
}

/// A program that is built to run on this port has the monitor, unless that one's variable is `0`.
pub const PORT_VARIABLE: &str = "LANDINGPAD_PORT";

impl Part {
    /// Whether the environment asks for it. Where that is silent, `otherwise` decides.
    pub fn is_wanted(&self, otherwise: bool) -> bool {
        let value = env::var_os(self.variable).filter(|value| !value.is_empty());
        value.map_or(otherwise, |value| value != "0")
    }

    /// Tells the linker to keep it.
    pub fn argument(&self) -> String {
        format!("--undefined={}", self.symbol)
    }

    /// Whether the program in `elf` was linked without it.
    pub fn is_missing(&self, elf: &[u8]) -> bool {
        Elf::parse(elf).is_ok_and(|elf| elf.symbol_by_name(self.symbol).is_none())
    }
}
