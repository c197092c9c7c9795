//! GCC's link-time optimisation. Its objects hold no code, and only GCC can make some of them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use landingpad_build::compiler::Compiler;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol, ReadCache};

use crate::link;

/// The linker's arguments `inputs`, with what `-flto` left uncompiled compiled into `object`.
pub fn resolve(
    compiler: &Compiler,
    flags: &[OsString],
    inputs: Vec<OsString>,
    object: &Path,
) -> Result<Vec<OsString>> {
    let is_object = |arg: &OsString| {
        let extension = Path::new(arg).extension();
        extension.is_some_and(|it| it == "o" || it == "obj") && Path::new(arg).is_file()
    };
    let archives = link::archives(&inputs);
    let mut objects = inputs.iter().filter(|arg| is_object(arg));
    if !objects.any(|path| fs::read(path).is_ok_and(|bytes| lacks_code(&bytes)))
        && !archives.iter().any(|path| has_member_without_code(path))
    {
        return Ok(inputs);
    }

    // GCC's linker chooses among the archives' members, since ours cannot read their symbols.
    let mut command = compiler.finish_lto(object);
    command.args(landingpad_build::sanitize::flags_among(flags));
    command.args(["-Wl,--undefined=main,--start-group", "-static"]);
    let mut rest = vec![object.into()];
    let mut inputs = inputs.into_iter();
    while let Some(arg) = inputs.next() {
        let starts = |start: &&str| arg.as_encoded_bytes().starts_with(start.as_bytes());
        let mut words = vec![arg.clone()];
        if ["-u", "-L", "-l", "--undefined", "--wrap"]
            .iter()
            .any(|flag| arg == *flag)
        {
            words.extend(inputs.next());
        }
        let is_spent = is_object(&arg) || arg == "--whole-archive" || arg == "--no-whole-archive";
        let is_shared = ["-u", "-L", "-l", "--undefined"].iter().any(starts)
            || archives.iter().any(|path| *path == arg);
        if is_spent || is_shared {
            command.args(words.iter().flat_map(|word| ["-Xlinker".as_ref(), &**word]));
        }
        if !is_spent {
            rest.extend(words);
        }
    }
    let status = command
        .arg("-Wl,--end-group")
        .stdout(std::io::stderr())
        .status();
    ensure!(
        status.context("cannot run the C++ compiler")?.success(),
        "cannot compile what -flto left; --cxx must name the GCC that made the objects"
    );
    Ok(rest)
}

fn lacks_code(object: &[u8]) -> bool {
    object::File::parse(object)
        .is_ok_and(|file| file.symbols().any(|it| it.name() == Ok("__gnu_lto_slim")))
}

/// What cannot be read is left for the linker to complain of.
fn has_member_without_code(path: &Path) -> bool {
    let Ok(file) = File::open(path).map(ReadCache::new) else {
        return false;
    };
    ArchiveFile::parse(&file).is_ok_and(|archive| {
        let mut members = archive.members().flatten();
        members.any(|member| member.data(&file).is_ok_and(lacks_code))
    })
}
