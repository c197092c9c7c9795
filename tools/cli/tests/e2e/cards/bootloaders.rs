//! Cards and UEFI applications, started by Debian's U-Boot and EDK2.
//!
//! `tools/conformance/bootloaders.sh` has RISC-V's EDK2, and the slower cases.

use std::fs;
use std::process::Command;

use landingpad_cli::card::firmware;
use serde_json::{Value, json};

use crate::boot::riscv;
use crate::debugging::hangs::{assert_loop, hangs, interrupted};
use crate::support::cable::{LoaderBoard, Pty, clean, loader};
use crate::support::desk::Desk;
use crate::support::emulator::{Machine, edit_tree};
use crate::support::{Ran, landingpad, probe, run, selftest_release};

/// All that U-Boot or a shell would act on.
const TYPED: &str = r#"a "b c" $x ${bootcmd} d;e "it's" 'f\g\' \\\$ é #h"#;
const WORDS: [&str; 10] = [
    "a",
    "b c",
    "$x",
    "${bootcmd}",
    "d;e",
    "it's",
    r"f\g\",
    r"\$",
    "é",
    "#h",
];
const AT_EL2: &str = "-- -machine virtualization=on";

impl Desk {
    fn step(&self, line: &str) -> Ran {
        self.landingpad(&line.split(' ').collect::<Vec<_>>())
    }

    fn via(&self, how: &str) -> Ran {
        self.step(&format!("run card.img --timeout 600 --via {how}"))
    }

    /// Puts the self-test on a card, with arguments and an initrd. Returns what it should say of them.
    fn fill_card(&self) -> String {
        self.write("initrd", vec![3; 1_500_001]);
        let ran = self.landingpad(&["image", "Image", "--initrd=initrd", "--append", TYPED]);
        assert!(!ran.exits(0).stderr.contains("warning"), "{ran:?}");
        let words = WORDS.map(|word| format!("arg:     {word}\n")).concat();
        format!("cores:   4\n{words}initrd:  1500001 bytes, whose sum is 4500003\n")
    }

    fn verdicts(&self, card: &str) -> Value {
        let ran = self.landingpad(&["inspect", "--json", card]);
        let report: Value = serde_json::from_str(&ran.exits(0).stdout).unwrap();
        let problems = |list: &str, index: usize| report[list][index]["problems"].clone();
        json!({
            "Pi 3": problems("models", 0),
            "Pi 4": problems("models", 4),
            "U-Boot": problems("bootloaders", 0),
            "UEFI": problems("bootloaders", 1),
        })
    }
}

#[test]
fn one_default_card_passes_the_self_test_under_each_firmware_and_stays_unchanged() {
    let desk = Desk::holding(&selftest_release());
    let given = desk.fill_card();
    let card = desk.read("card.img");
    for (how, entered) in [
        ("uboot".into(), "dummy-virt\nentered: EL1"),
        (format!("uboot {AT_EL2}"), "dummy-virt\nentered: EL2"),
        ("uboot --board rpi3".into(), "Pi 3 Model B\nentered: EL2"),
        ("uefi --strict".into(), "dummy-virt\nentered: EL1"),
        (
            format!("uefi --strict {AT_EL2}"),
            "dummy-virt\nentered: EL2",
        ),
    ] {
        let ran = desk.via(&how);
        ran.passes_but_for(0).prints(&[entered, &given]);
        assert!(
            !ran.stdout.contains("U-Boot") && !ran.stdout.contains('\x1b'),
            "{ran:?}"
        );
    }
    assert!(desk.read("card.img") == card);
}

#[test]
fn a_risc_v_card_has_no_file_of_a_pis_and_passes_the_self_test_under_u_boot() {
    let desk = Desk::holding(&riscv::selftest());
    let given = desk.fill_card();
    let ran = desk.step("inspect card.img");
    ran.prints(&[
        "BOOTRISCV64.EFI",
        "U-Boot            yes",
        "UEFI              yes",
    ]);
    assert!(!ran.stdout.contains("LICENCE.broadcom"), "{ran:?}");
    desk.via("uboot").passes_but_for(3).prints(&[&given]);
}

