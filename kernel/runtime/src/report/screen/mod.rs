//! The console on the screen. Only a link that asks for `__landingpad_screen` has it.
//!
//! It starts as the first constructor, and follows the console's transcript. After a failure it starts
//! afresh on memory that it has kept for that, since the failure may have come in the middle of
//! painting, or the program may have drawn over the text.

mod device;

use alloc::vec::Vec;
use core::fmt::{self, Write};
use core::hint::black_box;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use device::{Canvas, Source};
use landingpad_platform::Region;
use landingpad_screen::{Layout, Painter, Terminal};

use super::console::mirror::{self, Request, TRANSCRIPT};
use super::failure;
use crate::base::cell::BootCell;
use crate::base::image::Routine;
use crate::base::mask::is_masked;
use crate::base::sync::Mutex;
use crate::base::upcalls::SCREEN_MAPPED;
use crate::memory::{dma, heap};

/// The painter's budget for a step with interrupts masked, and for one after which it sees whether
/// the program has taken the screen.
const STEP: usize = 5;
const STRETCH: usize = 256;

/// The first constructor. The linker script does not keep it, so only `--undefined` does.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".landingpad_screen")]
static __landingpad_screen: Routine = start;

/// The screen while the program runs, and after it has failed.
static SCREENS: [Mutex<Option<Screen>>; 2] = [const { Mutex::new(None) }; 2];
static HAS_FAILED: AtomicBool = AtomicBool::new(false);
/// Set once the program has the screen to itself.
static IS_LEFT: AtomicBool = AtomicBool::new(false);
/// What the second screen is made from.
static RESERVE: Mutex<Option<(Source, &'static mut [u8])>> = Mutex::new(None);
/// The framebuffer as the boot found it.
static FIRST: BootCell<Canvas> = BootCell::new();

struct Screen {
    canvas: Canvas,
    text: Terminal<'static>,
    painter: Painter<'static>,
    /// How much of the transcript the text holds.
    position: usize,
}

extern "C-unwind" fn start() {
    set_up();
}

/// A machine with no screen that can be used goes on without.
fn set_up() -> Option<()> {
    let (source, canvas) = Source::find()?;
    let layout = Layout::of(canvas.framebuffer.mode.size)?;
    // The program's allocator may not be ready.
    let mut memory = Vec::try_with_capacity_in(4 * layout.cells(), heap::Own).ok()?;
    memory.resize(4 * layout.cells(), 0);
    let (first, second) = memory.leak().split_at_mut(2 * layout.cells());
    // Scrolling repaints most of the text, so it is done for several lines at once.
    *SCREENS[0].lock() = Screen::new(canvas, first, layout.rows / 8);
    *RESERVE.lock() = Some((source, second));
    // SAFETY: No code of the program's has run, so neither has another core or a handler.
    unsafe { FIRST.set(canvas) };
    SCREEN_MAPPED.set(black_box(Some(on_mapping)));
    mirror::SCREEN.set(black_box(Some(show)));
    mirror::start();
    failure::tell_screen(black_box(conclude));
    Some(())
}

/// Stops showing the console on the screen, so that the program can draw there. The report of a
/// failure still appears. Without `--screen` it does nothing.
///
/// Mapping the framebuffer does this too, and so does `landingpad-pi`'s `screen`.
pub fn leave() {
    IS_LEFT.store(true, Relaxed);
    if mirror::SCREEN.get().is_some() && !is_masked() {
        // Another thread may be painting.
        drop(SCREENS[0].lock());
    }
}

fn on_mapping(range: Region) -> Option<u64> {
    let Canvas { framebuffer, start } = *FIRST.get()?;
    framebuffer.memory.overlaps(range).then(leave)?;
    let offset = range.base.checked_sub(framebuffer.memory.base)?;
    (range.end() <= framebuffer.memory.end()).then_some(start as u64 + offset)
}

/// Runs `work` on the screen that is in use, unless another caller is doing so.
fn with_screen(work: impl FnOnce(&mut Screen) -> bool) -> bool {
    let screen = SCREENS[usize::from(HAS_FAILED.load(Relaxed))].try_lock();
    is_left() || screen.is_some_and(|mut screen| screen.as_mut().is_none_or(work))
}

fn is_left() -> bool {
    IS_LEFT.load(Relaxed) && !HAS_FAILED.load(Relaxed)
}

fn show(request: Request) -> bool {
    with_screen(|screen| match request {
        Request::Step => screen.step(),
        _ => screen.catch_up(),
    })
}

/// Shows how the run ends, once no other thread or handler runs. After a failure that is its report,
/// from the first line, and with `is_last` a line with the status follows.
fn conclude(status: u8, is_last: bool) {
    let reserve = RESERVE.try_lock().filter(|_| status != 0);
    if let Some((mut source, memory)) = reserve.and_then(|mut it| it.take()) {
        let canvas = match IS_LEFT.load(Relaxed) {
            true => source.open(),
            false => FIRST.get().copied(),
        };
        let mut screen = canvas.and_then(|canvas| Screen::new(canvas, memory, 1));
        if let Some(screen) = &mut screen {
            screen.read(mirror::report_start(status));
            screen.text.pin();
        }
        *SCREENS[1].lock() = screen;
        HAS_FAILED.store(true, Relaxed);
    }
    with_screen(|screen| {
        if is_last {
            screen.read(TRANSCRIPT.end());
            screen.text.end_line();
            let _ = write!(screen, "[The program has ended with status {status}]");
        }
        screen.catch_up()
    });
}

impl Screen {
    /// Clears the canvas. `memory` must have two bytes for each cell.
    fn new(mut canvas: Canvas, memory: &'static mut [u8], leap: usize) -> Option<Self> {
        let layout = Layout::of(canvas.framebuffer.mode.size)?;
        let (text, shown) = (memory.get_mut(..2 * layout.cells())?).split_at_mut(layout.cells());
        canvas.clear();
        Some(Self {
            canvas,
            text: Terminal::new(text, layout.columns, leap),
            painter: Painter::new(layout, shown),
            position: 0,
        })
    }

    /// Adds the transcript to the text, up to `end`.
    fn read(&mut self, end: usize) {
        while self.position < end {
            let mut buffer = [0; 32];
            let room = buffer.len().min(end - self.position);
            for &mut byte in TRANSCRIPT.read(&mut self.position, &mut buffer[..room]) {
                self.text.push(byte);
            }
        }
    }

    fn paint(&mut self, budget: usize) -> bool {
        let is_done = self.painter.paint(&mut self.text, &mut self.canvas, budget);
        if is_done {
            // Stores to the framebuffer may otherwise wait to be merged with later ones.
            dma::barrier();
        }
        is_done
    }

    fn step(&mut self) -> bool {
        if self.position == TRANSCRIPT.end() {
            return self.paint(STEP);
        }
        if let &mut [byte] = TRANSCRIPT.read(&mut self.position, &mut [0]) {
            self.text.push(byte);
        }
        false
    }

    fn catch_up(&mut self) -> bool {
        self.read(TRANSCRIPT.end());
        while !is_left() && !self.paint(STRETCH) {}
        true
    }
}

impl Write for Screen {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| self.text.push(byte));
        Ok(())
    }
}
