//! Turns the offsets in a kernel's backtraces into names and source lines.

mod lookup;
mod stream;
mod type_names;

pub use stream::Stream;
pub use type_names::TypeNames;

pub use lookup::{Lookup, Place};

/// Functions that every report passes through. At the top of a backtrace they say nothing.
const REPORTING: [&str; 19] = [
    "__asan_",
    "__landingpad_system_allocate",
    "__rustc::rust_begin_unwind",
    "__ubsan_",
    "core::panicking::",
    "landingpad::arch::aarch64::frame::",
    "landingpad::arch::riscv64::frame::",
    "landingpad::ffi::system::Runtime as landingpad_libc::system::System>::allocate",
    "landingpad::memory::checks::",
    "landingpad::report::backtrace::",
    "landingpad::report::damage::",
    "landingpad::report::end::",
    "landingpad::unwind::panic::on_panic",
    "landingpad::unwind::raise::",
    "landingpad_abort",
    "landingpad_libc::exports::malloc::",
    "landingpad_on_misuse",
    "landingpad_sanitize::",
    "landingpad_with_block",
];

/// Functions that only call on. Anywhere in a backtrace they say nothing.
const PLUMBING: [&str; 11] = [
    "__landingpad_main",
    "__landingpad_tests_",
    "__libc_start_main",
    "__rust_try",
    "core::ops::function::FnOnce::call_once",
    "landingpad::boot::after_mmu",
    "landingpad::io::process::status_of",
    "landingpad::testing::",
    "landingpad::unwind::panic::catch_all",
    "landingpad::unwind::raise::intercept",
    "landingpad_after_mmu",
];

/// With `std`: the functions that a panic passes through, at the top of a backtrace.
const STD_REPORTING: [&str; 6] = [
    "__rustc::",
    "std::backtrace::",
    "std::backtrace_rs::",
    "std::panic::panic_any",
    "std::panicking::",
    "std::sys::backtrace::__rust_end_short_backtrace",
];

/// With `std`: parts of the names at which a backtrace ends. Only what starts a thread lies below.
const STD_ENDS: [&str; 2] = [
    "__rust_begin_short_backtrace",
    "landingpad::testing::libtest::",
];

/// Follows a log line by line, and rewrites the frames of its backtraces.
pub struct Symbolizer<'elf> {
    elf: Option<&'elf [u8]>,
    /// Read at the first backtrace, which most runs never print.
    lookup: Option<Option<Lookup<'elf>>>,
    state: State,
    /// How many frames of this backtrace have been shown.
    shown: usize,
    /// Whether the runtime's own frames are shown too.
    full: bool,
    /// Why a backtrace could not be resolved, once for each reason.
    pub complaints: Vec<String>,
    /// How many backtraces have been met.
    pub backtraces: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Outside,
    /// In a backtrace of this build, of which no frame has been shown yet.
    Top,
    Inside,
    /// Past the last frame that is worth showing.
    Below,
}

