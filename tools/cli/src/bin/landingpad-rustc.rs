//! Cargo's `build.rustc-wrapper` for Landing Pad programs.

use landingpad_cli::{status, toolchain};

fn main() -> std::process::ExitCode {
    status::report(toolchain::wrapper::rustc(std::env::args_os().skip(1)))
}
