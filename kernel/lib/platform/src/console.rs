//! Which node is the console, and which UART the kernel should drive.

use crate::tree::{Strings, split_at_byte};
use crate::{MAY_BE_RISCV, Node, Region, Tree, UartKind, harts};

const BYTE_WIDE: UartKind = UartKind::Ns16550 { shift: 0, width: 1 };
const BYTE_IN_A_WORD: UartKind = UartKind::Ns16550 { shift: 2, width: 1 };
const WORD_WIDE: UartKind = UartKind::Ns16550 { shift: 2, width: 4 };

/// Packs the table of drivers. Every image has it, and a pointer to each name would need relocating.
macro_rules! drivers {
    ($($name:literal => $kind:expr,)*) => {
        /// The names of [`DRIVERS`], one after the other.
        const NAMES: &str = concat!($($name),*);
        /// The length of each name, and its driver.
        const DRIVERS: &[(u8, UartKind)] = &[$(($name.len() as u8, $kind)),*];
    };
}

// Each `compatible` string that has a driver, with the layout that it implies.
drivers! {
    "arm,pl011" => UartKind::Pl011,
    "arm,pl011-axi" => UartKind::Pl011,
    "arm,sbsa-uart" => UartKind::Pl011,
    "brcm,bcm2835-aux-uart" => UartKind::Mini,
    "ns16550a" => BYTE_WIDE,
    "ns16550" => BYTE_WIDE,
    "ns16750" => BYTE_WIDE,
    "ns16450" => BYTE_WIDE,
    "ns8250" => BYTE_WIDE,
    "snps,dw-apb-uart" => BYTE_WIDE,
    "brcm,bcm7271-uart" => WORD_WIDE,
    "mediatek,mt6577-uart" => WORD_WIDE,
    "nvidia,tegra20-uart" => BYTE_IN_A_WORD,
    "ti,am654-uart" => BYTE_IN_A_WORD,
    "fsl,imx6q-uart" => UartKind::Imx,
    "cdns,uart-r1p12" => UartKind::Cadence,
    "amlogic,meson-ao-uart" => UartKind::Meson,
    "amlogic,meson-gx-uart" => UartKind::Meson,
    "amlogic,meson-s4-uart" => UartKind::Meson,
    "fsl,imx7ulp-lpuart" => UartKind::Lpuart,
    "fsl,imx8qxp-lpuart" => UartKind::Lpuart,
    "qcom,geni-debug-uart" => UartKind::Geni,
    "qcom,geni-uart" => UartKind::Geni,
    "qcom,msm-uartdm-v1.4" => UartKind::Uartdm,
    "renesas,scif" => UartKind::Scif,
    "renesas,scif-r9a07g044" => UartKind::RzScif,
    "renesas,scif-r9a09g057" => UartKind::RzScif,
    "sifive,uart0" => UartKind::Sifive,
}

fn driver(compatible: &[u8]) -> Option<(&'static str, UartKind)> {
    let mut end = 0;
    DRIVERS.iter().find_map(|&(length, kind)| {
        let start = end;
        end += usize::from(length);
        (usize::from(length) == compatible.len()).then_some(())?;
        let name = NAMES.get(start..end)?;
        (name.as_bytes() == compatible).then_some((name, kind))
    })
}

/// A UART that the kernel can drive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uart {
    /// Its register layout.
    pub kind: UartKind,
    /// The CPU address of its first register, with `reg-offset` already added.
    pub base: u64,
    /// The `compatible` string that chose the driver.
    pub compatible: &'static str,
}

impl Uart {
    /// The console of a RISC-V machine's firmware.
    pub const SBI: Self = Self {
        kind: UartKind::Sbi,
        base: 0,
        compatible: "sbi",
    };

    /// Whether a driver knows this `compatible` string.
    pub fn has_driver(compatible: &str) -> bool {
        driver(compatible.as_bytes()).is_some()
    }

    /// The UART that `node` describes, enabled or not, if it has a driver and a dependable address.
    pub fn from_node(node: &Node<'_>) -> Option<Self> {
        Self::matching(node, node.property("compatible")?)
    }

