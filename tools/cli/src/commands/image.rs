//! `landingpad image`: writes an SD card image.

use std::fs::File;
use std::io::Seek;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use landingpad_card::Layout;

use crate::board::Board;
use crate::build::Spec;
use crate::card::contents::{CARD, CommandLine, ConfigLine, Extras, Raw, Recipe};
use crate::card::firmware::Source;
use crate::host::size;
use crate::image::outputs::Replace;
use crate::inspect::CardReport;

/// Write an SD card image that boots a program on a Raspberry Pi, under U-Boot and under UEFI
#[derive(clap::Args)]
#[command(after_help = "Examples:
  landingpad image --selftest -o card.img
  landingpad image --loader -o card.img
  landingpad image --release --board rpi4 --add assets --config gpu_mem=32 -o card.img
  landingpad image --release --board generic --dtb board.dtb --raw u-boot.bin@8K -o card.img")]
pub struct Args {
    #[command(flatten)]
    program: Spec,

    /// Take the serial loader as the program, so that `run --port` can upload others
    #[arg(long, conflicts_with_all = ["Spec", "append"])]
    loader: bool,

    /// Serve only this board: a name, or a .toml file; may be repeated. Only a Pi needs firmware [default: every Pi]
    #[arg(long)]
    board: Vec<PathBuf>,

    /// Where the boot files come from: a boot folder, `debian` or `raspberrypi`
    /// [default: $LANDINGPAD_FIRMWARE; else `debian` on Debian, and `raspberrypi` elsewhere]
    #[arg(long, value_name = "SOURCE")]
    firmware: Option<Source>,

    /// Boot arguments for the program
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    append: Option<CommandLine>,

    /// Put this file or folder into the card's root; may be repeated
    #[arg(long, value_name = "PATH")]
    add: Vec<PathBuf>,

    /// Add this line to the end of config.txt; may be repeated
    #[arg(long, value_name = "LINE")]
    config: Vec<ConfigLine>,

    /// Have the firmware pass this device tree on, in place of its own
    #[arg(long, value_name = "FILE")]
    dtb: Option<PathBuf>,

    /// Have the firmware load this file as the initial RAM disk
    #[arg(long, value_name = "FILE")]
    initrd: Option<PathBuf>,

    /// The size of the card, such as 512M or 4G [default: the smallest power of two that fits]
    #[arg(long, value_parser = size::parse)]
    size: Option<u64>,

    /// Write a board's own bootloader this many bytes into the card, before the partition; may be repeated
    #[arg(long, value_name = "FILE@OFFSET")]
    raw: Vec<Raw>,

    /// Where to write the image; the program's ELF goes beside it
    #[arg(short, long, value_name = "FILE", default_value = "card.img")]
    output: PathBuf,

    #[command(flatten)]
    replace: Replace,
}

/// Runs the command.
pub fn run(mut args: Args) -> Result<u8> {
    args.program.is_for_card = true;
    let boards = boards(&args.board, &mut args.program)?;
    let cards: Vec<_> = boards.iter().flat_map(|board| &board.card).collect();
    ensure!(
        !cards.is_empty() || args.config.is_empty() && args.firmware.is_none(),
        "--config and --firmware apply only to a Raspberry Pi, and the card is for none"
    );
    let mut extras = Extras::find(&args.add)?;
    args.dtb.iter().try_for_each(|it| extras.add_tree(it))?;
    (args.initrd.iter()).try_for_each(|it| extras.add_initrd(it))?;
    let mut layout = Layout::default();
    args.size.iter().try_for_each(|&it| layout.set_size(it))?;
    args.raw.iter().try_for_each(|it| it.add_to(&mut layout))?;
    let raw = args.raw.iter().map(|raw| &raw.path);
    let inputs = extras.sources().chain(raw).chain(&args.program.paths);
    let [output, beside] = args.replace.with_elf(&args.output, &CARD, inputs)?;
    let firmware = (!cards.is_empty()).then(|| args.firmware.unwrap_or_else(Source::usual).open());
    let firmware = firmware.transpose()?;

    let recipe = Recipe {
        pis: firmware.as_ref().map(|firmware| (&cards[..], firmware)),
        command_line: &args.append.unwrap_or_default(),
        config: &args.config,
        extras: &extras,
    };
    let mut elf = None;
    let isa = args.program.choose_isa(boards.first());
    let contents = recipe.contents(|| {
        let mut program = if args.loader {
            crate::build::loader::build(isa)?
        } else {
            args.program.build()?
        };
        for board in &boards {
            program.check_board(board)?;
        }
        // An early console is at a fixed address, which is right for one board only.
        if let [board] = &boards[..] {
            program.set_board(board);
        }
        elf = program.elf;
        Ok(program.image)
    })?;

    let (size, report) = output.write_with(|file: &mut File| {
        let size = contents.write_as(&layout, file)?;
        file.rewind()?;
        Ok((size, CardReport::for_boards(file, &boards)?))
    })?;
    let models = cards.iter().flat_map(|card| &card.models);
    let names = models.clone().map(|model| &*model.name);
    let names: Vec<_> = names.chain(["U-Boot", "UEFI"]).collect();
    eprintln!(
        "wrote {} ({} MiB) for: {}",
        output.path.display(),
        size >> 20,
        names.join(", ")
    );
    if let Some(elf) = elf {
        beside.write(&elf)?;
        eprintln!("wrote {}", beside.path.display());
    }
    for warning in report.warnings() {
        eprintln!("warning: {warning}");
    }
    for model in models {
        model
            .note
            .iter()
            .for_each(|note| eprintln!("note: {}: {note}", model.name));
    }
    Ok(0)
}

/// The boards that `names` names, each once; without names, every Pi that can run `program`.
fn boards(names: &[PathBuf], program: &mut Spec) -> Result<Vec<Board>> {
    let mut boards = Vec::new();
    for name in names {
        let board = Board::load(name)?;
        if !boards.contains(&board) {
            boards.push(board);
        }
    }
    if names.is_empty() {
        let isa = program.choose_isa(None);
        boards.extend(
            Board::built_in()
                .into_iter()
                .filter(|board| board.card.is_some() && board.isa == isa),
        );
    }
    Ok(boards)
}
