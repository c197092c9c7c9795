//! The sections of a program's own, each of which goes to the range that has its permissions.
//!
//! They keep their names, since the linker defines `__start_X` and `__stop_X` for a section `X` only.

use anyhow::{Result, bail, ensure};
use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHF_WRITE, SHT_NOBITS};
use object::read::elf::{ElfSection64, SectionHeader};
use object::{LittleEndian as Le, Object, ObjectSection};

use super::Elf;

/// What the linker script names, besides `.landingpad_*`.
const SCRIPTED: [&str; 18] = [
    ".head",
    ".note.gnu.build-id",
    ".text",
    ".gcc_except_table",
    ".data",
    ".rodata",
    ".debug_gdb_scripts",
    ".data.rel.ro",
    ".got",
    ".init_array",
    ".fini_array",
    ".tdata",
    ".tbss",
    ".relr.dyn",
    ".rela.dyn",
    ".eh_frame_hdr",
    ".eh_frame",
    ".bss",
];

/// Whether the linker script has a place for `name`.
pub fn is_scripted(name: &str) -> bool {
    SCRIPTED.contains(&name) || name.starts_with(".landingpad_")
}

/// What a section needs of its memory.
#[derive(Clone, Copy)]
pub struct Flags {
    pub write: bool,
    pub execute: bool,
    pub thread_local: bool,
    /// Whether the file holds its contents.
    pub stored: bool,
}

impl Flags {
    /// The flags of `section`, if it takes up memory.
    pub fn of(section: &ElfSection64<'_, '_, Le>) -> Option<Self> {
        let header = section.elf_section_header();
        let has = |flag| header.sh_flags(Le).contains(flag);
        has(SHF_ALLOC).then(|| Self {
            write: has(SHF_WRITE),
            execute: has(SHF_EXECINSTR),
            thread_local: has(SHF_TLS),
            stored: header.sh_type(Le) != SHT_NOBITS,
        })
    }
}

/// Whether `name` is one under which firmware keeps what a reset must not clear.
fn is_noinit(name: &str) -> bool {
    let first = name.strip_prefix('.').and_then(|it| it.split('.').next());
    matches!(first, Some("noinit" | "uninit"))
}

/// A script that places the sections of `elf` that the main script does not name, if there are any.
pub fn placement(elf: &Elf<'_>) -> Result<Option<String>> {
    let mut script = String::new();
    for section in elf.sections() {
        let name = section.name()?;
        let Some(flags) = Flags::of(&section).filter(|_| !is_scripted(name)) else {
            continue;
        };
        ensure!(
            !name.contains(['"', '\n']),
            "the section `{name}` cannot be placed: its name holds a quote or a line's end"
        );
        let is_blank = || {
            section
                .data()
                .is_ok_and(|it| it.iter().all(|&byte| byte == 0))
        };
        let (kind, place, segment) = if flags.thread_local {
            bail!("the thread-local section `{name}` cannot be placed: rename it `.tdata.NAME`")
        } else if flags.execute {
            ("", "BEFORE .text", "text")
        } else if is_noinit(name) && is_blank() {
            ("(NOLOAD)", "AFTER .landingpad_cleared", "bss")
        } else if !flags.write && !is_noinit(name) {
            ("", "AFTER .rodata", "rodata")
        } else if !flags.stored {
            ("", "AFTER .bss", "bss")
        } else {
            ("", "AFTER .data", "data")
        };
        script += &format!(
            "SECTIONS {{ \"{name}\" {kind} : {{ *(\"{name}\") }} :{segment} }} INSERT {place};\n"
        );
    }
    Ok(Some(script).filter(|script| !script.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_section_of_the_script_is_known() {
        let lines = landingpad_linker::SCRIPT.lines();
        let names = lines.filter_map(|line| line.strip_prefix("    ")?.split(' ').next());
        let names = names.filter(|name| name.len() > 1 && name.starts_with('.'));
        let names: Vec<_> = names.filter(|it| !it.starts_with(".landingpad_")).collect();
        assert_eq!(names, SCRIPTED);
    }
}
