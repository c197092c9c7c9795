//! Bytes and emulated instructions are exact, so tests can hold them to their limits.

use std::process::Command;

use serde_json::Value;

use crate::support::{landingpad, run};

/// Settings under which every function starts a block of the unwind table.
///
/// Finding a call costs five instructions for each entry before it in its block. So the mere order
/// of functions, which any edit changes, moves the count of a short throw by more than 2%.
const FIXED_LAYOUT: [(&str, &str); 2] = [
    ("RUSTFLAGS", "-Cllvm-args=-align-all-functions=8"),
    ("LANDINGPAD_CXXFLAGS", "-falign-functions=256"),
];

/// The instructions that `setjmp` and `longjmp` spend on signals, which the release's did not mind.
const SIGNAL_MASK: u64 = 17;

fn bench(suite: &str, settings: &[(&str, &str)]) -> Value {
    let mut command = landingpad();
    command.envs(settings.iter().copied());
    let ran = run(command.args(["bench", suite, "--unwinder", "table", "--json"]));
    serde_json::from_str(&ran.exits(0).stdout).unwrap()
}

#[test]
fn hello_fits_in_68_kib_and_boots_in_400_000_instructions() {
    let results = bench("hello", &[]);
    let bytes = results["images"][0]["total"].as_u64().unwrap();
    let boots = results["boots"].as_array().unwrap().iter();
    let boots = boots.map(|boot| boot["instructions"].as_u64().unwrap());
    let boot = boots.max().unwrap();
    assert!(
        bytes <= 68 << 10 && boot <= 400_000,
        "hello has {bytes} bytes, and boots in {boot} instructions"
    );
    // Those of the functions that the linker has dropped would be several times as large.
    let lsdas = &results["images"][0]["sections"][".gcc_except_table"];
    assert!(lsdas.as_u64().unwrap() < 1000, "{lsdas} bytes of LSDAs");
}

#[test]
fn no_throw_costs_over_2_percent_more_than_in_the_release() {
    // What the release's `bench` gave with these settings. Rust's version is pinned, but not GCC's.
    let old: Value = serde_json::from_str(include_str!("throws.json")).unwrap();
    let gcc = run(Command::new("aarch64-linux-gnu-g++").arg("-dumpfullversion")).stdout;
    let has_other_gcc = gcc.trim() != old["gcc"];
    if has_other_gcc {
        eprintln!(
            "skipping the paths in C++: their counts are those of GCC {}",
            old["gcc"]
        );
    }
    let new = bench("throws", &FIXED_LAYOUT);
    assert_eq!(new["format"], old["format"]);

    let (mut compared, mut risen) = (0, Vec::new());
    for (list, counts) in [
        ("throws", &["failure", "success"][..]),
        ("first_throws", &["first", "thousandth", "slowest"]),
    ] {
        for before in old[list].as_array().unwrap() {
            let path = |row: &Value| {
                let [mechanism, frames, destructors] =
                    ["mechanism", "frames", "destructors"].map(|key| row[key].clone());
                format!("{mechanism} (frames: {frames}, destructors: {destructors})")
            };
            let mut rows = new[list].as_array().unwrap().iter();
            let after = rows.find(|row| path(row) == path(before));
            let after = after.unwrap_or_else(|| panic!("{} is not measured", path(before)));
            for count in counts {
                let [was, is] = [before, after].map(|row| row[count].as_u64().unwrap());
                let is_jump = before["mechanism"] == "longjmp";
                let most = was * 102 / 100 + if is_jump { SIGNAL_MASK } else { 0 };
                if is > most && (!has_other_gcc || path(before).contains("rust-")) {
                    risen.push(format!("{count} of {}: {was} to {is}", path(before)));
                }
                compared += 1;
            }
        }
    }
    assert_eq!(compared, 68 * 2 + 3 * 3);
    assert!(risen.is_empty(), "{}", risen.join("\n"));
}
