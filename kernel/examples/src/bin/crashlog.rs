//! Writes the report of its crash to a Raspberry Pi's SD card, and prints that at the next boot.
//!
//! In QEMU, give it a card with `--card IMAGE`, and run it twice.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::boxed::Box;
use core::error::Error;

use embedded_sdmmc::{Mode, TimeSource, Timestamp, VolumeIdx, VolumeManager};
use landingpad::console::Console;
use landingpad::embedded_io::Write;
use landingpad::fault::{self, Ending, Failure};
use landingpad::println;
use landingpad::sync::Mutex;
use landingpad_pi::{Card, Pi};

const LOG: &str = "CRASH.TXT";

type Files = VolumeManager<Card, NoClock>;
type CardError = embedded_sdmmc::Error<landingpad_pi::Error>;

/// The card is set up beforehand, so that the hook needs neither the heap nor the firmware.
static FILES: Mutex<Option<Files>> = Mutex::new(None);

/// A Pi keeps no date.
struct NoClock;

impl TimeSource for NoClock {
    fn get_timestamp(&self) -> Timestamp {
        Timestamp::from_fat(0, 0)
    }
}

#[landingpad::main]
fn main() -> Result<(), Box<dyn Error>> {
    let files = VolumeManager::new(Pi::find()?.card()?, NoClock);
    if show_last_crash(&files)? {
        return Ok(());
    }
    *FILES.lock() = Some(files);
    fault::set_report_hook(Some(on_failure));

    let readings = [20, 21, 23];
    println!("{}", readings[core::hint::black_box(3)]);
    Ok(())
}

fn on_failure(failure: &Failure<'_>) {
    // The failed code may hold the lock, and would never let go.
    if let Some(Some(files)) = FILES.try_lock().as_deref() {
        match save(files, failure.report) {
            Ok(()) => fault::set_ending(Ending::Reset),
            Err(error) => println!("cannot save the report: {error}"),
        }
    }
}

fn save(files: &Files, report: &str) -> Result<(), CardError> {
    let volume = files.open_volume(VolumeIdx(0))?;
    let root = volume.open_root_dir()?;
    let log = root.open_file_in_dir(LOG, Mode::ReadWriteCreateOrTruncate)?;
    log.write(report.as_bytes())?;
    log.close()
}

/// Prints the report and deletes it. Returns whether there was one.
fn show_last_crash(files: &Files) -> Result<bool, CardError> {
    let volume = files.open_volume(VolumeIdx(0))?;
    let root = volume.open_root_dir()?;
    let log = match root.open_file_in_dir(LOG, Mode::ReadOnly) {
        Err(CardError::NotFound) => return Ok(false),
        log => log?,
    };
    println!("The last run crashed:");
    let mut buffer = [0; 512];
    while let count @ 1.. = log.read(&mut buffer)? {
        let Ok(()) = Console.write_all(&buffer[..count]);
    }
    log.close()?;
    root.delete_entry_in_dir(LOG)?;
    Ok(true)
}
