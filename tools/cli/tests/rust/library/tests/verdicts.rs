//! Each way to end. These run only when asked for, since most fail.

use std::hint::black_box;
use std::time::Duration;
use std::{io, thread};

/// Prints 2 MB, which would take a serial line several times a test's limit.
fn flood(last_words: &str) {
    let lines = "a line of the flood\n".repeat(1000);
    (0..100).for_each(|_| print!("{lines}"));
    println!("{last_words}");
}

#[test]
fn a_pass() {
    println!("said by the first");
    flood("said by the first");
}

#[test]
fn b_failed_assert() {
    println!("said before the flood");
    flood("said after the flood");
    print!("an unfinished line");
    assert_eq!(library::half(4), 3);
}

#[test]
#[should_panic(expected = "even")]
fn c_wrong_panic() {
    library::half(1);
}

#[test]
fn d_data_abort() {
    flood("said before the fault");
    unsafe { std::ptr::without_provenance::<u8>(8).read_volatile() };
}

#[test]
fn e_stack_overflow() {
    fn deep(level: u64) -> u64 {
        if black_box(true) { deep(level + 1) + black_box([level; 64])[3] } else { 0 }
    }
    deep(0);
}

#[test]
fn f_endless() {
    let _sleepers = [(); 12].map(|()| thread::spawn(|| thread::sleep(Duration::from_secs(999))));
    flood("said before the loop");
    while black_box(true) {}
}

#[test]
fn g_error() -> Result<(), &'static str> {
    Err("returned on purpose")
}

#[test]
fn h_early_exit() {
    std::process::exit(0);
}

#[test]
#[ignore = "takes a day"]
fn i_ignored() {}

#[test]
fn j_last_pass() {
    println!("the input is {:?}", io::read_to_string(io::stdin()).unwrap());
    if std::env::var_os("LOUD").is_some() {
        for stream in ["first", "second"] {
            eprint!("the {stream} error");
            print!("{}", "the output\n".repeat(500));
        }
    }
}

#[test]
#[should_panic]
fn k_deadlock() {
    let _sleepers = [(); 9].map(|()| thread::spawn(thread::park));
    // The others are to be blocked first.
    thread::sleep(Duration::from_millis(200));
    thread::park();
}
