//! `landingpad test`

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, iter};

use anyhow::{Result, ensure};
use cargo_metadata::{Metadata, Package};
use clap::Parser;

use super::run::seconds;
use super::runner::TEST_TIMEOUT;
use crate::board::Board;
use crate::build::coverage::{self, Request};
use crate::build::rustc::{counters, hosted, select, sibling};
use crate::build::sanitize::{self, Sanitizers};
use crate::build::workspace::{self, is_bare, runtime_of};
use crate::host::process::status_of;
use crate::image::outputs::Replace;
use crate::link::stack;
use crate::machine::options::{STRICT, STRICT_NEEDS_QEMU, given, is_strict_by_variable};
use crate::machine::qemu::plugin;
use crate::run::coverage::report;
use crate::run::files::{grant, refusals};

/// Run the tests of any crate or workspace on bare metal, unchanged and with the real `std`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  landingpad test
  landingpad test --release --all-features parser -- --nocapture
  landingpad test --board rpi4 --lib
  landingpad test --nextest --no-fail-fast
  landingpad test --release --benches -- --bench

`cfg(unix)` holds in these builds, and processes and networks return errors. Tests read the project's files,
and what they change stays in the machine's memory.")]
pub struct Args {
    #[command(flatten)]
    ours: Ours,

    /// The arguments of `cargo test`
    #[arg(
        value_name = "ARGS",
        trailing_var_arg = true,
        allow_hyphen_values = true
    )]
    words: Vec<String>,
}

#[derive(clap::Parser)]
#[command(no_binary_name = true, args_override_self = true)]
struct Ours {
    /// The board: a name from `landingpad boards`, or a .toml file [default in QEMU: virt]
    #[arg(long, env = "LANDINGPAD_BOARD")]
    board: Option<OsString>,

    /// Test on the board behind this serial port, whose card holds the loader
    #[arg(long, value_name = "DEV", env = "LANDINGPAD_PORT")]
    port: Option<OsString>,

    /// The seconds that one test may take [default: 600]
    #[arg(long, value_name = "S", value_parser = seconds)]
    timeout: Option<Duration>,

    /// The size of the main stack, such as 64K or 8M [default: 8M with `std`]
    #[arg(long, value_name = "BYTES", value_parser = stack::Size::parse)]
    stack_size: Option<stack::Size>,

    /// Fail a test that makes a mistake with caches, TLBs or barriers [env: LANDINGPAD_STRICT=1]
    #[arg(long)]
    strict: bool,

    /// Write which lines the tests have run to this LCOV file, and print a table
    #[arg(long, value_name = "FILE")]
    coverage: Option<PathBuf>,

    #[command(flatten)]
    replace: Replace,

    /// Let the tests read this folder too, besides the workspace and the build folder; may be repeated
    #[arg(long, value_name = "DIR")]
    allow: Vec<PathBuf>,

    /// Check the tests as they run: address, undefined, or both with a comma [env: LANDINGPAD_SANITIZE]
    #[arg(long, value_name = "LIST")]
    sanitize: Option<Sanitizers>,

    /// Use `cargo nextest run`, and take its arguments
    #[arg(long)]
    nextest: bool,
}

/// Cargo's flags, and after `--` those of the tests.
#[derive(Clone)]
struct Words {
    flags: Vec<String>,
    rest: Vec<String>,
}

impl Words {
    fn new(words: impl IntoIterator<Item = String>) -> Self {
        let mut flags: Vec<_> = words.into_iter().collect();
        let end = flags.iter().position(|word| word == "--");
        let rest = flags.split_off(end.unwrap_or(flags.len()));
        Self { flags, rest }
    }

    /// Takes out each use of a flag that has a value, and returns the values.
    fn take(&mut self, names: &[&str]) -> Vec<String> {
        let mut values = Vec::new();
        let mut words = std::mem::take(&mut self.flags).into_iter();
        while let Some(word) = words.next() {
            let joined = names.iter().find_map(|name| {
                let rest = word.strip_prefix(name)?;
                let is_short = !name.starts_with("--") && !rest.is_empty();
                rest.strip_prefix('=').or(is_short.then_some(rest))
            });
            match joined {
                Some(value) => values.push(value.into()),
                None if names.contains(&&*word) => values.push(words.next().unwrap_or_default()),
                None => self.flags.push(word),
            }
        }
        values
    }

