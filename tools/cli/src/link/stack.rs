//! The size of the main stack, which the link fixes.

use std::env;

use anyhow::{Context, Result, ensure};

use super::{Elf, value_of};

/// The variable through which the size reaches a link that Cargo runs.
pub const VARIABLE: &str = "LANDINGPAD_STACK_SIZE";

const SYMBOL: &str = "__landingpad_stack_size";

/// A size that the runtime can boot on, and that code can reach across.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(u64);

impl Size {
    /// Reads a number of bytes, in decimal or after `0x`, which may end in K, M or G.
    pub fn parse(text: &str) -> Result<Self> {
        let bytes = crate::host::size::parse(text)?;
        ensure!(
            (16 << 10..=1 << 30).contains(&bytes),
            "a stack has from 16K to 1G bytes"
        );
        Ok(Self(bytes))
    }

    /// The size that the environment asks for.
    pub fn from_env() -> Result<Option<Self>> {
        let text = env::var(VARIABLE).ok().filter(|text| !text.is_empty());
        let size = text.map(|text| Self::parse(&text)).transpose();
        size.with_context(|| format!("bad {VARIABLE}"))
    }

    /// The value of [`VARIABLE`] that stands for it.
    pub fn text(self) -> String {
        self.0.to_string()
    }

    /// The linker's argument, which must precede the script.
    pub fn argument(self) -> String {
        format!("--defsym={SYMBOL}={}", self.0)
    }

    /// Fails if `elf` was linked with another size.
    pub fn check(self, elf: &[u8]) -> Result<()> {
        // An earlier `landingpad-rustc` did not tell Cargo that its result depends on the variable.
        ensure!(
            value_of(&Elf::parse(elf)?, SYMBOL) == Some(self.0),
            "Cargo kept a program that has another stack size; run `cargo clean`, and build again"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Size;

    #[test]
    fn sizes_are_read_in_each_spelling_and_within_limits() {
        for text in ["8388608", "0x800000", "8192K", "8m", "8MiB"] {
            assert_eq!(Size::parse(text).unwrap(), Size(8 << 20), "{text}");
        }
        for text in [
            "",
            "K",
            "-1",
            "0",
            "16383",
            "1025M",
            "1.5M",
            "99999999999999G",
        ] {
            assert!(Size::parse(text).is_err(), "{text}");
        }
    }
}
