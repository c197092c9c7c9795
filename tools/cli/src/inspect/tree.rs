//! What the kernel would discover in a device tree, by the kernel's own code.

use std::fmt;
use std::sync::atomic::AtomicU64;

use landingpad_platform::cores::cpus;
use landingpad_platform::framebuffer::Framebuffer;
use landingpad_platform::interrupts::Interrupts;
use landingpad_platform::{
    Conduit, Defect, ImageLayout, MapError, Node, PAGE_SIZE, PageTables, Platform, Power, Region,
    Table, TableMemory, Tree, TreeError, Uart, UartKind, harts, sv39,
};
use serde::{Serialize, Serializer};

use super::plain;

/// A device tree.
pub struct TreeReport<'a>(Platform<'a>);

#[derive(Serialize)]
struct Fields<'a> {
    model: Option<&'a str>,
    memory: Vec<Range>,
    reserved: Vec<Range>,
    console: Option<Console<'a>>,
}

#[derive(Serialize)]
struct Range {
    base: u64,
    size: u64,
}

#[derive(Serialize)]
struct Console<'a> {
    path: String,
    compatible: Vec<&'a str>,
    base: u64,
    reg_shift: Option<u32>,
    reg_io_width: Option<u32>,
}

/// Page tables that no MMU reads. The first is the root, at address 0.
struct Pool(Vec<Table>);

impl TableMemory for Pool {
    fn allocate(&mut self) -> Option<u64> {
        self.0.push([const { AtomicU64::new(0) }; _]);
        Some((self.0.len() as u64 - 1) * PAGE_SIZE)
    }

    fn table(&self, address: u64) -> &Table {
        &self.0[(address / PAGE_SIZE) as usize]
    }
}

impl<'a> Console<'a> {
    fn of(node: Node<'a>) -> Option<Self> {
        Some(Self {
            path: node.to_string(),
            compatible: node.strings("compatible").collect(),
            base: node.reg(0)?.base,
            reg_shift: node.u32("reg-shift"),
            reg_io_width: node.u32("reg-io-width"),
        })
    }
}

/// How far a family's driver has been tested. None has run on a physical board.
fn tested(kind: UartKind) -> &'static str {
    match kind {
        UartKind::Pl011 | UartKind::Mini | UartKind::Imx | UartKind::Cadence => "emulated",
        UartKind::Ns16550 { .. } => "emulated, but no vendor's own variant of it",
        UartKind::Sifive | UartKind::Sbi => "emulated",
        UartKind::Meson | UartKind::Lpuart | UartKind::Geni | UartKind::Uartdm => {
            "host-tested only"
        }
        UartKind::Scif | UartKind::RzScif => "host-tested only",
    }
}

impl<'a> TreeReport<'a> {
    /// Reads the tree at the start of `bytes`.
    pub fn of(bytes: &'a [u8]) -> Result<Self, TreeError> {
        Tree::new(bytes).map(Platform::discover).map(Self)
    }

    fn console(&self) -> Option<Console<'a>> {
        self.0.tree.console().and_then(Console::of)
    }

    /// Builds the page tables that the boot would, but for the image's own.
    fn map(&self) -> Result<(), MapError> {
        let (image, tree, mut pool) = (
            Region::default(),
            Region::default(),
            Pool(vec![[const { AtomicU64::new(0) }; _]]),
        );
        let layout = ImageLayout {
            image,
            segments: &[],
            tree,
        };
        self.0
            .map_boot_space(&layout, &mut PageTables::new(&mut pool, 0))
    }

    /// Whether the tree has no defect that a bootloader would not mend.
    fn is_sound(&self) -> bool {
        matches!(self.0.check(), Ok(()) | Err(Defect::NoMemory))
    }

    /// Why the kernel would not boot, whatever a bootloader adds to the tree.
    fn obstacle(&self) -> Option<String> {
        if harts::is_riscv(self.0.tree) {
            let console = self.0.uart.map(|uart| Region::new(uart.base, 1));
            let mut used = self.0.memory().iter().chain(&console);
            if let Err(why) = harts::check(self.0.tree) {
                return Some(why.into());
            } else if let Some(far) = used.find(|region| region.end() > sv39::LIMIT) {
                return Some(format!("{far} is past the first {} GiB", sv39::LIMIT >> 30));
            }
        }
        match (self.0.check(), self.0.uart, self.console()) {
            (Err(defect), ..) if !self.is_sound() => Some(defect.to_string()),
            (_, Some(_), _) => self.map().err().map(|error| error.to_string()),
            (_, None, Some(console)) => Some(format!(
                "the console {} cannot be driven, and no other UART can",
                console.path
            )),
            (_, None, None) => Some(
                "neither /chosen/stdout-path nor the alias serial0 names an enabled device with an address"
                    .into(),
            ),
        }
    }
}

