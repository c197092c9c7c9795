//! Firmware from Debian's packages, whichever Debian release the host runs.
//!
//! apt does the downloading and checks the signatures, with the host's mirror, keys and proxy. Its
//! sources, lists and cache are in a temporary folder, so it needs no root and changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use landingpad_isa::{AARCH64, Isa};
use serde::Deserialize;

use super::folder::{FIRMWARE_LICENCE, Firmware, ORIGIN, TREE_LICENCE};
use crate::host::process::end_with_us;
use crate::host::process::output_of;

/// The `[debian]` table of the manifest.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Packages {
    suite: String,
    components: Vec<String>,
    firmware_package: String,
    kernel_package: String,
    bootloaders: BTreeMap<String, (String, String)>,
}

impl Packages {
    /// The commands that the download runs.
    pub const TOOLS: &[&str] = &["apt-get", "dpkg-deb", "tar"];

    pub fn name_in_cache(&self) -> String {
        format!("firmware-debian-{}", self.suite)
    }

    pub fn open(&self, cache: &Path) -> Result<Firmware> {
        Firmware::cached(cache, &self.name_in_cache(), |dir| self.fetch(dir))
    }

    /// Every tree of the kernel package, each in its vendor's folder.
    pub fn open_trees(&self, cache: &Path, isa: &Isa) -> Result<Firmware> {
        let architecture = isa.tools.debian_architecture;
        let mut name = format!("trees-debian-{}", self.suite);
        if *isa != AARCH64 {
            name += &format!("-{architecture}");
        }
        Firmware::cached(cache, &name, |dir| {
            eprintln!(
                "Downloading the {architecture} device trees of Debian {}, once (about 100 MB)",
                self.suite
            );
            let work = tempfile::tempdir_in(dir)?;
            let (apt, kernel) = self.find_kernel(work.path(), isa)?;
            apt.get(&["download", &kernel])?;
            let trees = format!("./usr/lib/{kernel}");
            apt.unpack(&kernel, &[&trees])?;
            move_contents(&work.path().join(trees), dir)
        })
    }

    /// The path of the bootloader `name`. All are fetched at once, since apt's lists are half the cost.
    pub fn bootloader(&self, cache: &Path, name: &str) -> Result<PathBuf> {
        let names = Vec::from_iter(self.bootloaders.keys().map(String::as_str)).join(", ");
        ensure!(
            self.bootloaders.contains_key(name),
            "{name:?} is none of {names}"
        );
        let key = crate::host::cache::key(&self.bootloaders);
        let entry = format!("bootloaders-debian-{}-{key}", self.suite);
        let all = Firmware::cached(cache, &entry, |dir| {
            eprintln!(
                "Downloading U-Boot and EDK2 of Debian {}, once (about 20 MB)",
                self.suite
            );
            let work = tempfile::tempdir_in(dir)?;
            let apt = self.apt(work.path(), &AARCH64)?;
            let packages = BTreeSet::from_iter(self.bootloaders.values().map(|it| &*it.0));
            apt.get(&Vec::from_iter(["download"].into_iter().chain(packages)))?;
            for (name, (package, path)) in &self.bootloaders {
                apt.unpack(package, &[&format!("./{path}")])?;
                let mut bytes = fs::read(work.path().join(path))?;
                // EDK2 is padded to the size of a flash chip, and every use would hash all of that.
                const BLOCK: usize = 1 << 20;
                let last = bytes.chunks(BLOCK).rposition(|it| it != vec![0; BLOCK]);
                bytes.truncate(last.map_or(0, |last| (last + 1) * BLOCK));
                fs::write(dir.join(name), bytes)?;
            }
            Ok(())
        });
        all?.checked_path(name)
    }

    /// Sets apt up in `work`.
    fn apt(&self, work: &Path, isa: &Isa) -> Result<Apt> {
        let architecture = isa.tools.debian_architecture;
        let apt = Apt::new(
            work,
            &self.sources(&Mirror::of_host()?, architecture),
            architecture,
        )?;
        apt.get(&["update", "--error-on=any"])?;
        Ok(apt)
    }

    /// The same, and finds the name of the package that holds the trees.
    fn find_kernel(&self, work: &Path, isa: &Isa) -> Result<(Apt, String)> {
        let apt = self.apt(work, isa)?;
        let package = format!("{}-{}", self.kernel_package, isa.tools.debian_architecture);
        let depends = apt.field(&package, "Depends")?;
        let kernel = depends
            .split([' ', ','])
            .find(|name| name.starts_with("linux-image-"));
        let kernel = kernel.with_context(|| format!("{package} names no kernel"))?;
        Ok((apt, kernel.into()))
    }

