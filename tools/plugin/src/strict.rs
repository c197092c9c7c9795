//! The mode `strict`: tells the rules what the cores do, and writes what they find.
//!
//! A report goes to standard output, where it keeps its place among the console's bytes. It starts
//! with the byte 0x1e and `strict: `, and ends in an empty line. A place in it is a list of
//! offsets in the Image, innermost first, which the command turns into source lines.

use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use landingpad_rules::decode::{Kind, Operation, Transfer, decode};
use landingpad_rules::{Checker, Core, Finding, Isa, Memory};

use crate::qemu::{Access, Block, Guest, Mode, Registers, Setup};
use crate::uefi;

/// Where the Image lies that was entered last.
static BASE: AtomicU64 = AtomicU64::new(0);

const RISCV_NAMES: &str = "zero ra sp gp tp t0 t1 t2 fp s1 a0 a1 a2 a3 a4 a5 a6 a7 \
                           s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";

pub struct Strict {
    isa: Isa,
    checker: Checker,
    /// Those of the general registers.
    names: Vec<String>,
    /// The addresses that follow calls.
    returns: Mutex<HashSet<u64>>,
    uefi: uefi::Entry,
}

pub enum Note {
    Entry(u64),
    Call(u64),
    Return,
    Arrival(u64),
    NewCode(Range<u64>),
    Operation(u64, Operation, Option<u8>),
    Transfer(u64, Transfer),
    FirmwareTransfer(u64),
    FirmwareInvalidation(u64, Operation, Option<u8>),
    Uefi(Kind),
}

impl Strict {
    pub fn new(setup: &Setup) -> Result<Self, String> {
        let (isa, names) = match &*setup.target {
            "aarch64" => (Isa::Aarch64, (0..31).map(|it| format!("x{it}")).collect()),
            "riscv64" => (
                Isa::Riscv64,
                RISCV_NAMES.split(' ').map(Into::into).collect(),
            ),
            other => return Err(format!("--strict does not know the rules of {other}")),
        };
        if setup.cores > Checker::MOST_CORES {
            return Err(format!(
                "--strict follows at most {} cores",
                Checker::MOST_CORES
            ));
        }
        Ok(Self {
            isa,
            checker: Checker::new(isa, setup.cores, write),
            names,
            returns: Mutex::default(),
            uefi: uefi::Entry::default(),
        })
    }

    /// `None` at the program's level of privilege. Above it, whether data goes past the caches.
    fn firmware(&self, guest: &Guest) -> Option<bool> {
        match self.isa {
            Isa::Aarch64 => {
                let level = guest.register("cpsr")? >> 2 & 3;
                let is_off = || {
                    guest
                        .register(&format!("SCTLR_EL{level}"))
                        .is_some_and(|it| it & 1 == 0)
                };
                (level > 1).then(is_off)
            }
            Isa::Riscv64 => (guest.register("priv")? == 3).then_some(false),
        }
    }

    /// What is rarer than calls and returns.
    #[inline(never)]
    fn check(&self, core: &mut Core, note: &Note, guest: &Guest) {
        let register = |number: u8| guest.register(self.names.get(usize::from(number))?);
        match *note {
            // No firmware promises an empty TLB to a core that it starts.
            Note::FirmwareInvalidation(..) if !core.is_translating() => {}
            Note::Operation(pc, operation, operand)
            | Note::FirmwareInvalidation(pc, operation, operand) => {
                (self.checker).operate(core, pc, operation, operand.and_then(register), guest);
            }
            Note::NewCode(ref code) => self.checker.fetch(core, code.clone(), guest),
            Note::Entry(base) => {
                BASE.store(base, Relaxed);
                let tree = register(if self.isa == Isa::Aarch64 { 0 } else { 11 });
                let cache_type = guest.register("CTR_EL0").unwrap_or(0);
                for (rule, address) in self.uefi.leave(self.isa, base, tree.unwrap_or(0), guest) {
                    let (core, places) = (0, Default::default());
                    write(Finding {
                        rule,
                        core,
                        address,
                        places,
                    });
                }
                (self.checker).enter(core, tree.unwrap_or(0), cache_type, guest);
            }
            Note::Uefi(Kind::Other(operation, operand)) => {
                let [operand, cache_type] = [operand.and_then(register), guest.register("CTR_EL0")];
                let handover = &mut self.uefi.state().1;
                handover.operate(operation, operand.unwrap_or(0), cache_type.unwrap_or(0));
            }
            Note::Uefi(Kind::Call) => self.uefi.state().1.call(),
            _ => {}
        }
    }
}

impl Mode for Strict {
    type Core = Core;
    type Note = Note;

    fn core(&self, index: usize) -> Core {
        self.checker.core(index)
    }

