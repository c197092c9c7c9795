//! What `landingpad inspect` says about a file. Each report prints as text and serializes as JSON.

mod bootloaders;
mod card;
mod parameters;
mod program;
mod tree;

pub use card::CardReport;
pub use program::ProgramReport;
pub use tree::TreeReport;

/// Text from a file, made safe to show on a terminal.
fn plain(text: &str) -> String {
    text.replace(char::is_control, "?")
}
