//! `--shuffle`. A seed gives the order that it gives on a host, so a failure can be taken there and back.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::catalogue::Test;

/// Shuffles `tests`, which are in the order of their names.
pub fn shuffle(tests: &mut [&Test], seed: u64) {
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    // To libtest, a name is the third variant of one enum, and its padding the first of another.
    let names: Vec<_> = tests
        .iter()
        .map(|test| (2_isize, &test.name, 0_isize))
        .collect();
    let (salt, mut state) = (hasher.hash_one(names), seed);
    for place in 0..tests.len() {
        state = hasher.hash_one((state, salt));
        tests.swap(
            place,
            place + (state % (tests.len() - place) as u64) as usize,
        );
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_seed_gives_libtests_order() {
        let order = |flags: &[&str]| {
            let mut ours = Command::new(std::env::current_exe().unwrap());
            ours.args([
                "libtest::driver::",
                "--test-threads=1",
                "-Zunstable-options",
            ]);
            let output = ours.args(flags).env("RUSTC_BOOTSTRAP", "1").output();
            let output = String::from_utf8(output.unwrap().stdout).unwrap();
            let name = |line: &str| Some(line.strip_prefix("test ")?.split_once(" ...")?.0.into());
            output.lines().filter_map(name).collect::<Vec<String>>()
        };
        let test = |name| Test {
            name,
            ..Test::default()
        };
        let tests: Vec<_> = order(&[]).into_iter().map(test).collect();
        assert!(tests.len() > 4);
        for seed in [1, u64::MAX] {
            let mut tests: Vec<_> = tests.iter().collect();
            shuffle(&mut tests, seed);
            let names: Vec<_> = tests.iter().map(|test| test.name.clone()).collect();
            assert_eq!(names, order(&["--shuffle-seed", &seed.to_string()]));
        }
    }
}
