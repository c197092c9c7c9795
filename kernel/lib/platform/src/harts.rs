//! What is particular to RISC-V machines: their clock, their PLIC's contexts, and their faults.

use core::fmt;

use crate::address::Widths;
use crate::blob::{number, word};
use crate::{Node, TrapKind, Tree};

/// The supervisor's external interrupt.
const EXTERNAL: u32 = 9;

/// Whether `cpu`, a child of `/cpus`, is a hart.
pub fn is_hart(cpu: &Node<'_>) -> bool {
    cpu.is_compatible("riscv")
}

/// Whether the tree is that of a RISC-V machine.
pub fn is_riscv(tree: Tree<'_>) -> bool {
    let list = tree.root().child("cpus");
    list.is_some_and(|list| list.children().any(|cpu| is_hart(&cpu)))
}

/// Whether a hart can run the kernel. Many chips have one small core without paging or floating
/// point. U-Boot's trees do not always disable it, and StarFive's even claims that it has paging.
pub fn is_usable(hart: &Node<'_>) -> bool {
    let paging = hart.string("mmu-type");
    // The extensions of one letter come before those with longer names.
    let letters = (hart.string("riscv,isa")).and_then(|isa| isa.split(['_', 'z', 'x']).next());
    hart.is_enabled()
        && paging.is_some_and(|kind| !matches!(kind, "riscv,none" | "riscv,sv32"))
        && letters.is_none_or(|letters| letters.contains(['d', 'g']))
}

/// T-Head's cores, which cache only the pages whose entries have bits of T-Head's own.
const WITH_OWN_PAGE_BITS: [&str; 3] = ["thead,c906", "thead,c910", "thead,c920"];

/// How many times a second `time` counts, or why the kernel cannot run on these harts.
pub fn check(tree: Tree<'_>) -> Result<u32, &'static str> {
    let cpus = || {
        tree.root()
            .child("cpus")
            .into_iter()
            .flat_map(|list| list.children())
    };
    if cpus().any(|cpu| {
        WITH_OWN_PAGE_BITS
            .iter()
            .any(|name| cpu.is_compatible(name))
    }) {
        return Err("T-Head's C906, C910 and C920 have page tables of their own kind");
    } else if !cpus().any(|cpu| is_hart(&cpu) && is_usable(&cpu)) {
        return Err("the device tree has no enabled hart with Sv39 and floating point");
    }
    timebase(tree).ok_or("the device tree has no /cpus/timebase-frequency")
}

fn timebase(tree: Tree<'_>) -> Option<u32> {
    let rate = number(tree.root().child("cpus")?.property("timebase-frequency")?);
    u32::try_from(rate).ok().filter(|&rate| rate != 0)
}

/// Each hart that a PLIC can interrupt in supervisor mode, and the number of that context.
pub fn contexts<'a>(plic: &Node<'a>) -> impl Iterator<Item = (u64, usize)> + use<'a> {
    let list = plic.tree().root().child("cpus");
    // A hart's own controller takes one cell, so each entry has two.
    let entries = plic.property("interrupts-extended").unwrap_or_default();
    let context = move |(place, entry)| {
        let (list, phandle) = (list?, word(entry, 0));
        (word(entry, 4)? == EXTERNAL).then_some(())?;
        let owns = |cpu: &Node<'_>| cpu.children().any(|child| child.u32("phandle") == phandle);
        let reg = list.children().find(owns)?.property("reg")?;
        Some((number(reg.get(..Widths::of(&list).address)?), place))
    };
    entries.chunks_exact(8).enumerate().filter_map(context)
}

/// A value of `scause`. It displays as what happened, such as `page fault on write`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cause(pub u64);

impl Cause {
    /// What kind of trap it tells of.
    pub fn kind(self) -> TrapKind {
        match self.0 {
            8 | 9 => TrapKind::SystemCall,
            3 => TrapKind::Breakpoint,
            4 | 5 | 13 => TrapKind::Read,
            6 | 7 | 15 => TrapKind::Write,
            0 | 1 | 12 => TrapKind::Execute,
            2 => TrapKind::Undefined,
            _ => TrapKind::Other,
        }
    }

    /// Whether a load, a store or an atomic operation failed.
    pub fn is_data_access(self) -> bool {
        matches!(self.0, 4..=7 | 13 | 15)
    }

    /// Whether `stval` holds the address that was at fault.
    pub fn has_address(self) -> bool {
        self.is_data_access() || matches!(self.0, 0 | 1 | 12)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            0 | 4 | 6 => "misaligned address",
            1 | 5 | 7 => "access fault",
            12 | 13 | 15 => "page fault",
            2 => "illegal instruction",
            3 => "breakpoint",
            8 | 9 => "ecall instruction",
            code if code >> 63 != 0 => "an interrupt that nothing handles",
            _ => "unexpected exception",
        })?;
        f.write_str(match self.0 {
            0 | 1 | 12 => " on instruction fetch",
            4 | 5 | 13 => " on read",
            6 | 7 | 15 => " on write",
            _ => "",
        })
    }
}
