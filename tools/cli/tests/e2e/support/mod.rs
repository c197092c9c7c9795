//! What the end-to-end tests share.

pub mod cable;
pub mod desk;
pub mod emulator;
pub mod job;
pub mod picture;
pub mod project;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};

/// The root of the checkout.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()
        .unwrap()
}

/// The `landingpad` command, in the root of the checkout.
pub fn landingpad() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_landingpad"));
    command
        .current_dir(root())
        .env("LANDINGPAD_SDK", root())
        .env_remove("LANDINGPAD_BOARD")
        .env_remove("LANDINGPAD_PORT")
        .stdin(Stdio::null());
    command
}

/// Makes `path` a shell script. A child writes it, since a file that we held open while another test
/// started a process could not be run until that had closed it too.
pub fn script(path: &Path, lines: &str) {
    let write = r#"mkdir -p "${0%/*}" && printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#;
    run(Command::new("sh").args(["-c", write]).arg(path).arg(lines)).exits(0);
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `command` to its end.
pub fn run(command: &mut Command) -> Ran {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    Ran {
        status: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: without_waits(&String::from_utf8_lossy(&output.stderr)),
    }
}

/// Tests share the cache and its locks, so whether a command says that it waits for one is chance.
fn without_waits(stderr: &str) -> String {
    let is_wait = |line: &str| line.starts_with("landingpad: waiting for") && line.contains("lock");
    let lines = stderr.split_inclusive('\n');
    lines.filter(|line| !is_wait(line)).collect()
}

impl Ran {
    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(&self, status: i32) -> &Self {
        assert_eq!(
            self.status,
            Some(status),
            "\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts that standard output holds each of `parts`, in this order.
    #[track_caller]
    pub fn prints(&self, parts: &[&str]) -> &Self {
        assert_in_order(&self.stdout, parts);
        self
    }

    /// Asserts that tests have passed, and that exactly `count` of them were skipped.
    #[track_caller]
    pub fn passes_but_for(&self, count: usize) -> &Self {
        let counts = format!(" 0 failed; {count} ignored");
        self.exits(0).prints(&["test result: ok.", &counts])
    }

    /// Asserts that standard error holds each of `parts`, in this order.
    #[track_caller]
    pub fn complains(&self, parts: &[&str]) -> &Self {
        assert_in_order(&self.stderr, parts);
        self
    }
}

/// Asserts that `text` holds each of `parts`, in this order.
#[track_caller]
pub fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else {
            panic!("{part:?} is missing or out of order in:\n{text}");
        };
        rest = after;
    }
}

/// Writes `name` in the folder that tests may keep files in, with `landingpad build ARGS`, once.
pub fn image(name: &str, args: &[&str]) -> PathBuf {
    type Build = Arc<(String, OnceLock<PathBuf>)>;
    static BUILT: Mutex<BTreeMap<String, Build>> = Mutex::new(BTreeMap::new());
    let new = Arc::new((args.join(" "), OnceLock::new()));
    let build = (BUILT.lock().unwrap().entry(name.into()).or_insert(new)).clone();
    let (first_args, once) = &*build;
    assert_eq!(*first_args, args.join(" "), "two programs are named {name}");
    once.get_or_init(|| {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        run(landingpad().arg("build").args(args).arg("-o").arg(&path)).exits(0);
        path
    })
    .clone()
}

/// The Image of the kernel `name` of `tools/fixtures/probes`, built with `flags`. Its ELF is beside it.
pub fn probe(name: &str, flags: &[&str]) -> PathBuf {
    let args = [&["tools/fixtures/probes", "--bin", name], flags].concat();
    image(&format!("probe-{name}{}", flags.concat()), &args)
}

/// The Image of `source` with its monitor switched on, as the host sends it over a cable.
pub fn with_monitor_on(name: &str, source: &str) -> Vec<u8> {
    let mut bytes = std::fs::read(image(name, &[source, "--monitor"])).unwrap();
    let switch = landingpad_cli::link::monitor::switch(&bytes).unwrap();
    bytes[switch] = landingpad_wire::monitor::mode::ON;
    bytes
}

/// How many of the self-tests need a second core.
pub const NEED_CORES: usize = 21;

/// The Image of the self-test kernel, built for debugging. Its ELF is beside it.
pub fn selftest() -> PathBuf {
    image("selftest-debug", &["--selftest"])
}

/// The Image of the self-test kernel, optimised. Its ELF is beside it.
pub fn selftest_release() -> PathBuf {
    image("selftest-release", &["--selftest", "--release"])
}
