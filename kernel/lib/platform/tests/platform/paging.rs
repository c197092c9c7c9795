//! Page tables, read back as the MMU would read them.

use landingpad_platform::Mapping::{Code, Data, Device, ReadOnly, Uncached};
use landingpad_platform::{MAIR, MapError, Region, SLOT, WINDOW, shadow};
use proptest::prelude::*;

use crate::support::{Pool, seeded};

#[test]
fn descriptors_have_the_bits_that_the_architecture_defines() {
    // UXN is bit 54, PXN 53, AF 10, SH 9:8, AP[2] 7 and AttrIndx 4:2.
    for (mapping, descriptor, attribute) in [
        (Code, 0x0040_0000_0000_5787, 0xff),
        (ReadOnly, 0x0060_0000_0000_5787, 0xff),
        (Data, 0x0060_0000_0000_5707, 0xff),
        (Device, 0x0060_0000_0000_5403, 0x00),
        (Uncached, 0x0060_0000_0000_570b, 0x44),
    ] {
        let mut pool = Pool::new(4);
        pool.tables()
            .map(0x3000, Region::new(0x5000, 0x1000), mapping)
            .unwrap();
        assert_eq!(pool.leaf(0x3000), Some((3, descriptor)), "{mapping:?}");
        assert_eq!(MAIR.to_le_bytes()[descriptor as usize >> 2 & 7], attribute);
    }
}

#[test]
fn a_range_takes_the_largest_blocks_that_fit_and_no_more() {
    let (range, mut pool) = (Region::between(0x3fdf_f000, 0x8020_1000), Pool::new(99));
    pool.tables().map(range.base, range, Data).unwrap();
    let levels = [
        0x3fdf_e000,
        0x3fdf_f000,
        0x3fe0_0000,
        0x4000_0000,
        0x8000_0000,
        0x8020_0000,
        0x8020_1000,
    ]
    .map(|address| pool.leaf(address).map(|leaf| leaf.0));
    assert_eq!(
        levels,
        [None, Some(3), Some(2), Some(1), Some(2), Some(3), None]
    );
    assert_eq!(pool.used(), 6);

    // Level 0 has no blocks.
    pool.tables()
        .map(1 << 39, Region::new(1 << 39, 1 << 39), Data)
        .unwrap();
    assert_eq!(pool.leaf(1 << 39).unwrap().0, 1);
}

#[test]
fn any_range_translates_exactly_and_its_neighbours_do_not() {
    let near_a_boundary =
        || (0..3_u64, 0..3_u64, 0..3_u64).prop_map(|(a, b, c)| a << 30 | b << 21 | c << 12);
    proptest!(seeded(300), |(at in near_a_boundary(), base in near_a_boundary(), pages in 1..2000_u64)| {
        let (at, physical, mut pool) = (WINDOW.start + at, Region::new(base, pages << 12), Pool::new(99));
        pool.tables().map(at, physical, Data).unwrap();
        for offset in (0..physical.size).step_by(0x1000) {
            let (level, entry) = pool.leaf(at + offset).unwrap();
            let within = (1 << (39 - 9 * level)) - 1;
            prop_assert_eq!((entry & 0xffff_ffff_f000) + ((at + offset) & within), base + offset);
            prop_assert_eq!(entry & within & !0xfff, 0);
        }
        prop_assert_eq!([pool.leaf(at - 1), pool.leaf(at + physical.size)], [None; 2]);
    });
}

#[test]
fn a_live_entry_is_never_changed() {
    let (block, mut pool) = (Region::new(0x20_0000, 0x20_0000), Pool::new(99));
    pool.tables().map(block.base, block, Data).unwrap();
    let before = pool.leaf(block.base);
    let across = Region::new(0x1f_f000, 0x2000);
    assert_eq!(
        pool.tables().map(across.base, across, Device),
        Err(MapError::Conflict(block.base))
    );
    assert_eq!(
        pool.tables().map(block.base, across, Data),
        Err(MapError::Conflict(block.base))
    );
    assert_eq!(pool.leaf(across.base), None);
    assert_eq!(pool.tables().map(across.base, across, Data), Ok(()));
    assert_eq!(pool.leaf(block.base), before);
}

