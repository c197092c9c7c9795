//! The environment that Cargo or CTest began with. What ours has beyond that was set for the test.

use std::fs;
use std::os::unix::process::parent_id;
use std::sync::LazyLock;

use super::Variables;

const STARTERS: [&str; 3] = ["cargo", "cargo-nextest", "ctest"];

/// That of the nearest such ancestor of this process. Only Linux tells it.
pub static VARIABLES: LazyLock<Option<Variables>> = LazyLock::new(read);

fn read() -> Option<Variables> {
    let mut process = parent_id();
    loop {
        let status = fs::read(format!("/proc/{process}/stat")).ok()?;
        let status = String::from_utf8_lossy(&status);
        // It reads `12 (name) S 11 ...`, and the name may hold anything.
        let (name, fields) = status.split_once('(')?.1.rsplit_once(") ")?;
        if STARTERS.contains(&name) {
            break;
        }
        process = fields.split(' ').nth(1)?.parse().ok()?;
    }
    let entries = fs::read(format!("/proc/{process}/environ")).ok()?;
    let variables: Variables = (entries.split(|&byte| byte == 0))
        .filter_map(|entry| str::from_utf8(entry).ok()?.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    // A process that is ending shows none, by which all of the host's would seem to be new.
    (!variables.is_empty()).then_some(variables)
}
