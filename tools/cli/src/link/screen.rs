//! Whether a program is linked to show its console on the screen.

use object::Object;

use super::Elf;

/// With any value but `0`, each program does.
pub const VARIABLE: &str = "LANDINGPAD_SCREEN";

/// Tells the linker to keep the screen.
pub const ARGUMENT: &str = "--undefined=__landingpad_screen";

/// Whether the environment asks for it. Where that is silent, `otherwise` decides.
pub fn is_wanted(otherwise: bool) -> bool {
    super::switch(VARIABLE).unwrap_or(otherwise)
}

/// Whether the program in `elf` was linked without it.
pub fn is_missing(elf: &[u8]) -> bool {
    let name = ARGUMENT.trim_start_matches("--undefined=");
    Elf::parse(elf).is_ok_and(|elf| elf.symbol_by_name(name).is_none())
}