    fn translate(&self, block: &Block<'_, Self>, guest: &Guest) {
        let instructions: Vec<_> = block.instructions().collect();
        let (start, last) = (
            instructions[0].address,
            &instructions[instructions.len() - 1],
        );
        let (code, firmware) = (start..last.address + last.size, self.firmware(guest));
        if self.uefi.owns(start, guest) {
            for instruction in &instructions {
                match decode(self.isa, instruction.word) {
                    Some(it @ Kind::Transfer(_)) => instruction.after_access(Note::Uefi(it)),
                    Some(it) => instruction.before(Registers::Read, Note::Uefi(it)),
                    None => {}
                }
            }
            return;
        }
        let header = (start % 4096 == 0).then(|| guest.read(start, 64)).flatten();
        if header.is_some_and(|it| landingpad_isa::Isa::of_file(&it).is_some()) {
            block.before(Registers::Read, Note::Entry(start));
        }
        if firmware.is_none() && self.checker.is_written(code.clone(), guest) {
            block.before(Registers::Unused, Note::NewCode(code));
        }
        let mut returns = self.returns.lock().expect("a panic ends QEMU");
        if returns.contains(&start) {
            block.before(Registers::Unused, Note::Arrival(start));
        }
        for instruction in &instructions {
            let (pc, back) = (instruction.address, instruction.address + instruction.size);
            match (decode(self.isa, instruction.word), firmware) {
                (Some(Kind::Transfer(it)), None) => {
                    instruction.after_access(Note::Transfer(pc, it))
                }
                (Some(Kind::Transfer(_)), Some(true)) => {
                    instruction.after_access(Note::FirmwareTransfer(pc))
                }
                (Some(Kind::Call), None) => {
                    returns.insert(back);
                    instruction.before(Registers::Unused, Note::Call(back));
                }
                (Some(Kind::Return), None) => instruction.before(Registers::Unused, Note::Return),
                // Firmware's addresses are its own, but the rest of its maintenance serves us too.
                (
                    Some(Kind::Other(Operation::Data(_) | Operation::Code | Operation::Zero, _)),
                    Some(_),
                ) => {}
                (Some(Kind::Other(operation, operand)), _) => {
                    let registers = operand.map_or(Registers::Unused, |_| Registers::Read);
                    let note = match (operation, firmware) {
                        (Operation::Tlb(_), Some(_)) => Note::FirmwareInvalidation,
                        _ => Note::Operation,
                    };
                    instruction.before(registers, note(pc, operation, operand));
                }
                _ => {}
            }
        }
    }

    #[inline(always)]
    fn execute(&self, core: &mut Core, note: &Note, guest: &Guest) {
        match *note {
            Note::Call(back) => self.checker.call(core, back),
            Note::Return => core.calls.leave(),
            Note::Arrival(pc) => core.calls.arrive(pc),
            _ => self.check(core, note, guest),
        }
    }

    #[inline(always)]
    fn access(&self, core: &mut Core, note: &Note, access: &Access, guest: &Guest) {
        let access = Seen(access, guest);
        match *note {
            Note::Transfer(pc, transfer) => self.checker.access(core, pc, transfer, &access),
            Note::FirmwareTransfer(pc) => self.checker.firmware_access(core, pc, &access),
            Note::Uefi(_) if access.0.is_store() => self.uefi.state().1.store(access.0.address()),
            _ => {}
        }
    }
}

impl Memory for Guest {
    fn read(&self, address: u64, size: usize) -> Option<Vec<u8>> {
        self.read(address, size)
    }
}

struct Seen<'a>(&'a Access, &'a Guest);

impl Memory for Seen<'_> {
    fn read(&self, address: u64, size: usize) -> Option<Vec<u8>> {
        self.1.read(address, size)
    }
}

impl landingpad_rules::Access for Seen<'_> {
    fn address(&self) -> u64 {
        self.0.address()
    }

    fn size(&self) -> u64 {
        self.0.size()
    }

    fn is_store(&self) -> bool {
        self.0.is_store()
    }

    fn is_io(&self) -> bool {
        self.0.is_io()
    }

    fn value(&self) -> u64 {
        self.0.value()
    }
}

fn write(finding: Finding) {
    let Finding { rule, core, .. } = finding;
    let address = (finding.address).map_or(String::new(), |it| format!("{it:#x}, "));
    let (mistake, effect) = (rule.mistake, rule.effect);
    let mut text =
        format!("\x1estrict: {mistake} ({address}core {core})\n  On a board {effect}.\n");
    for (what, addresses) in rule.places.iter().zip(finding.places) {
        let offsets = addresses
            .iter()
            .map(|it| match it.checked_sub(BASE.load(Relaxed)) {
                Some(offset) => format!(" +{offset:#x}"),
                None => format!(" {it:#x}"),
            });
        if !addresses.is_empty() {
            text += &format!("  {what} at{}\n", offsets.collect::<String>());
        }
    }
    text += &format!("  Cure: {}.\n\n", rule.cure);
    // A pipe takes so short a text whole or not at all, and QEMU may have told it not to wait.
    while (io::stdout().write(text.as_bytes()))
        .is_err_and(|it| it.kind() == io::ErrorKind::WouldBlock)
    {
        std::thread::yield_now();
    }
}
