//! Rust's counters for coverage: which crates get them, and the profile that LLVM's tools read.

use std::env;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};

use super::invocation::Invocation;
use super::select;
use crate::build::coverage;
use crate::host::process::output_of;
use crate::sdk;

/// The runtime sends the counters, in place of LLVM's library.
const FLAGS: [&str; 2] = ["-Cinstrument-coverage", "-Zno-profiler-runtime"];

/// The raw profile of LLVM 18 to 22.
const MAGIC: u64 = u64::from_be_bytes(*b"\xfflprofr\x81");
const VERSION: u64 = 10;
/// The size of what that says of a function.
const RECORD: usize = 64;

/// Whether the crate is the user's own. Cargo gives a relative path only to those in the workspace.
fn is_measured(invocation: &Invocation) -> bool {
    let is_ours = || env::var("CARGO_PKG_NAME").is_ok_and(|name| sdk::folder_of(&name).is_some());
    let is_cargos = invocation.codegen_option("metadata=").is_some();
    let is_member = (invocation.source()).is_some_and(|root| Path::new(root).is_relative());
    is_cargos && is_member && !invocation.only_checks() && (invocation.is_program() || !is_ours())
}

/// Before a crate is compiled: gives it counters, if it is to have them.
pub(super) fn add_flags(compiler: &mut Command, invocation: &Invocation) -> Result<()> {
    if coverage::file()?.is_some() && is_measured(invocation) {
        compiler.env("RUSTC_BOOTSTRAP", "1").args(FLAGS);
    }
    Ok(())
}

/// After it is compiled: has Cargo do that again when coverage is switched on or off.
pub(super) fn tell_cargo(invocation: &Invocation) -> Result<()> {
    match is_measured(invocation) {
        true => invocation.depend_on_variable(coverage::VARIABLE),
        false => Ok(()),
    }
}

/// What a program's ELF says of its counters.
pub struct Counters<'elf> {
    /// Their place in the Image.
    pub range: Range<u64>,
    records: &'elf [u8],
    records_at: u64,
    names: &'elf [u8],
}

impl<'elf> Counters<'elf> {
    /// Those of `elf`, if it has any.
    pub fn find(elf: &'elf [u8]) -> Option<Self> {
        let elf = object::File::parse(elf).ok()?;
        let [counters, records, names] = ["cnts", "data", "names"]
            .map(|name| elf.section_by_name(&format!("__llvm_prf_{name}")));
        let (counters, records) = (counters?, records?);
        Some(Self {
            range: counters.address()..counters.address() + counters.size(),
            records: records.data().ok()?,
            records_at: records.address(),
            names: names?.data().ok()?,
        })
    }

    /// The raw profile of a run, in which the counter at each place came to what `count` gives.
    pub fn profile(&self, count: impl Fn(u64) -> u64) -> Vec<u8> {
        let Range { start, end } = self.range;
        let mut header = [0; 16];
        header[..2].copy_from_slice(&[MAGIC, VERSION]);
        header[3] = (self.records.len() / RECORD) as u64;
        header[5] = (end - start) / 8;
        header[9] = self.names.len() as u64;
        // A record finds its counters by their distance from itself.
        header[10] = start.wrapping_sub(self.records_at);
        // The last kind of value that a record has a slot for.
        header[15] = 2;
        let mut profile: Vec<u8> = header.into_iter().flat_map(u64::to_le_bytes).collect();
        profile.extend(self.records);
        profile.extend(
            (start..end)
                .step_by(8)
                .flat_map(|at| count(at).to_le_bytes()),
        );
        profile.extend(self.names);
        profile.resize(profile.len().next_multiple_of(8), 0);
        profile
    }
}

/// `llvm-cov` or `llvm-profdata`, of the compiler's own release of LLVM.
pub fn tool(name: &str) -> Result<PathBuf> {
    let variable = name.to_uppercase().replace('-', "_");
    if let Some(path) = env::var_os(&variable).filter(|it| !it.is_empty()) {
        return Ok(path.into());
    }
    let (toolchain, _) = select::quietly()?;
    let about = output_of(Command::new(toolchain.join("bin/rustc")).arg("-vV"))?;
    let field = |start| about.lines().find_map(|line| line.strip_prefix(start));
    let host = field("host: ").unwrap_or_default();
    let own = toolchain.join(format!("lib/rustlib/{host}/bin/{name}"));
    if own.exists() {
        return Ok(own);
    }
    let llvm = field("LLVM version: ").and_then(|it| it.split('.').next());
    let llvm = llvm.context("rustc does not name its LLVM")?;
    let fits = |program: &String| {
        let said = output_of(Command::new(program).arg("--version"));
        said.is_ok_and(|said| said.contains(&format!("LLVM version {llvm}.")))
    };
    let found = [format!("{name}-{llvm}"), name.into()]
        .into_iter()
        .find(fits);
    ensure!(
        found.is_some(),
        "coverage of Rust needs {name} of LLVM {llvm}. Run `rustup component add llvm-tools \
         --toolchain {}`, or install it (Debian and Ubuntu: llvm-{llvm}), or name it in {variable}",
        toolchain.file_name().unwrap_or_default().display()
    );
    Ok(found.unwrap_or_default().into())
}

/// The two tools, as `llvm-profdata` and `llvm-cov`.
pub fn tools() -> Result<[PathBuf; 2]> {
    Ok([tool("llvm-profdata")?, tool("llvm-cov")?])
}
