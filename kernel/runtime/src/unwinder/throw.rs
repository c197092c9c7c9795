//! The two phases of a throw, by precomputed call sites.

use landingpad_unwind::{Action, Registers, Site, Sites};

use super::abi::{Actions, Context, Exception, Reason};
use super::{SITES, base, general, read};
use crate::arch::landing::{authenticate, land, with_callers_registers};
use crate::fatal;

with_callers_registers!(_Unwind_RaiseException(exception: *mut Exception) -> Reason = raise);
with_callers_registers!(_Unwind_Resume(exception: *mut Exception) -> ! = resume);
with_callers_registers!(_Unwind_Resume_or_Rethrow(exception: *mut Exception) -> Reason = rethrow);

/// # Safety
///
/// `frame` must be the thrower's, and it must own `exception`.
unsafe extern "C" fn raise(frame: &mut Registers, exception: *mut Exception) -> Reason {
    let Some(&sites) = SITES.get() else {
        return Reason::FATAL_PHASE1_ERROR;
    };
    // Frames that the exception only passes mean nothing to either phase, so both start past them.
    // With no cleanup on the way, the stack is thus walked once.
    let first = pass(&sites, frame);
    // SAFETY: The caller vouches for the frame and the exception.
    unsafe {
        (*exception).stop = None;
        (*exception).goal = match first.map(|site| site.action) {
            Some(Action::Catch { .. }) => frame.0[Registers::SP],
            _ => match search(&sites, first, &mut frame.clone(), exception) {
                Ok(sp) => sp,
                Err(reason) => return reason,
            },
        };
        clean_up(&sites, first, frame, exception)
    }
}

/// # Safety
///
/// `frame` must be that of a landing pad that was given `exception`.
unsafe extern "C" fn resume(frame: &mut Registers, exception: *mut Exception) -> ! {
    // SAFETY: The caller vouches for the frame and the exception.
    unsafe {
        if let Some(stop) = (*exception).stop {
            general::force(frame, exception, stop, (*exception).goal);
        } else if let Some(&sites) = SITES.get() {
            clean_up(&sites, pass(&sites, frame), frame, exception);
        }
    }
    fatal::abort(format_args!(
        "an exception met a frame that it cannot unwind"
    ))
}

/// # Safety
///
/// `frame` must be that of a handler that has caught `exception`.
unsafe extern "C" fn rethrow(frame: &mut Registers, exception: *mut Exception) -> Reason {
    // SAFETY: The caller vouches for the frame and the exception.
    unsafe {
        match (*exception).stop {
            Some(_) => resume(frame, exception),
            None => raise(frame, exception),
        }
    }
}

/// Moves `frame` outward to the first frame that an exception may not simply pass, and gives what
/// is precomputed for that one.
#[inline(always)]
fn pass(sites: &Sites<'_>, frame: &mut Registers) -> Option<Site> {
    let after_first_instruction = base() + 4;
    loop {
        let site = sites.at(frame.0[Registers::PC].wrapping_sub(after_first_instruction))?;
        if site.action != Action::Pass {
            return Some(site);
        }
        leave(sites, site, frame);
    }
}

#[inline(always)]
fn leave(sites: &Sites<'_>, site: Site, frame: &mut Registers) {
    if sites.step(site.shape, frame, read, authenticate).is_none() {
        corrupt();
    }
}

#[cold]
fn corrupt() -> ! {
    fatal::abort(format_args!("an exception met a corrupt stack"))
}

/// Phase 1: finds the SP of the frame that catches, starting at `frame`, whose site is `site`.
///
/// # Safety
///
/// `frame` must be one of this stack's, and `exception` must be in flight.
#[inline(always)]
unsafe fn search(
    sites: &Sites<'_>,
    mut site: Option<Site>,
    frame: &mut Registers,
    exception: *mut Exception,
) -> Result<u64, Reason> {
    loop {
        let actions = Actions::SEARCH_PHASE;
        // SAFETY: The caller vouches for the frame and the exception.
        let reason = unsafe {
            match site.map(|site| site.action) {
                None => general::visit(frame, actions, exception),
                Some(Action::Pass | Action::Cleanup { .. }) => Reason::CONTINUE_UNWIND,
                Some(Action::Catch { .. }) => Reason::HANDLER_FOUND,
                Some(Action::Match { lsda, .. }) => {
                    stand_in(frame, lsda).ask(sites.cxx_personality(), actions, exception)
                }
            }
        };
        match (reason, site) {
            (Reason::HANDLER_FOUND, _) => return Ok(frame.0[Registers::SP]),
            (Reason::CONTINUE_UNWIND, Some(site)) => leave(sites, site, frame),
            (Reason::CONTINUE_UNWIND, None) => {}
            (Reason::END_OF_STACK, _) => return Err(reason),
            _ => return Err(Reason::FATAL_PHASE1_ERROR),
        }
        site = pass(sites, frame);
    }
}

/// Phase 2: enters the next landing pad, starting at `frame`, whose site is `site`. It returns only
/// if a personality routine contradicts what it said in phase 1.
///
/// # Safety
///
/// `frame` must be one of this stack's, and phase 1 must have found a handler for `exception`.
#[inline(always)]
unsafe fn clean_up(
    sites: &Sites<'_>,
    mut site: Option<Site>,
    frame: &mut Registers,
    exception: *mut Exception,
) -> Reason {
    // SAFETY: The caller vouches for the frame and the exception, and the table for each pad.
    unsafe {
        loop {
            let catches = frame.0[Registers::SP] == (*exception).goal;
            let actions = match catches {
                true => Actions::CLEANUP_PHASE | Actions::HANDLER_FRAME,
                false => Actions::CLEANUP_PHASE,
            };
            let reason = match site.map(|site| site.action) {
                None => general::visit(frame, actions, exception),
                Some(Action::Pass) => Reason::CONTINUE_UNWIND,
                Some(Action::Cleanup { pad } | Action::Catch { pad }) => {
                    let data = [exception.expose_provenance() as u64, 0, 0, 0];
                    land(frame, base() + u64::from(pad), data)
                }
                Some(Action::Match { pad, lsda }) => {
                    let mut context = stand_in(frame, lsda);
                    let reason = context.ask(sites.cxx_personality(), actions, exception);
                    if reason == Reason::INSTALL_CONTEXT {
                        land(context.frame, base() + u64::from(pad), context.data());
                    }
                    reason
                }
            };
            if reason != Reason::CONTINUE_UNWIND || catches {
                return Reason::FATAL_PHASE2_ERROR;
            }
            if let Some(site) = site {
                leave(sites, site, frame);
            }
            site = pass(sites, frame);
        }
    }
}

/// `frame` as a function of one byte, whose `lsda` lists nothing but the call that it is in.
#[inline(always)]
fn stand_in(frame: &mut Registers, lsda: u32) -> Context<'_> {
    Context {
        region_start: frame.0[Registers::PC].wrapping_sub(1),
        lsda: base() + u64::from(lsda),
        interrupted: false,
        frame,
    }
}
