//! What a real board has and an emulator hides: the firmware's words, its watchdog, and SVE.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::emulator::Machine;
use crate::support::{Ran, image, landingpad, probe, run};

/// Like the words that a Pi 4's firmware puts before those of `cmdline.txt`.
const FIRMWARE: &str = "coherent_pool=1M 8250.nr_uarts=1 snd_bcm2835.enable_headphones=0  \
                        smsc95xx.macaddr=DC:A6:32:00:00:01 vc_mem.mem_base=0x3ec00000 \
                        vc_mem.mem_size=0x40000000 ";

/// Takes the kernel and its command line out of `card`, and boots them as a Pi 4's firmware would.
pub fn boot_card(card: &Path) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let mut mcopy = Command::new("mcopy");
    mcopy.arg("-i").arg(format!("{}@@4M", card.display()));
    run(mcopy
        .args(["::kernel8.img", "::cmdline.txt"])
        .arg(folder.path()))
    .exits(0);
    let line = fs::read_to_string(folder.path().join("cmdline.txt")).unwrap();
    let machine = Machine::pi(4).option("-append", format!("{FIRMWARE} {}", line.trim_end()));
    machine
        .boot(&folder.path().join("kernel8.img"))
        .until_exit()
}

#[test]
fn a_program_on_a_card_sees_exactly_the_words_of_append() {
    let folder = tempfile::tempdir().unwrap();
    let card = folder.path().join("card.img");
    for (append, words) in [
        (None, ""),
        (
            Some("--append=-- 'two é' a=serial0"),
            "[--]\n[two é]\n[a=serial0]\n",
        ),
    ] {
        let mut command = landingpad();
        command.arg("image").arg(probe("arguments", &["--release"]));
        run(command.args(append).args(["--board=rpi4", "-o"]).arg(&card)).exits(0);
        assert_eq!(boot_card(&card).stdout, words);
    }
}

#[test]
fn the_words_in_a_tree_are_not_the_programs_under_run() {
    let mut machine =
        Machine::pi(4).edit_tree("/ { chosen { bootargs = \"coherent_pool=1M\"; }; };");
    for (append, words) in [("", ""), ("mine", "[mine]\n")] {
        let mut command = landingpad();
        command.arg("run").arg(probe("arguments", &["--release"]));
        command.args(["--board=rpi4", "--append", append, "--dtb"]);
        assert_eq!(run(command.arg(machine.tree())).stdout, words);
    }
}

#[test]
fn the_watchdog_is_stopped_where_psci_has_the_power() {
    // QEMU's watchdog cannot be left running, so RAM stands in for the block.
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join("watchdog.c");
    let text =
        "#include <stdio.h>\nint main(void) { printf(\"%x\", *(volatile int *)0x4700001c); }";
    fs::write(&source, text).unwrap();
    let program = image("watchdog", &[source.to_str().unwrap()]);
    let block = "/ { pm { compatible = \"brcm,bcm2712-pm\"; reg = <0 0x47000000 0 0x308>; }; };";
    let running = Machine::virt().edit_tree(block).boot(&program);
    assert_eq!(running.until_off().exits(0).stdout, "5a000102");
}

fn vector_sum() -> PathBuf {
    let flags = "--cxxflags=-O3 -march=armv8.2-a+sve";
    image(
        "sve-c",
        &["tools/cli/tests/faults/sve.c", "--release", flags],
    )
}

#[test]
fn code_that_is_compiled_for_sve_runs_or_is_named() {
    let program = vector_sum();
    let ran = Machine::new("-M virt -cpu max").boot(&program).until_off();
    assert_eq!(ran.exits(0).stdout, "6\n");
    let ran = Machine::virt().boot(&program).until_off();
    ran.exits(134)
        .prints(&["fault: undefined instruction of SVE"]);
}

#[test]
fn sve_is_on_at_every_level_and_on_every_core_and_an_interrupt_keeps_it() {
    let program = probe("sve", &[]);
    for level in ["", ",virtualization=on"] {
        let machine = Machine::new(&format!("-M virt{level} -cpu max -smp 2"));
        let machine = machine.option("-icount", "shift=2,sleep=off");
        let ran = machine.boot(&program).until_off();
        assert_eq!(ran.exits(0).stdout, "core 0: 128 bits\ncore 1: 128 bits\n");
    }
    // With no firmware every interrupt stays secure, so only the instructions are tried at EL3.
    for level in ["", ",virtualization=on"] {
        let machine = Machine::new(&format!("-M virt,secure=on{level} -cpu max"));
        let bytes = fs::read(vector_sum()).unwrap();
        let machine = machine.with_loader("-bios", "mov x0, #0x40000000", &bytes, 0x4020_0000);
        assert_eq!(machine.start().until_exit().exits(0).stdout, "6\n");
    }
    let machine = Machine::new("-M virt -cpu max").option("-append", "sme");
    let ran = machine.boot(&program).until_off();
    ran.exits(134).prints(&["fault: trapped SME instruction"]);
}