    fn fetch(&self, dir: &Path) -> Result<()> {
        eprintln!(
            "Downloading the Raspberry Pi firmware and device trees of Debian {}, once (about 110 MB)",
            self.suite
        );
        let work = tempfile::tempdir_in(dir)?;
        let (apt, kernel) = self.find_kernel(work.path(), &AARCH64)?;
        let kernel = kernel.as_str();
        let firmware = &self.firmware_package;
        apt.get(&["download", firmware, kernel])?;

        let notice = |package: &str| format!("./usr/share/doc/{package}/copyright");
        let trees = format!("./usr/lib/{kernel}/broadcom");
        for (package, folder) in [(&**firmware, "./usr/lib/raspi-firmware"), (kernel, &trees)] {
            apt.unpack(package, &[folder, &notice(package)])?;
            move_contents(&work.path().join(folder), dir)?;
        }
        fs::rename(
            work.path().join(notice(firmware)),
            dir.join(FIRMWARE_LICENCE),
        )?;
        // Debian's notices only refer to the GPL's text, which every Debian system has.
        let mut licence = fs::read(work.path().join(notice(kernel)))?;
        let gpl = "/usr/share/common-licenses/GPL-2";
        licence.extend(fs::read(gpl).with_context(|| format!("cannot read {gpl}"))?);
        fs::write(dir.join(TREE_LICENCE), licence)?;

        let origin = format!(
            "The boot files are unmodified files from Debian's package {firmware} {}.\n\
             The device trees are unmodified files from Debian's package {kernel}.\n\
             Their source code is Debian's source package linux {}.\n",
            apt.field(firmware, "Version")?,
            apt.field(kernel, "Version")?,
        );
        Ok(fs::write(dir.join(ORIGIN), origin)?)
    }

    fn sources(&self, mirror: &Mirror, architecture: &str) -> String {
        format!(
            "Types: deb\nURIs: {}\nSuites: {}\nComponents: {}\nArchitectures: {architecture}\n\
             Targets: Packages\n{}",
            mirror.uri,
            self.suite,
            self.components.join(" "),
            mirror
                .keys
                .as_ref()
                .map(|keys| format!("Signed-By: {keys}\n"))
                .unwrap_or_default()
        )
    }
}

fn move_contents(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        fs::rename(entry.path(), to.join(entry.file_name()))?;
    }
    Ok(())
}

/// The host's source of Debian's main archive.
struct Mirror {
    uri: String,
    /// The source's `Signed-By`. Without one, apt uses the keys that it trusts for everything.
    keys: Option<String>,
}

impl Mirror {
    fn of_host() -> Result<Self> {
        let list = |options: &[&str]| {
            let format = "$(REPO_URI)\t$(RELEASE)\t$(SOURCESENTRY)";
            let mut apt = Command::new("apt-get");
            apt.args([
                "indextargets",
                "--format",
                format,
                "Identifier: Packages",
                "Component: main",
            ]);
            output_of(apt.args(options))
        };
        // Only a host that has run `apt-get update` knows who publishes each of its sources.
        let mut targets = list(&["Origin: Debian", "Label: Debian"])?;
        if targets.is_empty() {
            targets = list(&["--no-release-info"])?;
        }
        let (uri, file, number) =
            main_archive(&targets).context("none of apt's sources is a Debian mirror")?;
        let text = fs::read_to_string(file).with_context(|| format!("cannot read {file}"))?;
        let keys = match file.ends_with(".sources") {
            true => keys_of_stanza(&text, number),
            false => keys_of_line(&text, number),
        };
        Ok(Self {
            uri: uri.into(),
            keys,
        })
    }
}

/// Picks Debian's own archive from apt's index targets: its URI, and the file and entry naming it.
///
/// Other publishers reuse Debian's release names, but only Debian adds `-updates` to them.
fn main_archive(targets: &str) -> Option<(&str, &str, usize)> {
    let candidates = targets.lines().filter_map(|line| {
        let (uri, rest) = line.split_once('\t')?;
        let (release, entry) = rest.split_once('\t')?;
        let (file, number) = entry.rsplit_once(':')?;
        let rank = (!release.ends_with("-updates"), !uri.ends_with("/debian/"));
        (!release.ends_with("-security")).then_some((rank, (uri, file, number.parse().ok()?)))
    });
    candidates
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, found)| found)
}

/// The `signed-by` option on line `number` of a `.list` file.
fn keys_of_line(text: &str, number: usize) -> Option<String> {
    let line = text
        .lines()
        .nth(number.checked_sub(1)?)?
        .split('#')
        .next()?;
    let keys = line
        .split([' ', '\t', '[', ']'])
        .find_map(|word| word.strip_prefix("signed-by="));
    keys.map(|keys| keys.replace(',', " "))
}

/// The `Signed-By` field in stanza `number` of a `.sources` file. It may hold a whole key.
fn keys_of_stanza(text: &str, number: usize) -> Option<String> {
    let lines: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
    let mut stanzas = lines
        .split(|line| line.is_empty())
        .filter(|stanza| !stanza.is_empty());
    let mut lines = stanzas.nth(number.checked_sub(1)?)?.iter();
    let first = lines.find_map(|line| {
        let (name, value) = line.split_once(':')?;
        name.eq_ignore_ascii_case("signed-by")
            .then_some(value.trim())
    })?;
    let more = lines.take_while(|line| line.starts_with([' ', '\t']));
    Some(more.fold(first.to_owned(), |keys, line| keys + "\n" + line))
}

