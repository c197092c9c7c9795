//! What the user calls PROGRAM, and its way to a bootable Image.

pub mod c;
pub mod cargo;
pub mod coverage;
pub mod files;
pub mod isa;
pub mod loader;
pub mod rustc;
pub mod sanitize;
pub mod uefi;
pub mod workspace;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use landingpad_build::compiler::Language;

use crate::build::rustc::FRAME_POINTERS;
use crate::image::Program;
use crate::link::parts::{MONITOR, Part, SCREEN, WATCHDOGS};
use crate::link::{self, monitor, stack};
use c::unavailable;
use cargo::CargoBuild;
use cargo::selection::Selection;
use sanitize::Sanitizers;

/// Which program to build, and how.
#[derive(clap::Args, Clone, Debug, Default)]
// What `--loader` conflicts with. clap leaves the group of a struct with a flattened field empty.
#[group(args = ["paths", "selftest", "bin", "example", "features", "all_features", "no_default_features", "profile", "unwinder", "stack_size", "heap_checks", "monitor", "screen", "files", "cxx", "cxxflags", "sanitize"])]
pub struct Spec {
    /// A crate's folder, C and C++ sources, or an ELF or Image built for this runtime [default: the current folder]
    #[arg(value_name = "PROGRAM")]
    pub paths: Vec<PathBuf>,

    /// Take the self-test kernel as the program
    #[arg(long, conflicts_with = "paths")]
    pub selftest: bool,

    /// What to build of a crate.
    #[command(flatten)]
    pub selection: Selection,

    /// Build with optimisation
    #[arg(long)]
    pub release: bool,

    /// What unwinds the stack
    #[arg(long, value_enum)]
    pub unwinder: Option<Unwinder>,

    /// The size of the main stack, such as 65536, 64K or 8M [default: 1M]
    #[arg(long, value_name = "BYTES", value_parser = stack::Size::parse)]
    pub stack_size: Option<stack::Size>,

    /// Whether to check for misuse of the heap [default: on, unless the build is optimised or only links]
    #[arg(long, value_enum)]
    pub heap_checks: Option<Switch>,

    /// Link the monitor, by which `run --port` stops the program [default: only for `run --port`]
    #[arg(long)]
    pub monitor: bool,

    /// Give the program this folder as its working directory. What it changes stays in its memory
    #[arg(long, value_name = "DIR")]
    pub files: Option<PathBuf>,

    /// Whether the host will serve that folder, so that the Image need not carry it.
    #[arg(skip)]
    pub is_served: bool,

    /// The path of its archive, during the build.
    #[arg(skip)]
    pub archive: Option<String>,

    /// Show the console on the screen too; `run` opens a window for it, unless it takes a screenshot [default: only for `image`]
    #[arg(long, overrides_with = "no_screen")]
    pub screen: bool,

    /// Leave the screen alone
    #[arg(long)]
    pub no_screen: bool,

    /// Whether the program is to go on a card.
    #[arg(skip)]
    pub is_for_card: bool,

    /// Whether the program is about to run on a board.
    #[arg(skip)]
    pub is_for_cable: bool,

    /// Whether the path names a card image, which holds the program.
    #[arg(skip)]
    pub is_card: bool,

    /// How to compile C and C++.
    #[command(flatten)]
    pub c: c::Options,
}

/// The choices of `--heap-checks`.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    /// Report a double free, a foreign pointer, an overrun and a write after free
    On,
    /// Spend no time or memory on that
    Off,
}

/// The choices of `--unwinder`.
#[derive(
    clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Unwinder {
    /// A table that is precomputed at build time (the default)
    Table,
    /// The `unwinding` crate, which interprets DWARF
    Dwarf,
    /// GCC's `libgcc_eh.a`, which interprets DWARF; it needs the C++ cross compiler
    Libgcc,
}

impl Unwinder {
    /// The runtime's Cargo feature that selects it, as a dependent crate names it.
    pub fn feature(self) -> Option<&'static str> {
        match self {
            Self::Table => None,
            Self::Dwarf => Some("landingpad/unwinder-dwarf"),
            Self::Libgcc => Some("landingpad/unwinder-libgcc"),
        }
    }
}

