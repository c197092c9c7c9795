//! The `landingpad` command.

fn main() -> std::process::ExitCode {
    landingpad_cli::commands::main()
}
