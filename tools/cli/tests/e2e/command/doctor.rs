//! `landingpad doctor`

use std::fs;

use crate::support::{landingpad, run, script};

#[test]
fn the_machine_that_runs_the_tests_is_in_order() {
    let ran = run(landingpad().arg("doctor"));
    ran.exits(0).prints(&[
        "ok       Rust",
        "ok       QEMU",
        "ok       C and C++",
        "ok       Rust coverage",
        "ok       C coverage",
        "ok       Pi firmware",
    ]);
}

#[test]
fn each_missing_tool_comes_with_its_cure_and_nothing_is_downloaded() {
    let empty = tempfile::tempdir().unwrap();
    let mut doctor = landingpad();
    doctor
        .arg("doctor")
        .env_remove("RUSTC")
        .env("LANDINGPAD_FIRMWARE", "debian");
    doctor.envs(["PATH", "LANDINGPAD_CACHE", "LANDINGPAD_SDK"].map(|name| (name, empty.path())));
    run(&mut doctor).exits(125).prints(&[
        "FAILED   Rust          install Rust with rustup",
        "ok       cache",
        "FAILED   runtime",
        "set LANDINGPAD_SDK",
        "FAILED   QEMU          install QEMU 6.2",
        "warning  C and C++",
        "g++-aarch64-linux-gnu",
        "gdb-multiarch",
        "warning  Pi firmware   install apt-get, or set LANDINGPAD_FIRMWARE",
    ]);
    assert_eq!(fs::read_dir(&empty).unwrap().count(), 0);
}

#[test]
fn each_wrong_version_and_setting_comes_with_its_cure() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    for (name, version) in [
        ("rustc", "rustc 1.80.0"),
        ("qemu-system-aarch64", "QEMU emulator version 6.1.1"),
    ] {
        script(&path(name), &format!("echo '{version}'"));
    }
    let mut doctor = landingpad();
    doctor
        .arg("doctor")
        .env_remove("RUSTC")
        .env("LANDINGPAD_CACHE", path("rustc/cache"));
    doctor.envs(["PATH", "LANDINGPAD_FIRMWARE"].map(|name| (name, folder.path())));
    run(&mut doctor).exits(125).prints(&[
        "rustup toolchain install",
        "rustup component add rust-src",
        "FAILED   cache         set LANDINGPAD_CACHE",
        "is version 6.1.1; install QEMU 6.2",
        "warning  Pi firmware",
        "has no bootcode.bin",
    ]);
}