impl Spec {
    /// Builds or reads the program.
    pub fn build(&self) -> Result<Program> {
        let isa = self.c.isa();
        ensure!(
            !self.monitor || isa.debug.has_monitor,
            "--monitor cannot apply: {}",
            monitor::why_missing(isa)
        );
        self.files.as_deref().map(files::check).transpose()?;
        let carried = self.files.as_deref().filter(|_| !self.is_served);
        let packed = carried.map(files::archive).transpose()?;
        let archive = packed.as_ref().map(|it| it.path.clone());
        let program = Self {
            archive,
            ..self.clone()
        }
        .build_any()?;
        if self.files.is_some() && link::files::switch(&program.image).is_none() {
            eprintln!(
                "note: --files has no effect: the program opens no file through `std` or the C library, \
                 or was built without that flag"
            );
        }
        if let (Some(size), Some(elf)) = (self.stack_size, &program.elf) {
            size.check(elf)?;
        }
        Ok(program)
    }

    fn build_any(&self) -> Result<Program> {
        if self.selftest {
            return self.build_selftest();
        }
        match self.paths.as_slice() {
            [] => self.build_crate(Path::new(".")),
            [folder] if folder.is_dir() => self.build_crate(folder),
            [file] if !c::is_input(file) => {
                if let Some(flag) = self.selection.first() {
                    bail!(
                        "{} is already built, so {flag} cannot apply",
                        file.display()
                    );
                }
                ensure!(
                    !self.release && self.unwinder.is_none() && !self.c.any(),
                    "{} is already built, so --release, --unwinder, --cxx and --cxxflags cannot apply",
                    file.display()
                );
                ensure!(
                    self.stack_size.is_none() && self.heap_checks.is_none(),
                    "{} is already built, so --stack-size and --heap-checks cannot apply",
                    file.display()
                );
                ensure!(
                    !self.monitor,
                    "{} is already built, so --monitor cannot apply",
                    file.display()
                );
                ensure!(
                    self.archive.is_none(),
                    "{} is already built, so --files cannot put a folder into it",
                    file.display()
                );
                ensure!(
                    self.c.sanitize.is_none(),
                    "{} is already built, so --sanitize cannot apply",
                    file.display()
                );
                let program = match self.is_card {
                    true => Program::on_card(file)?,
                    false => Program::read(file)?,
                };
                if self.has_screen()
                    && program
                        .elf
                        .as_deref()
                        .is_some_and(|elf| SCREEN.is_missing(elf))
                {
                    eprintln!(
                        "note: {} was built without --screen, so its console is not on the screen",
                        file.display()
                    );
                }
                Ok(program)
            }
            inputs if inputs.iter().any(|path| c::is_input(path)) => self.build_c(inputs),
            several => bail!("got {} programs, and takes one", several.len()),
        }
    }

    fn build_selftest(&self) -> Result<Program> {
        let mut build =
            self.with_sanitizers(CargoBuild::in_sdk("landingpad-selftest", self.c.isa())?)?;
        match self.c.compiler() {
            Ok(_) => _ = build.command.args(["--features", "cxx"]),
            Err(error) if self.c.any() => return Err(error),
            Err(error) => eprintln!("landingpad: leaving out the C++ tests: {error}"),
        }
        build.run()
    }

    fn build_c(&self, inputs: &[PathBuf]) -> Result<Program> {
        if let Some(flag) = self.selection.first() {
            bail!("{flag} applies only to a crate");
        }
        // A build system that only has us link has not said which kind of build this is.
        let is_debug = !self.release && inputs.iter().any(|path| Language::of(path).is_some());
        let checks = self.heap_checks.map_or(is_debug, |it| it == Switch::On);
        let sanitizers = self.c.sanitizers(inputs)?;
        self.check_heap_for(sanitizers)?;
        let checks = checks || sanitizers.address;
        let runtime = Self {
            heap_checks: checks.then_some(Switch::On),
            release: true,
            ..self.clone()
        };
        let runtime = runtime.with_flags(CargoBuild::in_sdk("landingpad-cmain", self.c.isa())?)?;
        let stack = self
            .stack_size
            .map_or_else(stack::Size::from_env, |size| Ok(Some(size)))?;
        let mut options = self.c.clone();
        (options.link).extend(self.parts().map(|part| format!("-Wl,{}", part.argument())));
        if self.files.is_some() {
            let arguments = link::files::arguments(self.archive.as_deref()).into_iter();
            options
                .link
                .extend(arguments.flat_map(|it| ["-Xlinker".into(), it]));
        }
        c::build(inputs, &options, self.release, stack, sanitizers, runtime)
    }

