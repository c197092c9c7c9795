//! Reports of damaged memory, in a build with heap checks: a misused block, and a smashed stack.

use core::fmt::{self, Display, Formatter, from_fn};
use core::iter;
use core::ops::Range;

use landingpad_heap::checks::{Fault, Misuse, Place};

use super::backtrace::{Backtrace, Frame};
use super::end::{self, say};
use crate::arch::cpu;
use crate::arch::frame::{self, CALL_LENGTH};
use crate::base::upcalls::upcall;
use crate::base::{image, per_core};

upcall! {
    extern "Rust" fn landingpad_on_misuse(misuse: &Misuse) -> ! {
        report(misuse)
    }
}

fn report(misuse: &Misuse) -> ! {
    let Misuse { address, size, .. } = misuse;
    let block = format_args!("the block of {size} bytes at {address:#x}");
    let text = from_fn(|f| {
        match misuse.fault {
            Fault::DoubleFree => writeln!(f, "a double free of {block}"),
            Fault::Foreign => writeln!(
                f,
                "{address:#x} is no block of the heap, or the bytes in front of it have been overwritten"
            ),
            Fault::Overrun(at) => writeln!(f, "overrun of {block}: byte {at} was written"),
            Fault::WriteAfterFree(at) => {
                writeln!(f, "write after free to {block}: byte {at} was written")
            }
        }?;
        write_history(f, &misuse.allocated, &misuse.freed)
    });
    end::abort(format_args!("{text}"))
}

/// Writes where a block was allocated and freed, and then the heading of the report's own backtrace.
#[inline(always)]
fn write_history(f: &mut Formatter<'_>, allocated: &Place, freed: &Place) -> fmt::Result {
    for (what, place) in [("allocated", allocated), ("freed", freed)] {
        if place[0] != 0 {
            let offsets = place.iter().copied().take_while(|&offset| offset != 0);
            let backtrace = Backtrace::from_offsets(offsets);
            write!(f, "it was {what} here:\n{backtrace}")?;
        }
    }
    f.write_str("this was noticed here:")
}

/// For the address sanitizer: calls `report` with the block that is nearest to `address` and with its
/// history, unless the heap has no block.
#[unsafe(no_mangle)]
fn landingpad_with_block(address: usize, report: &dyn Fn(Range<usize>, &dyn Display)) {
    if let Some(block) = crate::memory::checks::nearest(address) {
        let history = from_fn(|f| write_history(f, &block.allocated, &block.freed));
        report(block.address..block.address + block.size, &history);
    }
}

/// If the walk from `frame` stops short of the stack's top, prints the calls that lie beyond.
pub fn search_stack(frame: Frame) {
    /// Past this, the backtrace has shown enough.
    const FRAMES: usize = 64;
    /// The outermost frames are smaller than this.
    const NEAR_THE_TOP: usize = 128;

    let (stack, code) = (per_core::this().anchor.stack.get(), image::code());
    let walk = iter::successors(Some(frame), Frame::caller).take(FRAMES + 1);
    let Some((0..FRAMES, last)) = walk.enumerate().last() else {
        return;
    };
    if !(stack.bottom..stack.top - NEAR_THE_TOP).contains(&last.sp()) {
        return;
    }
    let words = (last.sp().next_multiple_of(8)..stack.top).step_by(8);
    let mut calls = words
        // SAFETY: The word is aligned, and on the stack.
        .map(|at| frame::without_signature(unsafe { cpu::peek(at) } as u64, 0))
        .map(|address| address.wrapping_sub(CALL_LENGTH) as usize)
        .filter(|&call| code.contains(&call) && frame::is_call(call))
        .map(|call| (call - code.start) as u32)
        .peekable();
    if calls.peek().is_some() {
        say(format_args!(
            "the stack is damaged from there on; it holds these calls, of which some may be over:\n{}",
            Backtrace::from_offsets(calls)
        ));
    }
}
