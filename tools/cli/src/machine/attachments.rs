//! What `run` can plug into an emulated board: a card, and a screen.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use landingpad_isa::{Isa, TARGET};

use super::qemu::option_value;
use super::qemu::screenshot::Screenshot;
use super::qemu::via::check_sd_size;
use crate::host::process::output_of;
use crate::image::outputs::Replace;
use crate::machine::Options;
use crate::machine::options::given;

/// The kinds of window that QEMU may have been built with, the best first.
const WINDOWS: [&str; 3] = ["gtk", "cocoa", "sdl"];

/// The flags for them.
#[derive(clap::Args)]
#[group(skip)]
pub struct Attachments {
    /// Put this image in the emulated board's SD slot; what the program writes goes into the file
    #[arg(long, value_name = "IMAGE")]
    card: Option<PathBuf>,

    /// Save the emulated board's screen as a PNG file when the program ends or times out
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,

    /// Whether an output may replace any file.
    #[command(flatten)]
    pub replace: Replace,
}

impl Attachments {
    /// Adds QEMU's arguments for them to `machine`, before the user's own. With `shows_screen`
    /// an emulated screen gets a window, unless a screenshot is to show it.
    pub fn attach(&self, machine: &mut Options, shows_screen: bool) -> Result<Option<Screenshot>> {
        let has_window =
            shows_screen && self.screenshot.is_none() && given(&machine.port).is_none();
        if self.card.is_none() && !has_window && self.screenshot.is_none() {
            return Ok(None);
        }
        ensure!(
            given(&machine.port).is_none(),
            "--card and --screenshot need QEMU, and cannot apply to a board (--port or LANDINGPAD_PORT)"
        );
        let mut args: Vec<OsString> = Vec::new();
        if let Some(card) = &self.card {
            ensure!(
                machine.board()?.is_some_and(|board| board.card.is_some()),
                "--card needs a board with an SD slot, such as --board rpi3"
            );
            let drive = drive(card).with_context(|| format!("cannot use {}", card.display()))?;
            args.extend(["-drive".into(), drive.into()]);
        }
        if has_window {
            args.extend([
                "-display".into(),
                window(machine.isa.unwrap_or(&TARGET))?.into(),
            ]);
        }
        let screenshot = (self.screenshot.as_deref())
            .map(|path| Screenshot::new(path, self.replace))
            .transpose()?;
        if let Some(screenshot) = &screenshot {
            args.extend(screenshot.qemu_args()?.map(Into::into));
        }
        machine.qemu_args.splice(..0, args);
        Ok(screenshot)
    }
}

fn drive(card: &Path) -> Result<String> {
    let about = fs::metadata(card)?;
    ensure!(about.is_file(), "a card image must be a regular file");
    let size = about.len();
    ensure!(size > 0, "it is empty");
    check_sd_size(size)?;
    let opened = File::options().write(true).open(card);
    opened.context("QEMU takes only cards that it can write")?;
    Ok(format!("if=sd,format=raw,file={}", option_value(card)?))
}

fn window(isa: &Isa) -> Result<&'static str> {
    let kinds = output_of(Command::new(isa.tools.qemu).args(["-display", "help"]))?;
    let is_offered = |window: &&str| kinds.lines().any(|kind| kind == *window);
    WINDOWS.into_iter().find(is_offered).context(
        "this QEMU cannot open a window; install its graphical part (Debian and Ubuntu: \
         qemu-system-gui), or save the screen with --screenshot FILE",
    )
}
