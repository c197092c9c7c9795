//! Finding a framebuffer, and writing its pixels.

use landingpad_platform::framebuffer::{Framebuffer, Mode};
use landingpad_platform::mailbox::{self, ANSWER_MS, BUFFER_SIZE, Tag};
use landingpad_screen::Pixels;

use crate::arch::cache;
use crate::base::{platform, time};
use crate::memory::device::{self, Memory, Registers};
use crate::memory::dma;

/// The least and the most that is asked of a Pi's firmware, which scales it to fill the display.
const SMALLEST: [u32; 2] = [1280, 720];
const LARGEST: [u32; 2] = [1920, 1080];

/// Where the screen comes from. The firmware of a Pi may have given the memory out anew since.
pub enum Source {
    Pi(Firmware, Mode),
    Tree(Framebuffer),
}

impl Source {
    /// The screen of a Pi that has a display, or else one that the tree describes.
    pub fn find() -> Option<(Self, Canvas)> {
        let opened = |mut source: Self| source.open().map(|canvas| (source, canvas));
        let in_tree = || Framebuffer::in_tree(platform::tree()).map(Self::Tree);
        Self::of_pi()
            .and_then(opened)
            .or_else(|| opened(in_tree()?))
    }

    fn of_pi() -> Option<Self> {
        let mut firmware = Firmware::find()?;
        let shown = Mode::of_pi(|tags| firmware.ask(tags)).ok()?;
        let size = match shown.size {
            [0, _] | [_, 0] => return None,
            // A Pi 5 goes on showing what it set up at boot, whatever it is asked for.
            _ if platform::tree().root().is_compatible("brcm,bcm2712") => {
                return Some(Self::Pi(firmware, shown));
            }
            [width, height] if width < 1024 || height < SMALLEST[1] => SMALLEST,
            [width, _] if width > LARGEST[0] => LARGEST,
            size => size,
        };
        Some(Self::Pi(firmware, Mode { size, depth: 32 }))
    }

    /// Sets the screen up, and maps it.
    pub fn open(&mut self) -> Option<Canvas> {
        let framebuffer = match self {
            Self::Pi(firmware, mode) => {
                let given = Framebuffer::from_pi(*mode, |tags| firmware.ask(tags));
                Some(given.ok()?.0).filter(Framebuffer::is_sound)?
            }
            Self::Tree(framebuffer) => *framebuffer,
        };
        // SAFETY: The firmware vouches for the memory, and RAM that is in use is refused.
        let map = |kind| unsafe { device::map_range(framebuffer.memory, kind) }.ok();
        // Where page tables cannot turn caching off, RAM stays as it is mapped.
        let as_ram = || (!cache::IS_MAINTAINED).then(|| map(Memory::Normal))?;
        let start = map(Memory::WriteCombining)
            .or_else(as_ram)?
            .as_ptr()
            .expose_provenance();
        Some(Canvas { framebuffer, start })
    }
}

/// A Pi's mailbox. It takes no lock: it is used before the program runs, and after that has failed.
pub struct Firmware {
    registers: Registers,
    buffer: Option<dma::Buffer>,
}

impl Firmware {
    fn find() -> Option<Self> {
        let node = device::find(mailbox::COMPATIBLE)?;
        Some(Self {
            // SAFETY: The firmware writes only to the buffer, while that is lent.
            registers: unsafe { device::map(&node, 0) }.ok()?,
            buffer: Some(dma::Buffer::new(&node, BUFFER_SIZE).ok()?),
        })
    }

    fn ask(&mut self, tags: &mut [Tag<'_>]) -> Result<(), ()> {
        let registers = &self.registers;
        let buffer = self.buffer.as_mut().ok_or(())?;
        mailbox::encode(tags, buffer);
        let is_answered = buffer.lend(|address| {
            u32::try_from(address).is_ok_and(|address| {
                time::poll(ANSWER_MS, &mut || mailbox::try_send(registers, address))
                    && time::poll(ANSWER_MS, &mut || mailbox::is_answered(registers, address))
            })
        });
        if is_answered {
            return mailbox::decode(tags, buffer).map_err(drop);
        }
        // The firmware may yet write to it.
        core::mem::forget(self.buffer.take());
        Err(())
    }
}

/// A framebuffer that is sound, and mapped for good. In every format, all ones is white.
#[derive(Clone, Copy)]
pub struct Canvas {
    pub framebuffer: Framebuffer,
    /// Where it is mapped.
    pub start: usize,
}

impl Canvas {
    /// Makes it black.
    pub fn clear(&mut self) {
        let Framebuffer { mode, pitch, .. } = self.framebuffer;
        let size = pitch as usize * mode.size[1] as usize;
        // SAFETY: The rows lie in the mapping, which is no memory of Rust's, and takes any access.
        unsafe { core::ptr::with_exposed_provenance_mut::<u8>(self.start).write_bytes(0, size) };
    }
}

impl Pixels for Canvas {
    #[inline(always)]
    fn set(&mut self, x: usize, y: usize, is_lit: bool) {
        let Framebuffer { mode, pitch, .. } = self.framebuffer;
        if x >= mode.size[0] as usize || y >= mode.size[1] as usize {
            return;
        }
        let address = self.start + y * pitch as usize + x * (mode.depth / 8) as usize;
        let pixel = core::ptr::with_exposed_provenance_mut::<u8>(address);
        let value = u32::from(is_lit).wrapping_neg();
        // SAFETY: In a sound framebuffer the pixel is aligned, and lies in the mapping.
        unsafe {
            match mode.depth {
                32 => pixel.cast::<u32>().write_volatile(value),
                16 => pixel.cast::<u16>().write_volatile(value as u16),
                _ => pixel.cast::<[u8; 3]>().write_volatile([value as u8; 3]),
            }
        }
    }
}
