//! Ends a test that overstays on a board, in case the host does not.
//!
//! A timer interrupt would not reach a loop that masks interrupts, and a Raspberry Pi's hardware
//! watchdog counts to only 16 seconds. So a spare core keeps the time.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use core::time::Duration;

use landingpad_wire::harness::Report;

use crate::base::platform;
use crate::base::time::Instant;
use crate::base::upcalls::MONITOR_JOIN;
use crate::cores::smp;
use crate::report::console;
use crate::report::end;

/// How much longer a test gets if the host can break in, and so can tell where it hangs.
const FOR_THE_HOST: Duration = Duration::from_secs(15);

static DEADLINE: AtomicU64 = AtomicU64::new(u64::MAX);

/// Starts watching, if the serial loader is there to come back to, and a second core too.
pub fn start() {
    if platform::get().from_loader {
        smp::watch_when_idle(check);
    }
}

/// Resets the board `limit` from now, unless this is called again first.
pub fn allow(limit: Duration) {
    let grace = MONITOR_JOIN.get().map_or(Duration::ZERO, |_| FOR_THE_HOST);
    DEADLINE.store((Instant::now() + limit + grace).0, Relaxed);
}

fn check() {
    if Instant::now().0 > DEADLINE.load(Relaxed) {
        end::take_over();
        console::direct_event(format_args!("{}", Report::TimedOut));
        end::halt(end::TIMED_OUT);
    }
}
