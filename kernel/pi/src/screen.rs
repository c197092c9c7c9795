//! The framebuffer that the firmware shows on HDMI.

use embedded_graphics_core::Pixel;
use embedded_graphics_core::draw_target::DrawTarget;
use embedded_graphics_core::geometry::{Dimensions, OriginDimensions, Point, Size};
use embedded_graphics_core::pixelcolor::{Rgb888, RgbColor};
use embedded_graphics_core::primitives::{PointsIter, Rectangle};
use landingpad_platform::framebuffer::{ALLOCATE, Framebuffer, Mode};

use crate::board::{Chip, Claim, Pi, Unit};
use crate::error::Error;
use crate::machine::Block;

const LARGEST: u32 = 4096;

const NO_SCREEN: Error = Error::Unsupported(
    "a screen with no display attached, or with too little `gpu_mem` for its size,",
);

/// The screen, as a target for `embedded-graphics`. What lies outside it is clipped.
///
/// Pixels are shown as they are drawn, and the picture stays when this is dropped.
pub struct Screen {
    memory: Block,
    size: Size,
    /// The bytes from one row to the next.
    pitch: usize,
    is_blue_first: bool,
    _claim: Claim,
}

impl Pi {
    /// Takes the screen, and makes it black. The firmware scales it to fill the display. The
    /// console is no longer shown there, until the program fails.
    ///
    /// It may choose a size other than the one asked for, so draw by the result's `size()`. A Pi 5
    /// always keeps the size that it chose at boot.
    pub fn screen(self, width: u32, height: u32) -> Result<Screen, Error> {
        Error::unless_within("the screen's width", width, 1u32, LARGEST)?;
        Error::unless_within("the screen's height", height, 1u32, LARGEST)?;
        let claim = self.claim(Unit::Screen, "the screen")?;
        let size = match self.0.chip {
            Chip::Bcm2712 => self.fixed_screen_size()?,
            _ => [width, height],
        };
        self.0.machine.take_screen();
        let mode = Mode { size, depth: 32 };
        let (given, is_blue_first) = Framebuffer::from_pi(mode, |tags| self.ask(tags))?;
        if given.memory.base == 0 || given.memory.size == 0 {
            return Err(NO_SCREEN);
        } else if given.mode.depth != mode.depth || !given.is_sound() {
            return Err(Error::Refused(ALLOCATE));
        }
        let mut screen = Screen {
            memory: self.0.machine.video_memory(given.memory)?,
            size: Size::from(given.mode.size),
            pitch: given.pitch as usize,
            is_blue_first,
            _claim: claim,
        };
        screen.clear(Rgb888::BLACK)?;
        Ok(screen)
    }

    /// A Pi 5's firmware agrees to any depth, and goes on showing what it set up at boot. It does
    /// not change the size either, so both are read before anything is asked for.
    fn fixed_screen_size(self) -> Result<[u32; 2], Error> {
        let Mode { size, depth } = Mode::of_pi(|tags| self.ask(tags))?;
        match (size, depth) {
            ([0, _] | [_, 0], _) => Err(NO_SCREEN),
            (_, 32) => Ok(size),
            _ => Err(Error::Unsupported(
                "the screen of a Pi 5 without `framebuffer_depth=32` in config.txt",
            )),
        }
    }
}

impl Screen {
    fn encode(&self, color: Rgb888) -> u32 {
        u32::from_le_bytes(match self.is_blue_first {
            true => [color.b(), color.g(), color.r(), 0xff],
            false => [color.r(), color.g(), color.b(), 0xff],
        })
    }

    /// Where a point that is on the screen lies in its memory.
    fn offset(&self, point: Point) -> usize {
        point.y as usize * self.pitch + point.x as usize * 4
    }
}

impl OriginDimensions for Screen {
    fn size(&self) -> Size {
        self.size
    }
}

impl DrawTarget for Screen {
    type Color = Rgb888;
    type Error = Error;

    fn draw_iter<I>(&mut self, pixels: I) -> Result<(), Error>
    where
        I: IntoIterator<Item = Pixel<Rgb888>>,
    {
        for Pixel(point, color) in pixels {
            // A negative number becomes a large one.
            if (point.x as u32) < self.size.width && (point.y as u32) < self.size.height {
                self.memory.store(self.offset(point), self.encode(color));
            }
        }
        Ok(())
    }

    fn fill_solid(&mut self, area: &Rectangle, color: Rgb888) -> Result<(), Error> {
        let (area, word) = (area.intersection(&self.bounding_box()), self.encode(color));
        for point in area.points() {
            self.memory.store(self.offset(point), word);
        }
        Ok(())
    }
}
