//! From a tree to a `Platform`: the console, power, `/chosen`, and what is refused.

use landingpad_platform::{Conduit, Defect, Power, Region, UartKind};

use crate::support::{memory, platform, reg};

const PL011: &str = "compatible = \"arm,pl011\", \"arm,primecell\";";
const MINI: &str = "compatible = \"brcm,bcm2835-aux-uart\";";

/// The layout and address of the console, if it is a node at 0x9000 with these properties.
fn console(properties: &str) -> Option<(UartKind, u64)> {
    let body = format!(
        "chosen {{ stdout-path = \"/uart\"; }}; uart {{ reg = <0 0x9000 0 0x100>; {properties} }};"
    );
    platform(&body).uart.map(|uart| (uart.kind, uart.base))
}

fn console_address(body: &str) -> Option<u64> {
    platform(body).uart.map(|uart| uart.base)
}

#[test]
fn any_compatible_string_chooses_the_driver() {
    let ns16550 = |shift, width| UartKind::Ns16550 { shift, width };
    for (properties, kind, base) in [
        (PL011, UartKind::Pl011, 0x9000),
        (MINI, UartKind::Mini, 0x9000),
        (
            "compatible = \"vendor,uart\", \"arm,pl011-axi\";",
            UartKind::Pl011,
            0x9000,
        ),
        ("compatible = \"ns16550a\";", ns16550(0, 1), 0x9000),
        (
            "compatible = \"mediatek,mt6577-uart\";",
            ns16550(2, 4),
            0x9000,
        ),
        ("compatible = \"ti,am654-uart\";", ns16550(2, 1), 0x9000),
        (
            "compatible = \"nvidia,tegra20-uart\";",
            ns16550(2, 1),
            0x9000,
        ),
        (
            "compatible = \"amlogic,meson-ao-uart\";",
            UartKind::Meson,
            0x9000,
        ),
        (
            "compatible = \"fsl,imx8qxp-lpuart\";",
            UartKind::Lpuart,
            0x9000,
        ),
        (
            "compatible = \"ns16550\"; reg-shift = <2>; reg-offset = <3>;",
            ns16550(2, 1),
            0x9003,
        ),
        (
            "compatible = \"snps,dw-apb-uart\"; reg-shift = <2>; reg-io-width = <4>;",
            ns16550(2, 4),
            0x9000,
        ),
    ] {
        assert_eq!(console(properties), Some((kind, base)), "{properties}");
    }
}

#[test]
fn a_uart_that_cannot_be_driven_is_no_console() {
    for properties in [
        "compatible = \"vendor,uart\";",
        "compatible = \"arm,pl0110\";",
        "compatible = \"arm,pl011\"; status = \"disabled\";",
        "compatible = \"ns16550\"; reg-shift = <8>;",
        "compatible = \"ns16550\"; reg-shift = <3>; reg-io-width = <8>;",
        "compatible = \"ns16550\"; reg-io-width = <4>;",
        "compatible = \"ns16550\"; reg-shift = <2>; reg-io-width = <4>; reg-offset = <2>;",
    ] {
        assert_eq!(console(properties), None, "{properties}");
    }
}

#[test]
fn serial0_stands_in_for_stdout_path_unless_bluetooth_has_it() {
    let with = |child: &str| {
        console_address(&format!(
            "aliases {{ serial0 = \"/a\"; }};
             a {{ {PL011} reg = <0 0x1000 0 0x100>; {child} }};
             b {{ {MINI} reg = <0 0x2000 0 0x100>; }};"
        ))
    };
    assert_eq!(with(""), Some(0x1000));
    assert_eq!(with("bluetooth { };"), Some(0x2000));
    assert_eq!(with("bluetooth { status = \"disabled\"; };"), Some(0x1000));
}

