//! Signals, closed pipes and other commands that get in the way.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use landingpad_cli::host::cache;
use rustix::process::Signal;

use crate::support::job::Job;
use crate::support::{landingpad, probe, run, script};

/// What `folder` holds, but for the cache's empty lock files.
fn litter(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap());
    names.filter(|name| !name.ends_with(".lock")).collect()
}

/// The command, with a shell script in the place of `tool`.
fn with_mock(folder: &Path, tool: &str, lines: &str) -> Command {
    script(&folder.join(tool), lines);
    let mut command = landingpad();
    command.env(
        "PATH",
        format!("{}:{}", folder.display(), env::var("PATH").unwrap()),
    );
    command
}

#[test]
fn an_interrupted_run_leaves_nothing_and_a_killed_one_is_cleared_up_by_the_next() {
    let (image, temporary) = (probe("arguments", &[]), tempfile::tempdir().unwrap());
    let command = || {
        let mut command = landingpad();
        command
            .env("TMPDIR", temporary.path())
            .arg("run")
            .arg(&image);
        command
    };
    for signal in [Signal::TERM, Signal::KILL] {
        let job = Job::start(command().args(["--timeout=300", "--", "-S"]));
        let has_image = |name: &String| temporary.path().join(name).join("Image").exists();
        crate::support::job::eventually(|| litter(temporary.path()).into_iter().find(has_image))
            .unwrap();
        assert_eq!(job.stop(signal).signal(), Some(signal.as_raw()));
        assert_eq!(litter(temporary.path()).is_empty(), signal == Signal::TERM);
    }
    run(&mut command()).exits(0);
    assert_eq!(litter(temporary.path()), [""; 0]);
}

#[test]
fn a_second_download_says_that_it_waits_and_an_interrupted_one_leaves_nothing() {
    let [tools, cache] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let script = "mkdir -p .git; case \"$*\" in *fetch*) echo stalled >&2; exec sleep 300; esac";
    let mut command = with_mock(tools.path(), "git", script);
    command
        .current_dir(&tools)
        .env("LANDINGPAD_CACHE", cache.path());
    command.args(["image", "--loader", "--firmware", "raspberrypi"]);
    let mut first = Job::start(&mut command);
    first.until("stalled");
    let mut second = Job::start(&mut command);
    second.until("waiting for another command to make firmware");
    first.stop(Signal::TERM);
    second.until("stalled");
    second.stop(Signal::TERM);
    assert_eq!(litter(cache.path()), [""; 0]);
}

#[test]
fn a_build_says_that_it_waits_for_another() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().canonicalize().unwrap();
    fs::write(path.join("Cargo.toml"), "").unwrap();
    let lock = path.join(format!("build-{}.lock", cache::key(&path)));
    let held = cache::lock(&lock, "nobody").unwrap();
    let mut command = landingpad();
    command.current_dir(&path).env("LANDINGPAD_CACHE", &path);
    let mut job = Job::start(command.args(["build", "-o", "Image"]));
    job.until("waiting for another build");
    drop(held);
    job.finish().complains(&["the build failed"]);
}

#[test]
fn a_closed_pipe_is_no_panic_and_no_error() {
    let (image, folder) = (probe("arguments", &[]), tempfile::tempdir().unwrap());
    let closed = || io::pipe().unwrap().1;
    let command = |line: &str| {
        let mut command = landingpad();
        let words = line
            .split(' ')
            .map(|word| word.replace("IMAGE", image.to_str().unwrap()));
        command.current_dir(&folder).args(words);
        command
    };
    fs::write(folder.path().join("log"), "a line\n").unwrap();
    for line in [
        "boards",
        "doctor",
        "completions bash",
        "inspect IMAGE",
        "symbolize IMAGE log",
        "run IMAGE --append word",
        "runner IMAGE.elf word",
    ] {
        let ran = run(command(line).stdout(closed()));
        assert_eq!(ran.exits(141).stderr, "", "{line}");
    }
    // With an Image, as from CTest, it is the signal that a shell calls 141.
    let ended = command("runner IMAGE word").stdout(closed()).status();
    assert_eq!(ended.unwrap().signal(), Some(Signal::PIPE.as_raw()));
    for (line, status) in [
        ("--help", 0),
        ("build IMAGE -o copy", 0),
        ("image IMAGE --board rpi5", 0),
        ("new fresh", 0),
        ("inspect absent", 125),
        ("flash absent", 125),
        ("console --port absent", 125),
        ("bench hello --board absent", 125),
    ] {
        let ran = run(command(line).stdout(closed()).stderr(closed()));
        assert_eq!(ran.status, Some(status), "{line}");
    }
    assert!(folder.path().join("copy.elf").exists());
}

#[test]
fn only_the_pi_4_needs_qemu_9() {
    let tools = tempfile::tempdir().unwrap();
    let script = "[ \"$1\" = --version ] && echo 'QEMU emulator version 6.2.0 (Debian)' && exit\n\
                  PATH=${PATH#*:} exec qemu-system-aarch64 \"$@\"";
    let command = || with_mock(tools.path(), "qemu-system-aarch64", script);
    let boot = |board| {
        run(command()
            .arg("run")
            .arg(probe("arguments", &[]))
            .args(["--board", board]))
    };
    boot("virt").exits(0);
    boot("rpi3").exits(0);
    boot("rpi4")
        .exits(125)
        .complains(&["6.2.0", "install QEMU 9.0", "rpi4"]);
    run(command().arg("doctor")).exits(0).prints(&[
        "ok       QEMU",
        "warning  QEMU's boards",
        "rpi4",
    ]);
}
