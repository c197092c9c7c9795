//! CPU faults, and what a program does when it fails.
//!
//! A fault prints a report and ends the run with status 134, unless a [trap handler](set_trap_handler)
//! lets the code go on. It is no exception, and cannot be caught.
//!
//! After any failure, [`set_hook`] can make outputs safe, [`set_report_hook`] can save the report, and
//! [`set_ending`] says what becomes of the machine.

use core::mem::MaybeUninit;
use core::ptr::NonNull;

pub use landingpad_platform::TrapKind;

use super::backtrace::Frame;
use super::end::{self, say};
pub use super::failure::{Cause, Ending, Failure, set_ending, set_hook, set_report_hook};
pub use crate::arch::TrapRegisters as Registers;
use crate::arch::frame::Columns;
use crate::arch::trap::{self, Trap};
use crate::arch::{self, TREE_REGISTER, mmu};
use crate::base::cell::Hook;
use crate::base::upcalls::upcall;
use crate::base::{per_core, platform};
use crate::memory::stack;

// SAFETY: The type is a function pointer.
static HANDLER: Hook<fn(&mut Registers) -> bool> = unsafe { Hook::new() };

/// Sets the function that is asked first when a core traps. If it returns true, the code goes on with
/// the registers as it has left them. Otherwise the trap is reported as a fault.
///
/// After a system call, `pc` is past the instruction. After any other trap the instruction is tried
/// again, unless the handler sets `pc` to `next`. With the C library, `svc #0` is Linux's call and never
/// comes here. On RISC-V the firmware takes every `ecall` but those from user mode.
///
/// It runs on the core that trapped, with interrupts masked, on a stack of 32 KiB. A trap in it is a
/// fault, and an exception that leaves it is uncaught.
///
/// # Safety
///
/// The code must be able to go on with the registers that the handler leaves.
pub unsafe fn set_trap_handler(handler: Option<fn(&mut Registers) -> bool>) {
    HANDLER.set(handler);
    arch::make_resumable();
}

upcall! {
    extern "C-unwind" fn landingpad_on_resumable(
        columns: &Columns,
        vector: usize,
        registers: &mut MaybeUninit<Registers>
    ) {
        let (trap, core) = (Trap::read(columns, vector), per_core::this());
        let as_taken = trap.snapshot();
        if trap.can_resume() && !end::in_progress() && !core.is_trapped.replace(true) {
            // The report of a fault in the handler starts at the top, and must find its frames whole.
            let stack = core.anchor.fault_stack.get();
            let middle = stack.bottom + stack.size() / 2;
            // SAFETY: The vector and this function use far less than the upper half.
            if unsafe { trap::call_on(registers.write(as_taken), handle, middle) } {
                return core.is_trapped.set(false);
            }
        }
        core.fault.set(Some(NonNull::from(&as_taken)));
        report(&trap)
    }
}

extern "C-unwind" fn handle(registers: &mut Registers) -> bool {
    HANDLER.get().is_some_and(|handler| handler(registers))
}

upcall! {
    extern "C-unwind" fn landingpad_on_trap(columns: &Columns, vector: usize) -> ! {
        report(&Trap::read(columns, vector))
    }
}

#[inline(never)]
fn report(trap: &Trap<'_>) -> ! {
    let first = end::begin();
    let place = if first {
        ""
    } else {
        " inside the fault handler"
    };
    say(format_args!("\nfault{place}: "));
    end::say_core();
    say_cause(trap);
    say(format_args!("{}", trap.registers()));
    if first {
        end::conclude(Frame::interrupted(trap.columns.clone()));
    }
    if !mmu::is_on() && platform::try_get().is_none() {
        end::cannot_boot(format_args!(
            "no device tree could be read at the address in {}",
            TREE_REGISTER
        ));
    }
    end::halt(end::ABORTED)
}

fn say_cause(trap: &Trap<'_>) {
    let Some(address) = trap.address() else {
        return say(format_args!("{}", trap.cause()));
    };
    let (anchor, sp) = (
        &per_core::this().anchor,
        trap.columns.0[Columns::SP] as usize,
    );
    let overflows = |stack| trap.is_data_access() && stack::is_overflow(stack, sp, address);
    // A hook or the trap handler may overflow the stack on which faults are reported.
    let stack = match !overflows(anchor.stack.get()) {
        true => anchor.fault_stack.get(),
        false => anchor.stack.get(),
    };
    if overflows(stack) {
        let size = stack.size() as u64 >> 10;
        say(format_args!("stack overflow (the stack has {size} KiB): "));
    } else if address < 4096 {
        say(format_args!("null pointer: "));
    }
    say(format_args!("{}, at {:#x}", trap.cause(), address as u64));
}