#[test]
fn mapping_can_be_repeated_after_the_tables_ran_out() {
    let (range, mut pool) = (Region::new(0x1f_f000, 0x2000), Pool::new(4));
    assert_eq!(
        pool.tables().map(range.base, range, Data),
        Err(MapError::OutOfTables(0x20_0000))
    );
    pool.limit = 5;
    assert_eq!(pool.tables().map(range.base, range, Data), Ok(()));
    assert_eq!(pool.tables().translate(0x20_0123), Some((0x20_0123, Data)));
}

#[test]
fn odd_and_far_ranges_are_refused() {
    let last = WINDOW.end - 0x1000;
    for (address, base, size, error) in [
        (0x1001, 0x1000, 0x1000, MapError::Unaligned(0x1001)),
        (0x1000, 0x1800, 0x1000, MapError::Unaligned(0x1800)),
        (0x1000, 0x1000, 1, MapError::Unaligned(1)),
        (0, 0x1000, 0x1000, MapError::OutOfRange(0)),
        (last, 0x1000, 0x2000, MapError::OutOfRange(last)),
        (0x1000, last, 0x2000, MapError::OutOfRange(last)),
    ] {
        assert_eq!(
            Pool::new(99)
                .tables()
                .map(address, Region::new(base, size), Data),
            Err(error)
        );
    }
}

#[test]
fn unmapping_gives_back_the_tables_that_no_neighbour_needs() {
    let (base, mut pool) = (WINDOW.start, Pool::new(99));
    let neighbour = Region::new(0x7000, 0x1000);
    pool.tables().map(base, neighbour, Data).unwrap();
    let before = pool.used();
    // It has pages, and blocks of 2 MiB and 1 GiB.
    let range = Region::between(0x3fdf_f000, 0x8020_1000);
    let start = base + (16 << 30) + range.base;
    pool.tables().map(start, range, Data).unwrap();

    let mut empty = Vec::new();
    (pool.tables()).unmap(start..start + range.size, &mut |table| empty.push(table));
    assert_eq!(empty.len(), pool.used() - before);
    for offset in [0, 0x1000, 0x4000_0000, range.size - 1] {
        assert_eq!(pool.leaf(start + offset), None);
    }
    assert_eq!(pool.tables().translate(base), Some((0x7000, Data)));

    // Only the root and the table of the group are left then.
    (pool.tables()).unmap(base..base + 0x1000, &mut |table| empty.push(table));
    assert_eq!(empty.len(), pool.used() - 2);
    let shared = pool.tables().close_group(base);
    assert!(shared.is_some_and(|table| !empty.contains(&table)));
    assert!(!pool.tables().open_group(start, shared));
    assert!(pool.tables().open_group(base, None));
}

#[test]
fn the_shadow_is_memory_for_ram_and_its_stacks_and_zeros_for_all_else() {
    let mut pool = Pool::new(12);
    let mut tables = pool.tables();
    let of = |address: u64| address / 8 + shadow::OFFSET;
    for (chunk, block) in [(0x4000_0000, 0x60_0000), (0x4100_0000, 0x20_0000)] {
        tables.map_shadow(chunk, block).unwrap();
    }
    tables.map_empty_shadow().unwrap();
    assert_eq!(tables.translate(of(0x4000_0080)), Some((0x60_0010, Data)));
    let zeros = tables.translate(of(0)).unwrap();
    assert_eq!(zeros.1, ReadOnly);
    for other in [0x3fff_8000, 0x4200_0000, 1 << 36, WINDOW.start - 0x8000] {
        assert_eq!(tables.translate(of(other)), Some(zeros), "{other:#x}");
    }

    // A stack that lies in both chunks.
    let stack = Region::new(WINDOW.end - SLOT / 2 + 0x40ff_f000, 0x2000);
    let ends = [stack.base, stack.end() - 8].map(of);
    for _ in 0..2 {
        assert_eq!(ends.map(|at| tables.translate(at)), [None; 2]);
        tables.share_shadow(stack, 0x40ff_f000).unwrap();
        let shared = [Some((0x7f_fe00, Data)), Some((0x20_01ff, Data))];
        assert_eq!(ends.map(|at| tables.translate(at)), shared);
        tables.unshare_shadow(stack);
    }
    let refused = tables.share_shadow(stack, 0x80ff_f000);
    assert_eq!(refused, Err(MapError::OutOfRange(0x80ff_f000)));
}
