//! The LSDAs of functions that the linker has dropped.
//!
//! It keeps them, because rustc does not tie a function's LSDA to its code. LTO removes most such
//! functions itself, but none that is exported, as all of the C library is.

use std::collections::HashSet;

use object::elf::STV_DEFAULT;
use object::{Object, ObjectSymbol, SymbolKind};

use super::Elf;
use super::map::Map;

const LIBRARY: &str = "liblandingpad_cmain.a";

/// A script that discards those of the object that LTO has made with the runtime, if the image has any.
/// A build without LTO is spared the time of another link.
pub fn discard(elf: &Elf<'_>, map: &Map<'_>) -> Option<String> {
    let runtime = map.0.iter().find(|input| input.output == ".head")?.file;
    let (file, members) = match runtime.rsplit('/').next()? {
        _ if runtime.contains(LIBRARY) => (LIBRARY, ":*"),
        name if name.ends_with(".o") && names_its_functions(elf) => (name, ""),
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
    let files = pattern(file) + members;
    (!dead.is_empty()).then(|| format!("SECTIONS {{ /DISCARD/ : {{ *{files}({dead} ) }} }}\n"))
}

/// Whether the link has kept the symbols of the functions that LTO has made local.
fn names_its_functions(elf: &Elf<'_>) -> bool {
    let mut locals = elf.symbols().filter(|it| it.is_local() && it.size() > 0);
    locals.any(|it| it.kind() == SymbolKind::Text && it.elf_symbol().st_visibility() == STV_DEFAULT)
}

/// A word of a script that matches `name`. The linker would end the word at most other characters.
fn pattern(name: &str) -> String {
    name.replace(
        |it: char| !it.is_ascii_alphanumeric() && !"._-".contains(it),
        "*",
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_crate_of_any_name_makes_one_word() {
        assert_eq!(
            super::pattern("übung (1)-a_b.rcgu.o"),
            "*bung**1*-a_b.rcgu.o"
        );
    }
}
