//! The note about a program's calls that need an operating system.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail};
use object::{Object, ObjectSection, ObjectSymbol};

/// The C library has a symbol with this prefix for each such call, which is linked only with it.
const PREFIX: &str = "__landingpad_unavailable_";

/// It has this one for all the calls that take a path.
const WANTS_FILES: &str = "__landingpad_wants_files";

/// The calls in `elf` that always fail.
fn calls(elf: &[u8]) -> Vec<&str> {
    let Ok(file) = object::File::parse(elf) else {
        return Vec::new();
    };
    let mut calls: Vec<_> = (file.symbols())
        .filter_map(|symbol| symbol.name().ok()?.strip_prefix(PREFIX))
        .collect();
    calls.sort_unstable();
    calls
}

/// Fails if one of the objects among `inputs` names such a call. What only a library reaches is let be.
pub fn deny(elf: &[u8], inputs: &[PathBuf]) -> Result<()> {
    let calls = calls(elf);
    for input in inputs.iter().filter(|input| input.is_file()) {
        let bytes = fs::read(input)?;
        let Ok(object) = object::File::parse(&*bytes) else {
            continue;
        };
        // An object for LTO names its symbols only in a table of strings.
        let table = (object.sections())
            .find(|it| it.name().is_ok_and(|it| it.starts_with(".gnu.lto_.symtab")));
        let table = table
            .and_then(|table| table.data().ok())
            .unwrap_or_default();
        let named = object.symbols().filter(ObjectSymbol::is_undefined);
        let mut names =
            (named.flat_map(|it| it.name_bytes())).chain(table.split(|&byte| byte == 0));
        if let Some(call) = names.find_map(|name| calls.iter().find(|call| call.as_bytes() == name))
        {
            bail!(
                "{} calls `{call}`, which needs an operating system",
                input.display()
            );
        }
    }
    Ok(())
}

/// Lists the calls in `elf` that always fail, if there are any.
pub fn note(elf: &[u8]) {
    let has = |name| object::File::parse(elf).is_ok_and(|file| file.symbol_by_name(name).is_some());
    if has(WANTS_FILES) && !has(crate::link::files::SYMBOL) {
        eprintln!(
            "note: the program can look for files, and will find none; --files DIR gives it a folder"
        );
    }
    let calls = calls(elf);
    if !calls.is_empty() {
        eprintln!(
            "note: with no operating system, these calls will fail if they are made (see docs/reference/libc.md): {}",
            calls.join(", ")
        );
    }
}
