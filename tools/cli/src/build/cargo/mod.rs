//! Building a program with Cargo.

pub mod selection;

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Artifact, Message};
use landingpad_isa::Isa;

use crate::build::rustc::{self, hosted, select};
use crate::build::{coverage, workspace};
use crate::host::cache;
use crate::image::Program;
use crate::sdk;

/// The folders of a checkout whose programs share one target folder.
const SDK_PROGRAMS: [&str; 2] = ["kernel", "tools/fixtures"];

/// A `cargo build` for the target, to which flags can still be added.
pub struct CargoBuild {
    /// The command.
    pub command: Command,
    /// The lock file that our builds in the same target folder take turns on.
    turn: PathBuf,
}

impl CargoBuild {
    /// Builds the crate in `folder`, with that folder's toolchain and settings.
    pub fn in_folder(folder: &Path, isa: &Isa) -> Result<Self> {
        let folder = folder
            .canonicalize()
            .with_context(|| format!("cannot use {}", folder.display()))?;
        ensure!(
            folder
                .ancestors()
                .any(|folder| folder.join("Cargo.toml").exists()),
            "{} holds no crate. Name a crate or C and C++ sources, or pass --selftest, or start one with `landingpad new`",
            folder.display()
        );
        sdk::sources::restore(&folder)?;
        let mut build = Self::new(&folder, isa)?;
        let sdk = sdk::root().and_then(|root| Ok(root.canonicalize()?));
        let holds = |sdk: PathBuf| {
            SDK_PROGRAMS
                .iter()
                .any(|ours| folder.starts_with(sdk.join(ours)))
        };
        if sdk.is_ok_and(holds) {
            build.use_sdk_target_dir()?;
        }
        Ok(build)
    }

    /// Builds one of the packages that come with Landing Pad.
    pub fn in_sdk(package: &str, isa: &Isa) -> Result<Self> {
        let mut build = Self::new(&sdk::root()?, isa)?;
        select::for_sdk(&mut build.command)?.args(["--package", package]);
        // What the environment asks for is meant for the user's own program.
        build.command.env_remove(super::sanitize::VARIABLE);
        build.use_sdk_target_dir()?;
        Ok(build)
    }

    fn new(folder: &Path, isa: &Isa) -> Result<Self> {
        let mut command = rustc::cargo()?;
        let target = isa.tools.target(workspace::has_std(folder));
        command
            .current_dir(folder)
            .args(["build", "--target", target]);
        if target == isa.tools.rust_linux_target {
            command.env(hosted::VARIABLE, "1");
        }
        command.arg("--message-format=json-render-diagnostics");
        command.stdin(Stdio::null()).stderr(Stdio::inherit());
        // The port would ask for the monitor, which is for the caller to decide.
        command.env_remove(crate::link::parts::PORT_VARIABLE);
        command.envs(coverage::file()?.map(|file| (coverage::VARIABLE, file)));
        let turn = cache::dir()?.join(format!("build-{}.lock", cache::key(folder)));
        Ok(Self { command, turn })
    }

    fn use_sdk_target_dir(&mut self) -> Result<()> {
        let target = sdk::target_dir()?;
        // Build scripts watch it, so jobs that differ in it would keep undoing each other's work.
        self.command.env_remove("RUSTC_BOOTSTRAP");
        self.command.arg("--target-dir").arg(&target);
        self.turn = target.join(sdk::TURN);
        Ok(())
    }

    /// Runs the build, and returns its results and the lock that keeps them in place.
    fn finish(mut self) -> Result<(Vec<Artifact>, fs::File)> {
        // Builds with different flags put their results at the same path, so ours must be read
        // before the next one starts.
        let turn = cache::lock(&self.turn, "another build")?;
        let output = self.command.output();
        let output = output.context("cannot run cargo")?;
        ensure!(output.status.success(), "the build failed");

        let messages = Message::parse_stream(&output.stdout[..]);
        let artifacts = messages.filter_map(|message| match message {
            Ok(Message::CompilerArtifact(artifact)) => Some(artifact),
            _ => None,
        });
        Ok((artifacts.collect(), turn))
    }

    /// Runs the build, which must give a static library, and lends that to `work`.
    pub fn with_static_library(mut self, work: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let (said, says) = io::pipe()?;
        self.command.stderr(says);
        let (messages, _turn) = thread::scope(|scope| {
            scope.spawn(|| pass_on_if_busy(said));
            self.finish()
        })?;
        let mut files = messages.iter().flat_map(|message| &message.filenames);
        let library = files.rfind(|file| file.extension() == Some("a"));
        work(
            library
                .context("the build gave no static library")?
                .as_ref(),
        )
    }

    /// Runs the build, which must give one executable.
    pub fn run(self) -> Result<Program> {
        let (messages, _turn) = self.finish()?;
        let executables: Vec<PathBuf> = messages
            .iter()
            .filter_map(|message| message.executable.clone().map(Into::into))
            .collect();
        match executables.as_slice() {
            [elf] => Program::read(elf),
            [] => bail!("the crate has no binary to boot"),
            several => {
                let mut names: Vec<_> = several
                    .iter()
                    .filter_map(|path| path.file_name()?.to_str())
                    .collect();
                names.sort_unstable();
                bail!(
                    "the crate has several binaries; choose one with --bin: {}",
                    names.join(", ")
                )
            }
        }
    }
}

/// Passes on what Cargo has `said`, unless it had nothing to do. A user of C has not asked for Cargo.
fn pass_on_if_busy(said: impl Read) {
    let is_idle = |line: &String| line.contains("Finished") || line.contains("Blocking");
    let lines = BufReader::new(said).split(b'\n').map_while(Result::ok);
    let lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
    lines
        .skip_while(is_idle)
        .for_each(|line| eprintln!("{line}"));
}
