//! Linking the runtime's sender of Rust's counters into the programs that have them.

use object::Object;

use super::Elf;

/// Keeps its constructor. The counters of C and C++ have constructors of their own.
pub const SEND: &str = "--undefined=__landingpad_coverage";

/// Whether any crate was compiled for coverage.
pub fn are_in(elf: &Elf<'_>) -> bool {
    elf.section_by_name("__llvm_prf_cnts").is_some()
}
