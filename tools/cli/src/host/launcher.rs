//! A program that the host can start: a shell script that has the runner boot the Image behind it.
//!
//! They are one file because build systems copy an executable, and search it for strings.

use std::ffi::OsStr;

use anyhow::Result;

/// Starts the script, and has the version of the format. A zero ends the script.
const START: &[u8] = b"#!/bin/sh\n# landingpad-launcher/1: an Image follows.\n";

/// The file that runs the command `words`, with its own path and arguments after them.
pub fn with_script(words: &[&OsStr], image: &[u8]) -> Result<Vec<u8>> {
    let command = shlex::bytes::try_join(words.iter().map(|word| word.as_encoded_bytes()))?;
    Ok([START, b"exec ", &command, b" \"$0\" \"$@\"\n\0", image].concat())
}

/// Whether a file that starts with `head` is one.
pub fn is_one(head: &[u8]) -> bool {
    head.starts_with(START)
}

/// How many bytes of a file that starts with `head` are the script.
pub fn script_size(head: &[u8]) -> usize {
    let end = || head.iter().position(|&byte| byte == 0);
    is_one(head).then(end).flatten().map_or(0, |end| end + 1)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn the_shell_passes_every_word_on_and_never_reads_the_image() {
        let (word, image) = ("it's \"$é\"\n`a`", b"\0\n'\xff; exit 9\n");
        let file = with_script(&["printf", "<%s>", word].map(OsStr::new), image).unwrap();
        assert_eq!(&file[script_size(&file)..], image);
        assert_eq!(script_size(image), 0);

        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a b"), file).unwrap();
        let mut shell = Command::new("sh");
        let output = shell
            .args(["./a b", "", "* c"])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert_eq!(output.stdout, format!("<{word}><./a b><><* c>").as_bytes());
    }
}
