//! Board files: what the tools need to know about a machine that its device tree cannot tell them.
//!
//! A board is data. The built-in ones are the files in `boards/`, and a user's own is read the same
//! way. `docs/reference/boards.md` describes the format.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use landingpad_isa::Isa;
use landingpad_platform::UartKind;
use serde::Deserialize;

/// The version of the board file format that this tool reads.
const FORMAT: u32 = 1;

/// Far above any real board file, and keeps a mistyped path from being read whole.
const MAX_FILE_SIZE: u64 = 1 << 20;

const BUILT_IN: [(&str, &str); 9] = [
    ("virt", include_str!("../sdk/boards/virt.toml")),
    ("rpi3", include_str!("../sdk/boards/rpi3.toml")),
    ("rpi4", include_str!("../sdk/boards/rpi4.toml")),
    ("rpi5", include_str!("../sdk/boards/rpi5.toml")),
    ("imx8mp-evk", include_str!("../sdk/boards/imx8mp-evk.toml")),
    (
        "xlnx-zcu102",
        include_str!("../sdk/boards/xlnx-zcu102.toml"),
    ),
    (
        "virt-riscv64",
        include_str!("../sdk/boards/virt-riscv64.toml"),
    ),
    ("generic", include_str!("../sdk/boards/generic.toml")),
    (
        "generic-riscv64",
        include_str!("../sdk/boards/generic-riscv64.toml"),
    ),
];

/// One board file, checked.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Board {
    /// The file's name without `.toml`.
    #[serde(skip)]
    pub name: String,
    /// The file that it is read from. A built-in board has none.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    format: u32,
    /// One line for people.
    pub description: String,
    /// Its instruction set.
    #[serde(default = "usual_isa", deserialize_with = "isa")]
    pub isa: &'static Isa,
    /// Where the serial cable goes.
    pub wiring: Option<String>,
    /// The UART that reports a missing or damaged device tree.
    pub early_console: Option<EarlyConsole>,
    /// How to emulate the board, if QEMU can.
    pub qemu: Option<Qemu>,
    /// What the board needs on an SD card, if it boots as a Raspberry Pi does.
    pub card: Option<Card>,
}

fn usual_isa() -> &'static Isa {
    &landingpad_isa::AARCH64
}

fn isa<'de, D: serde::Deserializer<'de>>(from: D) -> Result<&'static Isa, D::Error> {
    const IDS: [&str; 2] = [landingpad_isa::ALL[0].id, landingpad_isa::ALL[1].id];
    let id = String::deserialize(from)?;
    Isa::find(|isa| isa.id == id).ok_or_else(|| serde::de::Error::unknown_variant(&id, &IDS))
}

/// A UART at a fixed address, which the firmware has set up.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EarlyConsole {
    #[serde(deserialize_with = "family")]
    kind: UartKind,
    /// The physical address of its first register.
    pub base: u64,
    shift: Option<u8>,
    width: Option<u8>,
}

fn family<'de, D: serde::Deserializer<'de>>(from: D) -> Result<UartKind, D::Error> {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| UartKind::ALL.map(UartKind::name).into());
    let name = String::deserialize(from)?;
    let found = UartKind::ALL.into_iter().find(|kind| kind.name() == name);
    found.ok_or_else(|| serde::de::Error::unknown_variant(&name, &NAMES))
}

/// How QEMU emulates a board.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Qemu {
    /// The value of `-machine`.
    pub machine: String,
    /// Further arguments, one word each.
    #[serde(default)]
    pub args: Vec<String>,
    /// Names for the machine's UARTs, in the order that `-serial` options attach to them.
    pub serial_ports: Vec<String>,
    /// The one of `serial_ports` that the program's output appears on.
    pub console: String,
    /// The tree for `-dtb`. Without one, QEMU makes its own.
    pub tree: Option<Tree>,
    /// Whether firmware prints a greeting, which is to be kept out of the program's output.
    #[serde(default)]
    pub firmware_banner: bool,
    /// How to start U-Boot, for `run --via uboot`.
    pub uboot: Option<Bootloader>,
    /// How to start UEFI firmware, for `run --via uefi`.
    pub uefi: Option<Bootloader>,
}

/// Firmware that boots a card in QEMU.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bootloader {
    /// Its name in the firmware manifest. Without one, the user must give the file.
    pub debian: Option<String>,
    /// How QEMU is given the file.
    pub load: Load,
    /// Further arguments, one word each.
    #[serde(default)]
    pub args: Vec<String>,
}

/// The ways in which QEMU takes firmware.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Load {
    /// `-bios`
    Bios,
    /// `-kernel`
    Kernel,
    /// As the first of two flash chips of this many MiB. The second is blank, for its variables.
    Flash(u16),
}

/// Where a device tree comes from.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tree {
    /// One of the Raspberry Pi firmware's trees, by file name.
    Firmware(String),
    /// One of the trees in Debian's kernel for the board's instruction set, as `vendor/name.dtb`.
    Debian(String),
    /// A file. The board file gives the path relative to itself; here it is ready to open.
    File(PathBuf),
}