impl Serialize for TreeReport<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ranges = |regions: &[Region]| {
            regions
                .iter()
                .map(|&Region { base, size }| Range { base, size })
                .collect()
        };
        let fields = Fields {
            model: self.0.model,
            memory: ranges(self.0.memory()),
            reserved: ranges(self.0.reserved()),
            console: self.console(),
        };
        fields.serialize(serializer)
    }
}

impl fmt::Display for TreeReport<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let platform = &self.0;
        let mut line = |name: &str, text: &str| writeln!(f, "{name:10} {}", plain(text));
        line("model:", platform.model.unwrap_or("unknown"))?;
        for region in platform.memory() {
            line("memory:", &region.to_string())?;
        }
        for region in platform.reserved() {
            let no_map = if platform.no_map().contains(region) {
                " (no-map)"
            } else {
                ""
            };
            line("reserved:", &format!("{region}{no_map}"))?;
        }
        if let Some(Console {
            path, compatible, ..
        }) = self.console()
        {
            line("stdout:", &format!("{path} ({})", compatible.join(", ")))?;
            if platform
                .tree
                .console()
                .is_some_and(|node| Uart::from_node(&node).is_none())
            {
                let names = compatible.join("` or `");
                line(
                    "lacking:",
                    &match compatible.iter().any(|name| Uart::has_driver(name)) {
                        true => format!(
                            "support for this `{names}`: it is behind PCI, or its registers have an unusual layout"
                        ),
                        false => format!("a driver for `{names}`"),
                    },
                )?;
            }
        }
        if let Some(uart) = platform.uart {
            let unless = platform
                .pin_mux
                .map_or("", |_| ", unless GPIO14 carries another UART");
            let console = match uart.kind {
                UartKind::Sbi => "the firmware's".into(),
                _ => format!("{} at {:#x}{unless}", uart.compatible, uart.base),
            };
            line("console:", &console)?;
            line(
                "driver:",
                &format!("{}, {}", uart.kind.name(), tested(uart.kind)),
            )?;
        }
        let screen = Framebuffer::in_tree(platform.tree);
        if let Some(Framebuffer { memory, mode, .. }) = screen {
            let ([width, height], depth) = (mode.size, mode.depth);
            line(
                "screen:",
                &format!(
                    "{width} by {height} pixels of {depth} bits, at {:#x}",
                    memory.base
                ),
            )?;
        }
        if let Ok(rate) = harts::check(platform.tree) {
            let ids: Vec<_> = cpus(platform.tree)
                .map(|it| it.affinity.to_string())
                .collect();
            line(
                "harts:",
                &format!("{}, with a timer of {rate} Hz", ids.join(" ")),
            )?;
            let plic = Interrupts::discover(platform.tree).map(|found| {
                let contexts = harts::contexts(&found.node).map(|(_, it)| it.to_string());
                format!(
                    "{}, contexts {}",
                    found.node,
                    contexts.collect::<Vec<_>>().join(" ")
                )
            });
            line(
                "plic:",
                &plic.unwrap_or_else(|why| format!("none, and so no interrupts: {why}")),
            )?;
        }
        let power = match platform.power {
            _ if harts::is_riscv(platform.tree) => "SBI".into(),
            Some(Power::Psci(Conduit::Hvc)) => "PSCI, through hvc".into(),
            Some(Power::Psci(Conduit::Smc)) => "PSCI, through smc".into(),
            Some(Power::PiWatchdog(base)) => format!("the Raspberry Pi's watchdog at {base:#x}"),
            None => "none, so the core parks at exit".into(),
        };
        line("power:", &power)?;
        match self.obstacle() {
            Some(why) if platform.uart.is_none() && screen.is_some() && self.is_sound() => {
                line("supported:", &format!("only with --screen: {why}"))
            }
            Some(why) => line("supported:", &format!("no: {why}")),
            None if platform.memory().is_empty() => line(
                "supported:",
                "yes, if the bootloader fills in the memory: the tree declares none",
            ),
            None => line("supported:", "yes"),
        }
    }
}
