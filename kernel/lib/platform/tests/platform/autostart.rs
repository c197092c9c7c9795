//! The watchdogs that U-Boot leaves running: which are touched, and with which writes.

use std::cell::RefCell;

use landingpad_platform::autostart::{Kind, find};
use landingpad_platform::registers::RegisterFile;

use crate::support::tree;

/// A block with one register that is not zero. It notes the offset and the value of each write.
struct Block(Kind, (usize, u32), RefCell<Vec<(usize, u32)>>);

impl RegisterFile for Block {
    fn get(&self, number: u16) -> u32 {
        let (offset, value) = self.1;
        value * u32::from(usize::from(number) * self.0.width() == offset)
    }

    fn set(&self, number: u16, value: u32) {
        let offset = usize::from(number) * self.0.width();
        self.2.borrow_mut().push((offset, value));
    }
}

#[test]
fn one_that_runs_is_stopped_or_fed_and_one_that_does_not_is_left_alone() {
    // The control register as U-Boot leaves it, the bit there that says so, and the writes.
    #[rustfmt::skip]
    let cases: [(_, _, u32, _, &[_]); _] = [
        (Kind::Imx, (0, 0x773f), 1 << 2, true, &[(2, 0x5555), (2, 0xaaaa)]),
        (Kind::ImxUlp, (0, 0x35e0), 1 << 7, true, &[(4, 0xb480_a602)]),
        (Kind::ImxUlp, (0, 0x15e0), 1 << 7, true, &[(4, 0xa602), (4, 0xb480)]),
        (Kind::DesignWare, (0, 3), 1, true, &[(0xc, 0x76)]),
        (Kind::MediaTek, (0, 5), 1, false, &[(0, 0x2200_0004)]),
        (Kind::Sbsa, (0, 3), 1, false, &[(0, 0)]),
        (Kind::Sp805, (8, 3), 1, false, &[(0xc00, 0x1acc_e551), (8, 0), (0xc00, 1)]),
    ];
    for (kind, (offset, control), runs, is_fed, writes) in cases {
        let block = Block(kind, (offset, control), RefCell::default());
        assert_eq!(kind.stop(&block), is_fed, "{kind:?}");
        kind.feed(&block);
        assert_eq!(block.2.take(), writes, "{kind:?}");

        let idle = Block(kind, (offset, control & !runs), RefCell::default());
        assert!(!kind.stop(&idle) && idle.2.take().is_empty(), "{kind:?}");
    }
}

#[test]
fn only_those_are_found_whose_clock_is_known_to_run() {
    let found = |chip: &str| {
        let tree = tree(&format!(
            r#"compatible = "a,board", "{chip}";
            a {{ compatible = "fsl,imx8mp-wdt", "fsl,imx21-wdt"; reg = <0 1 0 9>; }};
            b {{ compatible = "fsl,imx21-wdt"; reg = <0 2 0 9>; status = "disabled"; }};
            c {{ compatible = "fsl,imx21-wdt"; reg = <0 3 0 9>; big-endian; }};
            d {{ compatible = "snps,dw-wdt"; reg = <0 4 0 9>; }};
            e {{ compatible = "arm,sp805", "arm,primecell"; reg = <0 5 0 9>; }};
            f {{ compatible = "arm,sbsa-gwdt"; }};"#
        ));
        Vec::from_iter(find(tree).map(|(kind, registers)| (kind, registers.base)))
    };
    let imx = (Kind::Imx, 1);
    assert_eq!(found("rockchip,rk3399"), [imx]);
    assert_eq!(found("intel,socfpga-agilex"), [imx, (Kind::DesignWare, 4)]);
    assert_eq!(found("fsl,ls1028a"), [imx, (Kind::Sp805, 5)]);
}
