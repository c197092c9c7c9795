//! A user's crate, made by `landingpad new` outside the checkout.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use crate::support::{root, run};

/// A user's folder, whose path has a space and an accent, and their shell's environment.
pub struct Home {
    pub folder: TempDir,
    programs: PathBuf,
}

impl Home {
    /// With the `landingpad` that is under test on the `PATH`.
    pub fn new() -> Self {
        Self::with(
            Path::new(env!("CARGO_BIN_EXE_landingpad"))
                .parent()
                .unwrap(),
        )
    }

    /// With the `landingpad` in `programs` on the `PATH`.
    pub fn with(programs: &Path) -> Self {
        Self {
            folder: TempDir::with_prefix("my projéts ").unwrap(),
            programs: programs.to_owned(),
        }
    }

    /// The command `line`, split at its spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        let path = env::var_os("PATH").unwrap();
        let path = [self.programs.clone()]
            .into_iter()
            .chain(env::split_paths(&path));
        for (name, _) in env::vars_os() {
            let name = name.to_string_lossy();
            if name.starts_with("LANDINGPAD_") && name != "LANDINGPAD_CACHE" {
                command.env_remove(&*name);
            }
        }
        command
            .args(words)
            .current_dir(self.folder.path())
            .env("PATH", env::join_paths(path).unwrap())
            // All crates share their dependencies' builds, so each needs a name of its own.
            .env("CARGO_TARGET_DIR", target_dir())
            .env("CARGO_TERM_COLOR", "never")
            .env_remove("RUST_BACKTRACE")
            .env_remove("RUSTC_WRAPPER")
            .stdin(Stdio::null());
        command
    }

    /// Runs `landingpad new NAME`.
    pub fn project(self, name: &str) -> Project {
        run(self.command("landingpad new").arg(name)).exits(0);
        self.enter(name)
    }

    /// Works in the folder `name`, whatever is there.
    pub fn enter(self, name: &str) -> Project {
        Project {
            folder: self.folder.path().join(name),
            home: self,
        }
    }
}

pub fn target_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects")
}

/// Our packages that the command is built from, and then the command's own.
pub fn packages() -> Vec<String> {
    let manifest: toml::Table = include_str!("../../../Cargo.toml").parse().unwrap();
    let all = manifest["dependencies"].as_table().unwrap().keys().cloned();
    let ours = all.filter(|name| name.starts_with("landingpad-"));
    ours.chain([env!("CARGO_PKG_NAME").into()]).collect()
}

/// A Cargo command that builds another copy of our command into `target`. It takes the builds of
/// other people's crates from the one under test, and leaves that one's own alone.
pub fn cargo_beside_ours(subcommand: &str, target: &Path) -> Command {
    let ours: toml::Table =
        toml::from_slice(&fs::read(root().join("Cargo.toml")).unwrap()).unwrap();
    let mut dev = ours["profile"]["dev"].clone();
    // Cargo keeps builds with other settings apart.
    let apart = toml::toml! { debug = false  incremental = false  codegen-units = 4 };
    let overrides = dev["package"].as_table_mut().unwrap();
    overrides.extend((packages().into_iter()).map(|name| (name, apart.clone().into())));
    let settings = toml::toml! { profile.dev = (dev) }.to_string();
    let file = target.join("settings.toml");
    fs::create_dir_all(target).unwrap();
    fs::write(&file, settings).unwrap();
    let mut cargo = Command::new("cargo");
    cargo.env(
        "CARGO_BUILD_BUILD_DIR",
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(".."),
    );
    cargo.current_dir(root()).arg(subcommand);
    cargo
        .arg("--config")
        .arg(file)
        .arg("--target-dir")
        .arg(target);
    cargo
}

pub struct Project {
    pub folder: PathBuf,
    home: Home,
}

impl Project {
    pub fn new(name: &str) -> Self {
        Home::new().project(name)
    }

    /// Adds the integration test `name`, from `tests/rust`.
    pub fn with_test(self, name: &str) -> Self {
        let source = root().join(format!("tools/cli/tests/rust/{name}.rs"));
        self.write(
            &format!("tests/{name}.rs"),
            &fs::read_to_string(source).unwrap(),
        );
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }

    /// Replaces the first `old` in the file `name`.
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} lacks {old:?}:\n{text}");
        self.write(name, &text.replacen(old, new, 1));
    }

    /// Makes the lines of the first TOML block in the manual's `page` that holds `word` a part of
    /// the manifest.
    pub fn follow(&self, page: &str, word: &str) {
        let page = fs::read_to_string(root().join("docs").join(page)).unwrap();
        let mut blocks = page.split("```").filter_map(|it| it.strip_prefix("toml"));
        let mut block: toml::Table = blocks
            .find(|it| it.contains(word))
            .unwrap()
            .parse()
            .unwrap();
        merge(&mut block, self.read("Cargo.toml").parse().unwrap());
        self.write("Cargo.toml", &block.to_string());
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// The command `line`, in the crate's folder.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.home.command(line);
        command.current_dir(&self.folder);
        command
    }
}

/// Adds what `table` lacks of `other`.
fn merge(table: &mut toml::Table, other: toml::Table) {
    for (key, value) in other {
        match (table.get_mut(&key), value) {
            (Some(toml::Value::Table(table)), toml::Value::Table(other)) => merge(table, other),
            (_, value) => _ = table.entry(key).or_insert(value),
        }
    }
}
