//! `init`, `upgrade` and workspaces: fitting the projects that people have.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;

use landingpad_cli::sdk::sources::VERSION;

use crate::support::job::Job;
use crate::support::project::{Home, Project};
use crate::support::run;

const PROGRAM: &str = "#![no_std]
#![no_main]
#[landingpad::main]
fn main() { landingpad::println!(\"{}\", shared::ANSWER) }
#[test]
fn plain() -> Result<(), ()> { Ok(()) }
#[test]
#[should_panic(expected = \"wrong\")]
fn panics() { panic!(\"wrong\") }
#[test]
#[ignore]
fn ignored() {}
#[landingpad::test]
fn ours() {}
";

#[test]
fn a_member_of_a_hosts_workspace_runs_is_tested_and_is_checked_from_the_root() {
    let project = Home::new().enter("workspace");
    let root = "\u{feff}# Mine.\r\n[workspace]\r\nresolver = '3'\r\nmembers = ['crates/*']\r\n\
                package.edition = '2024'\r\n";
    let package = |name| format!("[package]\nname = '{name}'\nedition.workspace = true\n");
    project.write("Cargo.toml", root);
    // With these versions, the runtime is the one that other tests build.
    project.write("Cargo.lock", include_str!("../../../../../Cargo.lock"));
    project.write("crates/shared/Cargo.toml", &package("shared"));
    let library = "#![no_std]\npub const ANSWER: u8 = 42;\n#[test] fn there() {}";
    project.write("crates/shared/src/lib.rs", library);
    project.write("crates/tool/Cargo.toml", &package("tool"));
    project.write(
        "crates/tool/src/main.rs",
        r#"fn main() { println!("a host's tool") }"#,
    );
    let manifest = package("member") + "[dependencies]\nshared.path = '../shared'\n";
    project.write("crates/member/Cargo.toml", &manifest);
    project.write("crates/member/src/main.rs", PROGRAM);
    let step = |line| {
        run(project
            .command(line)
            .env("LANDINGPAD_SDK", crate::support::root()))
    };
    let inside = |line| {
        run(project
            .command(line)
            .current_dir(project.folder.join("crates/member")))
    };

    let shown = step("landingpad init crates/member --dry-run");
    shown
        .exits(0)
        .prints(&["+landingpad = \"=", "+[patch.crates-io]"]);
    assert_eq!(project.read("crates/member/Cargo.toml"), manifest);
    assert_eq!(
        step("landingpad init crates/member").exits(0).stdout,
        shown.stdout
    );
    assert!(
        project
            .read("Cargo.toml")
            .starts_with(&format!("{root}\r\n[patch.crates-io]\r\n"))
    );
    inside("landingpad init").exits(0).complains(&["already"]);

    inside("cargo run").exits(0).prints(&["42"]);
    inside("cargo bench --profile dev")
        .exits(125)
        .complains(&["no benchmark to run"]);
    step("landingpad test --workspace --exclude tool")
        .exits(0)
        .prints(&[
            "there ... ok",
            "ours ... ok",
            "panics ... ok",
            "3 passed; 0 failed; 1 ignored",
        ]);
    step("cargo run -p tool")
        .exits(0)
        .prints(&["a host's tool"]);
    // As in a fresh clone.
    fs::remove_dir_all(project.folder.join("target")).unwrap();
    step("cargo check --workspace --all-targets --config env.LANDINGPAD_WORKSPACE.value='clone'")
        .exits(0);
    project.write(
        "crates/member/src/main.rs",
        &PROGRAM.replace("ANSWER", "QUESTION"),
    );
    step("cargo check --workspace").exits(101).complains(&[
        "cannot find value `QUESTION`",
        "crates/member/src/main.rs:4",
    ]);
}

#[test]
fn new_crates_join_a_workspace_all_at_once_but_not_a_lone_crate() {
    let project = Home::new().enter("workspace");
    project.write("Cargo.toml", "[workspace]\nresolver = '3'\n");
    let names = ["one", "deep/two", "three", "four"];
    let jobs = names.map(|name| Job::start(project.command("landingpad new").arg(name)));
    for (job, name) in jobs.into_iter().zip(names) {
        job.finish().exits(0).prints(&["+members = [", name]);
    }
    let members = run(&mut project.command("cargo metadata --no-deps --format-version 1"));
    assert_eq!(members.exits(0).stdout.matches("manifest_path").count(), 4);

    let lone = Project::new("lone");
    let before = lone.read("Cargo.toml");
    run(&mut lone.command("landingpad new inner")).exits(0);
    assert_eq!(lone.read("Cargo.toml"), before);
}

#[test]
fn init_and_upgrade_keep_a_files_mode_and_outlive_their_reader() {
    let project = Home::new().enter("private");
    project.write("Cargo.toml", "[package]\nname = 'private'\n");
    project.write("src/lib.rs", "#![no_std]");
    let manifest = project.folder.join("Cargo.toml");
    fs::set_permissions(&manifest, Permissions::from_mode(0o600)).unwrap();
    for line in ["landingpad init", "landingpad upgrade"] {
        let (_, closed) = io::pipe().unwrap();
        assert_eq!(
            run(project.command(line).stdout(closed)).exits(141).stderr,
            ""
        );
        assert_eq!(
            manifest.metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
        project.edit("Cargo.toml", VERSION, "0.0.1");
    }
}

#[test]
fn a_crate_that_names_another_runtime_is_told_to_upgrade() {
    let project = Project::new("other");
    // Cargo remembers the refusal in its target folder, where another test's could write it back.
    let step = |line| run(project.command(line).env_remove("CARGO_TARGET_DIR"));
    project.edit("Cargo.toml", VERSION, "9.0.0");
    for (line, status) in [
        ("cargo tree", 101),
        ("landingpad run", 125),
        ("landingpad test", 125),
    ] {
        let ran = step(line);
        ran.exits(status)
            .complains(&["=9.0.0", "landingpad upgrade"]);
        assert_eq!(ran.stderr.matches("upgrade").count(), 1, "{}", ran.stderr);
    }
    step("landingpad upgrade").exits(0);
    step("cargo tree").exits(0);

    project.edit(
        "Cargo.toml",
        "[dependencies]",
        "[dependencies]\nlandingpad-wire = '*'",
    );
    step("landingpad run")
        .exits(125)
        .complains(&["landingpad-wire", "[patch.crates-io]"]);
    step("landingpad upgrade")
        .exits(0)
        .prints(&["+landingpad-wire = { path"]);
}

#[test]
fn the_manuals_lines_add_our_other_crates() {
    let project = Project::new("lamp");
    project.follow("guide/pi-devices.md", "landingpad-pi");
    project.follow("guide/drivers.md", "landingpad-virtio");
    project.follow("guide/concurrency.md", "async");
    let ran = run(&mut project.command("cargo tree --invert landingpad"));
    ran.exits(0).prints(&[
        "landingpad-pi",
        "lamp/target/landingpad/",
        "landingpad-virtio",
    ]);
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
}
