//! The compiler wrapper's part: instrumenting crates, and linking a Rust program with the sanitizers.

use std::collections::BTreeSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use landingpad_build::sanitize::llvm_options;
use landingpad_isa::Isa;

use super::{Recipe, Sanitizers, VARIABLE, explain, union, wanted};
use crate::build::rustc::invocation::Invocation;
use crate::build::rustc::{FRAME_POINTERS, hosted, sysroot};
use crate::{link, sdk};

/// Tell the link, which the compiler starts, of that compiler and its target.
const RUSTC: &str = "LANDINGPAD_LINK_RUSTC";
const TARGET: &str = "LANDINGPAD_LINK_TARGET";

/// What the address sanitizer does to a crate.
#[derive(PartialEq)]
enum Effect {
    Nothing,
    /// It is the runtime, and gets heap checks.
    HeapChecks,
    Instrumented,
}

/// A crate's part in the sanitizers.
pub struct Plan {
    effect: Effect,
    is_on: bool,
}

impl Plan {
    /// For the crate of `invocation`, which is for the target.
    pub fn new(invocation: &Invocation) -> Result<Self> {
        let name = invocation.crate_name();
        let is_query = invocation.values("--print").next().is_some();
        // The runtime runs before there is a shadow, and works between the heap's blocks.
        let is_chosen = invocation.is_program()
            || env::var_os("CARGO_PRIMARY_PACKAGE").is_some() && !name.starts_with("landingpad");
        let effect = if invocation.only_checks() || is_query {
            Effect::Nothing
        } else if name == "landingpad" && !invocation.values("--cfg").any(|it| it == "heap_checks")
        {
            Effect::HeapChecks
        } else if is_chosen || !runtime_crates()?.contains(name) {
            Effect::Instrumented
        } else {
            Effect::Nothing
        };
        let is_on = wanted(None)?.address && !is_query;
        Ok(Self { effect, is_on })
    }

    /// Whether the crate gets the address sanitizer's checks.
    pub fn instruments(&self) -> bool {
        self.is_on && self.effect == Effect::Instrumented
    }

    /// Adds the flags to the `command` that runs `rustc`.
    pub fn add_flags(
        &self,
        command: &mut Command,
        invocation: &Invocation,
        rustc: &OsStr,
    ) -> Result<()> {
        let (isa, has_std) = (invocation.isa(), invocation.is_for(true));
        command
            .env(RUSTC, rustc)
            .env(TARGET, isa.tools.target(has_std));
        if !self.is_on {
            return Ok(());
        }
        command.arg(FRAME_POINTERS);
        if !has_std {
            command.arg("-Cunsafe-allow-abi-mismatch=sanitizer");
        }
        if self.effect == Effect::HeapChecks {
            command.arg("--cfg=heap_checks");
        }
        if !self.instruments() {
            return Ok(());
        }
        if has_std {
            ensure_std_can_have_it(isa)?;
            let is_unstable = |(name, _): (&OsStr, _)| name == "RUSTC_BOOTSTRAP";
            if !command.get_envs().any(is_unstable) && env::var_os("RUSTC_BOOTSTRAP").is_none() {
                // A library still sees the stable compiler that it is.
                command.env("RUSTC_BOOTSTRAP", "1").arg("-Zallow-features=");
            }
            command.args(["-Zsanitizer=address", "-Zexternal-clangrt"]);
        } else {
            command.arg("-Zsanitizer=kernel-address");
        }
        // Or a crate that must not be instrumented could get its generic code from this one.
        command.arg("-Zshare-generics=no");
        // Reports name variables.
        command.arg("-Zfewer-names=no");
        command.args(llvm_options(isa.tools.shadow_offset).map(|it| format!("-Cllvm-args={it}")));
        Ok(())
    }

    /// Has Cargo build the crate again when other sanitizers would change it. It must have been compiled.
    pub fn tell_cargo(&self, invocation: &Invocation) -> Result<()> {
        match self.effect {
            Effect::Nothing => Ok(()),
            _ => invocation.depend_on_variable(VARIABLE),
        }
    }
}

/// Fails if Rust has no address sanitizer for a program with `std`.
pub fn ensure_std_can_have_it(isa: &Isa) -> Result<()> {
    ensure!(
        isa.tools.sanitizes_std,
        "Rust has no address sanitizer for {}, so on {} only a program without `std` can have it",
        isa.tools.rust_linux_target,
        isa.name
    );
    Ok(())
}

/// The names of the runtime and of every crate that it may depend on.
fn runtime_crates() -> Result<BTreeSet<String>> {
    #[derive(serde::Deserialize)]
    struct Lock {
        package: Vec<Package>,
    }
    #[derive(serde::Deserialize)]
    struct Package {
        name: String,
        #[serde(default)]
        dependencies: Vec<String>,
    }

    let lock: Lock = toml::from_slice(sdk::file("Cargo.lock"))?;
    let (mut names, mut unread) = (BTreeSet::new(), vec!["landingpad"]);
    while let Some(name) = unread.pop() {
        if names.insert(name.replace('-', "_")) {
            let versions = lock.package.iter().filter(|it| it.name == name);
            // A version may follow the name.
            unread.extend(
                versions
                    .flat_map(|it| &it.dependencies)
                    .flat_map(|it| it.split(' ').next()),
            );
        }
    }
    Ok(names)
}

/// Links for the compiler, with the sanitizers that are wanted and any that the program turns out to
/// call, since a build script may have flags of its own. The compiler has put `rust-lld` on the `PATH`.
pub fn link(args: &[OsString]) -> Result<Output> {
    let link_with = |sanitizers: Sanitizers| {
        let ours = match sanitizers.any() {
            true => link_arguments(sanitizers)?,
            false => Vec::new(),
        };
        link::link("rust-lld".as_ref(), &[&ours, args].concat())
    };
    let wanted = Sanitizers {
        undefined: false,
        ..wanted(None)?
    };
    let mut output = link_with(wanted)?;
    let called =
        union(link::missing(&String::from_utf8_lossy(&output.stderr)).map(Sanitizers::of_symbol));
    if wanted | called != wanted {
        output = link_with(wanted | called)?;
    }
    explain(&String::from_utf8_lossy(&output.stderr))?;
    Ok(output)
}

fn link_arguments(sanitizers: Sanitizers) -> Result<Vec<OsString>> {
    let unknown = "only a compiler that landingpad-rustc has started can link the sanitizers";
    let (rustc, target) = (
        env::var_os(RUSTC).context(unknown)?,
        env::var(TARGET).context(unknown)?,
    );
    let isa = Isa::find(|isa| target.starts_with(isa.id)).context(unknown)?;
    let sysroot = match target == isa.tools.rust_target {
        true => sysroot::ensure(&rustc, isa)?,
        false => hosted::sysroot(&rustc, isa)?,
    };
    let recipe = Recipe {
        rustc: &rustc,
        target: &target,
        sysroot: &sysroot,
    };
    recipe.link_arguments(sanitizers)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_runtimes_crates_are_found_through_others_and_no_driver_is_among_them() {
        let names = super::runtime_crates().unwrap();
        for name in [
            "landingpad",
            "landingpad_heap",
            "fdt",
            "tock_registers",
            "libm",
        ] {
            assert!(names.contains(name), "{name}");
        }
        for name in ["landingpad_pi", "landingpad_virtio", "clap"] {
            assert!(!names.contains(name), "{name}");
        }
    }
}
