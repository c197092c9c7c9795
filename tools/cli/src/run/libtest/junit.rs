//! `--format junit`: libtest's XML, which is one line for each test binary.

use std::fs;
use std::path::Path;
use std::time::Duration;

use super::Verdict;

/// The results so far.
#[derive(Default)]
pub struct Report {
    /// The class of every test. Without one, it is each test's module.
    class: Option<&'static str>,
    cases: String,
    tests: usize,
    failures: usize,
    skipped: usize,
}

impl Report {
    /// For the test binary at `elf`. libtest goes by the folder of the crate's root, which is the first
    /// source in the list that the compiler leaves beside it.
    pub fn new(elf: &Path) -> Self {
        let sources = fs::read_to_string(elf.with_extension("d")).unwrap_or_default();
        let root = sources
            .split_once(": ")
            .and_then(|(_, all)| all.split_once(".rs"));
        let class = match root.and_then(|(root, _)| Path::new(root).parent()) {
            Some(folder) if folder.ends_with("tests") => Some("integration"),
            Some(folder) if !folder.ends_with("src") => Some("unknown"),
            _ => None,
        };
        Self {
            class,
            ..Self::default()
        }
    }

    pub fn add(&mut self, name: &str, verdict: &Verdict, time: Duration, output: &str) {
        self.tests += 1;
        let (class, name) = match self.class {
            Some(class) => (class, name),
            None => name.rsplit_once("::").unwrap_or(("crate", name)),
        };
        let (mut class, mut inside) = (escaped(class), String::new());
        match verdict {
            Verdict::Passed => {}
            Verdict::Ignored(_) => return self.skipped += 1,
            Verdict::Measured(_) => class.insert_str(0, "benchmark::"),
            Verdict::Failed => {
                self.failures += 1;
                inside += r#"<failure type="assert"/>"#;
            }
        }
        if !output.is_empty() {
            inside += &element("system-out", "", &escaped(output));
        }
        let (name, time) = (escaped(name), time.as_secs_f64());
        let attributes = format!(r#" classname="{class}" name="{name}" time="{time}""#);
        self.cases += &element("testcase", &attributes, &inside);
    }

    /// The document. `complaint` is what went wrong outside any test.
    pub fn finish(&self, complaint: Option<&str>) -> String {
        let attributes = format!(
            r#" name="test" package="test" id="0" errors="{}" failures="{}" tests="{}" skipped="{}""#,
            u8::from(complaint.is_some()),
            self.failures,
            self.tests,
            self.skipped
        );
        let errors = element("system-err", "", &escaped(complaint.unwrap_or_default()));
        let inside = format!("{}<system-out/>{errors}", self.cases);
        let suites = element(
            "testsuites",
            "",
            &element("testsuite", &attributes, &inside),
        );
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>{suites}\n")
    }
}

fn element(name: &str, attributes: &str, inside: &str) -> String {
    match inside {
        "" => format!("<{name}{attributes}/>"),
        _ => format!("<{name}{attributes}>{inside}</{name}>"),
    }
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for next in text.chars() {
        match next {
            '<' | '>' | '&' | '"' | '\t' | '\n' | '\r' => escaped += &format!("&#{};", next as u32),
            // XML has no way to write these.
            ..' ' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(next),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_one_line_of_xml_whatever_a_test_prints() {
        let (mut report, time) = (Report::default(), Duration::from_millis(1500));
        report.add("a::b::c", &Verdict::Passed, time, "");
        report.add("d", &Verdict::Failed, time, "é <]]>\n\x1b");
        report.add("e", &Verdict::Ignored(String::new()), time, "");
        let expected = concat!(
            r#"<?xml version="1.0" encoding="UTF-8"?><testsuites><testsuite name="test" package="test" "#,
            r#"id="0" errors="1" failures="1" tests="3" skipped="1">"#,
            r#"<testcase classname="a::b" name="c" time="1.5"/>"#,
            r#"<testcase classname="crate" name="d" time="1.5"><failure type="assert"/>"#,
            "<system-out>é &#60;]]&#62;&#10;\u{fffd}</system-out></testcase>",
            "<system-out/><system-err>lost</system-err></testsuite></testsuites>\n",
        );
        assert_eq!(report.finish(Some("lost")), expected);
    }
}
