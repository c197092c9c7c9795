//! A command that a test watches and interrupts while it runs.

use std::fs;
use std::process::{Child, Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use crate::support::Ran;

/// Waits until `poll` gives something. Only a hang takes as long as it allows.
pub fn eventually<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + Duration::from_secs(300);
    loop {
        match poll() {
            None if Instant::now() < deadline => thread::sleep(Duration::from_millis(10)),
            outcome => return outcome,
        }
    }
}

/// Lets a guest go the few instructions from its last words to its loop. The pause is in steps, so
/// that a stall of the whole host uses up only one of them.
pub fn settle() {
    (0..30).for_each(|_| thread::sleep(Duration::from_millis(10)));
}

/// Runs `attempt` with `seconds` as its timeout, and once more with ten times as many if the guest
/// had not got as far as to show `words`.
pub fn once_there(seconds: u32, words: &str, attempt: impl Fn(&str) -> Ran) -> Ran {
    let ran = attempt(&seconds.to_string());
    match ran.stdout.contains(words) || ran.stderr.contains(words) {
        true => ran,
        false => attempt(&(10 * seconds).to_string()),
    }
}

/// It is killed when this is dropped.
pub struct Job {
    child: Child,
    output: [NamedTempFile; 2],
}

impl Job {
    pub fn start(command: &mut Command) -> Self {
        let output = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let [stdout, stderr] = output.each_ref().map(|file| file.reopen().unwrap());
        let child = command.stdout(stdout).stderr(stderr).spawn().unwrap();
        Self { child, output }
    }

    fn so_far(&mut self) -> (Option<ExitStatus>, Ran) {
        let ended = self.child.try_wait().unwrap();
        let read = |file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        let [stdout, stderr] = self.output.each_ref().map(read);
        let status = ended.and_then(|status| status.code());
        let ran = Ran {
            status,
            stdout,
            stderr,
        };
        (ended, ran)
    }

    /// Waits until it has written `text`, to either stream.
    #[track_caller]
    pub fn until(&mut self, text: &str) -> Ran {
        self.until_any(&[text])
    }

    /// Waits until it has written one of `texts`.
    #[track_caller]
    pub fn until_any(&mut self, texts: &[&str]) -> Ran {
        let holds = |output: &String| texts.iter().any(|text| output.contains(text));
        let said = |ran: &Ran| holds(&ran.stdout) || holds(&ran.stderr);
        eventually(|| Some(self.so_far()).filter(|(ended, ran)| ended.is_some() || said(ran)));
        let (_, ran) = self.so_far();
        assert!(said(&ran), "{texts:?} never came: {ran:?}");
        ran
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits for its end.
    pub fn finish(mut self) -> Ran {
        eventually(|| self.has_ended().then_some(()));
        self.so_far().1
    }

    /// Sends `signal`, and returns all that it has written by its end.
    pub fn interrupt(mut self, signal: Signal) -> Ran {
        if !self.has_ended() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
        self.finish()
    }

    /// Sends `signal`, and waits for its end.
    pub fn stop(mut self, signal: Signal) -> ExitStatus {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        eventually(|| self.so_far().0).expect("it ignores the signal")
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
