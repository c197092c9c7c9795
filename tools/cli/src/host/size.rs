//! Numbers of bytes, as people type them.

use anyhow::{Context, Result};

/// Reads a number of bytes, in decimal or after `0x`, which may end in K, M or G.
pub fn parse(text: &str) -> Result<u64> {
    let lower = text.trim().to_ascii_lowercase();
    let units = [
        ("k", 10),
        ("m", 20),
        ("g", 30),
        ("kib", 10),
        ("mib", 20),
        ("gib", 30),
    ];
    let with_unit = |(unit, shift)| Some((lower.strip_suffix(unit)?, shift));
    let (digits, shift) = units.into_iter().find_map(with_unit).unwrap_or((&lower, 0));
    let number = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => digits.parse(),
    };
    let number = number
        .ok()
        .context("a size is a number of bytes, such as 65536, 64K or 8M")?;
    Ok(number.saturating_mul(1 << shift))
}
