//! The watchdogs that U-Boot starts and leaves running, with between 16 and 60 seconds to go.
//!
//! Each is stopped where that needs no wait, and otherwise has to be fed. The registers agree with
//! U-Boot's drivers. A design whose clock can be off is listed only for chips on which U-Boot runs it,
//! since a read would otherwise hang the bus.

use crate::registers::{Readable, RegisterFile, Writeable};
use crate::{Node, Region, Tree};

/// A watchdog's design.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// That of the i.MX 8M. Once it runs, nothing stops it.
    Imx,
    /// That of the i.MX 93.
    ImxUlp,
    /// Synopsys's, in Altera's chips. Only its reset line stops it.
    DesignWare,
    /// MediaTek's.
    MediaTek,
    /// The one of Arm's Base System Architecture.
    Sbsa,
    /// Arm's SP805, in the LS1028A.
    Sp805,
}

const ALTERA: &[&str] = &["altr,socfpga-stratix10", "intel,socfpga-agilex"];

/// Each `compatible`, and the chips on which it counts. With none, it counts on all.
const KNOWN: [(&str, &[&str], Kind); 10] = [
    ("fsl,imx21-wdt", &[], Kind::Imx),
    ("fsl,imx93-wdt", &[], Kind::ImxUlp),
    ("snps,dw-wdt", ALTERA, Kind::DesignWare),
    ("mediatek,wdt", &[], Kind::MediaTek),
    ("mediatek,mt6589-wdt", &[], Kind::MediaTek),
    ("mediatek,mt7986-wdt", &[], Kind::MediaTek),
    ("mediatek,mt8183-wdt", &[], Kind::MediaTek),
    ("mediatek,mt8188-wdt", &[], Kind::MediaTek),
    ("arm,sbsa-gwdt", &[], Kind::Sbsa),
    ("arm,sp805", &["fsl,ls1028a"], Kind::Sp805),
];

/// The registers of [`Kind::Imx`] have 16 bits, so its numbers count in those.
const IMX_WCR: u16 = 0;
const IMX_WSR: u16 = 1;
const IMX_WDE: u32 = 1 << 2;

crate::registers! {
    0x000 => ULP_CS [EN 7, CMD32EN 13],
    0x004 => ULP_CNT,
    0x000 => DW_CR [WDT_EN 0],
    0x00c => DW_CRR,
    0x000 => MTK_MODE [EN 0],
    0x000 => SBSA_WCS [EN 0],
    0x008 => SP805_CONTROL [INTEN 0],
    0xc00 => SP805_LOCK,
}

/// The enabled watchdogs of `tree` that U-Boot may have started, with their registers.
pub fn find(tree: Tree<'_>) -> impl Iterator<Item = (Kind, Region)> {
    let root = tree.root();
    let known = move |node: Node<'_>| {
        let named = |name| KNOWN.iter().find(|known| known.0 == name);
        let &(_, chips, kind) = node.strings("compatible").find_map(named)?;
        let counts = chips.is_empty() || chips.iter().any(|chip| root.is_compatible(chip));
        // Layerscape's have the i.MX's design with the bytes swapped, and U-Boot leaves them alone.
        let counts = counts && node.property("big-endian").is_none();
        let base = node.reg(0).filter(|_| counts)?.base;
        Some((kind, Region::new(base, kind.size())))
    };
    tree.enabled_nodes().filter_map(known)
}

impl Kind {
    /// The bytes in each of its registers.
    pub fn width(self) -> usize {
        if self == Self::Imx { 2 } else { 4 }
    }

    fn size(self) -> u64 {
        if self == Self::Sp805 { 0xc04 } else { 0x10 }
    }

    /// Stops the watchdog if it runs and can be stopped. Returns whether it has to be [fed](Self::feed).
    pub fn stop(self, block: &impl RegisterFile) -> bool {
        match self {
            Self::Imx => return block.get(IMX_WCR) & IMX_WDE != 0,
            Self::ImxUlp => return block.at(ULP_CS).is_set(ULP_CS::EN),
            Self::DesignWare => return block.at(DW_CR).is_set(DW_CR::WDT_EN),
            Self::MediaTek if block.at(MTK_MODE).is_set(MTK_MODE::EN) => {
                const KEY: u32 = 0x22 << 24;
                let mode = block.at(MTK_MODE);
                mode.set(KEY | MTK_MODE::EN::CLEAR.modify(mode.get()));
            }
            Self::Sbsa if block.at(SBSA_WCS).is_set(SBSA_WCS::EN) => block.at(SBSA_WCS).set(0),
            Self::Sp805 if block.at(SP805_CONTROL).is_set(SP805_CONTROL::INTEN) => {
                block.at(SP805_LOCK).set(0x1acc_e551);
                block.at(SP805_CONTROL).set(0);
                block.at(SP805_LOCK).set(1);
            }
            Self::MediaTek | Self::Sbsa | Self::Sp805 => {}
        }
        false
    }

    /// Starts the timeout afresh. Nothing may come between the writes.
    pub fn feed(self, block: &impl RegisterFile) {
        match self {
            Self::Imx => {
                block.set(IMX_WSR, 0x5555);
                block.set(IMX_WSR, 0xaaaa);
            }
            Self::ImxUlp if block.at(ULP_CS).is_set(ULP_CS::CMD32EN) => {
                block.at(ULP_CNT).set(0xb480_a602);
            }
            Self::ImxUlp => {
                block.at(ULP_CNT).set(0xa602);
                block.at(ULP_CNT).set(0xb480);
            }
            Self::DesignWare => block.at(DW_CRR).set(0x76),
            Self::MediaTek | Self::Sbsa | Self::Sp805 => {}
        }
    }
}
