//! Handing a halted machine to GDB. QEMU has a server of its own, and a board gets ours.

mod breaks;
pub mod cable;
mod points;
mod target;

use std::ffi::OsString;
use std::fs;

use anyhow::{Context, Result};

use crate::host::scratch::Scratch;
use crate::image::Program;

/// QEMU starts in a stub of its own, which jumps to wherever it has put the Image. The Image's magic
/// number tells when that has happened.
const SCRIPT: &str = r#"set $steps = 0
while *(unsigned int *)($pc + 0x38) != $MAGIC && $steps++ < 100
  pipe stepi | cat >/dev/null
end
if $steps > 100
  echo The machine has not reached the Image. Load the symbols with `symbol-file -o ADDRESS`.\n
else
  eval "symbol-file -o %lu $ELF", $pc
  printf "Halted at the Image's first instruction, %#lx.\n", $pc
end
"#;

/// On RISC-V that stub jumps to the firmware, with the Image's address in the third word at a2.
const PAST_OPENSBI: &str = r#"pipe stepi 2 | cat >/dev/null
eval "tbreak *%lu", ((unsigned long *)$a2)[2]
continue
"#;

/// The arguments that make QEMU wait for GDB on `port`, which only this computer can reach.
pub fn qemu_args(port: u16) -> [OsString; 3] {
    ["-S", "-gdb", &format!("tcp:127.0.0.1:{port}")].map(Into::into)
}

/// The files that GDB needs: the program's ELF, and the commands that load it and connect.
pub struct Script(Scratch);

impl Script {
    /// For a QEMU that listens on `port`.
    pub fn for_qemu(program: &Program, port: u16) -> Result<Self> {
        Self::write(program, |elf, connect| {
            // The path is quoted for `symbol-file`, inside a format string.
            let elf = elf
                .replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('%', "%%");
            let magic = format!("{:#x}", u32::from_le_bytes(program.isa().image_magic));
            let script = SCRIPT.replace("$MAGIC", &magic).replace("$ELF", &elf);
            let is_behind_firmware = *program.isa() == landingpad_isa::RISCV64;
            let first = if is_behind_firmware { PAST_OPENSBI } else { "" };
            format!("{connect}{port}\n{first}{script}")
        })
    }

    /// For our own server on `port`, which tells GDB where the Image is.
    fn for_board(program: &Program, port: u16) -> Result<Self> {
        Self::write(program, |elf, connect| {
            format!("file {elf}\n{connect}{port}\n")
        })
    }

    fn write(program: &Program, text: impl FnOnce(&str, &str) -> String) -> Result<Self> {
        let elf = program
            .elf
            .as_ref()
            .context("--gdb needs the program's ELF")?;
        let folder = Scratch::new()?;
        let elf_path = folder.path().join("program.elf");
        fs::write(&elf_path, elf)?;
        let architecture = program.isa().tools.gdb_architecture;
        let connect = format!(
            "set architecture {architecture}\nset remotetimeout 30\ntarget remote 127.0.0.1:"
        );
        let text = text(&shlex::try_quote(&elf_path.to_string_lossy())?, &connect);
        fs::write(folder.path().join("gdb"), text)?;
        Ok(Self(folder))
    }

    /// Prints the command that starts GDB on `machine`.
    pub fn invite(&self, machine: &str) -> Result<()> {
        let path = self.0.path().join("gdb");
        let command = shlex::try_join(["gdb-multiarch", "-q", "-x", &path.to_string_lossy()])?;
        eprintln!("landingpad: {machine} is halted. In another terminal, run:\n  {command}");
        Ok(())
    }
}
