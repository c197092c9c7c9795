//! `extlinux.conf`, which U-Boot looks for on every partition that it may boot from.

use super::{INITRD, KERNEL, TREE};

/// Where U-Boot looks, in order. Ours is the first.
pub const PATHS: [&str; 2] = ["extlinux/extlinux.conf", "boot/extlinux/extlinux.conf"];

/// The file that starts the program with `bootargs`, and with the card's tree and initrd if it has them.
pub(super) fn file(bootargs: &str, has_tree: bool, has_initrd: bool) -> String {
    let mut text = format!(
        "# Written by `landingpad image`.\n\
         default landingpad\n\
         label landingpad\n    kernel /{KERNEL}\n"
    );
    text.extend(has_tree.then(|| format!("    fdt /{TREE}\n")));
    text.extend(has_initrd.then(|| format!("    initrd /{INITRD}\n")));
    text + "    append " + &escaped(bootargs) + "\n"
}

/// U-Boot expands `${name}` in the line, and takes out single quotes and backslashes. Behind a
/// backslash that it has kept, it takes any character as it is (`cli_simple_process_macros`).
fn escaped(line: &str) -> String {
    let mut text = String::new();
    for next in line.chars() {
        if "\\'$".contains(next) && !text.ends_with('\\') {
            text.push('\\');
        }
        text.push(next);
    }
    // Before that, it would load whatever follows this word as a file.
    text.replace("initrd=", r"initrd\=")
}

/// Each keyword, in lower case, and its value, in the entry of `config` that boots unattended.
pub fn entry(config: &str) -> Vec<(String, &str)> {
    let lines = config.lines().filter_map(|line| {
        let (key, value) = line.trim().split_once([' ', '\t'])?;
        Some((key.to_ascii_lowercase(), value.trim()))
    });
    let lines: Vec<_> = lines.collect();
    let default = lines.iter().find(|(key, _)| key == "default");
    let labels = lines.chunk_by(|_, (key, _)| key != "label");
    let mut labels = labels.filter(|it| it[0].0 == "label");
    let chosen = (labels.clone()).find(|it| default.is_some_and(|(_, name)| it[0].1 == *name));
    chosen.or(labels.next()).unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_label_is_the_entry_and_else_the_first() {
        let labels = "label a\r\n\tKERNEL /one\r\n# kernel /no\r\nLABEL b\r\n linux /two\r\n";
        assert_eq!(entry(labels)[1], ("kernel".into(), "/one"));
        let config = format!("default b\n{labels}");
        assert_eq!(entry(&config)[1..], [("linux".into(), "/two")]);
        assert_eq!(entry("default b\n"), []);
    }
}
