//! A static library of C and C++, and what Cargo must be told about it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use crate::compiler::{self, COMPILER_VARIABLE, Compiler, FLAGS_VARIABLE, Language};
use crate::depfile;
use crate::sanitize::{self, Sanitizers};

/// Sources to compile, and the flags for them. Optimisation and debug information follow Cargo's
/// profile.
#[derive(Clone, Debug, Default)]
pub struct Build {
    files: Vec<PathBuf>,
    flags: Vec<OsString>,
}

impl Build {
    /// A build with no sources yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a source: C if its name ends in `.c`, C++ if in `.cpp`, `.cc` or `.cxx`, and assembly
    /// if in `.S`.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.files.push(path.as_ref().to_owned());
        self
    }

    /// Adds one argument for the compiler, such as `-Iinclude`. A `-std=` goes only to the sources
    /// of its language.
    pub fn flag(&mut self, flag: impl AsRef<OsStr>) -> &mut Self {
        self.flags.push(flag.as_ref().to_owned());
        self
    }

    /// Compiles the sources into the library `name`, and links that into the crate.
    ///
    /// Cargo runs the script again when a source changes, or a file that one takes in. On an error,
    /// this reports it and ends the script.
    pub fn compile(&self, name: &str) {
        or_exit(self.try_compile(name));
    }

    fn try_compile(&self, name: &str) -> Result<(), String> {
        if env::var_os("DEP_LANDINGPAD_CXX").is_none_or(|enabled| enabled != "true") {
            return Err("C and C++ need the runtime's support: in Cargo.toml, \
                        give the dependency `landingpad` the feature \"cxx\""
                .into());
        }
        if let Some(file) = self.files.iter().find(|file| Language::of(file).is_none()) {
            return Err(format!(
                "{} is no .c, .cpp, .cc, .cxx or .S file",
                file.display()
            ));
        }
        let compiler = search(&compiler::LIBRARIES)?;
        println!("cargo::rerun-if-env-changed={FLAGS_VARIABLE}");
        let mut flags = self.flags.clone();
        println!(
            "cargo::rerun-if-env-changed={}",
            compiler::COVERAGE_VARIABLE
        );
        let is_measured = env::var_os(compiler::COVERAGE_VARIABLE).is_some_and(|it| !it.is_empty());
        let mut sources = self.files.clone();
        if is_measured {
            flags.splice(..0, compiler::COVERAGE_FLAGS.map(Into::into));
            // Clang does not note the folder that it runs in.
            let here = env::current_dir().map_err(|error| error.to_string())?;
            sources = sources.iter().map(|file| here.join(file)).collect();
        }
        let headers = env::var_os("DEP_LANDINGPAD_INCLUDE");
        if let Some(headers) = &headers {
            flags.extend(["-isystem".into(), headers.clone()]);
        }
        for flag in compiler::split_flags(&env::var(FLAGS_VARIABLE).unwrap_or_default())? {
            match compiler::linker_arguments(&flag) {
                Some(arguments) => arguments
                    .iter()
                    .for_each(|it| println!("cargo::rustc-link-arg={it}")),
                None => flags.push(flag.into()),
            }
        }

        println!("cargo::rerun-if-env-changed={}", sanitize::VARIABLE);
        let headers = PathBuf::from(headers.unwrap_or_default());
        Sanitizers::from_env()?.add_to(&mut flags, &compiler, &headers);

        let mut objects = Vec::new();
        for language in [Language::C, Language::Cxx, Language::Assembly] {
            let files = sources.iter();
            let files: Vec<_> = files
                .filter(|file| Language::of(file) == Some(language))
                .collect();
            if files.is_empty() {
                continue;
            }
            let mut build = base(&compiler);
            build.files(&files).flag(language.flag()).flag("-MD");
            build.flags(flags.iter().filter(|flag| language.takes(flag)));
            let ours = env::var_os("DEP_LANDINGPAD_INCLUDE");
            build.flags(ours.and_then(|ours| compiler.coverage_specs(language, ours.as_ref())));
            let compiled = build.try_compile_intermediates();
            let compiled = compiled.map_err(|error| error.to_string())?;
            for (source, object) in files.iter().zip(&compiled) {
                sources_of(&compiler, &build, source, object)?
                    .iter()
                    .for_each(|it| watch(it));
            }
            objects.extend(compiled);
        }
        for flag in flags.iter().filter_map(|flag| flag.to_str()) {
            watch_file_of_flags(flag);
        }
        let is_lto = |flag: &OsString| flag.as_encoded_bytes().starts_with(b"-flto");
        // The linker reads Clang's intermediate code itself.
        if compiler.target_flag.is_none() && flags.iter().any(is_lto) {
            objects = vec![finish_lto(&compiler, &flags, &objects, name)?];
        }
        if !compiler.has_probes {
            objects.extend(ask_for_wide_gaps(&compiler)?);
        }
        // Whole, or an object that holds only constructors would be left out.
        base(&compiler)
            .archiver(compiler.archiver()?)
            .objects(objects)
            .link_lib_modifier("+whole-archive")
            .try_compile(name)
            .map_err(|error| error.to_string())
    }
}