    /// Takes out a flag that has no value, and returns whether it was there.
    fn take_switch(&mut self, names: &[&str]) -> bool {
        let taken = self.flags.extract_if(.., |word| names.contains(&&**word));
        taken.count() != 0
    }

    /// Takes out our own flags, wherever they stand among Cargo's.
    fn take_ours(&mut self) -> Result<Ours, clap::Error> {
        let mut ours = Vec::new();
        for name in [
            "--allow",
            "--board",
            "--port",
            "--timeout",
            "--stack-size",
            "--coverage",
            "--sanitize",
        ] {
            ours.extend(self.take(&[name]).iter().map(|it| format!("{name}={it}")));
        }
        for name in ["--strict", "--nextest", "--force"] {
            ours.extend(self.take_switch(&[name]).then(|| name.into()));
        }
        Ours::try_parse_from(ours)
    }

    /// Takes out the flags that choose packages, and returns the members that they choose.
    fn take_packages<'a>(&mut self, workspace: &'a Metadata) -> Vec<&'a Package> {
        let (named, excluded) = (self.take(&["-p", "--package"]), self.take(&["--exclude"]));
        let all = self.take_switch(&["--workspace", "--all"]);
        let is_chosen = |package: &&Package| match (all, named.is_empty()) {
            (true, _) => !excluded.contains(&package.name),
            (false, true) => workspace.workspace_default_members.contains(&package.id),
            (false, false) => named.contains(&package.name),
        };
        workspace.packages.iter().filter(is_chosen).collect()
    }
}

/// Runs the command.
pub fn run(_: Args) -> Result<u8> {
    // clap drops a `--` that comes first, and looks for our flags only in front of Cargo's.
    let mut words = Words::new(env::args().skip(2));
    let ours = match words.take_ours() {
        Ok(ours) => ours,
        Err(error) => return Ok(super::refuse(&error)),
    };
    let Some(file) = &ours.coverage else {
        return test_all(&ours, words);
    };
    counters::tools()?;
    let request = Request::begin(file, ours.replace)?;
    let status = test_all(&ours, words)?;
    // A build that has failed leaves nothing to show.
    if status == 0 || file.metadata()?.len() != 0 {
        report::show(&request.file)?;
    }
    Ok(status)
}

fn test_all(ours: &Ours, mut words: Words) -> Result<u8> {
    ensure!(
        words.take(&["--target"]).is_empty(),
        "leave out --target: `landingpad test` chooses it"
    );
    let board = given(&ours.board).map(Board::load).transpose()?;
    if ours.strict || is_strict_by_variable()? {
        // Each runner would refuse too, but only after the build.
        ensure!(given(&ours.port).is_none(), STRICT_NEEDS_QEMU);
        plugin::check(board.as_ref().map_or(&landingpad_isa::TARGET, |it| it.isa))?;
    }
    let toolchain = select::toolchain()?;
    let manifest = words.clone().take(&["--manifest-path"]).pop();
    let manifest = manifest.as_deref().map(Path::new);
    let workspace = workspace::read(&mut cargo(&toolchain)?, manifest)?;

    // A crate that is written for the runtime without `std` is tested as it is by `cargo test`.
    let mut unchosen = words.clone();
    let chosen = unchosen.take_packages(&workspace);
    let (bare, others): (Vec<&Package>, _) = chosen.iter().partition(|it| is_bare(it));
    // Only a crate that is set up for the runtime has settings that are meant for us.
    let folder = manifest
        .and_then(Path::parent)
        .map_or(".".into(), |it| Path::new(".").join(it));
    let own =
        workspace::isa_of(&folder).filter(|_| chosen.iter().any(|it| runtime_of(it).is_some()));
    let isa = board
        .map(|board| board.isa)
        .or(own)
        .unwrap_or(&landingpad_isa::TARGET);
    let lacks_runtime = chosen.is_empty() || !chosen.iter().all(|it| runtime_of(it).is_some());
    let sanitizers = sanitize::wanted(ours.sanitize)?;
    let test = |words: &Words, has_std| {
        let mut cargo = cargo(&toolchain)?;
        if ours.sanitize.is_some() {
            cargo.env(sanitize::VARIABLE, sanitizers.to_string());
        }
        if has_std {
            if sanitizers.address {
                sanitize::rust::ensure_std_can_have_it(isa)?;
            }
            hosted::sysroot(toolchain.join("bin/rustc").as_ref(), isa)?;
            cargo.env(hosted::VARIABLE, "1");
            if lacks_runtime {
                hosted::supply_runtime(&toolchain, isa, sanitizers, &mut cargo)?;
            }
        }
        test(cargo, ours, words, isa.tools.target(has_std))
    };
    if bare.is_empty() {
        return test(&words, true);
    } else if others.is_empty() {
        return test(&words, false);
    }
    let mut status = 0;
    for (packages, has_std) in [(others, true), (bare, false)] {
        let mut words = unchosen.clone();
        let flags = packages.iter().map(|it| format!("--package={}", it.id));
        words.flags.extend(flags);
        status = status.max(test(&words, has_std)?);
        if status != 0 && !words.take_switch(&["--no-fail-fast"]) {
            break;
        }
    }
    Ok(status)
}