/// A board's share of an SD card.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Card {
    /// The firmware files that the board loads from the card.
    #[serde(default)]
    pub boot_files: Vec<String>,
    /// The `config.txt` lines to put under each model's filter.
    #[serde(default)]
    pub config: Vec<String>,
    /// The models that boot with these files.
    pub models: Vec<Model>,
}

/// One model of a board, and the names of its device tree.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Model {
    /// The name for people.
    pub name: String,
    /// The `config.txt` filter, without brackets, that selects the model.
    pub filter: String,
    /// The file that the model's firmware looks for.
    pub tree: String,
    /// The name of the same model's tree in mainline Linux, where that differs.
    pub mainline_tree: Option<String>,
    /// Something that the model needs and a card cannot supply.
    pub note: Option<String>,
    /// A revision of the model, for which the firmware adapts the tree unasked.
    pub revision: Option<Revision>,
}

/// A revision of a model that needs an overlay on the card.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Revision {
    /// The name for people.
    pub name: String,
    /// The overlay's name, as `dtoverlay=` would give it.
    pub overlay: String,
}

impl Board {
    /// Loads a built-in board by name, or a board file by a path that ends in `.toml`.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self> {
        let path = name_or_path.as_ref();
        if path
            .extension()
            .is_some_and(|ext| ext.eq_ignore_ascii_case("toml"))
        {
            return Self::read(path).with_context(|| format!("board file {}", path.display()));
        }
        let found = Self::built_in()
            .into_iter()
            .find(|board| path == Path::new(&board.name));
        found.with_context(|| {
            format!(
                "there is no board named {path:?}: choose one of {}, or give the path of a .toml file",
                BUILT_IN.map(|(name, _)| name).join(", ")
            )
        })
    }

    /// Every board that is compiled into the tool.
    pub fn built_in() -> Vec<Self> {
        let parse = |(name, text)| Self::parse(name, text).expect("built-in board files are valid");
        BUILT_IN.map(parse).into()
    }

    fn read(path: &Path) -> Result<Self> {
        let mut text = String::new();
        File::open(path)?
            .take(MAX_FILE_SIZE + 1)
            .read_to_string(&mut text)?;
        ensure!(
            text.len() as u64 <= MAX_FILE_SIZE,
            "it is larger than the limit of 1 MiB"
        );
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut board = Self::parse(&name, &text)?;
        board.file = Some(path.canonicalize()?);
        if let Some(Qemu {
            tree: Some(Tree::File(tree)),
            ..
        }) = &mut board.qemu
        {
            *tree = std::path::absolute(path)?.with_file_name(&*tree);
        }
        Ok(board)
    }

    fn parse(name: &str, text: &str) -> Result<Self> {
        // The version is read alone first, so that a newer file is not blamed for its new keys.
        #[derive(Deserialize)]
        struct Version {
            format: Option<u32>,
        }
        match toml::from_str::<Version>(text)?.format {
            Some(FORMAT) => {}
            Some(other) => {
                bail!("it has format {other}, and this landingpad reads format {FORMAT}")
            }
            None => bail!("it must start with the line `format = {FORMAT}`"),
        }
        let board = Self {
            name: name.to_owned(),
            ..toml::from_str(text)?
        };
        board
            .early_console
            .iter()
            .try_for_each(EarlyConsole::check)
            .context("[early-console]")?;
        board
            .qemu
            .iter()
            .try_for_each(Qemu::check)
            .context("[qemu]")?;
        board
            .card
            .iter()
            .try_for_each(Card::check)
            .context("[card]")?;
        Ok(board)
    }
}

impl EarlyConsole {
    /// Which driver it takes, and the layout of its registers.
    pub fn kind(&self) -> UartKind {
        match self.kind {
            UartKind::Ns16550 { shift, width } => UartKind::Ns16550 {
                shift: self.shift.unwrap_or(shift),
                width: self.width.unwrap_or(width),
            },
            fixed => fixed,
        }
    }

    fn check(&self) -> Result<()> {
        ensure!(
            matches!(self.kind, UartKind::Ns16550 { .. })
                || (self.shift, self.width) == (None, None),
            "`shift` and `width` apply only to the kind \"16550\""
        );
        let (base, (shift, width)) = (self.base, self.kind().layout());
        ensure!(
            [1, 2, 4].contains(&width),
            "`width` is {width}, and must be 1, 2 or 4"
        );
        ensure!(shift <= 8, "`shift` is {shift}, and must be at most 8");
        ensure!(
            u32::from(width) <= 1 << shift,
            "registers of `width` {width} overlap with a `shift` of {shift}"
        );
        ensure!(
            (1..1 << 48).contains(&base) && base.is_multiple_of(width.into()),
            "`base` is {base:#x}, and must be a non-zero 48-bit address that is a multiple of {width}"
        );
        Ok(())
    }
}

impl Qemu {
    /// How many `-serial` options come before the console's.
    pub fn console_index(&self) -> usize {
        self.serial_ports
            .iter()
            .take_while(|port| **port != self.console)
            .count()
    }

