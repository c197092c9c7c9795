//! `landingpad image`, and `inspect` of what it writes.

use std::fs;
use std::process::Command;

use landingpad_cli::board::Board;
use landingpad_cli::card::firmware::{self, Source};
use serde_json::Value;

use crate::support::cable::loader;
use crate::support::desk::Desk;
use crate::support::{Ran, run, selftest_release};

const BOOT_FILES: [&str; 5] = [
    "bootcode.bin",
    "start.elf",
    "fixup.dat",
    "start4.elf",
    "fixup4.dat",
];

/// The names that the firmware looks for, from the vendor's documentation, and each one's board.
const TREES: [(&str, &str); 7] = [
    ("bcm2710-rpi-3-b.dtb", "rpi3"),
    ("bcm2710-rpi-3-b-plus.dtb", "rpi3"),
    ("bcm2710-rpi-zero-2-w.dtb", "rpi3"),
    ("bcm2711-rpi-4-b.dtb", "rpi4"),
    ("bcm2711-rpi-400.dtb", "rpi4"),
    ("bcm2711-rpi-cm4.dtb", "rpi4"),
    ("bcm2712-rpi-5-b.dtb", "rpi5"),
];

impl Desk {
    /// With the self-test as `Image`.
    fn new() -> Self {
        Self::holding(&selftest_release())
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn image(&self, args: &[&str]) -> Ran {
        self.landingpad(&[&["image", "Image"], args].concat())
    }

    pub fn tool(&self, program: &str, args: &[&str]) -> Ran {
        let path = format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        let ran = run(command
            .current_dir(&self.0)
            .env("PATH", path)
            .env("LC_ALL", "C.UTF-8")
            .args(args));
        ran.exits(0);
        ran
    }

    /// Copies the files of `card.img` to `out`, with mtools.
    fn unpack(&self) {
        let _ = fs::remove_dir_all(self.path("out"));
        fs::create_dir(self.path("out")).unwrap();
        self.tool("mcopy", &["-s", "-i", "card.img@@4M", "::/", "out"]);
    }

    fn inspect(&self, name: &str) -> Value {
        serde_json::from_str(
            &self
                .landingpad(&["inspect", name, "--json"])
                .exits(0)
                .stdout,
        )
        .unwrap()
    }

    fn bootable_models(&self) -> Vec<String> {
        let report = self.inspect("card.img");
        let models = report["models"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|model| model["boots"] == true);
        models
            .map(|model| model["name"].as_str().unwrap().into())
            .collect()
    }

    /// Makes `boot` look like the boot partition of Raspberry Pi OS.
    fn make_boot_folder(&self) {
        let source = Source::usual().open().unwrap();
        for name in BOOT_FILES.into_iter().chain(["LICENCE.broadcom"]) {
            self.write(&format!("boot/{name}"), source.read(name).unwrap());
        }
        for (name, _) in TREES {
            self.write(
                &format!("boot/{name}"),
                fs::read(firmware::tree(name).unwrap()).unwrap(),
            );
        }
        self.write(
            "boot/overlays/bcm2712d0.dtbo",
            self.read("boot/bcm2712-rpi-5-b.dtb"),
        );
        for name in [
            "overlays/._bcm2712d0.dtbo",
            "kernel8.img",
            "kernel_2712.img",
            "config.txt",
        ] {
            self.write(&format!("boot/{name}"), "not wanted");
        }
    }
}

#[test]
fn other_tools_accept_the_card_and_two_builds_are_identical() {
    let desk = Desk::new();
    let ran = desk.image(&[]);
    ran.exits(0).complains(&["wrote card.img (64 MiB)"]);
    assert!(!ran.stderr.contains("warning"), "{ran:?}");
    Desk::new()
        .image(&["-o", desk.path("again.img").to_str().unwrap()])
        .exits(0);
    assert!(desk.read("card.img") == desk.read("again.img"));

    desk.tool("sfdisk", &["--verify", "card.img"])
        .prints(&["No errors detected"]);
    desk.write("fat.img", &desk.read("card.img")[4 << 20..]);
    assert_eq!(
        desk.tool("fsck.fat", &["-n", "fat.img"])
            .stdout
            .lines()
            .count(),
        2
    );

    desk.unpack();
    assert!(desk.read("out/kernel8.img") == desk.read("Image"));
    let source = Source::usual().open().unwrap();
    for name in BOOT_FILES
        .into_iter()
        .chain(["LICENCE.broadcom", "COPYING.linux", "ORIGIN.txt"])
    {
        assert!(
            desk.read(&format!("out/{name}")) == source.read(name).unwrap(),
            "{name}"
        );
    }
    for file in desk.inspect("card.img")["files"].as_array().unwrap() {
        assert_eq!(
            file["size"],
            desk.read(&format!("out/{}", file["path"].as_str().unwrap()))
                .len()
        );
    }
    assert_eq!(desk.bootable_models().len(), 8);
}

#[test]
fn each_tree_on_the_card_names_its_boards_early_console() {
    let desk = Desk::new();
    desk.image(&[]).exits(0);
    desk.unpack();
    for (tree, board) in TREES {
        let early = Board::load(board).unwrap().early_console.unwrap();
        assert_eq!(
            desk.inspect(&format!("out/{tree}"))["console"]["base"],
            early.base,
            "{tree}"
        );
    }
}

#[test]
fn the_kernel_and_trees_from_the_card_pass_the_self_test() {
    let desk = Desk::new();
    desk.image(&[]).exits(0);
    desk.unpack();
    for (board, tree, model) in [
        ("rpi3", "out/bcm2710-rpi-3-b.dtb", "Raspberry Pi 3 Model B"),
        ("rpi4", "out/bcm2711-rpi-4-b.dtb", "Raspberry Pi 4 Model B"),
    ] {
        desk.landingpad(&[
            "run",
            "out/kernel8.img",
            "--board",
            board,
            "--dtb",
            tree,
            "--timeout",
            "600",
        ])
        .exits(0)
        .prints(&[model, "brcm,bcm2835-aux-uart", "test result: ok."]);
    }
}

#[test]
fn a_loader_card_holds_the_loader_and_takes_no_program_or_arguments() {
    let (desk, loader) = (Desk::new(), fs::read(loader()).unwrap());
    desk.landingpad(&["image", "--loader"]).exits(0);
    desk.unpack();
    assert!(desk.read("out/kernel8.img") == loader);
    assert_eq!(desk.bootable_models().len(), 8);
    for other in ["Image", "--selftest", "--append=x"] {
        desk.landingpad(&["image", "--loader", other])
            .exits(125)
            .complains(&["cannot be used with"]);
    }
}

#[test]
fn a_card_for_one_board_has_only_its_files_and_gets_its_early_console() {
    let desk = Desk::new();
    desk.image(&["--board", "rpi4"]).exits(0);
    assert_eq!(
        desk.bootable_models(),
        ["Pi 4 B", "Pi 400", "Compute Module 4"]
    );
    desk.landingpad(&["inspect", "card.img"]).exits(0).prints(&[
        "start4.elf",
        "Pi 3 B",
        "no (no bootcode.bin",
    ]);
    desk.unpack();
    desk.landingpad(&["build", "Image", "--board", "rpi4", "-o", "rpi4.img"])
        .exits(0);
    assert!(desk.read("out/kernel8.img") == desk.read("rpi4.img"));
    assert!(desk.read("out/kernel8.img") != desk.read("Image"));

    desk.image(&["--board", "rpi5", "--board", "rpi3"]).exits(0);
    assert_eq!(
        desk.bootable_models(),
        ["Pi 3 B", "Pi 3 B+", "Pi 3 A+", "Zero 2 W", "Pi 5"]
    );
    desk.unpack();
    assert!(desk.read("out/kernel8.img") == desk.read("Image"));
}

#[test]
fn a_boot_folder_and_the_users_own_files_and_lines_reach_the_card() {
    let desk = Desk::new();
    desk.make_boot_folder();
    desk.write("mes données/sub/été 1.txt", "soleil");
    desk.write("mine/bcm2711-rpi-400.dtb", "my tree");
    let append = "--flag \"two words\" $(x) é";
    desk.image(&[
        "--firmware=boot",
        "--add=mes données/",
        "--add=mine/bcm2711-rpi-400.dtb",
        "--config=gpu_mem=32\r",
        "--config=dtoverlay=absent,x=1",
        "--append",
        append,
    ])
    .exits(0)
    .complains(&["warning", "overlays/absent.dtbo"]);

    desk.unpack();
    assert_eq!(desk.text("out/mes données/sub/été 1.txt"), "soleil");
    assert_eq!(desk.text("out/bcm2711-rpi-400.dtb"), "my tree");
    assert_eq!(
        desk.text("out/cmdline.txt"),
        format!("landingpad.args.1 {append}\n")
    );
    assert!(desk.path("out/overlays/bcm2712d0.dtbo").exists());
    assert!(!desk.path("out/kernel_2712.img").exists());
    let config = desk.text("out/config.txt");
    let lines: Vec<_> = config
        .lines()
        .filter(|line| !line.starts_with('#'))
        .collect();
    assert_eq!(
        lines.join(" ").split("  ").collect::<Vec<_>>(),
        [
            "arm_64bit=1 kernel=kernel8.img uart_2ndstage=1 force_turbo=1",
            "[pi3] enable_uart=1 core_freq=250",
            "[pi02] enable_uart=1 core_freq=250",
            "[pi4] enable_uart=1 core_freq_min=500",
            "[pi5] os_check=0 enable_uart=0 pciex4_reset=0 enable_rp1_uart=1 force_turbo=0 framebuffer_depth=32",
            "[all] gpu_mem=32 dtoverlay=absent,x=1",
        ]
    );
}

#[test]
fn mainline_trees_go_on_the_card_under_both_names() {
    let desk = Desk::new();
    desk.make_boot_folder();
    fs::rename(
        desk.path("boot/bcm2711-rpi-cm4.dtb"),
        desk.path("boot/bcm2711-rpi-cm4-io.dtb"),
    )
    .unwrap();
    desk.image(&["--firmware=boot", "--board=rpi4"]).exits(0);
    desk.unpack();
    assert!(desk.read("out/bcm2711-rpi-cm4.dtb") == desk.read("out/bcm2711-rpi-cm4-io.dtb"));
    assert!(
        desk.text("out/config.txt")
            .contains("[pi4]\nenable_uart=1\ncore_freq_min=500\nupstream_kernel=1\n")
    );
}

#[test]
fn inspect_follows_config_txt_and_refuses_a_cut_off_card() {
    let desk = Desk::new();
    desk.image(&[
        "--config=[pi4]",
        "--config=kernel=other.img",
        "--config=[pi3]",
        "--config=arm_64bit=0",
    ])
    .exits(0);
    assert_eq!(desk.bootable_models(), ["Zero 2 W", "Pi 5"]);
    desk.write("cut.img", &desk.read("card.img")[..5 << 20]);
    desk.landingpad(&["inspect", "cut.img"])
        .exits(125)
        .complains(&["cut.img", "cut off"]);
}

#[test]
fn a_missing_or_corrupt_firmware_file_is_named_and_the_old_image_stays() {
    let desk = Desk::new();
    desk.make_boot_folder();
    desk.write("card.img", "the old image");
    let half = |name| Some(desk.read(name)[..10_000].to_vec());
    for (name, damaged, reason) in [
        ("fixup4.dat", None, "has no"),
        ("bcm2712-rpi-5-b.dtb", None, "the device tree of the Pi 5"),
        ("LICENCE.broadcom", None, "only with their licence"),
        ("fixup.dat", Some(Vec::new()), "it is empty"),
        (
            "bootcode.bin",
            Some(b"\n\n<!DOCTYPE html>".into()),
            "a web page",
        ),
        ("start.elf", half("boot/start.elf"), "cut off"),
        ("start4.elf", Some(vec![0; 100]), "not an ELF file"),
        (
            "bcm2711-rpi-4-b.dtb",
            half("boot/bcm2711-rpi-4-b.dtb"),
            "cut off",
        ),
        (
            "bcm2710-rpi-3-b.dtb",
            Some(b"/dts-v1/;".into()),
            "not a device tree",
        ),
    ] {
        let path = format!("boot/{name}");
        let original = desk.read(&path);
        fs::remove_file(desk.path(&path)).unwrap();
        damaged
            .into_iter()
            .for_each(|bytes| desk.write(&path, bytes));
        desk.image(&["--firmware=boot", "--force"])
            .exits(125)
            .complains(&[name])
            .complains(&[reason]);
        desk.write(&path, original);
    }
    assert_eq!(desk.text("card.img"), "the old image");
    assert_eq!(
        fs::read_dir(desk.path("")).unwrap().count(),
        3,
        "a draft was left behind"
    );
}

#[test]
fn bad_requests_are_refused_by_name() {
    let desk = Desk::new();
    for name in [
        "a/Notes.txt",
        "b/notes.TXT",
        "what?.txt",
        "CONFIG.TXT",
        "old/card.img",
    ] {
        desk.write(name, "x");
    }
    fs::File::create(desk.path("huge"))
        .unwrap()
        .set_len(3 << 30)
        .unwrap();
    std::os::unix::fs::symlink(".", desk.path("a/loop")).unwrap();
    for (args, reason) in [
        (
            &["--board=virt", "--config=a=1"][..],
            "only to a Raspberry Pi",
        ),
        (&["--board=virt-riscv64"], "is built for AArch64"),
        (&["--dtb=Image"], "cannot use Image as a device tree"),
        (&["--initrd=a"], "cannot add a: it is a folder"),
        (&["--size=63M"], "from 64 MiB to 32 GiB"),
        (&["--raw=Image"], "must be FILE@OFFSET"),
        (&["--raw=Image@0"], "overlaps the partition table"),
        (
            &["--raw=Image@8K", "--raw=what?.txt@0x2001"],
            "overlaps Image",
        ),
        (&["--raw=huge@8K"], "the limit of 256 MiB"),
        (
            &["--raw=Image@40M", "--size=64M"],
            "do not fit on a card of 64 MiB",
        ),
        (&["--firmware=nowhere"], "\"nowhere\" is not a folder"),
        (&["--append=a\nb"], "must be one line"),
        (&["--config=a=1\nkernel=x"], "must be one line"),
        (&["--add=missing"], "cannot add missing"),
        (
            &["--add=a/Notes.txt", "--add=b/notes.TXT"],
            "FAT ignores case",
        ),
        (&["--add=what?.txt"], "may not contain '?'"),
        (&["--add=CONFIG.TXT"], "it is made from --config"),
        (&["--add=huge"], "the limit of 1024 MiB"),
        (&["--add=a"], "cannot add a/loop/loop"),
        (
            &["--add=old", "-o", "old/card.img"],
            "both the output and an input",
        ),
        (&["-o", "old"], "not a regular file"),
        (&["-o", "nowhere/card.img"], "cannot write nowhere/card.img"),
    ] {
        desk.image(args).exits(125).complains(&[reason]);
        assert!(!desk.path("card.img").exists());
    }
}
