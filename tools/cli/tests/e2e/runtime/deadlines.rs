//! Keeping deadlines: what threads cost, how late they are, and printing through a slow UART.

use serde_json::Value;

use crate::support::emulator::Machine;
use crate::support::{Ran, image, landingpad, probe, run};

/// In instructions on AArch64. RISC-V may take twice as many.
const LIMITS: [(&str, u64); 6] = [
    ("switch", 150),
    ("hand_off", 700),
    ("condition", 500),
    ("lifetime", 6000),
    ("timer_lateness", 1000),
    ("thread_lateness", 2000),
];

fn keeps_the_limits(board: &str, factor: u64) {
    let ran = run(landingpad().args(["bench", "threads", "--json", "--board", board]));
    let results: Value = serde_json::from_str(&ran.exits(0).stdout).unwrap();
    let [threads, waiters] = ["threads", "waiters"].map(|it| results[it].as_array().unwrap());
    assert!(
        threads
            .iter()
            .map(|row| &row["parked"])
            .eq([0, 1000].iter())
    );
    for (row, (name, limit)) in threads.iter().flat_map(|row| LIMITS.map(|it| (row, it))) {
        let figure = row[name].as_u64().unwrap();
        assert!((1..=factor * limit).contains(&figure), "{name} in {row}");
    }
    assert_eq!(waiters.len(), 6);
    for row in waiters {
        let [few, many] = ["few", "many"].map(|it| row[it].as_u64().unwrap());
        assert!(few < many && many <= 15 * few, "{row}");
    }
}

#[test]
fn threads_keep_their_limits_on_aarch64() {
    keeps_the_limits("virt", 1);
}

#[test]
fn threads_keep_their_limits_on_riscv() {
    keeps_the_limits("virt-riscv64", 2);
}

#[test]
fn a_pool_uses_every_core_and_no_waiter_starves() {
    for (name, cores, clock) in [
        ("thread_placement", ["2", "4"], &[][..]),
        (
            "mutex_starvation",
            ["1", "2"],
            &["-icount", "shift=4,sleep=off"],
        ),
    ] {
        let program = image(name, &[&format!("tools/cli/tests/faults/{name}.cpp")]);
        for cores in cores {
            let mut command = landingpad();
            run(command
                .arg("run")
                .arg(&program)
                .args(["--", "-smp", cores])
                .args(clock))
            .exits(0)
            .prints(&["\nok"]);
        }
    }
}

/// Time is emulated, and an instruction takes 4 ns.
fn printing(how: &str) -> Ran {
    let machine = Machine::virt().option("-icount", "shift=2,sleep=off");
    let machine = machine.option("-action", "reboot=shutdown");
    (machine.option("-append", how).boot(&probe("printing", &[]))).until_off()
}

fn milliseconds(ran: &Ran, what: &str) -> u32 {
    let (_, rest) = ran.stdout.split_once(&format!("{what} took ")).unwrap();
    rest.split_once(" ms\n").unwrap().0.parse().unwrap()
}

fn numbered_lines(count: u32) -> String {
    (0..count).map(|line| format!("{line:.>50}\n")).collect()
}

#[test]
fn lines_come_out_whole_through_a_slow_uart_and_delay_no_timer() {
    let ran = printing("threads");
    let lines: Vec<_> = ran.exits(0).stdout.lines().collect();
    let count = |wanted: &str| lines.iter().filter(|&&line| line == wanted).count();
    assert_eq!(["a", "b", "c"].map(|it| count(&it.repeat(200))), [3; 3]);
    assert!(count("handler") >= 7 && count("missed 0") == 1, "{lines:?}");
    assert_eq!(lines.len(), 9 + count("handler") + 1);
}

#[test]
fn a_handlers_text_is_queued_and_no_end_of_the_run_loses_it() {
    for how in ["exit", "reboot", "abort", "fault", "wait"] {
        let ran = printing(how);
        ran.prints(&[&numbered_lines(20)]);
        // Sending it takes 90 ms.
        assert!(milliseconds(&ran, "the handler") < 20, "{}", ran.stdout);
        match how {
            "wait" => assert!(milliseconds(&ran, "the rest") < 5),
            "abort" | "fault" => _ = ran.exits(134).prints(&[" ms\n", &format!("{how}: ")]),
            _ => {}
        }
    }
}

#[test]
fn a_handler_that_prints_more_than_its_queue_holds_waits_and_loses_nothing() {
    printing("flood").exits(0).prints(&[&numbered_lines(300)]);
}
