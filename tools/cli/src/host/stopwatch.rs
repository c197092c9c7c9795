//! Time that counts against a program's limit.

use std::time::{Duration, Instant};

/// The most that counts between two looks. Those who wait look every few milliseconds.
const LONGEST_STEP: Duration = Duration::from_millis(250);

/// Stands still while this command does: under Ctrl-Z, behind a pager, or on a host that stalls. The
/// program's answer may have been waiting all that time.
pub struct Stopwatch {
    looked: Instant,
    counted: Duration,
}

impl Stopwatch {
    /// One that starts now.
    pub fn start() -> Self {
        Self {
            looked: Instant::now(),
            counted: Duration::ZERO,
        }
    }

    /// The time that it has counted.
    pub fn elapsed(&mut self) -> Duration {
        self.look_at(Instant::now())
    }

    fn look_at(&mut self, now: Instant) -> Duration {
        self.counted += (now - self.looked).min(LONGEST_STEP);
        self.looked = now;
        self.counted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_counts_as_one_step() {
        let mut watch = Stopwatch::start();
        let start = watch.looked;
        let counted = [10, 30, 60_000, 60_005].map(|now| {
            watch
                .look_at(start + Duration::from_millis(now))
                .as_millis()
        });
        assert_eq!(counted, [10, 30, 280, 285]);
    }
}
