//! The releases of Rust that the recipe and the runtime's unstable features work with.

use std::collections::btree_map::{BTreeMap, Entry};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail};

use crate::host::cache;
use crate::host::process::output_of;

/// Those that `tools/conformance/releases.sh` passes on, oldest first.
pub const SUPPORTED: [&str; 2] = ["1.95", "1.96"];

/// How a release stands to those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is older than all of them, or has no number.
    Refused,
    /// It is one of them.
    Supported,
    /// It is newer, or a nightly or a beta, and may work.
    Untested,
}

impl Standing {
    /// That of a release such as `1.96`, `1.96.1` or `1.97.0-nightly`.
    pub fn of(name: &str) -> Self {
        fn numbers(name: &str) -> Option<[u32; 2]> {
            let mut parts = name.split('.').map(|part| part.parse().ok());
            Some([parts.next()??, parts.next()??])
        }
        let (ours, theirs) = (SUPPORTED.map(numbers), numbers(name));
        if ours.contains(&theirs) && !name.contains('-') {
            Self::Supported
        } else if theirs > ours[0] {
            Self::Untested
        } else {
            Self::Refused
        }
    }
}

/// The folder where the toolchain of `rustc` is installed.
pub fn folder_of(rustc: &OsStr) -> Result<PathBuf> {
    // Cargo mostly names the compiler in that folder, and asking would slow down each edit.
    // A link may lead to rustup, wherever it lies.
    let rustc = Path::new(rustc);
    let above = rustc.ancestors().nth(2).filter(|_| !rustc.is_symlink());
    let folder = match above.filter(|it| it.is_absolute() && it.join("lib/rustlib").is_dir()) {
        Some(folder) => folder.into(),
        None => PathBuf::from(output_of(Command::new(rustc).arg("--print=sysroot"))?.trim_end()),
    };
    Ok(folder.canonicalize().unwrap_or(folder))
}

/// The release of a compiler that is not refused.
pub struct Release {
    /// Such as `1.96.0`.
    pub name: String,
    /// Tells it from every other build of that name, whose libraries it would refuse, and from a
    /// copy in another folder, whose `core` would have another hash.
    pub id: String,
}

impl Release {
    /// That of `rustc`, or an error with the cure.
    pub fn of(rustc: &OsStr) -> Result<Self> {
        // Several parts of one command ask, and starting the compiler takes a while.
        static KNOWN: Mutex<BTreeMap<OsString, (String, PathBuf)>> = Mutex::new(BTreeMap::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let (version, folder) = match known.entry(rustc.into()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let version = output_of(Command::new(rustc).arg("-V"))?;
                entry.insert((version, folder_of(rustc)?))
            }
        };
        Self::parse(version.trim(), folder)
    }

    fn parse(version: &str, folder: &Path) -> Result<Self> {
        let name = version.split(' ').nth(1).unwrap_or_default().to_owned();
        if Standing::of(&name) == Standing::Refused {
            bail!("this is {version}. {}", cure());
        }
        let id = format!("{name}-{}", cache::key((version, folder)));
        Ok(Self { name, id })
    }

    /// Whether it is known to work.
    pub fn is_supported(&self) -> bool {
        Standing::of(&self.name) == Standing::Supported
    }

    /// What to say of it before the runtime is built.
    pub fn notice(&self) -> Option<String> {
        let (name, tested) = (&self.name, SUPPORTED.join(" and "));
        (!self.is_supported())
            .then(|| format!("trying Rust {name}; Landing Pad is tested with Rust {tested}"))
    }

    /// Why the standard library or the runtime has not compiled, if this release is to blame.
    pub fn blame(&self) -> Option<String> {
        let name = &self.name;
        (!self.is_supported()).then(|| format!("Rust {name} cannot build the runtime. {}", cure()))
    }

    /// `outcome`, which is that of such a build, with the blame in place of the compiler's errors.
    pub fn judge<T>(&self, outcome: Result<T>) -> Result<T> {
        let (Err(error), Some(blame)) = (&outcome, self.blame()) else {
            return outcome;
        };
        // A full disk or a missing network fails in the same way, so one line of the cause stays.
        let text = format!("{error:#}");
        let first = text.find("error").and_then(|at| text[at..].lines().next());
        bail!("{blame}\n(it began with: {})", first.unwrap_or(&text))
    }
}

fn cure() -> String {
    let [.., newest] = SUPPORTED;
    format!(
        "Landing Pad works with Rust {}. Run `rustup toolchain install {newest}.0 --component \
         rust-src`, and select it in rust-toolchain.toml",
        SUPPORTED.join(" and ")
    )
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn an_older_release_is_refused_and_a_newer_one_is_tried() {
        for name in ["1.94.1", "1.100", "1.95.0-nightly", "stable", "", "1"] {
            let expected = [Standing::Refused, Standing::Untested][usize::from(name == "1.100")];
            assert_eq!(Standing::of(name), expected, "{name}");
        }
        for name in ["1.95", "1.95.0", "1.96.1", env!("CARGO_PKG_RUST_VERSION")] {
            assert_eq!(Standing::of(name), Standing::Supported, "{name}");
        }
        for name in ["1.96.0-beta.2", "1.97.0", "2.0.0"] {
            assert_eq!(Standing::of(name), Standing::Untested, "{name}");
        }
    }

    #[test]
    fn two_builds_of_one_name_share_no_library() {
        let id_in =
            |version: &str, folder: &str| Release::parse(version, folder.as_ref()).unwrap().id;
        let id = |version: &str| id_in(version, "/stable");
        let nightly = |commit| id(&format!("rustc 1.97.0-nightly ({commit} 2026-05-19)"));
        assert_ne!(nightly("e50aa6fba"), nightly("0123abcde"));
        let stable = "rustc 1.95.0 (59807616e 2026-04-14)";
        assert_ne!(id(stable), id(&format!("{stable} (Homebrew)")));
        assert_ne!(id(stable), id_in(stable, "/1.95.0"));
    }

    #[test]
    fn only_an_untested_release_is_blamed_for_a_failure() {
        let judged = |version| {
            let failure = anyhow!("cargo failed: Compiling\nerror[E0635]: no feature\nmuch more");
            let outcome = Release::parse(version, "/".as_ref())
                .unwrap()
                .judge::<()>(Err(failure));
            outcome.unwrap_err().to_string()
        };
        let newer = judged("rustc 1.99.0 (abc 2026-10-01)");
        assert!(newer.contains("Rust 1.95 and 1.96") && newer.ends_with("no feature)"));
        assert!(judged("rustc 1.96.0").ends_with("much more"));
    }
}