#[test]
fn another_uart_stands_in_only_for_a_console_that_the_tree_names() {
    let uarts = format!(
        "a {{ compatible = \"vendor,uart\"; reg = <0 0x1000 0 0x100>; }};
         b {{ {PL011} reg = <0 0x2000 0 0x100>; status = \"disabled\"; }};
         c {{ {PL011} reg = <0 0x3000 0 0x100>; }};"
    );
    assert_eq!(console_address(&uarts), None);
    assert_eq!(
        console_address(&format!("chosen {{ stdout-path = \"/a\"; }}; {uarts}")),
        Some(0x3000)
    );
}

#[test]
fn a_uart_behind_pci_has_an_address_but_is_not_driven() {
    let found = platform(&format!(
        "chosen {{ stdout-path = \"/pcie/uart\"; }};
         pcie {{
             #address-cells = <3>; #size-cells = <2>;
             ranges = <0x1000000 0 0 0x1e 0 0 0x100000>, <0x43000000 0 0 0x1f 0 0 0x100000>;
             uart {{ {PL011} reg = <0x2000000 0 0x30000 0 0x100>; }};
         }};"
    ));
    assert_eq!(
        found.tree.console().unwrap().reg(0),
        Some(Region::new(0x1f_0003_0000, 0x100))
    );
    assert_eq!(found.uart, None);
}

#[test]
fn the_function_of_gpio14_selects_a_pis_uart() {
    let found = platform(&format!(
        "gpio {{ compatible = \"brcm,bcm2711-gpio\"; reg = <0 0xfe200000 0 0xb4>; }};
         uart2 {{ {PL011} reg = <0 0xfe201400 0 0x200>; }};
         uart0 {{ {PL011} reg = <0 0xfe201000 0 0x200>; status = \"disabled\"; }};
         uart1 {{ {MINI} reg = <0 0xfe215040 0 0x40>; }};"
    ));
    let mux = found.pin_mux.unwrap();
    assert_eq!(mux.register, 0xfe20_0004);
    let selected = |function: u32| {
        mux.select(!(7 << 12) | function << 12)
            .map(|uart| uart.base)
    };
    assert_eq!(selected(4), Some(0xfe20_1000));
    assert_eq!(selected(2), Some(0xfe21_5040));
    assert_eq!([0, 1, 3, 5, 6, 7].map(selected), [None; 6]);
}

#[test]
fn a_pis_watchdog_is_found_beside_psci_and_on_a_pi_5_without_its_node() {
    let psci = "psci { compatible = \"arm,psci-1.0\"; method = \"smc\"; };";
    let node =
        |compatible| format!("pm {{ compatible = {compatible:?}; reg = <0 0x7000 0 0x114>; }};");
    let pi_5 = "compatible = \"raspberrypi,5-model-b\", \"brcm,bcm2712\";";
    for (body, watchdog) in [
        (
            format!("{psci} {}", node("brcm,bcm2835-pm-wdt")),
            Some(0x7000),
        ),
        (
            format!("{pi_5} {psci} {}", node("brcm,bcm2712-pm")),
            Some(0x7000),
        ),
        (format!("{pi_5} {psci}"), Some(0x10_7d20_0000)),
        (psci.into(), None),
    ] {
        let found = platform(&body);
        assert_eq!(
            (found.watchdog, found.power),
            (watchdog, Some(Power::Psci(Conduit::Smc))),
            "{body}"
        );
    }
}

#[test]
fn psci_wins_over_the_watchdog_wherever_it_stands() {
    let psci =
        |rest: &str| format!("psci {{ compatible = \"arm,psci-1.0\", \"arm,psci\"; {rest} }};");
    let watchdog = "pm { compatible = \"brcm,bcm2835-pm\", \"brcm,bcm2835-pm-wdt\"; reg = <0 0x7000 0 0x114>; };";
    let (smc, hvc) = (psci("method = \"smc\";"), psci("method = \"hvc\";"));
    for (body, power) in [
        (format!("{smc} {watchdog}"), Some(Power::Psci(Conduit::Smc))),
        (
            format!("{watchdog} firmware {{ {hvc} }};"),
            Some(Power::Psci(Conduit::Hvc)),
        ),
        (
            psci("method = \"smc\"; status = \"disabled\";") + watchdog,
            Some(Power::PiWatchdog(0x7000)),
        ),
        (psci(""), None),
    ] {
        assert_eq!(platform(&body).power, power, "{body}");
    }
}

#[test]
fn chosen_gives_the_arguments_and_an_initrd_of_either_width() {
    let found = platform(
        "chosen { bootargs = \"é x=1\"; linux,initrd-start = <0x8000>; linux,initrd-end = <1 0x9000>; };",
    );
    assert_eq!(found.bootargs, "é x=1");
    assert_eq!(found.initrd, Some(Region::between(0x8000, 0x1_0000_9000)));
    assert!(!found.from_loader);

    let found = platform(
        "chosen { landingpad,loader; linux,initrd-start = <9>; linux,initrd-end = <8>; };",
    );
    assert_eq!(
        (found.bootargs, found.initrd, found.from_loader),
        ("", None, true)
    );
}

#[test]
fn a_tree_that_cannot_be_run_on_says_why() {
    let banks: Vec<_> = (1..=65)
        .map(|index| Region::new(index << 20, 0x1000))
        .collect();
    assert_eq!(platform(&memory(&banks[..64])).check(), Ok(()));
    let ram = memory(&banks[..1]);
    for (body, defect) in [
        (String::new(), Defect::NoMemory),
        (memory(&banks), Defect::TooManyRanges(banks[64])),
        (
            format!("{ram} reserved-memory {{ a {{ {} }}; }};", reg(&banks)),
            Defect::TooManyRanges(banks[64]),
        ),
        (
            "memory { device_type = \"memory\"; reg = <0 0 0x3f800000>; };".into(),
            Defect::RaggedReg("memory", 12),
        ),
        (
            format!("{ram} chosen {{ bootargs = [61 ff 00]; }};"),
            Defect::Bootargs(1),
        ),
    ] {
        assert_eq!(platform(&body).check(), Err(defect), "{body}");
    }
}

#[test]
fn the_vendors_uarts_are_known_by_the_names_in_their_trees() {
    for (names, kind) in [
        ("qcom,geni-debug-uart", UartKind::Geni),
        (
            "qcom,msm-uartdm-v1.4\", \"qcom,msm-uartdm",
            UartKind::Uartdm,
        ),
        ("renesas,rcar-gen3-scif\", \"renesas,scif", UartKind::Scif),
        ("renesas,scif-r9a07g044", UartKind::RzScif),
        ("sifive,fu540-c000-uart\", \"sifive,uart0", UartKind::Sifive),
    ] {
        assert_eq!(
            console(&format!("compatible = \"{names}\";")),
            Some((kind, 0x9000))
        );
    }
    assert_eq!(console("compatible = \"qcom,msm-uartdm-v1.3\";"), None);
}

#[test]
fn on_riscv_the_firmware_stands_in_for_a_console_that_is_unnamed_or_has_no_driver() {
    let rest = format!(
        "cpus {{ cpu {{ compatible = \"riscv\"; }}; }}; odd {{ reg = <0 0x8000 0 1>; }};
        spare {{ {PL011} reg = <0 0x9000 0 0x100>; }};"
    );
    for (chosen, kind) in [
        ("", UartKind::Sbi),
        ("stdout-path = \"/odd\";", UartKind::Sbi),
        ("stdout-path = \"/spare\";", UartKind::Pl011),
    ] {
        let uart = platform(&format!("chosen {{ {chosen} }}; {rest}")).uart;
        assert_eq!(uart.unwrap().kind, kind);
    }
}
