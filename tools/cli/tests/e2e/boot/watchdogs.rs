//! The watchdog of an i.MX 8M, which U-Boot leaves running.

use std::fs;

use landingpad_cli::board::Board;

use crate::support::cable::loader;
use crate::support::emulator::{Machine, Running};
use crate::support::{Ran, landingpad, root, run, with_monitor_on};

#[test]
fn a_cards_program_has_it_fed_until_it_takes_it_over() {
    let folder = tempfile::tempdir().unwrap();
    let source = root().join("tools/cli/tests/cxx/watchdog.cpp");
    fs::copy(source, folder.path().join("a.cpp")).unwrap();
    let step = |line: &str| run(landingpad().current_dir(&folder).args(line.split(' ')));
    let boot = |program: &str| {
        let machine = "--board imx8mp-evk --timeout 120 -- -icount shift=10,sleep=off";
        step(&format!("run {program} {machine}"))
    };
    step("image a.cpp --no-screen --board imx8mp-evk -o card.img").exits(0);
    assert_eq!(boot("card.elf").exits(0).stdout, "6\n12\n18\n24\n");
    for starved in ["card.elf --append mine", "a.cpp"] {
        assert_eq!(boot(starved).exits(125).stdout, "6\n", "{starved}");
    }
}

/// Boots `image` as U-Boot would, with ten seconds on the watchdog and `edit` made to the tree.
fn after_u_boot(image: &[u8], edit: &str) -> Running {
    let board = Board::load("imx8mp-evk").unwrap();
    let tree = board.qemu.unwrap().tree.unwrap().path(board.isa).unwrap();
    let machine = "-M imx8mp-evk -m 1G -icount shift=8,sleep=off -action reboot=shutdown";
    let machine = Machine::new(machine).with_tree(&tree).edit_tree(edit);
    let start = "ldr x5, =0x30280000\nmov w6, #0x1334\nstrh w6, [x5]";
    (machine
        .port(Some(1))
        .with_loader("-kernel", start, image, 0x5000_0000))
    .start()
}

#[test]
fn the_loader_feeds_it_while_it_waits() {
    // There are five beacons in a second.
    let beacons = |ran: &Ran| ran.stdout.matches("waiting for a program").count();
    let image = fs::read(loader()).unwrap();
    after_u_boot(&image, "").until(|ran| beacons(ran) > 100);
    let unknown = "&{/soc@0/bus@30000000/watchdog@30280000} { /delete-property/ compatible; };";
    let starved = after_u_boot(&image, unknown).until_off();
    assert!((1..=55).contains(&beacons(&starved)), "{starved:?}");
}

#[test]
fn the_monitor_feeds_it_under_a_program_that_sleeps() {
    let image = with_monitor_on("monitored-sleeper", "tools/cli/tests/cxx/watchdog.cpp");
    let ran = after_u_boot(&image, "").until_exit();
    ran.exits(0).prints(&["6\n12\n18\n24\n"]);
}
