//! The watchdogs that U-Boot has left running. Only a program that is built for a board links this.

use core::hint::black_box;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use landingpad_platform::Region;
use landingpad_platform::autostart::{self, Kind};
use landingpad_platform::registers::RegisterFile;

use crate::base::cell::BootCell;
use crate::base::mask::Masked;
use crate::base::platform;
use crate::base::upcalls::WATCHDOG_MAPPED;
use crate::memory::device::{self, Memory, Registers};

/// Those that cannot be stopped. No chip has more.
static HUNGRY: BootCell<[Option<Watchdog>; 4]> = BootCell::new();
/// Set once the program has mapped one of them.
static IS_LEFT: AtomicBool = AtomicBool::new(false);

struct Watchdog {
    kind: Kind,
    place: Region,
    registers: Registers,
}

impl RegisterFile for Watchdog {
    fn get(&self, number: u16) -> u32 {
        match self.kind.width() {
            2 => self.registers.read::<u16>(2 * usize::from(number)).into(),
            _ => self.registers.get(number),
        }
    }

    fn set(&self, number: u16, value: u32) {
        match self.kind.width() {
            2 => self.registers.write(2 * usize::from(number), value as u16),
            _ => self.registers.set(number, value),
        }
    }
}

/// Stops each watchdog that can be stopped, and returns whether any is left to [`feed_watchdogs`].
///
/// # Safety
///
/// No other core or handler may have run before the first call. A later one only gives the answer.
pub unsafe fn stop_watchdogs() -> bool {
    if HUNGRY.get().is_none() {
        let mapped = autostart::find(platform::tree()).filter_map(|(kind, place)| {
            // SAFETY: A watchdog touches no memory, and the program has not mapped it yet.
            let registers = unsafe { device::map_range(place, Memory::Device) }.ok()?;
            Some(Watchdog {
                kind,
                place,
                registers,
            })
        });
        let mut hungry = [const { None }; _];
        for watchdog in mapped.filter(|it| it.kind.stop(it)) {
            if let Some(slot) = hungry.iter_mut().find(|slot| slot.is_none()) {
                *slot = Some(watchdog);
            }
        }
        // SAFETY: The caller's promise.
        unsafe { HUNGRY.set(hungry) };
        WATCHDOG_MAPPED.set(black_box(Some(on_mapping)));
    }
    hungry().next().is_some()
}

fn hungry() -> impl Iterator<Item = &'static Watchdog> {
    HUNGRY.get().into_iter().flatten().flatten()
}

/// A program that drives a watchdog counts on a reset when it does not feed that itself.
fn on_mapping(range: Region) {
    if hungry().any(|watchdog| watchdog.place.overlaps(range)) {
        feed_watchdogs();
        IS_LEFT.store(true, Relaxed);
    }
}

/// Feeds the others, unless the program has taken them over.
pub fn feed_watchdogs() {
    let _masked = Masked::new();
    if !IS_LEFT.load(Relaxed) {
        hungry().for_each(|watchdog| watchdog.kind.feed(watchdog));
    }
}
