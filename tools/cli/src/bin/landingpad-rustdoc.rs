//! Cargo's `build.rustdoc` for Landing Pad programs.

use landingpad_cli::{status, toolchain};

fn main() -> std::process::ExitCode {
    status::report(toolchain::wrapper::rustdoc(std::env::args_os().skip(1)))
}
