//! Whether U-Boot and UEFI find on a card all that they load.

use std::io::{Read, Seek};

use landingpad_card::Card;
use landingpad_isa::{ALL, Isa};
use landingpad_linker::Header;
use serde::Serialize;

use crate::card::contents::{KERNEL, extlinux};
use crate::image::{truncation, uefi};

/// The smallest `CONFIG_SYS_CBSIZE` in use, less the line's end. U-Boot refuses a longer line.
const SAFE_APPEND: usize = 255;

/// What one kind of firmware makes of a card.
#[derive(Debug, Serialize)]
pub struct Verdict {
    pub name: &'static str,
    pub boots: bool,
    /// Why not.
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
}

impl Verdict {
    fn new(name: &'static str, problems: Vec<String>, warnings: Vec<String>) -> Self {
        Self {
            name,
            boots: problems.is_empty(),
            problems,
            warnings,
        }
    }
}

/// Why the file `name` cannot be loaded. Of its contents, only a Landing Pad Image's are judged.
pub fn problem_with(card: &mut Card<impl Read + Seek>, name: &str) -> Option<String> {
    match card.read(name).unwrap_or_default() {
        bytes if bytes.is_empty() => Some(format!("no {name}")),
        bytes if Header::read(&bytes).is_ok() && truncation::check(&bytes).is_err() => {
            Some(format!("{name} is cut short"))
        }
        _ => None,
    }
}

/// U-Boot's verdict, given the card's `extlinux.conf`, and UEFI's.
pub fn verdicts(card: &mut Card<impl Read + Seek>, config: Option<(&str, String)>) -> [Verdict; 2] {
    let for_uefi = uefi_problems(card);
    let (mut problems, mut warnings) = (Vec::new(), Vec::new());
    if let Some((path, config)) = &config {
        let entry = extlinux::entry(config);
        if !entry
            .iter()
            .any(|(key, _)| key == "kernel" || key == "linux")
        {
            problems.push(format!("{path} names no kernel"));
        }
        let folder = path.trim_end_matches("extlinux.conf");
        for (key, value) in entry {
            let file = (value.strip_prefix('/')).map_or(format!("{folder}{value}"), Into::into);
            match &*key {
                "kernel" | "linux" | "initrd" | "fdt" | "devicetree" => {
                    problems.extend(problem_with(card, &file));
                }
                "append" if value.len() > SAFE_APPEND => warnings.push(format!(
                    "the arguments take {} bytes in {path}, and a board's U-Boot may take as few as {SAFE_APPEND}; \
                     it then starts the card's UEFI application, if it was built with UEFI",
                    value.len()
                )),
                _ => {}
            }
        }
    } else if !for_uefi.is_empty() {
        // Without that file, U-Boot starts a UEFI application.
        problems.push(format!("no {}", extlinux::PATHS[0]));
    }
    [
        Verdict::new("U-Boot", problems, warnings),
        Verdict::new("UEFI", for_uefi, Vec::new()),
    ]
}

fn uefi_problems(card: &mut Card<impl Read + Seek>) -> Vec<String> {
    let program = Isa::of_file(&card.read(KERNEL).unwrap_or_default());
    let found = Isa::find(|isa| card.file(isa.uefi.file).is_some());
    let name = program.or(found).unwrap_or(ALL[0]).uefi.file;
    let application = card.read(name).unwrap_or_default();
    let mut problems = Vec::from_iter(problem_with(card, name));
    if !application.is_empty() && !application.starts_with(b"MZ") {
        problems.push(format!(
            "{name} is no UEFI application (`build --uefi` makes one)"
        ));
    } else if uefi::is_alone(&application) {
        problems.extend(problem_with(card, KERNEL));
    }
    problems
}
