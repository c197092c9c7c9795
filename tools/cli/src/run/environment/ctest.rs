//! The variables that a build's files for CTest set.
//!
//! Only they show a variable that a test sets to the value which the host has too. CTest itself is not
//! asked, since it would run the discovery of tests, and so us, and write over its own log.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

const FILE: &str = "CTestTestfile.cmake";

/// The lines that may set a variable, without CMake's escapes.
#[derive(Default)]
pub struct Settings(String);

impl Settings {
    /// Reads the files that are in any of `folders`, and those that they lead to.
    pub fn read(folders: &[PathBuf]) -> Self {
        let mut files: Vec<_> = folders.iter().map(|folder| folder.join(FILE)).collect();
        let (mut settings, mut seen) = (String::new(), HashSet::new());
        while let Some(file) = files.pop() {
            if !file.canonicalize().is_ok_and(|file| seen.insert(file)) {
                continue;
            }
            let text = fs::read(&file).unwrap_or_default();
            for line in String::from_utf8_lossy(&text).lines().map(str::trim) {
                let path = |command: &str| {
                    let path = line.strip_prefix(command)?.strip_prefix("(\"")?;
                    Some(file.with_file_name(unescaped(path.strip_suffix("\")")?)))
                };
                files.extend(path("subdirs").map(|folder| folder.join(FILE)));
                files.extend(path("include"));
                if line.contains("ENVIRONMENT") || line.contains("\"env\"") {
                    settings += &(unescaped(line) + "\n");
                }
            }
        }
        Self(settings)
    }

    /// Whether some test sets `name` to just this `value`, which is then no secret of the host's.
    pub fn sets(&self, name: &str, value: &str) -> bool {
        let is_whole = |(at, entry): (usize, &str)| {
            self.0[..at].ends_with(['"', ';', ' ', '['])
                && self.0[at + entry.len()..].starts_with(['"', ';', ' ', ']', ')'])
        };
        [format!("{name}={value}"), format!("{name}=set:{value}")]
            .iter()
            .any(|entry| self.0.match_indices(entry).any(is_whole))
    }
}

fn unescaped(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text.chars());
    while let Some(next) = rest.next() {
        plain.extend(if next == '\\' {
            rest.next()
        } else {
            Some(next)
        });
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_entries_are_found_in_folders_and_included_files() {
        let build = tempfile::tempdir().unwrap();
        let found = r#"set_tests_properties(b PROPERTIES ENVIRONMENT [==[C=3]==])"#;
        let inner = r#"
            include("../found.cmake")
            subdirs("..")
            set_tests_properties(a PROPERTIES  ENVIRONMENT "A=1;MY_B=\$two \"2\"" ENVIRONMENT_MODIFICATION "D=set:4")
            add_test(c "cmake" "-E" "env" "E=5" "./c")
            add_test(d "./d" "F=6")"#;
        fs::create_dir(build.path().join("the tests")).unwrap();
        for (name, text) in [
            (FILE, "subdirs(\"the tests\")\r\n"),
            ("the tests/CTestTestfile.cmake", inner),
            ("found.cmake", found),
        ] {
            fs::write(build.path().join(name), text).unwrap();
        }
        let settings = Settings::read(&[build.path().into()]);
        let sets = |entry: &str| {
            entry
                .split_once('=')
                .is_some_and(|(a, b)| settings.sets(a, b))
        };
        for entry in ["A=1", "MY_B=$two \"2\"", "C=3", "D=4", "E=5"] {
            assert!(sets(entry), "{entry}");
        }
        for entry in ["A=", "A=2", "B=$two \"2\"", "F=6"] {
            assert!(!sets(entry), "{entry}");
        }
    }
}
