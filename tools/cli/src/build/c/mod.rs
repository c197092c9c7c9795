//! Building a program from C and C++ sources, objects and archives.
//!
//! The runtime is a static library, always optimised, that Cargo builds once for each unwinder.

mod link;
mod lto;
pub mod unavailable;

use std::env;
use std::ffi::{OsStr, OsString};
use std::num::NonZero;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Error, Result, bail, ensure};
use landingpad_build::compiler::{self, Compiler, Language};
use landingpad_isa::{Isa, TARGET};

use super::cargo::CargoBuild;
use super::coverage;
use super::sanitize::{self, Sanitizers};
use crate::image::Program;
use crate::link::stack;

/// The flags that choose the C++ compiler and add to its arguments.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Options {
    /// The C++ compiler: a g++ for Linux on the board's instruction set, or clang++ [default: aarch64-linux-gnu-g++ or riscv64-linux-gnu-g++]
    #[arg(long, value_name = "COMPILER")]
    pub cxx: Option<PathBuf>,

    /// Further flags for C and C++, quoted as for a shell
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub cxxflags: Vec<String>,

    /// Check the program as it runs: address, undefined, or both with a comma [env: LANDINGPAD_SANITIZE]
    #[arg(long, value_name = "LIST")]
    pub sanitize: Option<Sanitizers>,

    /// Libraries and flags for the link alone, in the compiler's spelling.
    #[arg(skip)]
    pub link: Vec<String>,

    /// The instruction set, once it is chosen.
    #[arg(skip)]
    pub isa: Option<&'static Isa>,
}

impl Options {
    /// Whether any was given that is only for C and C++.
    pub fn any(&self) -> bool {
        self.cxx.is_some() || !self.cxxflags.is_empty() || !self.link.is_empty()
    }

    /// The instruction set to build for.
    pub fn isa(&self) -> &'static Isa {
        self.isa.unwrap_or(&TARGET)
    }

    /// The compiler, which has been seen to run.
    pub fn compiler(&self) -> Result<Compiler> {
        let program = match &self.cxx {
            // Build scripts run in other folders.
            Some(path) if path.components().count() > 1 => Some(path::absolute(path)?),
            name => name.clone(),
        };
        Compiler::for_isa(self.isa(), program.map(Into::into)).map_err(Error::msg)
    }

    fn flags(&self) -> Result<Vec<String>> {
        let text = match self.cxxflags.as_slice() {
            [] => env::var(compiler::FLAGS_VARIABLE).unwrap_or_default(),
            given => given.join(" "),
        };
        compiler::split_flags(&text).map_err(Error::msg)
    }

    /// The sanitizers that are asked for, that the flags turn on, and that `inputs` or the libraries call.
    pub fn sanitizers(&self, inputs: &[PathBuf]) -> Result<Sanitizers> {
        let flags = self.flags()?;
        let linked = flags
            .iter()
            .filter_map(|flag| compiler::linker_arguments(flag));
        let linked = linked.flatten().chain(link::arguments(&self.link)?);
        let files = inputs
            .iter()
            .map(OsString::from)
            .chain(linked.map(OsString::from));
        Ok(sanitize::wanted(self.sanitize)?
            | Sanitizers::of_flags(&[&flags[..], &self.link].concat())
            | sanitize::called_by(&files.collect::<Vec<_>>()))
    }

    /// Passes the flags on to the build scripts of `build`.
    pub fn apply(&self, build: &mut CargoBuild) -> Result<()> {
        if self.cxx.is_some() {
            build
                .command
                .env(compiler::COMPILER_VARIABLE, self.compiler()?.program);
        }
        if !self.cxxflags.is_empty() {
            self.flags()?;
            build
                .command
                .env(compiler::FLAGS_VARIABLE, self.cxxflags.join(" "));
        }
        Ok(())
    }
}

/// Whether the name of `path` is that of a source, an object or an archive.
pub fn is_input(path: &Path) -> bool {
    let compiled = |extension: &OsStr| extension == "o" || extension == "obj" || extension == "a";
    Language::of(path).is_some() || path.extension().is_some_and(compiled)
}