#[test]
fn without_a_tree_the_entry_names_the_cure_and_returns_and_the_cure_works() {
    let failures = probe("failures", &[]);
    let desk = Desk::holding(&failures);
    fs::copy(failures.with_extension("elf"), desk.path("Image.elf")).unwrap();
    let with_acpi = "uefi -- -machine acpi=on";
    desk.step("image Image --board generic").exits(0);
    let ran = desk.via(with_acpi);
    // The firmware's terminal breaks long lines.
    let said = ran.exits(125).stderr.replace("\n  ", "");
    let parts = [
        "cannot boot: no device tree",
        "--dtb FILE",
        "failed to start",
    ];
    crate::support::assert_in_order(&said, &parts);

    let mut machine = Machine::new("-M virt -cpu cortex-a72 -smp 4");
    edit_tree(
        machine.tree(),
        "/ { model = \"Mine\"; };",
        &desk.path("my.dtb"),
    );
    desk.step("image Image --board generic --dtb my.dtb")
        .exits(0);
    let frames = ["there is no failure called", ": culprit", "failures.rs"];
    desk.via(with_acpi).exits(101).prints(&frames);
}

#[test]
fn u_boot_passes_arguments_that_it_would_act_on_or_has_no_room_for() {
    let desk = Desk::holding(&probe("arguments", &["--release"]));
    for word in ["initrd=x".into(), "$".repeat(1024)] {
        desk.step(&format!("image Image --board generic --append {word}"))
            .exits(0);
        assert_eq!(desk.via("uboot").exits(1).stdout, format!("[{word}]\n"));
    }
}

#[test]
fn a_hang_is_explained_wherever_the_firmware_has_put_the_image() {
    let desk = Desk::holding(&hangs());
    fs::copy(hangs().with_extension("elf"), desk.path("Image.elf")).unwrap();
    desk.step("image Image --board generic --append loop")
        .exits(0);
    let mut command = landingpad();
    command
        .args(["run", "--via=uefi"])
        .arg(desk.path("card.img"));
    assert_loop(&interrupted(&mut command));
}

#[test]
fn strict_notices_an_entry_that_leaves_the_caches_alone() {
    let desk = Desk::holding(&probe("arguments", &["--release"]));
    desk.step("image Image --board generic").exits(0);
    let mut card = desk.read("card.img");
    let start = card.windows(8).position(|it| it == b"LANDEFI\0").unwrap();
    // `dc civac` and `ic iallu` become `nop`.
    let code_size = u32::from_le_bytes(*card[start + 0x5c..].first_chunk().unwrap());
    let end = start + code_size as usize + 4096 - 0x40;
    for word in card[start..end].as_chunks_mut().0 {
        if [0xd50b_7e20, 0xd508_7500].contains(&(u32::from_le_bytes(*word) & !31)) {
            *word = 0xd503_201f_u32.to_le_bytes();
        }
    }
    desk.write("card.img", card);
    desk.via("uefi --strict").exits(134).complains(&[
        "strict: the UEFI entry starts the Image with bytes that may be only in the data cache",
        "strict: the UEFI entry starts the Image with no invalidation",
    ]);
}

#[test]
fn an_image_with_the_entry_is_a_pe_file_that_boots_in_both_ways() {
    let edk2 = firmware::bootloader("edk2-virt").unwrap();
    let under_edk2 = Machine::new("-M virt,acpi=off -cpu max -smp 4 -boot menu=on,splash-time=0");
    let initrd = under_edk2.write("initrd", [5; 5000]);
    let under_edk2 = under_edk2.option("-bios", edk2).option("-initrd", initrd);
    let desk = Desk::holding(&selftest_release());
    desk.step("build Image --uefi -o app.efi").exits(0);
    let ran = under_edk2
        .option("-append", "'é 1'")
        .boot(&desk.path("app.efi"))
        .until_off();
    let given = "cores:   4\narg:     é 1\ninitrd:  5000 bytes, whose sum is 25000\n";
    ran.passes_but_for(0).prints(&[given]);

    let mut objdump = Command::new("aarch64-linux-gnu-objdump");
    let ran = run(objdump.arg("-ph").arg(desk.path("app.efi")));
    let sections = [
        ".text",
        "READONLY, CODE",
        ".data",
        "LOAD, DATA",
        ".image",
        "READONLY, DATA",
    ];
    ran.exits(0)
        .prints(&["EFI application", "NX_COMPAT"])
        .prints(&sections);

    for (image, machine) in [
        (probe("failures", &[]), Machine::virt()),
        (
            riscv::probe("failures"),
            Machine::of("qemu-system-riscv64", "-M virt"),
        ),
    ] {
        let desk = Desk::holding(&image);
        desk.step("build Image --uefi -o app.efi").exits(0);
        let running = machine
            .option("-append", "status")
            .boot(&desk.path("app.efi"));
        running.until_off().exits(42);
        desk.step("run app.efi --append status").exits(42);
        desk.step("inspect app.efi").prints(&["UEFI entry:    yes"]);
        desk.write("cut.efi", &desk.read("app.efi")[..20_000]);
        desk.step("inspect cut.efi")
            .exits(125)
            .complains(&["cut short"]);
    }
}