/// The `cargo` of `toolchain`, whatever the folder asks for.
fn cargo(toolchain: &Path) -> Result<Command> {
    let mut cargo = Command::new(toolchain.join("bin/cargo"));
    let ours = sibling("landingpad")?.with_file_name("");
    let path = env::var_os("PATH").unwrap_or_default();
    cargo
        .env("RUSTUP_TOOLCHAIN", toolchain)
        .env("RUSTC", toolchain.join("bin/rustc"))
        .env("RUSTC_WRAPPER", sibling("landingpad-rustc")?)
        .env("RUSTDOC", sibling("landingpad-rustdoc")?)
        // The variable that names the runner is split at spaces, so it cannot hold a path.
        .env(
            "PATH",
            env::join_paths(iter::once(ours).chain(env::split_paths(&path)))?,
        );
    Ok(cargo)
}

fn test(mut cargo: Command, ours: &Ours, words: &Words, target: &str) -> Result<u8> {
    // The runner is started in each package's folder.
    if let Some(board) = given(&ours.board) {
        match Path::new(board).is_file() {
            true => cargo.env("LANDINGPAD_BOARD", path::absolute(board)?),
            false => cargo.env("LANDINGPAD_BOARD", board),
        };
    }
    if let Some(port) = given(&ours.port) {
        cargo.env("LANDINGPAD_PORT", path::absolute(port)?);
    }
    cargo.env(grant::ALLOW, env::join_paths(grant::named(&ours.allow)?)?);
    if ours.strict {
        cargo.env(STRICT, "1");
    }
    if let Some(size) = ours.stack_size {
        cargo.env(stack::VARIABLE, size.text());
    }
    if let Some(file) = coverage::file()? {
        coverage::tell_cc(cargo.env(coverage::VARIABLE, file), target);
    }
    cargo.env(hosted::UNDER_TEST, "1");
    if let Some(timeout) = ours.timeout {
        cargo.env(TEST_TIMEOUT, timeout.as_secs_f64().to_string());
    }
    let runner = format!("CARGO_TARGET_{target}_RUNNER").replace('-', "_");
    cargo
        .env(runner.to_uppercase(), "landingpad runner")
        .args(match ours.nextest {
            true => &["nextest", "run"][..],
            false => &["test"],
        })
        .args(["--target", target])
        .args(&words.flags)
        .args(&words.rest);
    refusals::gather(&mut cargo, status_of)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_flags_are_found_among_cargos_and_not_among_the_tests() {
        let line = "--lib --board rpi4 -pa name --timeout=2 --portable -- --board x --nextest";
        let mut words = Words::new(line.split(' ').map(String::from));
        let ours = words.take_ours().unwrap();
        assert_eq!(ours.board, Some("rpi4".into()));
        assert_eq!(
            (ours.timeout, ours.nextest),
            (Some(Duration::from_secs(2)), false)
        );
        assert_eq!(words.take(&["-p", "--package"]), ["a"]);
        assert_eq!(words.flags, ["--lib", "name", "--portable"]);
        assert_eq!(words.rest, ["--", "--board", "x", "--nextest"]);
    }
}
