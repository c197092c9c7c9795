//! A bare-metal program. Try `cargo run` and `cargo test`.

#![no_std]
#![no_main]

use landingpad::{panic, platform, println};

fn share(cakes: u32, people: u32) -> u32 {
    assert!(people > 0, "nobody to share with");
    cakes / people
}

#[landingpad::main]
fn main() {
    println!("Hello from {}!", platform::model().unwrap_or("a board"));
    for people in [0, 3] {
        match panic::catch_unwind(|| share(12, people)) {
            Ok(each) => println!("{people} people get {each} cakes each"),
            Err(_) => println!("caught that panic, and going on"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[landingpad::test]
    fn shares_evenly() {
        assert_eq!(share(12, 4), 3);
    }

    #[landingpad::test]
    #[should_panic(expected = "nobody")]
    fn needs_people() {
        share(12, 0);
    }
}
