//! What the header of a program's Image says.

use std::fmt;

use anyhow::{Context, Result};
use landingpad_isa::Isa;
use landingpad_linker::{Header, Unwinder};
use serde::Serialize;

/// An Image, or the ELF that one is made from.
#[derive(Debug, Serialize)]
pub struct ProgramReport {
    kind: &'static str,
    isa: &'static str,
    build_id: String,
    image_size: usize,
    memory_size: u64,
    unwinder: &'static str,
    uefi: bool,
    early_console: Option<EarlyConsole>,
}

/// In the words of a board file.
#[derive(Debug, Serialize)]
struct EarlyConsole {
    kind: &'static str,
    base: u64,
    shift: u8,
    width: u8,
}

impl ProgramReport {
    /// Describes `image`, which is or was made from a file of this `kind`.
    pub fn of(kind: &'static str, image: &[u8], has_uefi_entry: bool) -> Result<Self> {
        let header = Header::read(image)?;
        Ok(Self {
            kind,
            isa: Isa::of_file(image).context("it has no Image header")?.id,
            build_id: format!("{:016x}", u64::from_be_bytes(header.build_id)),
            image_size: image.len(),
            memory_size: header.memory_size,
            unwinder: match header.unwinder {
                Unwinder::Table => "table",
                Unwinder::Dwarf => "dwarf",
                Unwinder::Libgcc => "libgcc",
            },
            uefi: has_uefi_entry,
            early_console: header.early_uart.map(|uart| EarlyConsole {
                kind: uart.kind.name(),
                base: uart.base,
                shift: uart.kind.layout().0,
                width: uart.kind.layout().1,
            }),
        })
    }
}

impl fmt::Display for ProgramReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "build:         {}", self.build_id)?;
        writeln!(f, "isa:           {}", self.isa)?;
        writeln!(f, "image:         {} bytes", self.image_size)?;
        writeln!(
            f,
            "memory:        {} KiB, with bss, stacks and page tables",
            self.memory_size >> 10
        )?;
        writeln!(f, "unwinder:      {}", self.unwinder)?;
        let uefi = if self.uefi {
            "yes"
        } else {
            "no (`build --uefi` adds it)"
        };
        writeln!(f, "UEFI entry:    {uefi}")?;
        match &self.early_console {
            Some(EarlyConsole { kind, base, .. }) => {
                writeln!(f, "early console: {kind} at {base:#x}")
            }
            None => writeln!(f, "early console: none"),
        }
    }
}
