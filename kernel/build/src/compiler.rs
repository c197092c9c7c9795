//! The cross compiler, and the recipe that build scripts and the `landingpad` command share.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use landingpad_isa::{Isa, TARGET, Tools};

/// The variable that names the compiler.
pub const COMPILER_VARIABLE: &str = "LANDINGPAD_CXX";
/// The variable that holds the user's flags, quoted as for a shell.
pub const FLAGS_VARIABLE: &str = "LANDINGPAD_CXXFLAGS";
/// The variable that asks for coverage, and names the report.
pub const COVERAGE_VARIABLE: &str = "LANDINGPAD_COVERAGE";
/// The flags for that. Other cores and handlers count too, and one lost count would spoil many lines.
pub const COVERAGE_FLAGS: [&str; 2] = ["--coverage", "-fprofile-update=atomic"];
/// The compiler that is used for AArch64 if none is named.
pub const DEFAULT: &str = TARGET.tools.cxx;

/// The archives that C++ is linked with. The first holds all of `libsupc++.a`.
pub const LIBRARIES: [&str; 3] = ["libstdc++.a", "libgcc_eh.a", "libgcc.a"];

/// Flags for every file, to which an instruction set adds its own. `landingpad.cmake` repeats them.
pub const FLAGS: [&str; 6] = [
    "-fPIE",
    "-ftls-model=local-exec",
    "-ffunction-sections",
    "-fdata-sections",
    // A backtrace may start at any instruction, and an exception may pass through C.
    "-fasynchronous-unwind-tables",
    "-fexceptions",
];

/// Makes a large frame touch each page on its way, so that it cannot step over a stack's guard.
const PROBES: &str = "-fstack-clash-protection";
/// The first Clang that has those for AArch64. Earlier ones warn of the flag.
const CLANG_WITH_PROBES: u32 = 18;

/// The language of a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// C.
    C,
    /// C++.
    Cxx,
    /// Assembly, which goes through the preprocessor.
    Assembly,
}

impl Language {
    /// The language that the name of `file` stands for.
    pub fn of(file: &Path) -> Option<Self> {
        match file.extension()?.to_str()? {
            "c" => Some(Self::C),
            "cpp" | "cc" | "cxx" | "c++" | "C" | "CPP" => Some(Self::Cxx),
            "S" | "s" => Some(Self::Assembly),
            _ => None,
        }
    }

    /// The flag that makes a C++ driver compile this language.
    pub fn flag(self) -> &'static str {
        match self {
            Self::C => "-xc",
            Self::Cxx => "-xc++",
            Self::Assembly => "-xassembler-with-cpp",
        }
    }

    /// Whether `flag` applies, so that one list of flags can name a standard for each language.
    pub fn takes(self, flag: &OsStr) -> bool {
        let standard = flag.to_str().and_then(|flag| flag.strip_prefix("-std="));
        standard.is_none_or(|standard| match self {
            Self::C => !standard.contains("++"),
            Self::Cxx => standard.contains("++"),
            Self::Assembly => false,
        })
    }
}

/// A C++ compiler that makes code for Linux on one instruction set.
#[derive(Clone, Debug)]
pub struct Compiler {
    /// The driver.
    pub program: OsString,
    /// What makes it a cross compiler, if it is Clang.
    pub target_flag: Option<String>,
    /// Whether it can make a large frame touch each of its pages.
    pub has_probes: bool,
    pub(crate) isa: &'static Isa,
}

impl Compiler {
    /// The compiler that the environment names, or the default one, for the target of the build
    /// script that calls this.
    pub fn from_env() -> Result<Self, String> {
        Self::for_isa(script_isa(), None)
    }

    /// Checks that `program` runs, and is for that target.
    pub fn new(program: OsString) -> Result<Self, String> {
        Self::for_isa(script_isa(), Some(program))
    }

    /// Checks that `program`, or else the one that the environment names or the default one, runs
    /// and is for `isa`.
    pub fn for_isa(isa: &'static Isa, program: Option<OsString>) -> Result<Self, String> {
        let named = env::var_os(COMPILER_VARIABLE).filter(|name| !name.is_empty());
        let program = program.or(named).unwrap_or(isa.tools.cxx.into());
        let mut this = Self {
            program,
            target_flag: None,
            // On RISC-V only recent compilers have them, and every stack has a wide gap instead.
            has_probes: *isa == landingpad_isa::AARCH64,
            isa,
        };
        let Tools {
            gnu_target, cxx, ..
        } = isa.tools;
        if this.ask("--version")?.contains("clang") {
            this.target_flag = Some(format!("--target={gnu_target}"));
            let version = this.ask("-dumpversion")?;
            let major = version.split('.').next().and_then(|it| it.parse().ok());
            this.has_probes &= major >= Some(CLANG_WITH_PROBES);
        }
        let machine = this.ask("-dumpmachine")?;
        if !(machine.split('-').next() == gnu_target.split('-').next()
            && machine.contains("linux")
            && !machine.contains("musl"))
        {
            return Err(format!(
                "{} compiles for {machine}, and Landing Pad needs a compiler for {gnu_target}: \
                 {cxx}, or clang++",
                this.program.display()
            ));
        }
        Ok(this)
    }