#[test]
fn the_serial_loader_works_on_a_card_under_both() {
    let (desk, program) = (Desk::holding(&loader()), probe("arguments", &["--release"]));
    desk.step("image Image --board generic").exits(0);
    let drive = format!(
        "if=virtio,format=raw,snapshot=on,file={}",
        desk.path("card.img").display()
    );
    for name in ["u-boot-virt", "edk2-virt"] {
        let bios = firmware::bootloader(name).unwrap();
        let quick = "menu=on,splash-time=0";
        let args = [
            "-bios",
            bios.to_str().unwrap(),
            "-drive",
            &drive,
            "-M",
            "acpi=off",
            "-boot",
            quick,
        ];
        let board = LoaderBoard::start(Pty::port(), "virt", &args, clean(), clean());
        let (program, port) = (program.to_str().unwrap(), board.port());
        let upload = [
            "run",
            program,
            "--timeout=600",
            "--append=a",
            "--port",
            port.to_str().unwrap(),
        ];
        assert_eq!(desk.landingpad(&upload).exits(1).stdout, "[a]\n");
    }
}

#[test]
fn inspect_says_which_firmware_can_start_a_card_with_either_table() {
    let desk = Desk::holding(&probe("arguments", &["--release"]));
    desk.write("initrd", "1");
    desk.write(
        "my.dtb",
        fs::read(firmware::tree("bcm2711-rpi-4-b.dtb").unwrap()).unwrap(),
    );
    desk.step("image Image --initrd initrd --dtb my.dtb")
        .exits(0);
    let all = json!({"Pi 3": [], "Pi 4": [], "U-Boot": [], "UEFI": []});
    assert_eq!(desk.verdicts("card.img"), all);
    let text = |name| desk.tool("mtype", &["-i", "card.img@@4M", name]);
    let lines = "[all]\ndevice_tree=landingpad.dtb\ninitramfs landingpad.initrd followkernel\n";
    text("::config.txt").prints(&[lines]);
    text("::extlinux/extlinux.conf").prints(&["fdt /landingpad.dtb\n"]);

    let script =
        "truncate -s 65M card.img; printf 'label: gpt\\n8192,122880,uefi' | sfdisk card.img";
    desk.tool("sh", &["-c", script]);
    desk.step("inspect card.img").prints(&["in the GPT"]);
    desk.tool(
        "mdel",
        &[
            "-i",
            "card.img@@4M",
            "::landingpad.initrd",
            "::EFI/BOOT/BOOTAA64.EFI",
        ],
    );
    let expected = json!({
        "Pi 3": ["its boot ROM reads no GPT"],
        "Pi 4": [],
        "U-Boot": ["no landingpad.initrd"],
        "UEFI": ["no EFI/BOOT/BOOTAA64.EFI"],
    });
    assert_eq!(desk.verdicts("card.img"), expected);

    for (line, reason) in [
        ("run card.img", "--via uboot"),
        ("run Image --via uefi", "it is no card image"),
        ("run card.img --via uefi --append a", "cannot be used with"),
        ("run card.img --via uefi --release", "already built"),
        ("run card.img --via uefi --board rpi3", "no [qemu.uefi]"),
        ("run card.img --via uboot --board rpi3", "a power of two"),
        (
            "run card.img --via uboot --board virt-riscv64",
            "is built for AArch64",
        ),
        (
            "run card.img --via uboot --firmware missing",
            "cannot use missing",
        ),
    ] {
        desk.step(line).exits(125).complains(&[reason]);
    }
}
