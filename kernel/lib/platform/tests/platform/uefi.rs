//! From what UEFI says to a tree. The numbers are the UEFI Specification's, 7.2 and 12.9.

use landingpad_platform::uefi::{self, Additions, Framebuffer};
use landingpad_platform::{Platform, Region, Tree};
use proptest::prelude::*;

use crate::support::{compile, memory, seeded, tree};

const BGRX: [u32; 4] = [0xff_0000, 0xff00, 0xff, 0xff00_0000];

fn described(tree: Tree<'_>, ram: &[Region], additions: Additions<'_>) -> Platform<'static> {
    let bytes = uefi::describe(tree, ram, &additions).unwrap();
    let platform = Platform::discover(Tree::new(bytes.leak()).unwrap());
    assert_eq!(platform.check(), Ok(()));
    platform
}

#[test]
fn only_plain_cacheable_memory_that_the_firmware_gives_up_is_ram() {
    let descriptor = |kind: u64, attributes: u64| [kind, kind << 20, 0, 2, attributes, 0];
    let odd = [1, 8 | 1 << 18, 8 | 1 << 63].map(|attributes| descriptor(7, attributes));
    let map = (0..16).map(|kind| descriptor(kind, 0xf)).chain(odd);
    let map: Vec<_> = map.flatten().flat_map(u64::to_le_bytes).collect();
    let expected = [1, 2, 3, 4, 7].map(|kind| Region::new(kind << 20, 0x2000));
    assert_eq!(uefi::ram(&map, 48).collect::<Vec<_>>(), expected);
    assert_eq!(uefi::ram(&map, 0).count(), 0);
}

#[test]
fn the_map_replaces_the_trees_memory_and_the_screen_is_a_node_outside_it() {
    let body = memory(&[Region::new(0, 1 << 32)])
        + "chosen { bootargs = \"old\"; linux,initrd-start = <1>; linux,initrd-end = <2>;
             framebuffer@0 { compatible = \"simple-framebuffer\"; }; };";
    let ram = [Region::new(0x80_0000, 0x80_0000), Region::new(0, 0x80_0000)];
    let additions = Additions {
        bootargs: Some(b"new"),
        initrd: None,
        framebuffer: Framebuffer::new(0x10_0000, [800, 512, 1024], BGRX),
        reserved: &[],
    };
    let platform = described(tree(&body), &ram, additions);
    let left = [
        Region::new(0, 0x10_0000),
        Region::between(0x30_0000, 0x100_0000),
    ];
    assert_eq!(
        (platform.memory(), platform.bootargs, platform.initrd),
        (&left[..], "new", None)
    );
    let screens: Vec<_> = platform
        .tree
        .find_compatible("simple-framebuffer")
        .collect();
    let [screen] = screens[..] else {
        panic!("there are {}", screens.len())
    };
    assert_eq!(screen.parent().unwrap().name(), "chosen");
    assert_eq!(screen.reg(0), Some(Region::new(0x10_0000, 0x20_0000)));
    assert_eq!(
        ["width", "height", "stride"].map(|it| screen.u32(it).unwrap()),
        [800, 512, 4096]
    );
    assert_eq!(screen.string("format"), Some("x8r8g8b8"));
    assert_eq!(
        described(tree(&body), &ram, Additions::default()).bootargs,
        "old"
    );
}

#[test]
fn what_only_the_firmwares_tree_reserves_is_no_ram_in_another() {
    let additions = Additions {
        reserved: &[Region::new(0, 0x8_0000), Region::new(0x20_0000, 0x1000)],
        ..Additions::default()
    };
    let platform = described(tree(""), &[Region::new(0, 0x40_0000)], additions);
    let left = [(0x8_0000, 0x20_0000), (0x20_1000, 0x40_0000)];
    assert_eq!(
        platform.memory(),
        left.map(|it| Region::between(it.0, it.1))
    );
}

#[test]
fn a_screen_that_cannot_be_drawn_on_is_none() {
    assert_eq!(Framebuffer::new(0, [800, 600, 800], BGRX), None);
    assert_eq!(Framebuffer::new(1 << 30, [800, 600, 799], BGRX), None);
    assert_eq!(
        Framebuffer::new(1 << 30, [800, 600, 800], [0xe0, 0x1c, 3, 0]),
        None
    );
}

#[test]
fn a_tree_with_one_cell_for_a_size_still_gets_all_of_8_gib() {
    let bytes = compile("/dts-v1/; / { #address-cells = <2>; #size-cells = <1>; };");
    let platform = described(
        Tree::new(&bytes).unwrap(),
        &[Region::new(0, 8 << 30)],
        Additions::default(),
    );
    assert_eq!(
        platform.memory().iter().map(|it| it.size).sum::<u64>(),
        8 << 30
    );
}

#[test]
fn of_too_many_ranges_the_largest_stay_and_the_one_with_the_initrd() {
    let ram: Vec<_> = (1..=100)
        .map(|it| Region::new(it << 20, it << 12))
        .collect();
    let additions = Additions {
        initrd: Some(ram[0]),
        ..Additions::default()
    };
    let platform = described(tree(""), &ram, additions);
    assert_eq!(platform.memory(), [&ram[..1], &ram[37..]].concat());
    assert_eq!(platform.initrd, Some(ram[0]));
}

#[test]
fn load_options_are_arguments_only_if_they_are_text() {
    let read = |text: &str, is_from_shell| {
        let bytes: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        uefi::arguments(&bytes, is_from_shell)
    };
    for (options, is_from_shell) in [
        ("a 'é b'\0", false),
        ("a 'Ã© b' initrd=initrd\0", false),
        ("initrd=initrd a 'é b'\0\0", false),
        ("app.efi a 'é b'\0", true),
        ("\"my app.efi\" a 'é b'\0", true),
    ] {
        assert_eq!(
            read(options, is_from_shell).unwrap(),
            "a 'é b'",
            "{options}"
        );
    }
    for options in ["", "\0", "\u{ac4e}\u{8108}\u{9f11}\u{4d59}", "\u{1}\0"] {
        assert_eq!(read(options, false), None, "{options:?}");
    }
    assert_eq!(read("app.efi\0", true), None);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn joining_keeps_exactly_the_pages_that_were_given(ranges in prop::collection::vec((0..60_u64, 0..5_u64), 0..20)) {
        let ranges = ranges.iter().map(|&(base, size)| Region::new(base, size));
        let mut joined = Vec::new();
        uefi::join(&mut joined, ranges.clone());
        prop_assert!(joined.windows(2).all(|it| it[0].end() < it[1].base));
        for at in 0..70 {
            prop_assert_eq!(joined.iter().any(|it| it.contains(at)), ranges.clone().any(|it| it.contains(at)));
        }
    }
}