/// Compiles `inputs`, and links them with the library that `runtime` builds.
pub fn build(
    inputs: &[PathBuf],
    options: &Options,
    release: bool,
    stack: Option<stack::Size>,
    sanitizers: Sanitizers,
    runtime: CargoBuild,
) -> Result<Program> {
    for input in inputs {
        ensure!(
            is_input(input),
            "{} is no C or C++ source, object or archive, and only those can be combined",
            input.display()
        );
        input
            .metadata()
            .with_context(|| format!("cannot use {}", input.display()))?;
    }
    let compiler = options.compiler()?;
    let mut flags = options.flags()?;
    coverage::add_flags(&mut flags)?;
    let (wanted, headers) = (
        sanitize::wanted(options.sanitize)?,
        crate::sdk::include_dir()?,
    );
    let with_sanitizers = |flags: &[String]| {
        let mut flags = flags.iter().map(OsString::from).collect();
        wanted.add_to(&mut flags, &compiler, &headers);
        flags
    };
    let scratch = crate::host::scratch::Scratch::new()?;

    let (mut jobs, mut to_link) = (Vec::new(), Vec::<OsString>::new());
    for (number, input) in inputs.iter().enumerate() {
        // Neither tool may take a file's name for a flag, or for a file of flags.
        let input = match input.as_os_str().as_encoded_bytes() {
            [b'-' | b'@', ..] => Path::new(".").join(input),
            _ => input.clone(),
        };
        let Some(language) = Language::of(&input) else {
            to_link.push(input.into());
            continue;
        };
        let object = coverage::object_of(&input, &flags, options.isa())?;
        let object = object.unwrap_or(scratch.path().join(format!("{number}.o")));
        let mut job = compiler.command();
        job.args(compiler.flags())
            .args(["-g", if release { "-O2" } else { "-O0" }]);
        job.args(with_sanitizers(&flags).iter().filter(|flag| {
            flag.to_str().and_then(compiler::linker_arguments).is_none() && language.takes(flag)
        }));
        job.arg("-isystem").arg(&headers);
        job.args(["-c", language.flag()])
            .arg(&input)
            .arg("-o")
            .arg(&object);
        job.args(compiler.coverage_specs(language, &crate::sdk::include_dir()?));
        jobs.push((input, job));
        to_link.push(object.into());
    }
    compile(jobs)?;

    let for_linker = flags
        .iter()
        .filter_map(|flag| compiler::linker_arguments(flag));
    to_link.extend(for_linker.flatten().map(OsString::from));
    to_link.extend(
        link::arguments(&options.link)?
            .into_iter()
            .map(OsString::from),
    );
    let all_flags = with_sanitizers(&[&flags[..], &options.link].concat());
    let mut to_link = lto::resolve(
        &compiler,
        &all_flags,
        to_link,
        &scratch.path().join("lto.o"),
    )?;
    if sanitizers.any() {
        to_link.splice(..0, link::for_sanitizers(sanitizers, options.isa())?);
    }
    to_link.extend(stack.map(|size| size.argument().into()));
    to_link.extend(options.isa().tools.link_flags.iter().map(Into::into));
    let libraries = compiler::LIBRARIES
        .iter()
        .map(|name| compiler.library(name));
    let libraries: Vec<_> = libraries.collect::<Result<_, _>>().map_err(Error::msg)?;
    let elf = scratch.path().join("program.elf");
    runtime.with_static_library(|runtime| link::run(runtime, &to_link, &libraries, &elf))?;
    let elf = std::fs::read(elf)?;
    unavailable::note(&elf);
    Program::from_elf(elf)
}

/// Runs the compilers, as many at once as there are processors, until one fails.
fn compile(jobs: Vec<(PathBuf, Command)>) -> Result<()> {
    let queue = Mutex::new(jobs.into_iter());
    let queue = || queue.lock().expect("nothing panics under the lock");
    let next = || queue().next();
    let work = || {
        while let Some((source, mut job)) = next() {
            let status = job.stdin(Stdio::null()).stdout(std::io::stderr()).status();
            if !status.context("cannot run the C++ compiler")?.success() {
                queue().by_ref().for_each(drop);
                bail!("cannot compile {}", source.display());
            }
        }
        Ok(())
    };
    thread::scope(|scope| {
        let count = thread::available_parallelism().map_or(1, NonZero::get);
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().expect("a worker does not panic"))
    })
}
