//! The sanitizers' part of a link: the object of `kernel/sanitize`, and the arguments that go with it.

pub mod rust;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Error, Result, ensure};
pub use landingpad_build::sanitize::{Sanitizers, VARIABLE};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol, ReadCache, ReadRef};
use walkdir::WalkDir;

use super::rustc::CODEGEN_FLAGS;
use crate::host::cache;
use crate::host::process::output_of;
use crate::{link, sdk};

/// One object with all that it needs of `core`, in which only the C names are global.
const FLAGS: [&str; 10] = [
    "--crate-name=landingpad_sanitize",
    "--edition=2024",
    "--cfg=feature=\"exports\"",
    "--crate-type=staticlib",
    // Without the archive there would be no LTO.
    "--emit=obj,link",
    "-Clto",
    "-Ccodegen-units=1",
    "-Copt-level=2",
    "-Cpanic=abort",
    "--cap-lints=allow",
];

/// Those that `--sanitize` has `given`, or else those that the environment names.
pub fn wanted(given: Option<Sanitizers>) -> Result<Sanitizers> {
    given
        .map_or_else(Sanitizers::from_env, Ok)
        .map_err(Error::msg)
}

/// Those that the objects and archives among the linker's `args` have been compiled with. What cannot
/// be read is left for the linker to complain of.
pub fn called_by(args: &[OsString]) -> Sanitizers {
    let is_object = |path: &PathBuf| path.extension().is_some_and(|it| it == "o" || it == "obj");
    let objects = args.iter().map(PathBuf::from).filter(is_object);
    let files = objects.chain(link::archives(args)).flat_map(File::open);
    let of_file = |file: ReadCache<File>| match ArchiveFile::parse(&file) {
        Ok(archive) => union(archive.members().flatten().map(|member| {
            let (offset, size) = member.file_range();
            called_by_object(file.range(offset, size))
        })),
        Err(_) => called_by_object(&file),
    };
    union(files.map(ReadCache::new).map(of_file))
}

fn called_by_object<'a>(bytes: impl ReadRef<'a>) -> Sanitizers {
    let Ok(object) = object::File::parse(bytes) else {
        return Sanitizers::default();
    };
    let calls = object
        .symbols()
        .filter(|it| it.is_undefined() && !it.is_weak());
    union(calls.flat_map(|it| it.name()).map(Sanitizers::of_symbol))
}

fn union(all: impl Iterator<Item = Sanitizers>) -> Sanitizers {
    all.fold(Sanitizers::default(), |a, b| a | b)
}

/// The compiler that has built a program's runtime, and what it built that against.
pub struct Recipe<'a> {
    /// The compiler.
    pub rustc: &'a OsStr,
    /// Rust's name for the target.
    pub target: &'a str,
    /// Where `core` is.
    pub sysroot: &'a Path,
}

impl Recipe<'_> {
    /// What the linker needs for `sanitizers`, ahead of its other arguments.
    pub fn link_arguments(&self, sanitizers: Sanitizers) -> Result<Vec<OsString>> {
        let path = self.object()?;
        let mut args = vec![path.clone().into()];
        if sanitizers.address {
            args.push("--defsym=__landingpad_watcher=__landingpad_address_sanitizer".into());
            let bytes =
                fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let object = object::File::parse(&*bytes)?;
            let wrapped = object
                .symbols()
                .filter_map(|it| it.name().ok()?.strip_prefix("__wrap_"));
            args.extend(wrapped.map(|name| format!("--wrap={name}").into()));
        }
        Ok(args)
    }

    /// The object, built now if this is its first use.
    fn object(&self) -> Result<PathBuf> {
        const NAME: &str = "landingpad_sanitize.o";
        let folder = sdk::root()?.join("kernel/sanitize/src");
        let files = WalkDir::new(&folder).sort_by_file_name().into_iter();
        let sources: Vec<_> = files.flatten().flat_map(|it| fs::read(it.path())).collect();
        let key = cache::key((sources, FLAGS, self.sysroot));
        let entry = cache::entry(&format!("sanitize-{key}"), |entry| {
            let mut rustc = Command::new(self.rustc);
            // The last of a repeated flag wins.
            rustc
                .env("RUSTC_BOOTSTRAP", "1")
                .args(CODEGEN_FLAGS)
                .args(FLAGS);
            rustc
                .args(["--target", self.target, "--sysroot"])
                .arg(self.sysroot);
            rustc.arg(folder.join("lib.rs")).arg("--out-dir").arg(entry);
            output_of(&mut rustc).context("cannot build the sanitizers")?;
            Ok(fs::remove_file(entry.join("liblandingpad_sanitize.a"))?)
        })?;
        Ok(entry.join(NAME))
    }
}

/// Fails with the cure, if the linker's `complaint` comes of a sanitizer that cannot work.
pub fn explain(complaint: &str) -> Result<()> {
    for symbol in link::missing(complaint) {
        ensure!(
            symbol != "__asan_init",
            "an object was compiled with Linux's address sanitizer, whose shadow is elsewhere. Have \
             `landingpad` or its toolchain file compile it, or add the flags in docs/guide/sanitizers.md"
        );
        ensure!(
            symbol != "landingpad_map_shadow",
            "the address sanitizer needs the heap checks, which this build lacks; \
             set {VARIABLE}=address, or turn on the runtime's feature `heap-checks`"
        );
        ensure!(
            !["__tsan_", "__msan_", "__hwasan_"]
                .iter()
                .any(|it| symbol.starts_with(it)),
            "the program calls {symbol}, and there are only the sanitizers `address` and `undefined`"
        );
    }
    Ok(())
}
