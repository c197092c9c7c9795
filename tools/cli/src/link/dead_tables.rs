//! The LSDAs of functions that the linker has dropped.
//!
//! It keeps them, because rustc does not tie a function's LSDA to its code. LTO removes most such
//! functions itself, but none that is exported, as all of the C library is.

use std::collections::HashSet;

use object::{Object, ObjectSymbol};

use super::Elf;
use super::map::Map;

const LIBRARY: &str = "liblandingpad_cmain.a";

/// A script that discards those of the object that LTO has made with the runtime, if the image has any.
/// A build without LTO is spared the time of another link.
pub fn discard(elf: &Elf<'_>, map: &Map<'_>) -> Option<String> {
    let runtime = map.0.iter().find(|input| input.output == ".head")?.file;
    let (file, members) = match runtime.rsplit('/').next()? {
        _ if runtime.contains(LIBRARY) => (LIBRARY, ":*"),
        name if name.ends_with(".o") && elf.symbol_table().is_some() => (name, ""),
        _ => return None,
    };
    let names = (map.0.iter())
        .filter(|input| input.file.contains(file))
        .map(|input| input.name);
    // A function has a section of its own, whose name ends in the function's, unless it has chosen one.
    let code: HashSet<_> = (names.clone())
        .filter(|name| !name.starts_with(".gcc_except_table"))
        .flat_map(|name| name.match_indices('.').map(|(at, _)| &name[at + 1..]))
        .chain(
            elf.symbols()
                .flat_map(|it| it.name())
                .filter(|_| file != LIBRARY),
        )
        .collect();
    let dead: String = names
        .filter_map(|name| name.strip_prefix(".gcc_except_table."))
        .filter(|function| !function.is_empty() && !code.contains(function))
        .map(|function| format!(" \".gcc_except_table.{function}\""))
        .collect();
    (!dead.is_empty())
        .then(|| format!("SECTIONS {{ /DISCARD/ : {{ *{file}{members}({dead} ) }} }}\n"))
}
