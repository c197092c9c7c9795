//! The watchdog of an i.MX 8M, which U-Boot leaves running.

use crate::support::{landingpad, root, run};

#[test]
fn a_cards_program_has_it_fed_until_it_takes_it_over() {
    let folder = tempfile::tempdir().unwrap();
    let source = root().join("tools/cli/tests/cxx/watchdog.cpp");
    std::fs::copy(source, folder.path().join("a.cpp")).unwrap();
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
