//! Linking C and C++ with the runtime, and saying why that failed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};
use landingpad_build::compiler;
use landingpad_isa::Isa;

use crate::build::rustc;
use crate::build::sanitize::{self, Recipe, Sanitizers};
use crate::host::process::output_of;
use crate::{link, sdk};

/// What the linker must be told of `words`, which were meant for the compiler's driver.
pub fn arguments(words: &[String]) -> Result<Vec<&str>> {
    let mut words = words.iter().map(String::as_str);
    let mut arguments = Vec::new();
    while let Some(word) = words.next() {
        match word {
            "-Xlinker" => arguments.extend(words.next()),
            "-u" | "-z" | "-L" | "-l" => arguments.extend([word].into_iter().chain(words.next())),
            // These are for compiling, and their values are no inputs.
            "-D" | "-U" | "-I" | "-B" | "-F" | "-x" | "-include" | "-imacros" | "-isystem"
            | "-iquote" | "-idirafter" | "-isysroot" | "--sysroot" | "--param" | "-target"
            | "-mllvm" | "-Xclang" | "-Xassembler" | "-Xpreprocessor" => _ = words.next(),
            _ if word.starts_with("-T") => {
                bail!("leave out {word}: Landing Pad brings its own linker script")
            }
            _ if word.starts_with('-') => {
                arguments.extend(compiler::linker_arguments(word).unwrap_or_default());
            }
            file => arguments.push(file),
        }
    }
    Ok(arguments)
}

/// What the link needs for `sanitizers`, from the compiler that builds the runtime.
pub fn for_sanitizers(sanitizers: Sanitizers, isa: &Isa) -> Result<Vec<OsString>> {
    let toolchain = output_of(
        rustc::select::for_sdk(&mut Command::new("rustc"))?
            .current_dir(sdk::root()?)
            .arg("--print=sysroot"),
    )?;
    let rustc = Path::new(toolchain.trim_end()).join("bin/rustc");
    let recipe = Recipe {
        rustc: rustc.as_ref(),
        target: isa.tools.rust_target,
        sysroot: &rustc::sysroot::ensure(rustc.as_ref(), isa)?,
    };
    recipe.link_arguments(sanitizers)
}

/// Links `inputs`, the static library `runtime` and the compiler's `libraries` into `elf`.
pub fn run(runtime: &Path, inputs: &[OsString], libraries: &[PathBuf], elf: &Path) -> Result<()> {
    let sdk = sdk::root()?;
    let linker = rustc::linker()?;
    let mut args: Vec<OsString> = ["--gc-sections", "-Bstatic", "-L"].map(Into::into).into();
    args.push(sdk.join("linker").into());
    // As on Linux, the program precedes its C library, and so its definitions win.
    args.extend_from_slice(inputs);
    // Whole, so that the compiler's libraries supply only what the runtime does not.
    args.extend([
        "--whole-archive".into(),
        runtime.into(),
        "--no-whole-archive".into(),
    ]);
    args.extend(libraries.iter().map(Into::into));
    // The runtime asks for this too, but a static library cannot pass that on.
    args.push("--wrap=__cxa_rethrow".into());
    // The script comes last, so that it provides only the symbols that no argument defines.
    args.extend(rustc::LINK_ARGS.map(Into::into));
    args.extend(["-o".into(), elf.into()]);
    let output = link::link(&linker, &args)?;
    let complaint = String::from_utf8_lossy(&output.stderr);

    eprint!("{}{complaint}", String::from_utf8_lossy(&output.stdout));
    ensure!(
        !complaint.contains("undefined symbol: main\n"),
        "the program has no `main`"
    );
    sanitize::explain(&complaint)?;
    let mut missing: Vec<_> = link::missing(&complaint).collect();
    missing.sort_unstable();
    ensure!(
        missing.is_empty(),
        "cannot link the program. {} missing: {}\n\
         A symbol that is not your own is unsupported (see docs/reference/libc.md)",
        match missing.len() {
            1 => "One symbol is".to_owned(),
            count => format!("{count} symbols are"),
        },
        missing.join(", ")
    );
    ensure!(output.status.success(), "cannot link the program");
    Ok(())
}

#[cfg(test)]
mod tests {
    fn arguments(line: &str) -> anyhow::Result<String> {
        let words: Vec<_> = line.split(' ').map(String::from).collect();
        Ok(super::arguments(&words)?.join(" "))
    }

    #[test]
    fn the_drivers_words_reach_the_linker_in_order() {
        let line = "-O2 -include a.h -pthread -Wl,--whole-archive a.a -Xlinker --no-whole-archive -u hook -lm -lz";
        let expected = "--whole-archive a.a --no-whole-archive -u hook -lz";
        assert_eq!(arguments(line).unwrap(), expected);
    }

    #[test]
    fn a_second_linker_script_is_refused() {
        let error = arguments("-Tflash.ld").unwrap_err();
        assert!(error.to_string().contains("leave out -Tflash.ld"));
    }
}
