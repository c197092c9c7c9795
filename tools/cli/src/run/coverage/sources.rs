//! Which source files are the user's own.

use std::path::Path;

use crate::sdk;

/// Folders that hold what Cargo, rustup and CMake have fetched.
const FETCHED: [&str; 5] = [
    "registry/src",
    "git/checkouts",
    "lib/rustlib",
    "target/landingpad",
    "_deps",
];

/// Files that mark a folder as a vendored crate, or as a place for what a build generates.
const MARKS: [&str; 2] = [".cargo-checksum.json", "CACHEDIR.TAG"];

/// What marks a folder named `include` as that of the C library, of C++, of a compiler or ours.
const HEADERS: [&str; 4] = ["gnu-versions.h", "c++", "unwind.h", "landingpad.h"];

/// Whether `file`, whose path is canonical, is neither the runtime's nor a dependency's.
pub fn is_own(file: &Path) -> bool {
    let holds = |folder: &Path, names: &[&str]| names.iter().any(|it| folder.join(it).exists());
    !file.ancestors().skip(1).any(|folder| {
        let is_runtime = || {
            let root = folder.ancestors().nth(2);
            (folder.ends_with("kernel/runtime") || folder.ends_with("kernel/lib"))
                && root.is_some_and(sdk::is_checkout)
        };
        FETCHED.iter().any(|name| folder.ends_with(name))
            || folder == "/usr/local/include"
            || folder.ends_with("include") && holds(folder, &HEADERS)
            || holds(folder, &MARKS)
            || is_runtime()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_judged_by_the_folders_above_it() {
        let root = tempfile::tempdir().unwrap();
        for mark in [
            "gcc/include/c++/12/vector",
            "vendor/a/.cargo-checksum.json",
            "sdk/kernel/runtime/Cargo.toml",
        ] {
            sdk::write(&root.path().join(mark), b"").unwrap();
        }
        let is_own = |name| is_own(&root.path().join(name));
        for name in ["usr/src/app/include/a.h", "kernel/lib/a.rs", "vendor/b.c"] {
            assert!(is_own(name), "{name}");
        }
        for name in [
            "gcc/include/c++/12/vector",
            "vendor/a/src/lib.rs",
            "sdk/kernel/runtime/src/lib.rs",
            ".cargo/registry/src/index/a/lib.rs",
            "build/_deps/gtest-src/a.cc",
        ] {
            assert!(!is_own(name), "{name}");
        }
    }
}