    fn has_screen(&self) -> bool {
        self.screen || !self.no_screen && SCREEN.is_wanted(self.is_for_card)
    }

    /// The optional parts of the runtime that the program is to have.
    fn parts(&self) -> impl Iterator<Item = Part> {
        let has_monitor = self.monitor || MONITOR.is_wanted(self.is_for_cable);
        // U-Boot starts no watchdog on a RISC-V board.
        let meets_watchdogs = self.is_for_card && self.c.isa() == &landingpad_isa::AARCH64;
        let parts = [
            has_monitor.then_some(MONITOR),
            self.has_screen().then_some(SCREEN),
            WATCHDOGS.is_wanted(meets_watchdogs).then_some(WATCHDOGS),
        ];
        parts.into_iter().flatten()
    }

    fn build_crate(&self, folder: &Path) -> Result<Program> {
        ensure!(
            self.c.link.is_empty(),
            "link arguments apply only to C and C++ sources"
        );
        let mut build = self.with_sanitizers(CargoBuild::in_folder(folder, self.c.isa())?)?;
        for feature in self.selection.required_features(folder) {
            build.command.arg(format!("--features={feature}"));
        }
        let program = build.run()?;
        // `std` refers to many such calls itself.
        if !program.has_std() {
            unavailable::note(program.elf.as_deref().unwrap_or_default());
        }
        Ok(program)
    }

    fn check_heap_for(&self, sanitizers: Sanitizers) -> Result<()> {
        ensure!(
            !sanitizers.address || self.heap_checks != Some(Switch::Off),
            "the address sanitizer needs the heap checks, so leave out `--heap-checks off`"
        );
        Ok(())
    }

    /// As [`Self::with_flags`], for a build whose crates are the program.
    fn with_sanitizers(&self, mut build: CargoBuild) -> Result<CargoBuild> {
        let (wanted, all) = (sanitize::wanted(self.c.sanitize)?, self.c.sanitizers(&[])?);
        self.check_heap_for(all)?;
        if wanted.any() || self.c.sanitize.is_some() {
            build.command.env(sanitize::VARIABLE, wanted.to_string());
        }
        if all.address && !wanted.address {
            // Only its C and C++ have it.
            build.command.args(["--features", "landingpad/heap-checks"]);
        }
        self.with_flags(build)
    }

    fn with_flags(&self, mut build: CargoBuild) -> Result<CargoBuild> {
        if self.release {
            build.command.arg("--release");
        }
        self.selection.apply(&mut build.command);
        if let Some(feature) = self.unwinder.and_then(Unwinder::feature) {
            build.command.args(["--features", feature]);
        }
        match self.heap_checks {
            Some(Switch::On) => {
                // The checks find a block's callers by their frame pointers.
                let target = self.c.isa().tools.rust_target;
                let flags = format!("target.{target}.rustflags=['{FRAME_POINTERS}']");
                (build.command).args(["--features", "landingpad/heap-checks", "--config", &flags]);
            }
            Some(Switch::Off) => {
                _ = build
                    .command
                    .args(["--features", "landingpad/no-heap-checks"])
            }
            None => {}
        }
        if let Some(size) = self.stack_size {
            build.command.env(stack::VARIABLE, size.text());
        }
        // `--no-screen` overrides the variable.
        build.command.env_remove(SCREEN.variable);
        (build.command).envs(self.parts().map(|part| (part.variable, "1")));
        if let Some(folder) = &self.files {
            build.command.env(link::files::VARIABLE, folder);
            (build.command).env(
                link::files::ARCHIVE_VARIABLE,
                self.archive.as_deref().unwrap_or_default(),
            );
        }
        self.c.apply(&mut build)?;
        Ok(build)
    }
}
