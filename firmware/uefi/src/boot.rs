//! The boot, as a straight line.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::convert::Infallible;
use core::ops::Range;

use landingpad_isa::{Isa, TARGET};
use landingpad_linker::{HEADER_SIZE, Header};
use landingpad_platform::uefi::{self, Additions, card};
use landingpad_platform::{Platform, Region, Tree};

use crate::files::{self, File};
use crate::firmware::{Firmware, MemoryMap, Pages};
use crate::{arch, tree};

/// How often the memory map may change under us before we give up.
const ATTEMPTS: usize = 16;

const NO_TREE: &str = "no device tree: the firmware has only ACPI, and the card has no \
    landingpad.dtb. Choose Devicetree in the firmware's settings (in QEMU, -machine acpi=off), or put \
    the board's tree on the card with `landingpad image --dtb FILE`";

/// Starts the Image that is `behind` this program, or else the card's. `code` is this program's own.
pub fn boot(firmware: Firmware, behind: &[u8], code: Range<usize>) -> Result<Infallible, String> {
    // This comes first, since the firmware may set aside what the tree reserves.
    let own_tree = tree::of_card(firmware)?;
    let (tree, replaced) = match (&own_tree, firmware.tree()) {
        (Some(file), theirs) => (Tree::new(file), theirs.and_then(Result::ok)),
        (None, theirs) => (theirs.ok_or(NO_TREE)?, None),
    };
    let tree = tree.map_err(|error| format!("{error}"))?;
    let replaced = replaced.map(Platform::discover);
    let image = load_image(firmware, behind)?;
    let initrd = match files::offered_initrd(firmware)? {
        None => files::read(firmware, card::INITRD)?,
        offered => offered,
    };
    // A card says the same under any firmware, and U-Boot passes its own `bootargs` as options.
    let options = (!behind.is_empty()).then(|| firmware.arguments()).flatten();
    let line = files::read(firmware, card::COMMAND_LINE)?;
    let additions = Additions {
        bootargs: (options.as_deref().map(str::as_bytes)).or(line.as_deref().map(first_line)),
        initrd: initrd.as_ref().map(Pages::region),
        framebuffer: firmware.framebuffer(),
        reserved: replaced.as_ref().map_or(&[], Platform::reserved),
    };
    let core = arch::boot_core(firmware, tree)?;

    let mut map = MemoryMap::new(firmware)?;
    let mut ram = Vec::with_capacity(map.most_ranges());
    let mut described = (Vec::new(), Vec::new());
    for _ in 0..ATTEMPTS {
        // Nothing may be allocated between reading the map and leaving. So the tree is written from
        // an earlier reading, and is used if the last one has the same free memory.
        map.read()?;
        ram.clear();
        uefi::join(&mut ram, map.ram());
        if described.0 != ram {
            let tree = uefi::describe(tree, &ram, &additions);
            described = (ram.clone(), tree.ok_or("the device tree would pass 2 MiB")?);
        } else if map.exit_boot_services() {
            let (image, tree) = (image.region(), described.1.as_ptr_range());
            let span = |it: Region| it.base as usize..it.end() as usize;
            let screen = additions.framebuffer.map(|it| it.memory);
            let (tree, screen) = (
                tree.start.addr()..tree.end.addr(),
                screen.unwrap_or_default(),
            );
            // SAFETY: The boot services have ended, and all four are mapped to themselves, as UEFI
            // maps everything. The Image has all the memory that its header asks for.
            unsafe { arch::start(span(image), tree, [code, span(screen)], core) }
        }
    }
    Err("the firmware's memory map keeps changing".into())
}

/// The Image, at the start of as many pages as it takes when it runs.
fn load_image(firmware: Firmware, behind: &[u8]) -> Result<Pages, String> {
    let room = |start: &[u8], size: usize| {
        let header = Header::read(start).map_err(|error| format!("the program is {error}"))?;
        if Isa::of_file(start) != Some(&TARGET) {
            return Err(format!("the program is not built for {}", TARGET.name));
        }
        Pages::new(firmware, size.max(header.memory_size as usize))
    };
    if !behind.is_empty() {
        let mut pages = room(behind, behind.len())?;
        pages[..behind.len()].copy_from_slice(behind);
        return Ok(pages);
    }
    let missing = || format!("the card has no {}", card::KERNEL);
    let file = File::open(firmware, card::KERNEL)?.ok_or_else(missing)?;
    let mut start = [0; HEADER_SIZE];
    file.read(&mut start)?;
    let size = file.size()?;
    let mut pages = room(&start, size)?;
    file.read(&mut pages[..size])?;
    Ok(pages)
}

/// What a Pi's firmware would read of `cmdline.txt`, however it was saved.
fn first_line(text: &[u8]) -> &[u8] {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let line = text.split(|&byte| byte == b'\n').next();
    line.unwrap_or_default().trim_ascii()
}
