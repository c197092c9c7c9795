//! Whether a program is linked with the file system, and with a folder that it carries.

use std::env;

use landingpad_wire::files::SIGNATURE;

/// Under Cargo, the folder that a program is given.
pub const VARIABLE: &str = "LANDINGPAD_FILES";
/// The archive that it is to carry.
pub const ARCHIVE_VARIABLE: &str = "LANDINGPAD_ARCHIVE";

/// What the C library calls the file system once it is linked.
pub const SYMBOL: &str = "__wrap_landingpad_files";

/// Tells the linker to keep the file system if the program can reach it, and to add `archive`.
pub fn arguments(archive: Option<&str>) -> Vec<String> {
    let mut arguments = vec!["--wrap=landingpad_files".into()];
    if let Some(path) = archive {
        // The linker names the start of such a file after its path.
        let letter = |byte: u8| {
            if byte.is_ascii_alphanumeric() {
                byte.into()
            } else {
                '_'
            }
        };
        let name: String = path.bytes().map(letter).collect();
        arguments.extend(["--format=binary", path, "--format=elf"].map(Into::into));
        arguments.push(format!("--defsym=landingpad_archive=_binary_{name}_start"));
    }
    arguments
}

/// The same for a build that Cargo has started, if the program is to have files. A test always is.
pub fn for_cargo(is_test: bool) -> Vec<String> {
    let given = |name| env::var(name).ok().filter(|value| !value.is_empty());
    match is_test || given(VARIABLE).is_some() {
        true => arguments(given(ARCHIVE_VARIABLE).filter(|_| !is_test).as_deref()),
        false => Vec::new(),
    }
}

/// Where the byte is that tells `image` how the host answers, if it can ask.
pub fn switch(image: &[u8]) -> Option<usize> {
    super::byte_behind(&SIGNATURE, image)
}
