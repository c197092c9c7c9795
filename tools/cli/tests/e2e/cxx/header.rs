//! `landingpad.h` and `landingpad.hpp`.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use object::{Object, ObjectSymbol};

use crate::support::emulator::Machine;
use crate::support::{image, landingpad, root, run};

const WARNINGS: &str = "-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror";

/// What `header.cpp` needs beside the devices of `virt`.
const TREE: &str = r#"/ {
    gpio: pl061@9030000 { interrupt-controller; #interrupt-cells = <2>; };
    button { interrupt-parent = <&gpio>; interrupts = <5 4>, <4 1>, <8 4>; };
    odd { status = "disabled"; empty; unended = [61 62]; };
    narrow {
        #address-cells = <1>; #size-cells = <1>;
        dma-noncoherent;
        dma-ranges = <0xc0000000 0 0x46100000 0x1000000>;
        device {};
    };
    reserved-memory {
        #address-cells = <2>; #size-cells = <2>; ranges;
        unmapped@46000000 { reg = <0 0x46000000 0 0x3000>; no-map; };
        mapped@46100000 { reg = <0 0x46100000 0 0x1000>; };
    };
};"#;

fn program(cxx: &str, flags: &str) -> PathBuf {
    let source = "tools/cli/tests/cxx/header.cpp";
    let args = [source, "--cxx", cxx, "--cxxflags", flags];
    image(&format!("header-{cxx}"), &args)
}

fn with_gcc() -> PathBuf {
    program("aarch64-linux-gnu-g++", "-O0 -std=c++20")
}

/// The functions that the header declares.
fn declared() -> BTreeSet<String> {
    let text = fs::read_to_string(root().join("kernel/runtime/include/landingpad.h")).unwrap();
    let before_brackets = text.split('(').map(|part| part.rsplit([' ', '*']).next());
    (before_brackets.flatten())
        .filter(|name| name.starts_with("landingpad_") && *name != "landingpad_function")
        .map(String::from)
        .collect()
}

/// Those of them that the ELF beside `image` holds.
fn linked(image: PathBuf) -> BTreeSet<String> {
    let elf = fs::read(image.with_added_extension("elf")).unwrap();
    let elf = object::File::parse(&*elf).unwrap();
    let names = elf.symbols().map(|symbol| symbol.name().unwrap().into());
    &names.collect() & &declared()
}

#[test]
fn every_function_works_under_gcc_and_clang() {
    for image in [with_gcc(), program("clang++", "-O2 -std=c++14")] {
        let machine = Machine::virt().option("-smp", "2").edit_tree(TREE);
        machine
            .boot(&image)
            .until_off()
            .exits(0)
            .prints(&["backtrace", "all is well"]);
    }
    let untried = &declared() - &linked(with_gcc());
    assert_eq!(Vec::from_iter(untried), ["landingpad_entropy_add_source"]);
}

#[test]
fn an_exception_that_leaves_a_handler_terminates_and_the_hook_runs() {
    let machine = Machine::virt().option("-append", "escape");
    machine.boot(&with_gcc()).until_off().exits(134).prints(&[
        "an exception left the handler of a timer on core 0",
        "abort: uncaught ",
        "pin 6",
        "motor off",
    ]);
}

#[test]
fn the_hook_of_a_fault_reads_it_and_chooses_a_reset() {
    let mut running = Machine::virt().option("-append", "fault").boot(&with_gcc());
    running.until(|ran| {
        ran.stdout
            .matches("saved fault: null pointer at 24\n")
            .count()
            > 1
    });
}

#[test]
fn a_reboot_starts_the_program_again() {
    let mut running = Machine::virt()
        .option("-append", "reboot")
        .boot(&with_gcc());
    running.until(|ran| ran.stdout.matches("rebooting").count() > 1);
}

#[test]
fn the_example_takes_an_interrupt_and_uses_another_core() {
    let image = image("example-alarm-cpp", &["kernel/examples/alarm.cpp"]);
    let on = |args: &[&str]| run(landingpad().arg("run").arg(&image).args(args));
    on(&["--", "-smp", "2"]).exits(0).prints(&[
        "adding on core 1",
        "the sum is 5050",
        "the alarm rang",
    ]);
    on(&["--board", "rpi4"]).exits(1).prints(&["no such node"]);
}

#[test]
fn a_program_that_calls_none_carries_none() {
    let image = image("header-unused", &["kernel/examples/hello.cpp"]);
    assert_eq!(linked(image), BTreeSet::new());
}

#[test]
fn the_headers_compile_without_warnings_from_the_folder_that_the_command_names() {
    let folder = run(landingpad().arg("include-dir")).exits(0).stdout.clone();
    for (compiler, source) in [
        (
            "aarch64-linux-gnu-gcc -std=c99 -xc",
            "runtime/include/landingpad.h",
        ),
        ("aarch64-linux-gnu-g++ -std=c++14", "examples/alarm.cpp"),
        (
            "clang++ --target=aarch64-linux-gnu -fno-exceptions -fno-rtti -std=c++20 -xc++-header",
            "runtime/include/landingpad.hpp",
        ),
    ] {
        let mut words = compiler.split(' ').chain(WARNINGS.split(' '));
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .args(["-fsyntax-only", "-I", folder.trim_end()]);
        run(command.arg(root().join("kernel").join(source))).exits(0);
    }
}

#[test]
fn a_build_script_finds_the_headers_and_a_panic_in_a_job_is_an_error() {
    let machine = Machine::virt().option("-smp", "2");
    let image = image("cxx-mixed", &["tools/fixtures/mixed"]);
    let ran = machine
        .option("-append", "elsewhere")
        .boot(&image)
        .until_off();
    ran.exits(0)
        .prints(&["the function on core 1 ended with: from under C++"]);
}
