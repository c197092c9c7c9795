//! `run --port`, against the serial loader on emulated boards.

use std::path::Path;
use std::process::Command;

use crate::cable::loader_board;
use crate::support::{landingpad, run, selftest_release};

fn upload(program: &Path, port: &Path) -> Command {
    let mut command = landingpad();
    command.arg("run").arg(program).arg("--port").arg(port);
    command.args(["--timeout", "120"]);
    command
}

#[test]
fn the_selftest_passes_twice_in_a_row_on_each_board() {
    let selftest = selftest_release();
    for (name, level) in [("rpi3", "EL2"), ("rpi4", "EL2"), ("virt", "EL1")] {
        let board = loader_board(name);
        for _ in 0..2 {
            let ran = run(&mut upload(&selftest, board.port()));
            ran.exits(0)
                .prints(&["entered: ", level, ", running at EL1", "test result: ok."]);
            eprintln!("{}", ran.stderr);
        }
    }
}
