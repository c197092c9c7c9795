//! Outputs beside the console, traps, and what follows a failure.

use core::ffi::c_int;

use super::Context;
use crate::base::cell::Hook;
use crate::io::console;
use crate::report::fault::{self, Cause, Ending, Registers};

#[repr(C)]
struct Failure<'a> {
    cause: Cause,
    status: c_int,
    registers: Option<&'a Registers>,
    report: *const u8,
    size: usize,
}

type ReportHook = extern "C-unwind" fn(&Failure<'_>);
type TrapHandler = extern "C-unwind" fn(&mut Registers) -> bool;

export! {
    fn landingpad_add_output(write: extern "C-unwind" fn(Context, *const u8, usize), context: Context) {
        console::add_output(move |bytes| write(context, bytes.as_ptr(), bytes.len()));
    }

    fn landingpad_leave_screen() {
        console::leave_screen();
    }

    fn landingpad_set_fault_hook(hook: Option<extern "C-unwind" fn()>) {
        // SAFETY: The type is a function pointer.
        static HOOK: Hook<extern "C-unwind" fn()> = unsafe { Hook::new() };
        HOOK.set(hook);
        fault::set_hook(hook.and(Some(|| HOOK.get().map_or((), |hook| hook()))));
    }

    fn landingpad_set_report_hook(hook: Option<ReportHook>) {
        // SAFETY: The type is a function pointer.
        static HOOK: Hook<ReportHook> = unsafe { Hook::new() };
        HOOK.set(hook);
        fault::set_report_hook(hook.and(Some(|failure| {
            let failure = Failure {
                cause: failure.cause,
                status: failure.status.into(),
                registers: failure.registers,
                report: failure.report.as_ptr(),
                size: failure.report.len(),
            };
            HOOK.get().map_or((), |hook| hook(&failure))
        })));
    }

    fn landingpad_set_ending(ending: Ending) {
        fault::set_ending(ending);
    }

    fn landingpad_set_trap_handler(handler: Option<TrapHandler>) {
        // SAFETY: The type is a function pointer.
        static HANDLER: Hook<TrapHandler> = unsafe { Hook::new() };
        HANDLER.set(handler);
        let ask = |registers: &mut Registers| HANDLER.get().is_some_and(|it| it(registers));
        // SAFETY: C answers for the registers that it leaves.
        unsafe { fault::set_trap_handler(Some(ask)) };
    }
}
