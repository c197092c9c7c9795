//! `landingpad build`

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, PathBuf};
use std::{env, fs};

use anyhow::Result;

use crate::board::Board;
use crate::build::Spec;
use crate::build::c::{self, unavailable};
use crate::host::launcher;
use crate::image::is_named_as_image;
use crate::image::outputs::{IMAGE, Output, Replace};

/// Write a program as a raw Image, with its ELF beside it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  landingpad build --selftest -o Image
  landingpad build --release --board rpi4 -o kernel8.img
  landingpad build --release --uefi -o BOOTAA64.EFI
  landingpad build --loader -o loader.img")]
pub struct Args {
    #[command(flatten)]
    program: Spec,

    /// Take the serial loader as the program
    #[arg(long, conflicts_with = "Spec")]
    loader: bool,

    /// Build for this board's instruction set, and report a missing or damaged device tree on its UART: a name, or a .toml file
    #[arg(long)]
    board: Option<PathBuf>,

    /// Make the Image a UEFI application too; it still boots in every other way
    #[arg(long)]
    uefi: bool,

    /// Where to write the Image
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Put a script before the Image, so that the host can start it as a test, unless FILE ends in .img or .bin
    #[arg(long, conflicts_with = "loader")]
    launcher: bool,

    /// A folder that the program may read when it is started so
    #[arg(long, value_name = "DIR", requires = "launcher")]
    allow: Vec<PathBuf>,

    /// For a build system's checks: fail if an object names a call that needs an operating system
    #[arg(long)]
    deny_unavailable: bool,

    #[command(flatten)]
    replace: Replace,

    /// For C and C++: libraries and linker flags, as a build system gives them to the compiler
    #[arg(last = true, value_name = "LINK ARGS", conflicts_with_all = ["loader", "selftest"])]
    link: Vec<String>,
}

/// Runs the command.
pub fn run(mut args: Args) -> Result<u8> {
    args.program.c.link = args.link;
    if args.launcher && args.program.paths.iter().any(|path| c::is_input(path)) {
        (args.program.c.link).push("-Wl,--undefined=__landingpad_surroundings".into());
    }
    let board = args.board.map(Board::load).transpose()?;
    let [output, beside] = (args.replace).with_elf(&args.output, &IMAGE, &args.program.paths)?;
    let isa = args.program.choose_isa(board.as_ref());
    let mut program = if args.loader {
        crate::build::loader::build(isa)?
    } else {
        args.program.build()?
    };
    if let Some(board) = &board {
        program.check_board(board)?;
        program.set_board(board);
    }
    if args.uefi {
        program.image = crate::build::uefi::application(program.isa(), Some(&program.image))?;
    }
    if args.deny_unavailable {
        unavailable::deny(
            program.elf.as_deref().unwrap_or_default(),
            &args.program.paths,
        )?;
    }
    if args.launcher && !is_named_as_image(&args.output) {
        write_launcher(&output, &program.image, &args.allow)?;
    } else {
        output.write(&program.image)?;
    }
    eprintln!(
        "wrote {} ({} bytes)",
        args.output.display(),
        program.image.len()
    );
    if let Some(elf) = &program.elf {
        beside.write(elf)?;
        eprintln!("wrote {}", beside.path.display());
    }
    Ok(0)
}

fn write_launcher(output: &Output, image: &[u8], allowed: &[PathBuf]) -> Result<()> {
    let us = env::current_exe()?;
    let allowed: Vec<_> = allowed
        .iter()
        .map(path::absolute)
        .collect::<Result<_, _>>()?;
    let mut words = vec![us.as_os_str(), OsStr::new("runner")];
    words.extend(
        allowed
            .iter()
            .flat_map(|folder| ["--allow".as_ref(), folder.as_os_str()]),
    );
    output.write(&launcher::with_script(&words, image)?)?;
    // Whoever may read it may start it.
    let mode = output.path.metadata()?.permissions().mode();
    Ok(fs::set_permissions(
        &output.path,
        PermissionsExt::from_mode(mode | (mode & 0o444) >> 2),
    )?)
}
