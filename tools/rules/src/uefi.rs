//! The rules for the way from the UEFI entry into an Image.
//!
//! The entry runs under the firmware's MMU, and the firmware writes memory for it, so the other rules
//! cannot follow it. These take every byte to be dirty whenever the entry makes a call.

use std::collections::HashSet;
use std::ops::Range;

use crate::Isa;
use crate::decode::{Maintenance, Operation};
use crate::rule::{self, Rule};
use crate::shadow::LINE;

/// What the entry has done since its last call.
#[derive(Default)]
pub struct Handover {
    /// The lines whose clean has begun, and those whose clean is complete.
    begun: HashSet<u64>,
    clean: HashSet<u64>,
    code: Code,
}

/// How far the invalidation of the instruction cache has come.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Code {
    #[default]
    Stale,
    Begun,
    Complete,
    Refetched,
}

impl Handover {
    /// The entry makes a call.
    pub fn call(&mut self) {
        *self = Self::default();
    }

    /// It stores to `address`.
    pub fn store(&mut self, address: u64) {
        self.begun.remove(&(address / LINE));
        self.clean.remove(&(address / LINE));
        self.code = Code::Stale;
    }

    /// It runs `operation`, on a core with this value of CTR_EL0.
    pub fn operate(&mut self, operation: Operation, operand: u64, cache_type: u64) {
        self.code = match (operation, self.code) {
            (Operation::Data(Maintenance::Clean | Maintenance::Invalidate), _) => {
                let lines = (4 << (cache_type >> 16 & 15)) / LINE;
                let first = operand / LINE / lines.max(1) * lines.max(1);
                self.begun.extend(first..first + lines.max(1));
                Code::Stale
            }
            (Operation::Barrier(barrier), code) if barrier.is_full && barrier.waits => {
                self.clean.extend(self.begun.drain());
                if code == Code::Begun {
                    Code::Complete
                } else {
                    code
                }
            }
            (Operation::WholeCode(_), _) if self.begun.is_empty() => Code::Begun,
            (Operation::Synchronize, Code::Complete) | (Operation::FenceCode, _) => Code::Refetched,
            (_, code) => code,
        };
    }

    /// The rules that it breaks by entering an Image now, each with an address if it has one. The
    /// Image must find the `needed` ranges in memory.
    pub fn enter(
        &self,
        isa: Isa,
        needed: &[Range<u64>],
        is_translating: bool,
    ) -> Vec<(&'static Rule, Option<u64>)> {
        let mut lines = (needed.iter()).flat_map(|it| it.start / LINE..it.end.div_ceil(LINE));
        let dirty = lines.find(|line| isa == Isa::Aarch64 && !self.clean.contains(line));
        let broken = [
            dirty.map(|line| (rule::ENTRY_DIRTY, Some(line * LINE))),
            (self.code != Code::Refetched).then_some((rule::ENTRY_STALE, None)),
            is_translating.then_some((rule::ENTRY_MAPPED, None)),
        ];
        broken.into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::{Barrier, Cores};

    /// What is broken by `steps`: clean, dsb, ic, isb, write and call, by their letters.
    fn broken(steps: &str) -> Vec<&'static Rule> {
        let mut handover = Handover::default();
        for step in steps.chars() {
            let mut run = |operation| handover.operate(operation, 0x1000, 4 << 16);
            match step {
                'c' => run(Operation::Data(Maintenance::Invalidate)),
                'd' => run(Operation::Barrier(Barrier {
                    reach: Cores::AndDevices,
                    is_full: true,
                    waits: true,
                })),
                'i' => run(Operation::WholeCode(Cores::This)),
                's' => run(Operation::Synchronize),
                'w' => handover.store(0x1008),
                _ => handover.call(),
            }
        }
        let found = handover.enter(Isa::Aarch64, &[0x1000..0x1020, 0x1030..0x1040], false);
        found.into_iter().map(|(rule, _)| rule).collect()
    }

    #[test]
    fn each_step_is_needed_and_in_its_order() {
        assert!(broken("wfcdids").is_empty());
        for steps in ["dids", "cdwids", "cdfids"] {
            assert_eq!(broken(steps), [rule::ENTRY_DIRTY], "{steps}");
        }
        for steps in ["cids", "cdds", "cdis", "cdid"] {
            assert_eq!(broken(steps), [rule::ENTRY_STALE], "{steps}");
        }
    }
}
