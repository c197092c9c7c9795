//! The link of every program, in any language.
//!
//! One run of `rust-lld` is enough for most in Rust. A linker script cannot say "keep this section's name, and
//! place it by its flags", nor "prefer any archive's definition". So the result is looked at, and where
//! it has sections or definitions of the program's own, it is linked again with what it lacked.
//! A C program, or one built with LTO, is also linked again without its dead LSDAs.
//! Last comes the [`check`] that everything lies where the runtime will map it rightly.

mod backtraces;
pub mod check;
mod constructors;
mod counters;
mod dead_tables;
pub mod files;
mod map;
pub mod monitor;
mod overrides;
pub mod parts;
mod sections;
pub mod stack;
mod system_calls;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use anyhow::{Context, Result};
use object::read::elf::ElfFile64;
use object::{LittleEndian as Le, Object, ObjectSymbol};

use crate::host::scratch::Scratch;
use map::Map;
pub use overrides::archives;

type Elf<'a> = ElfFile64<'a, Le>;

/// Debug information places a function that the linker has dropped at 0. That is the start of an
/// image, where GDB would take it for the real code, so it gets an address that nothing has.
const TOMBSTONES: [&str; 5] = [
    "-zdead-reloc-in-nonalloc=.debug_info=0xffffffffffffffff",
    "-zdead-reloc-in-nonalloc=.debug_addr=0xffffffffffffffff",
    "-zdead-reloc-in-nonalloc=.debug_line=0xffffffffffffffff",
    // These list live ranges too, and GDB drops a whole list if one of them wraps around.
    "-zdead-reloc-in-nonalloc=.debug_aranges=0x7fffffff00000000",
    "-zdead-reloc-in-nonalloc=.debug_rnglists=0x7fffffff00000000",
];

/// The value of a symbol, such as one of the linker script's.
fn value_of(elf: &Elf<'_>, name: &str) -> Option<u64> {
    elf.symbol_by_name(name).map(|symbol| symbol.address())
}

/// Where the byte is that follows `signature` in `image`, while it is still zero.
fn byte_behind(signature: &[u8], image: &[u8]) -> Option<usize> {
    Some(memchr::memmem::find(image, &[signature, &[0]].concat())? + signature.len())
}

/// Ends a link in which we stand in for `rust-lld` under rustc, as the linker's last run ended.
pub fn answer_rustc(output: &Output) -> Result<u8> {
    io::stdout().write_all(&output.stdout)?;
    io::stderr().write_all(&output.stderr)?;
    Ok((!output.status.success()).into())
}

/// Whether the linker may fail to write at `path`. It names its draft by putting a random digit for
/// each `%`, in the names of folders too.
fn has_percent(path: &OsStr) -> bool {
    path.as_encoded_bytes().contains(&b'%')
}

