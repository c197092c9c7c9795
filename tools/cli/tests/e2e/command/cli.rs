//! The command line as a whole.

use crate::support::{landingpad, probe, run};

#[test]
fn version_goes_to_standard_output() {
    run(landingpad().arg("--version"))
        .exits(0)
        .prints(&["landingpad ", env!("CARGO_PKG_VERSION")]);
}

#[test]
fn bad_usage_is_the_tools_failure_and_not_a_programs_status() {
    run(landingpad().arg("--frobnicate"))
        .exits(125)
        .complains(&["--frobnicate"]);
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        run(landingpad().args(["completions", shell]))
            .exits(0)
            .prints(&["symbolize"])
            .prints(&["unwinder"]);
    }
}

#[test]
fn the_help_of_each_command_that_takes_arguments_has_an_example() {
    let help = run(landingpad().arg("--help")).stdout;
    let list = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names: Vec<&str> = list
        .map_while(|line| line.split_whitespace().next())
        .collect();
    assert!(names.contains(&"run"), "{help}");
    for name in names
        .iter()
        .filter(|name| !["boards", "doctor", "help"].contains(name))
    {
        run(landingpad().args([name, "--help"]))
            .exits(0)
            .prints(&["\nExample", "landingpad"]);
    }
}

#[test]
fn qemus_complaints_are_passed_on_and_its_routine_warnings_are_not() {
    let mut command = landingpad();
    let image = probe("arguments", &[]);
    command.arg("run").arg(image).args(["--board", "rpi4"]);
    // Its first use is announced.
    landingpad_cli::card::firmware::tree("bcm2711-rpi-4-b.dtb").unwrap();
    assert_eq!(run(&mut command).exits(0).stderr, "");
    run(command.args(["--", "-frobnicate"]))
        .exits(125)
        .complains(&["-frobnicate: invalid option", "qemu-system-aarch64 failed"]);
}

#[test]
fn the_boards_line_up_as_the_manual_shows_them() {
    let listed = run(landingpad().arg("boards"));
    let manual =
        std::fs::read_to_string(crate::support::root().join("docs/reference/boards.md")).unwrap();
    let shown = format!("$ landingpad boards\n{}```", listed.exits(0).stdout);
    assert!(manual.contains(&shown), "{shown}");
}