fn watch(file: &Path) {
    println!("cargo::rerun-if-changed={}", file.display());
}

/// Watches the file that `flag` names if it is `@FILE`, and those that it names in turn.
fn watch_file_of_flags(flag: &str) {
    if let Some(file) = flag.strip_prefix('@') {
        watch(file.as_ref());
        let flags = compiler::split_flags(&fs::read_to_string(file).unwrap_or_default());
        flags
            .iter()
            .flatten()
            .for_each(|it| watch_file_of_flags(it));
    }
}

/// Every file that `build` has read to make `object` of `source`.
fn sources_of(
    compiler: &Compiler,
    build: &cc::Build,
    source: &Path,
    object: &Path,
) -> Result<Vec<PathBuf>, String> {
    let mut files = depfile::read(&object.with_extension("d"))
        .map_err(|error| format!("cannot tell what {} needs: {error}", source.display()))?;
    if depfile::may_embed(&files) {
        let mut command = build.get_compiler().to_command();
        // Clang's own assembler keeps no list, and it finds GNU's only by GNU's name of the target.
        if let Some(target) = &compiler.target_flag {
            command.args([target, "-fno-integrated-as"]);
        }
        command.arg(Path::new(".").join(source));
        // A file that does not exist has Cargo run the script every time.
        let unknown = || vec![object.with_extension("unknown")];
        let list = object.with_extension("embedded");
        files.extend(depfile::of_assembler(command, &list).unwrap_or_else(unknown));
    }
    Ok(files)
}

fn out_dir() -> Result<PathBuf, String> {
    let folder = env::var_os("OUT_DIR").ok_or("only a build script can compile")?;
    Ok(folder.into())
}

/// An object that makes the runtime leave a gap below each stack that no frame can step over.
fn ask_for_wide_gaps(compiler: &Compiler) -> Result<Vec<PathBuf>, String> {
    let source = out_dir()?.join("landingpad-unprobed.c");
    let text = "__attribute__((weak)) const char __landingpad_unprobed = 1;\n";
    fs::write(&source, text)
        .map_err(|error| format!("cannot write {}: {error}", source.display()))?;
    let mut build = base(compiler);
    build.file(source).flag(Language::C.flag());
    build
        .try_compile_intermediates()
        .map_err(|error| error.to_string())
}

fn finish_lto(
    compiler: &Compiler,
    flags: &[OsString],
    objects: &[PathBuf],
    name: &str,
) -> Result<PathBuf, String> {
    let object = out_dir()?.join(format!("{name}.lto.o"));
    let mut command = compiler.finish_lto(&object);
    let output = command
        .args(sanitize::flags_among(flags))
        .args(objects)
        .output();
    let output = output.map_err(|error| format!("cannot run the C++ compiler: {error}"))?;
    match output.status.success() {
        true => Ok(object),
        false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
    }
}

fn base(compiler: &Compiler) -> cc::Build {
    let mut build = cc::Build::new();
    build
        .compiler(&compiler.program)
        .target(compiler::script_isa().tools.rust_linux_target)
        .cpp(true)
        .cpp_link_stdlib(None)
        .pic(false)
        .force_frame_pointer(false)
        .inherit_rustflags(false)
        .warnings(false)
        .flags(compiler.flags());
    build
}

/// Tells the linker where the compiler keeps `libraries`, or reports why not and ends the script.
pub fn search_libraries(libraries: &[&str]) {
    or_exit(search(libraries));
}

fn search(libraries: &[&str]) -> Result<Compiler, String> {
    println!("cargo::rerun-if-env-changed={COMPILER_VARIABLE}");
    let compiler = Compiler::from_env()?;
    for library in libraries {
        let mut folder = compiler.library(library)?;
        folder.pop();
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    Ok(compiler)
}

fn or_exit<T>(result: Result<T, String>) -> T {
    result.unwrap_or_else(|error| {
        for line in error.lines() {
            println!("cargo::error={line}");
        }
        // With any other status, Cargo buries the message in all else that the script printed.
        process::exit(0)
    })
}