    fn check(&self) -> Result<()> {
        ensure!(
            self.serial_ports.contains(&self.console),
            "`console` is {:?}, which is not one of `serial-ports` {:?}",
            self.console,
            self.serial_ports
        );
        match &self.tree {
            Some(Tree::Firmware(name)) => check_file_name(name),
            Some(Tree::Debian(path)) => path.split('/').try_for_each(check_file_name),
            _ => Ok(()),
        }
    }
}

impl Card {
    fn check(&self) -> Result<()> {
        ensure!(!self.models.is_empty(), "`models` is empty");
        let trees = self.models.iter().flat_map(Model::tree_names);
        self.boot_files
            .iter()
            .map(String::as_str)
            .chain(trees)
            .try_for_each(check_file_name)?;
        for Model { filter, .. } in &self.models {
            ensure!(
                !filter.is_empty()
                    && !filter.contains(|c: char| c.is_control() || "[]".contains(c)),
                "the filter {filter:?} must be one word without brackets, such as \"pi4\""
            );
        }
        Ok(())
    }
}

impl Model {
    /// The names that this model's tree goes by, the firmware's first.
    pub fn tree_names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.tree.as_str()).chain(self.mainline_tree.as_deref())
    }
}

/// Firmware names are joined to folders, so they must not lead out of them.
fn check_file_name(name: &str) -> Result<()> {
    ensure!(
        !name.contains(['/', '\\']) && !["", ".", ".."].contains(&name),
        "{name:?} must be a plain file name"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "format = 1\ndescription = \"test\"\n";

    fn refusal(text: &str) -> String {
        format!("{:#}", Board::parse("test", text).unwrap_err())
    }

    #[test]
    fn a_pi_console_is_qemus_second_serial_port() {
        let index = |name| {
            Board::load(name)
                .unwrap()
                .qemu
                .map(|qemu| qemu.console_index())
        };
        assert_eq!(
            ["virt", "rpi3", "rpi4", "rpi5"].map(index),
            [Some(0), Some(1), Some(1), None]
        );
    }

    #[test]
    fn an_unknown_name_lists_the_known_ones() {
        let error = Board::load("pi4").unwrap_err().to_string();
        assert!(error.contains("virt, rpi3, rpi4, rpi5"), "{error}");
    }

    #[test]
    fn a_file_saved_on_windows_loads_with_paths_relative_to_itself() {
        let dir = tempfile::Builder::new()
            .prefix("mes cartes é")
            .tempdir()
            .unwrap();
        let text = format!(
            "\u{feff}{HEAD}[qemu]\nmachine = 'virt'\nserial-ports = ['a']\nconsole = 'a'\n\
             tree = {{ file = 'trees/my.dtb' }}\n"
        );
        let path = dir.path().join("my board.toml");
        std::fs::write(&path, text.replace('\n', "\r\n")).unwrap();
        let board = Board::load(&path).unwrap();
        assert_eq!(board.name, "my board");
        assert_eq!(
            board.qemu.unwrap().tree,
            Some(Tree::File(dir.path().join("trees/my.dtb")))
        );
    }

    #[test]
    fn a_newer_format_is_named_before_its_keys() {
        assert!(refusal("format = 2\nnew-key = 1").contains("it has format 2"));
        assert!(refusal("description = 'x'").contains("`format = 1`"));
    }

    #[test]
    fn mistakes_are_refused_by_name() {
        let uart = "[early-console]\nkind = '16550'\n";
        let qemu = "[qemu]\nmachine = 'virt'\nserial-ports = ['a']\n";
        let models = "models = [{ name = 'm', filter = 'pi4', tree = 't.dtb' }]";
        for (body, expected) in [
            ("colour = 1".to_owned(), "unknown field `colour`"),
            ("name = 'x'".to_owned(), "unknown field `name`"),
            (
                format!("{qemu}console = 'a'\ncpu = 'max'"),
                "unknown field `cpu`",
            ),
            (format!("{qemu}console = 'b'"), "not one of `serial-ports`"),
            (
                format!("{qemu}console = 'a'\ntree.firmware = '../x'"),
                "plain file name",
            ),
            (
                format!("{uart}base = 0x1000\nwidth = 3"),
                "must be 1, 2 or 4",
            ),
            (format!("{uart}base = 0x1000\nwidth = 4"), "overlap"),
            (format!("{uart}base = 0x1000\nshift = 64"), "at most 8"),
            (
                format!("{uart}base = 0x1002\nwidth = 4\nshift = 2"),
                "multiple of 4",
            ),
            (
                "[early-console]\nkind = 'pl011'\nbase = 4\nshift = 2".to_owned(),
                "only to the kind",
            ),
            ("[card]\nmodels = []".to_owned(), "`models` is empty"),
            (
                format!("[card]\n{}", models.replace("pi4", "[pi4]")),
                "without brackets",
            ),
            (
                format!("[card]\nboot-files = ['/etc/x']\n{models}"),
                "plain file name",
            ),
        ] {
            let error = refusal(&format!("{HEAD}{body}"));
            assert!(error.contains(expected), "{body}: {error}");
        }
    }
}
