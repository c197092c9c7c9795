//! The check of an access, and the report of a bad one.

use core::fmt::{Arguments, Display};
use core::ptr;

use super::runtime::{self, landingpad_abort};
use super::{shadow, statics};
use crate::portable::frame;
use crate::portable::shadow::{
    ALLOCA, BY_PROGRAM, FRAME_END, FRAME_MIDDLE, FRAME_START, FREED, GRANULE, HEAP, OUT_OF_SCOPE,
    STATIC,
};
use crate::portable::text::{Bytes, Lossy, position};

/// The first word of a frame. The second is the address of its description.
const FRAME_MAGIC: usize = 0x41b5_8ab3;

#[derive(Clone, Copy)]
pub enum Access {
    Read,
    Write,
}

/// Reports the access if it is a bad one.
#[inline]
pub fn check(access: Access, start: usize, len: usize) {
    let range = start..start.saturating_add(len);
    let is_bad = len > isize::MAX as usize || shadow::first_poisoned(&range).is_some();
    // The heap's own calls of `memset` and its kin are checked like any others.
    if is_bad && !runtime::landingpad_is_in_heap() {
        report(access, start, len);
    }
}

pub fn fail(kind: &str, what: Arguments<'_>) -> ! {
    landingpad_abort(format_args!("address sanitizer: {kind}: {what}"))
}

#[cold]
#[inline(never)]
pub fn report(access: Access, start: usize, len: usize) -> ! {
    let verb = match access {
        Access::Read => "read",
        Access::Write => "write",
    };
    if len > isize::MAX as usize {
        let len = len as isize;
        fail(
            "negative-size-param",
            format_args!("a {verb} of {len} bytes at {start:#x}"),
        );
    }
    let access = format_args!("a {verb} of {} at {start:#x}", Bytes(len));
    let bad = shadow::first_poisoned(&(start..start.saturating_add(len))).unwrap_or(start);
    // A granule that is partly allowed does not say why, and the next one does.
    let poison = match shadow::get(bad) {
        1..8 => shadow::get(bad + GRANULE),
        poison => poison,
    };
    // These are the names that the same mistakes have on Linux.
    let kind = match poison {
        HEAP => "heap-buffer-overflow",
        FREED => "heap-use-after-free",
        FRAME_START => "stack-buffer-underflow",
        FRAME_MIDDLE | FRAME_END => "stack-buffer-overflow",
        OUT_OF_SCOPE => "stack-use-after-scope",
        ALLOCA => "dynamic-stack-buffer-overflow",
        STATIC => "global-buffer-overflow",
        BY_PROGRAM => "use-after-poison",
        _ => "bad access",
    };
    let fail_in = |object: &dyn Display, bytes| {
        fail(
            kind,
            format_args!("{access}\n{}", position(bad, object, bytes)),
        )
    };
    match poison {
        HEAP | FREED => {
            runtime::landingpad_with_block(bad, &|block, history| {
                if poison == HEAP
                    || (block.start..block.end.next_multiple_of(GRANULE)).contains(&bad)
                {
                    let position = position(bad, "the block", block);
                    fail(kind, format_args!("{access}\n{position}\n{history}"));
                }
            });
            fail(
                kind,
                format_args!("{access}\nits block was freed too long ago to say where"),
            );
        }
        FRAME_START | FRAME_MIDDLE | FRAME_END | OUT_OF_SCOPE => {
            if let Some((frame, variable)) = variable_near(bad) {
                let bytes = frame + variable.bytes.start..frame + variable.bytes.end;
                fail_in(
                    &format_args!("the variable `{}`", Lossy(variable.name)),
                    bytes,
                );
            }
        }
        STATIC => {
            if let Some((name, bytes)) = statics::nearest(bad) {
                fail_in(&format_args!("the static `{}`", Lossy(name)), bytes);
            }
        }
        _ => {}
    }
    fail(kind, access)
}

/// The start of the frame that holds `address`, and its nearest variable.
fn variable_near(address: usize) -> Option<(usize, frame::Variable<'static>)> {
    let is_start = |at: &usize| shadow::get(*at) == FRAME_START;
    let below = (0..=address / GRANULE).rev().map(|it| it * GRANULE);
    // A throw may have cleared the frame's start, and there may be no shadow below the stack.
    let stack = runtime::landingpad_stack_top(address);
    let start = below
        .take_while(|&at| runtime::landingpad_stack_top(at) == stack)
        .skip_while(|at| !is_start(at))
        .take_while(is_start)
        .last()?;
    // SAFETY: A compiler has poisoned these words, so they are on a stack.
    let [magic, description] = unsafe { ptr::with_exposed_provenance::<[usize; 2]>(start).read() };
    (magic == FRAME_MAGIC && runtime::image().contains(&description)).then_some(())?;
    // SAFETY: It is a string of the image's.
    let description =
        unsafe { runtime::string(ptr::with_exposed_provenance(description), usize::MAX) };
    Some((start, frame::nearest(description, address - start)?))
}
