//! For the mode `strict`: follows our UEFI entry, from its start until it enters an Image.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use landingpad_rules::rule::Rule;
use landingpad_rules::{Handover, Isa};

use crate::qemu::Guest;

/// The entry's code starts one page behind its headers, which have its size here.
const PAGE: u64 = 4096;
const CODE_SIZE: usize = 0x9c;

/// The entry's code while it runs, and what it has done.
#[derive(Default)]
pub struct Entry(Mutex<(Range<u64>, Handover)>);

impl Entry {
    pub fn state(&self) -> MutexGuard<'_, (Range<u64>, Handover)> {
        self.0.lock().expect("a panic ends QEMU")
    }

    /// Whether the block at `start` is the entry's.
    pub fn owns(&self, start: u64, guest: &Guest) -> bool {
        let headers = (start.checked_sub(PAGE)).filter(|at| at % PAGE == 0);
        let headers = headers.and_then(|at| guest.read(at, CODE_SIZE + 4));
        let mut state = self.state();
        if let Some(it) =
            headers.filter(|it| it.starts_with(b"MZ") && it[0x40..].starts_with(b"LAND"))
        {
            let size = u32::from_le_bytes(it[CODE_SIZE..].try_into().expect("it is a word"));
            state.0 = start..start + u64::from(size);
        }
        state.0.contains(&start)
    }

    /// The rules that it has broken, if it was the entry that jumped to the Image at `base`.
    pub fn leave(
        &self,
        isa: Isa,
        base: u64,
        tree: u64,
        guest: &Guest,
    ) -> Vec<(&'static Rule, Option<u64>)> {
        let (code, handover) = std::mem::take(&mut *self.state());
        if code.is_empty() {
            return Vec::new();
        }
        let field = |at, size| guest.read(at, size).unwrap_or_default().into_iter();
        let number = |value: u64, byte| value << 8 | u64::from(byte);
        let image = base..base + field(base + 16, 8).rev().fold(0, number);
        let tree = tree..tree + field(tree + 4, 4).fold(0, number);
        let control = match (isa, guest.register("cpsr").unwrap_or(0) >> 2 & 3) {
            (Isa::Riscv64, _) => guest.register("satp"),
            // The bits that turn on the MMU and the data cache.
            (_, 2) => guest.register("SCTLR_EL2").map(|it| it & 5),
            _ => (guest.register("SCTLR").or(guest.register("SCTLR_EL1"))).map(|it| it & 5),
        };
        handover.enter(isa, &[image, tree, code], control.unwrap_or(0) != 0)
    }
}