    #[inline(never)]
    pub(crate) fn matching(node: &Node<'_>, compatible: &[u8]) -> Option<Self> {
        let (compatible, mut kind) = Strings(compatible).find_map(driver)?;
        let mut base = node.reg(0)?.base;
        let mut alignment = 4;
        if let UartKind::Ns16550 { shift, width } = &mut kind {
            let stride = node.u32("reg-shift").unwrap_or(u32::from(*shift));
            alignment = node.u32("reg-io-width").unwrap_or(u32::from(*width));
            if stride > 7 || !matches!(alignment, 1 | 2 | 4) || alignment > 1 << stride {
                return None;
            }
            (*shift, *width) = (stride as u8, alignment as u8);
            base = base.checked_add(node.u32("reg-offset").unwrap_or(0).into())?;
        }
        let usable = base & u64::from(alignment - 1) == 0 && !node.is_behind_pci();
        usable.then_some(Self {
            kind,
            base,
            compatible,
        })
    }

    /// The registers that a driver may touch.
    pub fn registers(&self) -> Region {
        Region::new(self.base, self.kind.size())
    }
}

/// On a Raspberry Pi 3 or 4, the choice of UART that the firmware made for the header pins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PinMux {
    /// The address of GPFSEL1, a 32-bit register.
    pub register: u64,
    pub(crate) pl011: Option<Uart>,
    pub(crate) mini: Option<Uart>,
}

impl PinMux {
    /// The UART that transmits on GPIO14 when GPFSEL1 reads `value`. It overrules the tree's
    /// choice. `None` if the pin is no UART's, as on QEMU.
    pub fn select(&self, value: u32) -> Option<Uart> {
        const ALT0: u32 = 0b100;
        const ALT5: u32 = 0b010;
        match value >> 12 & 0b111 {
            ALT0 => self.pl011,
            ALT5 => self.mini,
            _ => None,
        }
    }
}

impl<'a> Tree<'a> {
    /// The node that the tree names as its console: that of `stdout-path`, or else `serial0`,
    /// provided it is enabled and has a CPU address.
    pub fn console(self) -> Option<Node<'a>> {
        let chosen = self.root().child("chosen");
        chosen
            .and_then(|chosen| stdout(&chosen))
            .and_then(|path| reachable(self, path))
            .or_else(|| reachable(self, "serial0"))
    }
}

fn stdout<'a>(chosen: &Node<'a>) -> Option<&'a str> {
    let path = chosen
        .string("stdout-path")
        .or_else(|| chosen.string("linux,stdout-path"))?;
    Some(split_at_byte(path, b':').0)
}

#[inline(never)]
fn reachable<'a>(tree: Tree<'a>, path: &str) -> Option<Node<'a>> {
    tree.node(path)
        .filter(|node| node.is_enabled() && node.reg(0).is_some())
}

#[inline(never)]
pub(crate) fn serves_bluetooth(uart: &Node<'_>) -> bool {
    uart.child("bluetooth")
        .is_some_and(|child| child.is_enabled())
}

/// The UART to drive. `spare` stands in for a console that cannot be used, but never for one that
/// the tree does not name: nothing says that a terminal is at its other end. On RISC-V the
/// firmware's console stands in for both.
pub(crate) fn choose<'a>(
    tree: Tree<'a>,
    chosen: Option<&Node<'a>>,
    spare: Option<&(Node<'a>, Uart)>,
) -> Option<Uart> {
    let path = chosen.and_then(stdout);
    // Where this holds, it saves a second walk along the root's children.
    if let (Some(path), Some((node, uart))) = (path, spare)
        && node.is_at_top(path)
    {
        return Some(*uart);
    }
    let firmware = || (MAY_BE_RISCV && harts::is_riscv(tree)).then_some(Uart::SBI);
    let named = match path.and_then(|path| reachable(tree, path)) {
        Some(node) => Some(node),
        // Mainline Raspberry Pi trees give `serial0` to Bluetooth.
        None => match reachable(tree, "serial0") {
            Some(node) => Some(node).filter(|node| !serves_bluetooth(node)),
            None => return firmware(),
        },
    };
    let uart = named.and_then(|node| Uart::from_node(&node));
    uart.or_else(firmware).or(spare.map(|&(_, uart)| uart))
}