/// Runs `linker` once.
fn run_once(linker: &Path, args: &[OsString]) -> Result<Output> {
    // Such an output comes by way of standard output, after any text.
    let piped = values(args, "-o").last().filter(|path| has_percent(path));
    let mut command = Command::new(linker);
    command.args(["-flavor", "gnu"]).args(args);
    let output = command
        .args(piped.iter().flat_map(|_| ["-o", "-"]))
        .output();
    let mut output = output.with_context(|| format!("cannot run {}", linker.display()))?;
    if let Some(path) = piped
        && let Some(start) = output.stdout.windows(4).position(|it| it == b"\x7fELF")
    {
        fs::write(path, output.stdout.split_off(start))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(output)
}

/// Links with `args`, and returns how the linker's last run ended. A program that the linker accepts
/// and the runtime could not run rightly is an error.
pub fn link(linker: &Path, args: &[OsString]) -> Result<Output> {
    let Some(path) = values(args, "-o").last().map(PathBuf::from) else {
        return run_once(linker, args);
    };
    let linked = link_to(linker, [args, &TOMBSTONES.map(Into::into)].concat(), &path);
    if linked.is_err() {
        _ = fs::remove_file(path);
    }
    linked
}

fn link_to(linker: &Path, mut args: Vec<OsString>, path: &Path) -> Result<Output> {
    // The linker writes its map there.
    let scratch = match has_percent(env::temp_dir().as_os_str()) {
        true => Scratch::inside("/tmp".as_ref())?,
        false => Scratch::new()?,
    };
    let mut overrides = overrides::Overrides::new(&args, scratch.path());
    let (mut is_wrapped, mut is_placed, mut is_trimmed) = (false, false, false);
    loop {
        let (output, map) = run_with_map(linker, &args, scratch.path())?;
        if !output.status.success() {
            return Ok(output);
        }
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let elf = Elf::parse(&*bytes).context("the linker wrote no ELF file")?;
        let map = Map::parse(&map, &elf);

        // Each step may bring in more of the program, so the next waits for its result.
        let members = overrides.missed_members(&elf, &map)?;
        if !members.is_empty() {
            args.splice(0..0, members);
            continue;
        }
        let wraps = overrides::wraps(&elf, &map);
        if !wraps.is_empty() && !std::mem::replace(&mut is_wrapped, true) {
            args.extend(wraps);
            continue;
        }
        if !args.contains(&system_calls::SERVE.into()) && system_calls::are_made(&elf) {
            args.push(system_calls::SERVE.into());
            continue;
        }
        let wraps = backtraces::wraps(&elf);
        if wraps.first().is_some_and(|first| !args.contains(first)) {
            args.extend(wraps);
            continue;
        }
        if !args.contains(&counters::SEND.into()) && counters::are_in(&elf) {
            args.push(counters::SEND.into());
            continue;
        }
        check::inputs(&map)?;
        if let Some(script) = sections::placement(&elf)?.filter(|_| !is_placed) {
            let file = scratch.path().join("sections.ld");
            fs::write(&file, script)?;
            args.extend(["-T".into(), file.into()]);
            is_placed = true;
            continue;
        }
        if !is_trimmed && let Some(script) = dead_tables::discard(&elf, &map) {
            let file = scratch.path().join("discard.ld");
            fs::write(&file, script)?;
            // The first rule that matches a section decides.
            args.splice(0..0, ["-T".into(), file.into()]);
            is_trimmed = true;
            continue;
        }
        overrides::check_allocator(&elf, &map)?;
        check::layout(&elf)?;
        if let Some(mended) = constructors::reverse_old_lists(&elf, &map)? {
            fs::write(path, mended)?;
        }
        return Ok(output);
    }
}

/// Runs `linker`, and returns its map too.
fn run_with_map(linker: &Path, args: &[OsString], scratch: &Path) -> Result<(Output, String)> {
    let file = scratch.join("map");
    _ = fs::remove_file(&file);
    let flag = ["-Map".into(), file.clone().into()];
    let output = run_once(linker, &[&flag, args].concat())?;
    if !output.status.success() {
        return Ok((output, String::new()));
    }
    if !file.exists() {
        // The user has asked for a map too, and the last such flag wins.
        run_once(linker, &[args, &flag].concat())?;
    }
    let map = fs::read(&file).context("the linker wrote no map")?;
    Ok((output, String::from_utf8_lossy(&map).into_owned()))
}

/// The symbols that a linker's `complaint` says are missing.
pub fn missing(complaint: &str) -> impl Iterator<Item = &str> {
    (complaint.lines()).filter_map(|line| Some(line.split_once("error: undefined symbol: ")?.1))
}

/// The word that follows each `flag`.
pub fn values<'a>(args: &'a [OsString], flag: &'a str) -> impl Iterator<Item = &'a OsStr> {
    let pairs = args.windows(2).filter(move |pair| pair[0] == flag);
    pairs.map(|pair| &*pair[1])
}
