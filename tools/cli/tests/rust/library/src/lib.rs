//! A library that knows nothing of Landing Pad.
//!
//! ```
//! assert_eq!(library::half(8), 4);
//! ```
//!
//! ```should_panic
//! library::half(7);
//! ```
//!
//! ```no_run
//! loop {}
//! ```
//!
//! ```compile_fail
//! library::half("eight");
//! ```

#![no_std]
#![forbid(unstable_features)]
#![deny(warnings)]

#[cfg(feature = "failures")]
mod failures;

pub fn half(number: u32) -> u32 {
    assert!(number % 2 == 0, "{number} is odd");
    number / 2
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::collections::HashMap;
    use std::sync::{Mutex, mpsc};
    use std::time::{Duration, Instant};
    use std::{env, fs, net, panic, println, process, thread};

    #[test]
    fn has_threads_maps_and_time() {
        let (started, (sender, receiver)) = (Instant::now(), mpsc::channel());
        for number in 0..100 {
            let sender = sender.clone();
            thread::spawn(move || sender.send((number, super::half(number * 2))));
        }
        let halves: HashMap<_, _> = receiver.iter().take(100).collect();
        assert_eq!(halves[&99], 99);
        thread::sleep(Duration::from_millis(20));
        assert!(started.elapsed() >= Duration::from_millis(20));
    }

    #[test]
    fn a_panic_poisons_and_ends() {
        let mutex = Mutex::new(());
        let outcome = panic::catch_unwind(|| {
            let _guard = mutex.lock();
            super::half(3)
        });
        assert!(outcome.is_err() && mutex.is_poisoned() && !thread::panicking());
    }

    #[test]
    fn has_no_operating_system() {
        println!("the greeting is {:?}", env::var("GREETING"));
        assert!(cfg!(unix));
        fs::write("new", fs::read("Cargo.toml").unwrap()).unwrap();
        assert!(process::Command::new("true").status().is_err());
        assert!(net::TcpListener::bind("127.0.0.1:0").is_err());
    }

    #[test]
    #[should_panic(expected = "7 is odd")]
    fn odd() {
        super::half(7);
    }
}