/// apt, with all its state in one folder.
struct Apt {
    dir: PathBuf,
}

impl Apt {
    fn new(dir: &Path, sources: &str, architecture: &str) -> Result<Self> {
        for folder in ["lists/partial", "sources", "empty"] {
            fs::create_dir_all(dir.join(folder))?;
        }
        fs::write(dir.join("sources/firmware.sources"), sources)?;
        // The host's hooks would refresh its own catalogues, and its pins are about its own release.
        let settings = format!(
            "#clear APT::Update;\n#clear APT::Architectures;\n#clear APT::Default-Release;\n\
                        APT::Architecture \"{architecture}\";\nAcquire::Retries \"3\";\n\
                        Dir::Cache::pkgcache \"pkgcache.bin\";\n"
        );
        fs::write(dir.join("apt.conf"), settings)?;
        fs::write(dir.join("nothing"), "")?;
        Ok(Self { dir: dir.into() })
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        end_with_us(&mut command);
        command
            .current_dir(&self.dir)
            .stdin(Stdio::null())
            .args(["-c", "apt.conf"]);
        for (option, place) in [
            ("Dir::State", ""),
            ("Dir::State::lists", "lists"),
            ("Dir::State::status", "nothing"),
            ("Dir::Cache", ""),
            ("Dir::Cache::archives", ""),
            ("Dir::Etc::sourcelist", "nothing"),
            ("Dir::Etc::sourceparts", "sources"),
            ("Dir::Etc::preferences", "nothing"),
            ("Dir::Etc::preferencesparts", "empty"),
        ] {
            let mut setting = OsString::from(format!("{option}="));
            setting.push(self.dir.join(place));
            command.arg("-o").arg(setting);
        }
        command
    }

    /// Runs `apt-get`, with its progress on standard error.
    fn get(&self, args: &[&str]) -> Result<()> {
        output_of(self.command("apt-get").args(args).stdout(io::stderr())).map(drop)
    }

    fn field(&self, package: &str, name: &str) -> Result<String> {
        let record =
            output_of(
                self.command("apt-cache")
                    .args(["show", "--no-all-versions", package]),
            )?;
        let value = record
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        Ok(value
            .with_context(|| format!("the package {package} has no {name}"))?
            .into())
    }

    /// Extracts `members` of a downloaded package into the state folder.
    fn unpack(&self, package: &str, members: &[&str]) -> Result<()> {
        let prefix = format!("{package}_");
        let deb = fs::read_dir(&self.dir)?
            .flatten()
            .find(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
            .with_context(|| format!("apt did not download {package}"))?;
        let mut dpkg = Command::new("dpkg-deb")
            .arg("--fsys-tarfile")
            .arg(deb.path())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run dpkg-deb")?;
        let extracted = output_of(
            Command::new("tar")
                .current_dir(&self.dir)
                .stdin(dpkg.stdout.take().expect("it is piped"))
                .args(["-xf", "-", "--no-same-owner"])
                .args(members),
        );
        let status = dpkg.wait()?;
        extracted.with_context(|| format!("cannot unpack {package}"))?;
        ensure!(status.success(), "dpkg-deb cannot read {package}");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debians_archive_is_told_from_others_with_the_same_release_name() {
        let vendor = "http://vendor.example/debian/\tbookworm\t/etc/v.list:1\n";
        let security = "http://m.example/debian-security/\tbookworm-security\t/etc/d.sources:2\n";
        let updates = "mirror+file:/etc/apt/mirrors/d.list/\tbookworm-updates\t/etc/d.sources:1\n";
        assert_eq!(
            main_archive(&[vendor, security, updates].concat()),
            Some(("mirror+file:/etc/apt/mirrors/d.list/", "/etc/d.sources", 1))
        );
        assert_eq!(main_archive(security), None);
    }

    #[test]
    fn keys_come_from_the_entry_that_names_the_mirror() {
        let list =
            "# a\ndeb [arch=amd64 signed-by=/a.gpg,/b.gpg] u s main\ndeb u s main # signed-by=/c\n";
        assert_eq!(keys_of_line(list, 2).as_deref(), Some("/a.gpg /b.gpg"));
        assert_eq!(keys_of_line(list, 3), None);

        let stanzas = "# intro\n\nURIs: a\nsigned-by: /a.gpg\n\n\nURIs: b\n# Signed-By: /old\n\n\
                       Signed-By:\n -----BEGIN\n .\n abc\nURIs: c\n";
        assert_eq!(keys_of_stanza(stanzas, 1).as_deref(), Some("/a.gpg"));
        assert_eq!(keys_of_stanza(stanzas, 2), None);
        assert_eq!(
            keys_of_stanza(stanzas, 3).as_deref(),
            Some("\n -----BEGIN\n .\n abc")
        );
    }
}
