//! A tree's `simple-framebuffer`. The tests of `landingpad-pi` have a model of a Pi's firmware.

use landingpad_platform::Region;
use landingpad_platform::framebuffer::Framebuffer;

use crate::support::tree;

/// One of 100 by 10 pixels, in a tree that may replace its properties with `edits`.
fn found(edits: &str) -> Option<Framebuffer> {
    Framebuffer::in_tree(tree(&format!(
        "chosen {{ #address-cells = <2>; #size-cells = <2>; ranges;
            screen: framebuffer {{ compatible = \"simple-framebuffer\"; reg = <0 0x9000 0 4000>;
                width = <100>; height = <10>; stride = <400>; format = \"a8r8g8b8\"; }}; }};
        pixels: pixels {{ reg = <0 0xa000 0 4000>; }};
        }}; &screen {{ {edits}"
    )))
}

#[test]
fn the_format_gives_the_depth() {
    for (format, depth) in [
        ("r5g6b5", 16),
        ("x1r5g5b5", 16),
        ("r8g8b8", 24),
        ("x8b8g8r8", 32),
        ("x2r10g10b10", 32),
    ] {
        let screen = found(&format!("format = \"{format}\";")).unwrap();
        assert_eq!((screen.mode.size, screen.mode.depth), ([100, 10], depth));
        assert_eq!(
            (screen.memory, screen.pitch),
            (Region::new(0x9000, 4000), 400)
        );
    }
}

#[test]
fn its_memory_may_be_another_nodes() {
    let screen = found("/delete-property/ reg; memory-region = <&pixels>;");
    assert_eq!(screen.unwrap().memory, Region::new(0xa000, 4000));
}

#[test]
fn one_whose_pixels_could_not_all_be_written_is_left_out() {
    for edits in [
        "status = \"disabled\";",
        "/delete-property/ stride;",
        "width = <101>;",
        "height = <11>;",
        "height = <0>;",
        "width = <0xffffffff>; height = <0xffffffff>; stride = <0xfffffffc>;",
        "width = <50>; stride = <202>;",
        "reg = <0 0x9002 0 4000>;",
        "reg = <0 0 0 4000>;",
        "format = \"r8\";",
        "format = \"r99999999999\";",
    ] {
        assert_eq!(found(edits), None, "{edits}");
    }
}
