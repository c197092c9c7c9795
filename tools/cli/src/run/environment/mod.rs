//! The variables that a program is given, and a test's date and streams. All travel in boot arguments.

mod ctest;
mod starter;

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use landingpad_wire::arguments::VARIABLE;
use landingpad_wire::harness::{DATE, ERRORS_APART};

use crate::image::Program;

/// Names further variables, with commas between them.
const MORE: &str = "LANDINGPAD_ENV";

/// What steers `std` and the usual libraries for tests. A `*` at the end stands for anything.
const USUAL: &str =
    "RUST_BACKTRACE,RUST_LIB_BACKTRACE,RUST_LOG,RUST_MIN_STACK,PROPTEST_*,QUICKCHECK_*";

/// What Cargo and cargo-nextest set for every test, and `CI`. Other names with `CARGO_` hold tokens.
const FOR_TESTS: &str = "CI,OUT_DIR,CARGO,CARGO_MANIFEST_*,CARGO_PKG_*,CARGO_BIN_EXE_*,\
    NEXTEST,NEXTEST_RUN_ID,NEXTEST_PROFILE,NEXTEST_EXECUTION_MODE,NEXTEST_BIN_EXE_*";

/// What is set on the way to a test, but is meant for us, the host's loader, a shell or Cargo itself.
const ON_THE_WAY: &str = "LANDINGPAD_*,LD_*,DYLD_*,SSL_CERT_*,RUSTC_BOOTSTRAP,PWD,OLDPWD,SHLVL,_";

/// Where we look for tools, the cache and room for scratch files.
const STEER_US: [&str; 4] = ["PATH", "HOME", "XDG_CACHE_HOME", "TMPDIR"];

type Variables = BTreeMap<String, String>;

/// What a test gets from the host. The default is nothing.
#[derive(Default)]
pub struct Surroundings {
    variables: Variables,
    has_date: bool,
    keeps_errors_apart: bool,
}

impl Surroundings {
    /// For a test that we are the runner of, which may have no use for variables. CTest's files are
    /// looked for in `folders`.
    pub fn of_test(has_variables: bool, folders: &[PathBuf], keeps_errors_apart: bool) -> Self {
        let mut variables = Variables::new();
        if has_variables {
            variables = for_test(
                ours(),
                starter::VARIABLES.clone(),
                &ctest::Settings::read(folders),
            );
        }
        Self {
            variables,
            has_date: true,
            keeps_errors_apart,
        }
    }

    /// The boot arguments `words`, and then those that say all this, for a boot that is about to begin.
    pub fn after(&self, words: &str) -> Result<String> {
        let mut words = with_variables(words, &self.variables)?;
        if let (true, Ok(date)) = (self.has_date, UNIX_EPOCH.elapsed()) {
            words += &format!(" {DATE}{}", date.as_nanos());
        }
        if self.keeps_errors_apart {
            words += &format!(" {ERRORS_APART}");
        }
        Ok(words)
    }
}

/// `words`, and after them the usual variables, if `program` has `std`.
pub fn bootargs(program: &Program, words: &str) -> Result<String> {
    let (mut variables, patterns) = (ours(), for_all());
    variables.retain(|name, _| is_among(&patterns, name));
    match variables.is_empty() || !program.has_std() {
        true => Ok(words.into()),
        false => with_variables(words, &variables),
    }
}

fn for_all() -> String {
    format!("{USUAL},{}", env::var(MORE).unwrap_or_default())
}

/// This process's variables, as they were when it started.
fn ours() -> Variables {
    static FIRST: LazyLock<Variables> = LazyLock::new(|| {
        let as_text = |(name, value): (OsString, OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        env::vars_os().filter_map(as_text).collect()
    });
    FIRST.clone()
}

/// Leaves to the test what was set for it and would mislead us, as a `PATH` without QEMU would.
///
/// # Safety
///
/// The process must have no other thread.
#[expect(unsafe_code, reason = "no safe call changes the environment")]
pub unsafe fn leave_to_the_test() {
    let (ours, Some(mut original)) = (ours(), starter::VARIABLES.clone()) else {
        return;
    };
    // What was added may be there for us to find.
    if let (Some(own), Some(path)) = (ours.get("PATH"), original.get_mut("PATH")) {
        *path = format!("{own}:{path}");
    }
    for name in STEER_US {
        // SAFETY: The caller's promise.
        unsafe {
            match original.get(name) {
                Some(value) => env::set_var(name, value),
                None if name != "PATH" => env::remove_var(name),
                None => {}
            }
        }
    }
}

/// Those of `ours` that are meant for a test, whose starter began with `original`.
fn for_test(
    mut ours: Variables,
    original: Option<Variables>,
    ctest: &ctest::Settings,
) -> Variables {
    let patterns = format!("{FOR_TESTS},{}", for_all());
    ours.retain(|name, value| {
        let is_new = original
            .as_ref()
            .is_some_and(|it| it.get(name) != Some(value));
        is_among(&patterns, name)
            || ctest.sets(name, value)
            || is_new && !is_among(ON_THE_WAY, name)
    });
    ours
}

fn with_variables(words: &str, variables: &Variables) -> Result<String> {
    let mut words = words.to_owned();
    for (name, value) in variables {
        words += &format!(
            " {}",
            shlex::try_quote(&format!("{VARIABLE}{name}={value}"))?
        );
    }
    Ok(words)
}

fn is_among(patterns: &str, name: &str) -> bool {
    patterns.split(',').map(str::trim).any(|pattern| {
        (pattern.strip_suffix('*')).map_or(pattern == name, |start| name.starts_with(start))
    })
}

#[cfg(test)]
mod tests {
    use landingpad_wire::arguments;

    use super::*;

    fn variables(text: &str) -> Variables {
        let pairs = text.split(' ').filter_map(|entry| entry.split_once('='));
        pairs
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    #[test]
    fn a_test_gets_what_was_set_for_it_and_nothing_else_of_the_hosts() {
        let host = "CI=1 HOME=/h CARGO_REGISTRY_TOKEN=t TZ=UTC CARGO_PKG_NAME=a";
        let ours = variables(&format!(
            "{host} TZ=CET NEW=1 LD_LIBRARY_PATH=/l LANDINGPAD_STD=1"
        ));
        let given = |original| for_test(ours.clone(), original, &ctest::Settings::default());
        assert_eq!(
            given(Some(variables(host))),
            variables("CI=1 TZ=CET NEW=1 CARGO_PKG_NAME=a")
        );
        assert_eq!(given(None), variables("CI=1 CARGO_PKG_NAME=a"));
    }

    #[test]
    fn any_value_reaches_the_program_as_it_is() {
        for value in ["", "it's  \"$é\" `a` \\ !^", "two\r\nlines\t"] {
            let words = with_variables("", &[("A".into(), value.into())].into()).unwrap();
            let words: Vec<String> = arguments::split(&words).collect();
            assert_eq!(words, [format!("{VARIABLE}A={value}")]);
        }
    }
}
