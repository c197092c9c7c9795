//! Other cores, time, backtraces and the reboot.

use alloc::boxed::Box;
use core::ffi::c_uint;
use core::iter;
use core::time::Duration;

use super::{Callback, Context, Function, checked, handle, remember};
use crate::base::time::{self, Instant};
use crate::cores::irq::wait;
use crate::cores::smp::{self, JoinHandle};
use crate::cores::thread;
use crate::print;
use crate::report::backtrace::{Backtrace, Frame};
use crate::report::end;
use crate::unwind::{cxx, panic};

/// How often a condition is looked at that changes without an interrupt.
const POLL: Duration = Duration::from_millis(1);

type Job = JoinHandle<Result<(), cxx::Exception>>;

fn after(nanoseconds: u64) -> Instant {
    match nanoseconds {
        u64::MAX => Instant::NEVER,
        _ => Instant::now() + Duration::from_nanos(nanoseconds),
    }
}

export! {
    fn landingpad_core() -> usize {
        smp::current()
    }

    fn landingpad_cores() -> usize {
        smp::count()
    }

    fn landingpad_spawn(
        core: usize,
        function: Function,
        context: Context,
        release: Option<Function>,
    ) -> Option<Box<Job>> {
        let body = Callback::closure(function, context, release);
        handle(smp::spawn(core, || cxx::catch(body)))
    }

    fn landingpad_job_is_finished(job: &Job) -> bool {
        job.is_finished()
    }

    fn landingpad_job_join(job: Box<Job>) -> bool {
        let core = job.core();
        match job.join() {
            Ok(Ok(())) => return true,
            Ok(Err(thrown)) => remember(&format_args!("the function on core {core} threw {thrown}")),
            Err(payload) => {
                let what = panic::message(&*payload).unwrap_or("an exception of Rust's");
                remember(&format_args!("the function on core {core} ended with: {what}"));
            }
        }
        false
    }

    fn landingpad_job_detach(job: Option<Box<Job>>) {
        drop(job);
    }

    fn landingpad_now() -> u64 {
        Instant(0).elapsed().as_nanos() as u64
    }

    fn landingpad_delay(nanoseconds: u64) {
        time::delay(Duration::from_nanos(nanoseconds));
    }

    fn landingpad_sleep(nanoseconds: u64) {
        thread::sleep_until(after(nanoseconds));
    }

    fn landingpad_sleep_until(nanoseconds: u64) {
        thread::sleep_until(Instant(0) + Duration::from_nanos(nanoseconds));
    }

    fn landingpad_priority() -> c_uint {
        thread::priority().into()
    }

    fn landingpad_set_priority(level: c_uint) -> bool {
        checked(thread::set_priority(level.try_into().unwrap_or(u8::MAX))).is_some()
    }

    fn landingpad_wait_until(
        ready: extern "C-unwind" fn(Context) -> bool,
        context: Context,
        nanoseconds: u64,
    ) -> bool {
        let deadline = after(nanoseconds);
        loop {
            let next = deadline.min(Instant::now() + POLL);
            if wait::until(next, &mut || ready(context)) {
                return true;
            } else if next == deadline {
                return false;
            }
        }
    }

    fn landingpad_backtrace(addresses: *mut usize, room: usize) -> usize {
        let callers = iter::successors(Frame::current().caller(), Frame::caller);
        let mut count = 0;
        for frame in callers.take(room) {
            // SAFETY: The caller has room for this many.
            unsafe { addresses.add(count).write(frame.pc()) };
            count += 1;
        }
        count
    }

    fn landingpad_print_backtrace() {
        print!("{}", Backtrace::capture());
    }

    fn landingpad_reboot() -> ! {
        end::reboot()
    }
}
