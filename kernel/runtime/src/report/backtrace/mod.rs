//! Walking the stack: a cursor over frames, and the backtraces that reports print.

mod frame;

use core::fmt;

pub use frame::Frame;
pub(crate) use frame::read_stack;

cfg_select! {
    any(feature = "unwinder-dwarf", feature = "unwinder-libgcc") => {
        mod dwarf;
        use dwarf as unwind_info;
    }
    _ => {
        mod table;
        pub(crate) use table::table;
        use self::table as unwind_info;
    }
}

use crate::base::image;

/// How many frames a backtrace keeps.
const DEPTH: usize = 64;

/// The innermost 64 frames of a stack.
///
/// It prints as addresses relative to the image, which `landingpad run`, `console` and `symbolize`
/// turn into names and lines. It needs no heap.
#[derive(Clone, PartialEq, Eq)]
pub struct Backtrace {
    offsets: [u32; DEPTH],
    /// The number of frames, or one more than `DEPTH` if there are too many.
    count: usize,
}

impl Backtrace {
    /// The frames of the caller, and of its callers.
    #[inline(always)]
    pub fn capture() -> Self {
        Self::from_frame(Frame::current())
    }

    /// Frames that were found in another way, counted from the start of the image.
    #[cfg(any(heap_checks, feature = "std"))]
    pub(crate) fn from_offsets(offsets: impl Iterator<Item = u32>) -> Self {
        let mut trace = Self {
            offsets: [0; DEPTH],
            count: 0,
        };
        for (slot, offset) in trace.offsets.iter_mut().zip(offsets) {
            *slot = offset;
            trace.count += 1;
        }
        trace
    }

    /// One frame, by which the host names the function at `address`.
    pub(crate) fn of_function(address: usize) -> Self {
        let mut offsets = [0; DEPTH];
        offsets[0] = address.wrapping_sub(image::code().start) as u32;
        Self { offsets, count: 1 }
    }

    #[inline(never)]
    pub(crate) fn from_frame(mut frame: Frame) -> Self {
        let mut trace = Self {
            offsets: [0; DEPTH],
            count: 0,
        };
        let code = image::code();
        // A call through a bad pointer leaves a first frame that is no code at all.
        while trace.count <= DEPTH {
            let address = frame.instruction();
            if code.contains(&address) {
                if let Some(slot) = trace.offsets.get_mut(trace.count) {
                    *slot = (address - code.start) as u32;
                }
                trace.count += 1;
            }
            if frame.leave().is_none() {
                break;
            }
        }
        trace
    }
}

impl fmt::Display for Backtrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base = image::code().start as u64;
        writeln!(
            f,
            "backtrace (build {:016x}, loaded at {base:#x}):",
            image::build_id()
        )?;
        for (number, &offset) in self.offsets.iter().take(self.count).enumerate() {
            writeln!(f, "{number:3}: +{:#x}", u64::from(offset))?;
        }
        if self.count > DEPTH {
            f.write_str("     ... and more frames\n")?;
        }
        Ok(())
    }
}
