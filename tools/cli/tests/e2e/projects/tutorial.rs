//! Follows `docs/guide/tutorial.md`, block by block.
//!
//! A `rust` block is a file, which its first line names. An `sh` block is run. A `text` block is
//! what the commands before it print, line for line, except where it says `...`. At the end, the card
//! that it made is booted.

use std::fs;
use std::path::PathBuf;

use crate::boot::power_on::boot_card;
use crate::support::picture::Picture;
use crate::support::project::Home;
use crate::support::{assert_in_order, root, run};

/// `text`, without the addresses, build ids and times, which differ from run to run.
fn steady(text: &str) -> String {
    let words = text.split_inclusive([' ', '\n', ',', ')']).map(|piece| {
        let word = piece.trim_end_matches([' ', '\n', ',', ')']);
        let digits = word.trim_start_matches("0x");
        let is_address = digits.len() >= 8 && u64::from_str_radix(digits, 16).is_ok();
        let is_time = (word.strip_suffix('s')).is_some_and(|number| number.parse::<f32>().is_ok());
        &piece[if is_address || is_time { word.len() } else { 0 }..]
    });
    words.collect()
}

#[track_caller]
fn assert_shows(printed: &str, shown: &str) {
    let runs: Vec<_> = (steady(shown).split_terminator("...\n"))
        .map(|lines| format!("\n{lines}"))
        .collect();
    let runs: Vec<_> = runs.iter().map(String::as_str).collect();
    assert_in_order(&format!("\n{}", steady(printed)), &runs);
}

#[test]
fn the_tutorial_works_as_written() {
    let tutorial = fs::read_to_string(root().join("docs/guide/tutorial.md")).unwrap();
    let home = Home::new();
    let mut folder = home.folder.path().to_owned();
    let (mut printed, mut succeeded, mut commands) = (String::new(), true, 0);
    for block in tutorial.split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        match language {
            "rust" => {
                let path = folder.join(body.lines().next().unwrap().strip_prefix("// ").unwrap());
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, body).unwrap();
            }
            "sh" => {
                let script = format!("exec 3>&2 2>&1; trap 'pwd >&3' EXIT\n{body}");
                let ran = run(home.command("sh -ec").arg(script).current_dir(&folder));
                folder = PathBuf::from(ran.stderr.trim_end());
                (printed, succeeded) = (ran.stdout, ran.status == Some(0));
                assert_eq!(succeeded, !body.contains("# fails"), "{body}\n{printed}");
                commands += 1;
            }
            "text" => assert_shows(&printed, body),
            _ => panic!("a block of {language:?} would go untested"),
        }
    }
    assert!(succeeded && commands >= 5);
    assert_eq!(
        Picture::read(&folder.join("screen.png")).text(),
        "[1, 2, 3] on Raspberry Pi 3 Model B\n[The program has ended with status 0]"
    );
    let ran = boot_card(&folder.join("card.img"));
    assert_eq!(ran.exits(0).stdout, "[1, 2, 3] on Raspberry Pi 4 Model B\n");
}
