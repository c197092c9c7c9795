//! Having the runtime print a `std::backtrace::Backtrace`, in the programs that print one.
//!
//! Under LTO the functions of `std` are local or inlined, and stay as they are.

use std::ffi::OsString;

use object::{Object, ObjectSymbol};

use super::Elf;

/// The runtime's function, and its name for the `Display` of `std`.
const OURS: &str = "__landingpad_show_backtrace";
const THEIRS: &str = "__landingpad_std_backtrace";
/// The runtime's function needs that `Display`, whose symbol only another link will tell.
const KEEP_DISPLAY: &str = "--undefined=__landingpad_backtrace_display";

/// The arguments that replace the type's `Display` and `Debug`, if `elf` has either.
pub fn wraps(elf: &Elf<'_>) -> Vec<OsString> {
    let find = |name: &str| {
        let wanted = format!("<std::backtrace::Backtrace as core::fmt::{name}>::fmt");
        let names = (elf.symbols().filter(ObjectSymbol::is_global)).flat_map(|it| it.name());
        let mut names = names.filter(|it| it.contains("9Backtrace"));
        names.find(|it| addr2line::demangle_auto((*it).into(), None) == wanted)
    };
    let Some(display) = find("Display") else {
        return find("Debug")
            .map(|_| KEEP_DISPLAY.into())
            .into_iter()
            .collect();
    };
    let wrap = |name| {
        [
            format!("--wrap={name}"),
            format!("--defsym=__wrap_{name}={OURS}"),
        ]
    };
    let mut args = vec![format!("--defsym={THEIRS}=__real_{display}")];
    args.extend([display].into_iter().chain(find("Debug")).flat_map(wrap));
    args.into_iter().map(Into::into).collect()
}
