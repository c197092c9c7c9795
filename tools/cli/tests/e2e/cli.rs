//! The command line as a whole.

use crate::support::{landingpad, run};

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
