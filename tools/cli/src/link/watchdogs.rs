//! Whether a program is linked to stop or feed the watchdogs that U-Boot leaves running.

/// With `0` no program does, and with any other value each does.
pub const VARIABLE: &str = "LANDINGPAD_WATCHDOGS";

/// Tells the linker to keep that part.
pub const ARGUMENT: &str = "--undefined=__landingpad_watchdogs";

/// Whether the environment asks for it. Where that is silent, `otherwise` decides.
pub fn is_wanted(otherwise: bool) -> bool {
    super::switch(VARIABLE).unwrap_or(otherwise)
}