impl<'elf> Symbolizer<'elf> {
    /// For logs of the program in `elf`.
    pub fn new(elf: Option<&'elf [u8]>) -> Self {
        Self {
            elf,
            lookup: None,
            state: State::Outside,
            shown: 0,
            full: std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value == "full"),
            complaints: Vec::new(),
            backtraces: 0,
        }
    }

    /// The lines that take the place of `line`, if it is a frame. A terminal program may have put
    /// anything in front of it, such as a time.
    pub fn rewrite(&mut self, line: &str) -> Option<String> {
        if let Some(build) = header(line) {
            self.backtraces += 1;
            self.begin(build);
            return None;
        }
        if line.trim().is_empty() {
            // Some terminals log each of `\r` and `\n` as a line's end.
            return None;
        }
        let (Some((before, offset)), State::Top | State::Inside | State::Below, Some(Some(lookup))) =
            (frame(line), self.state, &self.lookup)
        else {
            self.state = State::Outside;
            return None;
        };
        let mut text = String::new();
        let indent = " ".repeat(before.chars().count());
        // Frames that are left out leave no gaps in the numbers.
        let margin = before
            .trim_end_matches(": ")
            .trim_end_matches(char::is_numeric)
            .trim_end();
        let width = before.len() - margin.len() - ": ".len();
        let before = &format!("{margin}{:width$}: ", self.shown);
        let places = lookup.places(offset);
        // What was inlined may be known by its bare name only, and goes with what holds it.
        let holder = &places.last().expect("there is always one").function;
        let is_end = |function: &str| STD_ENDS.iter().any(|part| function.contains(part));
        let is_reporting = is_among(&REPORTING, holder) || is_among(&STD_REPORTING, holder);
        if !self.full && holder.contains(STD_ENDS[1]) && self.state == State::Inside {
            self.state = State::Below;
        }
        if self.state == State::Below || !self.full && self.state == State::Top && is_reporting {
            return Some(text);
        }
        for place in places {
            if !self.full && is_end(&place.function) {
                self.state = State::Below;
                break;
            }
            let reporting = self.state == State::Top && is_among(&REPORTING, &place.function);
            if !self.full && (reporting || is_plumbing(&place.function)) {
                continue;
            }
            self.state = State::Inside;
            let lead = if text.is_empty() { before } else { &indent };
            let inlined = if place.inlined { " (inlined)" } else { "" };
            text += &format!("{lead}{}{inlined}\n", place.function);
            if let Some(source) = place.source {
                text += &format!("{indent}    at {source}\n");
            }
        }
        self.shown += usize::from(!text.is_empty());
        Some(text)
    }

    fn begin(&mut self, build: u64) {
        let elf = self.elf;
        let lookup = self.lookup.get_or_insert_with(|| Lookup::new(elf?));
        (self.state, self.shown) = (State::Outside, 0);
        let complaint = match lookup {
            Some(lookup) if lookup.build == build => return self.state = State::Top,
            Some(lookup) => format!(
                "the backtrace is from another build ({build:016x}) than the ELF ({:016x})",
                lookup.build
            ),
            None => "the program's ELF is needed to put names to a backtrace".into(),
        };
        if !self.complaints.contains(&complaint) {
            self.complaints.push(complaint);
        }
    }
}

fn is_among(starts: &[&str], function: &str) -> bool {
    let path = function.trim_start_matches('<');
    starts.iter().any(|start| path.starts_with(start))
}

fn is_plumbing(function: &str) -> bool {
    let calls_a_closure = function.contains(" as core::ops::function::FnOnce<");
    calls_a_closure || is_among(&PLUMBING, function)
}

/// The build id in `backtrace (build 0123456789abcdef, loaded at 0x200000):`.
fn header(line: &str) -> Option<u64> {
    let (id, _) = line.split_once("backtrace (build ")?.1.split_once(',')?;
    u64::from_str_radix(id, 16).ok()
}

/// The text before the offset, and the offset, in `  3: +0x1c40`.
fn frame(line: &str) -> Option<(&str, u64)> {
    let (before, offset) = line.trim_end().rsplit_once("+0x")?;
    let numbered = before
        .strip_suffix(": ")?
        .ends_with(|c: char| c.is_ascii_digit());
    Some((before, u64::from_str_radix(offset, 16).ok()?)).filter(|_| numbered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_and_headers_are_found_behind_a_terminals_time_stamp() {
        let line = "[10:01:02.003] backtrace (build 00000000000000ff, loaded at 0x200000):";
        assert_eq!(header(line), Some(0xff));
        assert_eq!(
            frame("[10:01]  12: +0x1c40\r"),
            Some(("[10:01]  12: ", 0x1c40))
        );
    }

    #[test]
    fn other_lines_are_not_frames() {
        for line in ["offset: +0x10", " 1: +0x", " 1: +0x10 bytes", "1:+0x10"] {
            assert_eq!(frame(line), None, "{line}");
        }
    }
}
