//! Which of the host's folders a program may read.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::MetadataCommand;
use landingpad_files::source::{Folders, Start};
use rustix::process::{getegid, geteuid};

use crate::build::files::check;

/// Names further folders, as `PATH` does.
pub const ALLOW: &str = "LANDINGPAD_ALLOW";

/// What a program is given. All paths are absolute.
#[derive(Clone)]
pub struct Grant {
    working: PathBuf,
    program: PathBuf,
    readable: Vec<PathBuf>,
    /// The package whose workspace and build folder may be read. Cargo is asked only if a file is wanted.
    package: Option<PathBuf>,
}

/// `allowed`, and the folders in [`ALLOW`].
pub fn named(allowed: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let more = env::var_os(ALLOW).unwrap_or_default();
    let more = env::split_paths(&more).filter(|it| !it.as_os_str().is_empty());
    let folders = allowed.iter().cloned().chain(more);
    folders
        .map(|it| check(&it).and_then(|()| Ok(path::absolute(it)?)))
        .collect()
}

impl Grant {
    /// `folder`, as the working directory, and those that the user has `allowed`.
    pub fn of_folder(folder: &Path, allowed: &[PathBuf]) -> Result<Self> {
        let readable = named(&[&[folder.into()], allowed].concat())?;
        Ok(Self {
            working: readable[0].clone(),
            program: PathBuf::new(),
            readable,
            package: None,
        })
    }

    /// What the test at `program` has on the host: our working directory, and its project.
    pub fn of_test(program: &Path, allowed: &[PathBuf]) -> Result<Self> {
        let (program, mut readable) = (path::absolute(program)?, named(allowed)?);
        let package = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
        if package.is_some() {
            // `--target-dir` may have put the build elsewhere than the workspace says.
            let is_cargos = |it: &&Path| it.ends_with("deps") || it.ends_with("examples");
            let build = program
                .parent()
                .filter(is_cargos)
                .and_then(|it| it.ancestors().nth(2));
            readable.extend(build.map(Into::into));
            readable.extend(env::var_os("OUT_DIR").map(PathBuf::from));
        }
        Ok(Self {
            working: env::current_dir().context("cannot tell the working directory")?,
            program,
            readable,
            package,
        })
    }

    /// The source that serves just that.
    pub(super) fn open(&self) -> Result<Folders> {
        let start = Start {
            user: geteuid().as_raw(),
            group: getegid().as_raw(),
            folder: self.working.as_os_str().as_bytes(),
            program: self.program.as_os_str().as_bytes(),
        };
        let cannot = |folder: &Path| format!("cannot give the program {}", folder.display());
        let mut folders = Folders::new(&start).with_context(|| cannot(&self.working))?;
        let mut readable = self.readable.clone();
        if let Some(package) = &self.package {
            let metadata = MetadataCommand::new().current_dir(package).no_deps().exec();
            let metadata = metadata.context("cannot ask Cargo for the test's workspace")?;
            readable.extend([
                package.clone(),
                metadata.workspace_root.into(),
                metadata.target_directory.into(),
            ]);
        }
        for folder in readable.iter().filter(|folder| folder.exists()) {
            folders.allow(folder).with_context(|| cannot(folder))?;
        }
        Ok(folders)
    }
}