    /// A command that runs the compiler for the target.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.target_flag);
        command
    }

    /// [`FLAGS`], and stack probes if this compiler has them.
    pub fn flags(&self) -> impl Iterator<Item = &'static str> + use<> {
        let own = self.isa.tools.compile_flags.iter().copied();
        FLAGS
            .into_iter()
            .chain(own)
            .chain(self.has_probes.then_some(PROBES))
    }

    /// The flag with which `--coverage` counts the lines of `language` rightly, if it needs one. The
    /// file that it names is among our `headers`.
    pub fn coverage_specs(&self, language: Language, headers: &Path) -> Option<OsString> {
        let mut flag = OsString::from("-specs=");
        flag.push(headers.join("coverage.specs"));
        (language == Language::C && self.target_flag.is_none()).then_some(flag)
    }

    /// A command that makes the one ordinary `object` of the objects that are added to it, of which
    /// some are from GCC's `-flto`. Each function keeps the flags that it was first compiled with.
    pub fn finish_lto(&self, object: &Path) -> Command {
        let mut command = self.command();
        command
            .args(self.flags())
            .args(["-r", "-nostdlib", "-flto"]);
        command.args(["-flinker-output=nolto-rel", "-flto-partition=one", "-o"]);
        command.arg(object);
        command
    }

    /// The path of one of the compiler's own archives.
    pub fn library(&self, name: &str) -> Result<PathBuf, String> {
        let gnu_target = self.isa.tools.gnu_target;
        // A compiler that has no such file prints the bare name.
        let path = PathBuf::from(self.ask(&format!("-print-file-name={name}"))?);
        if !path.is_absolute() {
            return Err(format!(
                "{} finds no {name} for {gnu_target}; install GCC's cross compiler \
                 (Debian and Ubuntu: g++-{gnu_target})",
                self.program.display()
            ));
        }
        Ok(path)
    }

    /// The `ar` that goes with the compiler.
    pub fn archiver(&self) -> Result<String, String> {
        self.ask("-print-prog-name=ar")
    }

    fn ask(&self, question: &str) -> Result<String, String> {
        let (name, gnu_target) = (self.program.display(), self.isa.tools.gnu_target);
        let output = self.command().arg(question).output().map_err(|error| {
            format!(
                "cannot run the C++ compiler {name}: {error}; install one (Debian and Ubuntu: \
                 g++-{gnu_target}), or name another with --cxx or {COMPILER_VARIABLE}"
            )
        })?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(format!("`{name} {question}` failed: {}", complaint.trim()));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

/// The instruction set that Cargo is building for.
pub(crate) fn script_isa() -> &'static Isa {
    let id = env::var("CARGO_CFG_TARGET_ARCH").unwrap_or_default();
    Isa::find(|isa| isa.id == id).unwrap_or(&TARGET)
}

/// Splits the user's flags into words, as a shell would but without expanding anything.
pub fn split_flags(flags: &str) -> Result<Vec<String>, String> {
    shlex::split(flags).ok_or_else(|| format!("a quote is left open in the C++ flags: {flags}"))
}

/// What `flag` of the compiler's driver means to the linker itself, if it is meant for that.
pub fn linker_arguments(flag: &str) -> Option<Vec<&str>> {
    if let Some(arguments) = flag.strip_prefix("-Wl,") {
        return Some(arguments.split(',').collect());
    }
    match flag.strip_prefix("-l") {
        // The runtime stands in for these, or links them anyway.
        Some("atomic" | "c" | "m" | "dl" | "rt" | "pthread" | "stdc++" | "supc++" | "gcc") => {
            Some(vec![])
        }
        Some("gcov") => Some(vec![]),
        Some(_) => Some(vec![flag]),
        None => flag.starts_with("-L").then(|| vec![flag]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_takes_only_its_own_standard() {
        let taken = |language: Language| {
            ["-std=gnu11", "-std=c++23", "-O2"].map(|flag| language.takes(flag.as_ref()))
        };
        assert_eq!(taken(Language::C), [true, false, true]);
        assert_eq!(taken(Language::Cxx), [false, true, true]);
        assert_eq!(taken(Language::Assembly), [false, false, true]);
    }

    #[test]
    fn linker_flags_are_told_from_the_compilers() {
        assert_eq!(
            linker_arguments("-Wl,-Map,a.map"),
            Some(vec!["-Map", "a.map"])
        );
        assert_eq!(linker_arguments("-lz"), Some(vec!["-lz"]));
        assert_eq!(linker_arguments("-lm"), Some(vec![]));
        assert_eq!(linker_arguments("-Wall"), None);
    }

    #[test]
    fn the_cmake_toolchain_file_has_the_same_flags() {
        let file = include_str!("../landingpad.cmake");
        assert!(file.contains(&format!("\"{}$", FLAGS.join(" "))));
        assert!(file.contains(&COVERAGE_FLAGS.join(";")));
        assert!(file.contains(&TARGET.tools.compile_flags.join(" ")));
        assert!(file.contains(&format!(
            "_COMPILER_VERSION>,{CLANG_WITH_PROBES}>>:{PROBES}>"
        )));
    }
}
