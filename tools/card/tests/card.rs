//! Images are checked against other implementations: `sfdisk`, `fsck.fat`, `mkfs.fat` and mtools.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Cursor, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::Command;

use landingpad_card::{Card, Contents, Error, Layout, MAX_CONTENTS};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Where the partition starts.
const START: u64 = 8192 * 512;

type Files = BTreeMap<String, Vec<u8>>;

fn tool(dir: &Path, program: &str, args: &[&str]) -> String {
    let path = format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap());
    let mut command = Command::new(program);
    command
        .current_dir(dir)
        .env("PATH", path)
        .env("LC_ALL", "C.UTF-8")
        .args(args);
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{program}: {error}"));
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{program} {args:?}: {said}");
    said
}

fn contents(files: &Files) -> Contents {
    let mut contents = Contents::default();
    for (path, bytes) in files {
        contents.add(path, bytes.clone()).unwrap();
    }
    contents
}

fn pattern(size: usize, seed: usize) -> Vec<u8> {
    let mut bytes = (0..251)
        .map(|i| (i * 7 + seed) as u8)
        .collect::<Vec<_>>()
        .repeat(size / 251 + 1);
    bytes.truncate(size);
    bytes
}

/// Names and sizes on both sides of each boundary of the format.
fn awkward_files() -> Files {
    let names = [
        "bootcode.bin",
        "UPPER.TXT",
        "thirteen.char",
        "fourteen.chars",
        "my été.txt",
        ".dot",
    ];
    let names = names
        .map(String::from)
        .into_iter()
        .chain(["n".repeat(255), "a/b c/d/e.f".into()]);
    let many = (0..40).map(|n| format!("overlays/similar-name-{n}.dtbo"));
    let sizes = [52_476, 0, 1, 511, 512, 513, 2048].into_iter().cycle();
    names
        .chain(many)
        .zip(sizes)
        .enumerate()
        .map(|(n, (name, size))| (name, pattern(size, n)))
        .collect()
}

fn read_all(image: impl Read + Seek) -> Result<Files, Error> {
    let mut card = Card::open(image)?;
    let paths: Vec<_> = card.files().iter().map(|file| file.path.clone()).collect();
    paths
        .into_iter()
        .map(|path| Ok((path.clone(), card.read(&path)?)))
        .collect()
}

/// Writes `files`, has the other tools check the image and read it back, and returns its size.
fn cross_check(files: &Files) -> u64 {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    let mut image = File::create_new(dir.join("card.img")).unwrap();
    let size = contents(files).write(&mut image).unwrap();
    assert_eq!(image.metadata().unwrap().len(), size);

    assert!(tool(dir, "sfdisk", &["--verify", "card.img"]).contains("No errors detected"));
    let table = tool(dir, "sfdisk", &["--dump", "card.img"]).replace(' ', "");
    assert!(
        table.contains(&format!("start=8192,size={},type=c", (size - START) / 512)),
        "{table}"
    );

    image.seek(SeekFrom::Start(START)).unwrap();
    std::io::copy(&mut image, &mut File::create(dir.join("fat.img")).unwrap()).unwrap();
    let report = tool(dir, "fsck.fat", &["-n", "fat.img"]);
    assert_eq!(
        report.lines().count(),
        2,
        "more than the version and the totals:\n{report}"
    );

    fs::create_dir(dir.join("out")).unwrap();
    tool(dir, "mcopy", &["-s", "-i", "card.img@@4M", "::/", "out"]);
    for (path, bytes) in files {
        assert!(
            fs::read(dir.join("out").join(path)).unwrap() == *bytes,
            "{path} differs"
        );
    }
    assert!(read_all(image).unwrap() == *files);
    size
}

#[test]
fn other_tools_accept_the_image_and_read_every_file() {
    assert_eq!(cross_check(&awkward_files()), 64 << 20);
    assert_eq!(cross_check(&Files::new()), 64 << 20);
}

#[test]
fn the_image_grows_to_hold_large_files() {
    // The second file starts past cluster 65535, whose number needs both halves of its entry.
    let files = [
        ("a".into(), pattern(56 << 20, 1)),
        ("b/c".into(), pattern(5000, 2)),
    ];
    assert_eq!(cross_check(&files.into()), 128 << 20);
}

#[test]
fn a_card_that_other_tools_made_and_edited_is_read() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    Contents::default()
        .write(&mut File::create(dir.join("card.img")).unwrap())
        .unwrap();
    tool(
        dir,
        "mkfs.fat",
        &[
            "-F", "32", "-s", "1", "-R", "20", "--offset", "8192", "card.img",
        ],
    );
    let mtools =
        |program, args: &[&str]| tool(dir, program, &[&["-i", "card.img@@4M"], args].concat());
    let files = Files::from([
        ("lower.txt".into(), pattern(700, 1)),
        ("Long Näme.text".into(), pattern(70_000, 2)),
        ("sub/UPPER".into(), pattern(3, 3)),
    ]);
    mtools("mmd", &["::sub"]);
    for (path, bytes) in &files {
        fs::write(dir.join("in"), bytes).unwrap();
        mtools("mcopy", &["in", "::a deleted file"]);
        mtools("mcopy", &["in", &format!("::{path}")]);
        mtools("mdel", &["::a deleted file"]);
    }
    assert!(read_all(File::open(dir.join("card.img")).unwrap()).unwrap() == files);

    tool(
        dir,
        "mkfs.fat",
        &["-F", "16", "--offset", "8192", "card.img"],
    );
    assert!(matches!(
        read_all(File::open(dir.join("card.img")).unwrap()),
        Err(Error::NotFat32)
    ));
}

#[test]
fn raw_bytes_move_the_partition_and_a_card_has_the_size_that_was_asked_for() {
    let dir = tempfile::tempdir().unwrap();
    let (dir, files) = (dir.path(), awkward_files());
    let mut layout = Layout::default();
    layout.set_size(9000 << 20).unwrap();
    let raw = [(0, pattern(440, 1)), (32 << 10, pattern(9 << 20, 2))];
    for (offset, bytes) in raw.clone() {
        layout.add_raw("loader", offset, bytes).unwrap();
    }
    let mut image = File::create_new(dir.join("card.img")).unwrap();
    let size = contents(&files).write_as(&layout, &mut image).unwrap();
    assert_eq!([size, image.metadata().unwrap().len()], [9000 << 20; 2]);
    assert!(tool(dir, "sfdisk", &["--verify", "card.img"]).contains("No errors detected"));
    let listing = tool(dir, "mdir", &["-i", "card.img@@16M"]);
    assert!(
        listing.contains("bootcode") && listing.contains(" 9 38"),
        "{listing}"
    );
    assert!(read_all(&image).unwrap() == files);
    for (offset, bytes) in raw {
        assert!(poke(&image, offset, &bytes) == bytes);
    }
    for (offset, size) in [(440, 1), (511, 2), (512, 32_257), (u64::MAX, 2), (512, 0)] {
        let refused = layout.add_raw("more", offset, vec![0; size]);
        assert!(matches!(refused, Err(Error::BadPlace(_))), "{offset}");
    }
    layout.add_raw("between", 512, vec![0; 32_256]).unwrap();
}

#[test]
fn a_gpt_leads_to_its_system_partition_and_its_damage_is_named() {
    let dir = tempfile::tempdir().unwrap();
    let (dir, files) = (dir.path(), awkward_files());
    let mut image = File::create_new(dir.join("card.img")).unwrap();
    contents(&files).write(&mut image).unwrap();
    image.set_len(65 << 20).unwrap();
    let script = "label: gpt\nstart=2048,size=4096\nstart=8192,size=122880,type=uefi\n";
    fs::write(dir.join("script"), script).unwrap();
    tool(
        dir,
        "sh",
        &["-c", "sfdisk --wipe-partitions never card.img <script"],
    );
    assert!(read_all(&image).unwrap() == files);
    for (offset, expected) in [(512 + 40, "its header"), (1024 + 200, "its entries")] {
        let old = poke(&image, offset, b"\xff");
        let error = read_all(&image).unwrap_err().to_string();
        assert!(
            error.contains(&format!("GPT is damaged: {expected}")),
            "{error}"
        );
        poke(&image, offset, &old);
    }
    image.set_len(10 << 20).unwrap();
    assert!(matches!(read_all(&image), Err(Error::CutOff { .. })));
}

#[test]
fn what_fat_cannot_store_is_refused() {
    let mut contents = contents(&Files::from([("Dir/File".into(), vec![1])]));
    let (long, deep) = ("n".repeat(256), "d/".repeat(33) + "f");
    for path in [
        "", "/a", "a//b", "a/", "../a", "a.", "a ", "a:b", "a\\b", "a\nb", &long, &deep,
    ] {
        assert!(
            matches!(contents.add(path, vec![]), Err(Error::BadName { .. })),
            "{path:?}"
        );
    }
    for path in ["dir/FILE", "DIR", "Dir/File/below"] {
        assert!(
            matches!(contents.add(path, vec![]), Err(Error::Duplicate(_))),
            "{path:?}"
        );
    }
    assert!(matches!(
        contents.add("big", vec![0; MAX_CONTENTS as usize]),
        Err(Error::TooLarge)
    ));
    let failure = (0..4000).find_map(|n| contents.add(&format!("full/{n:0255}"), vec![]).err());
    assert!(matches!(failure, Some(Error::FolderFull(_))));
}

/// An image in a file, and the offsets of its FAT and its root folder.
fn sample() -> (File, u64, u64) {
    let mut image = tempfile::tempfile().unwrap();
    contents(&awkward_files()).write(&mut image).unwrap();
    let fat = START + 32 * 512;
    (image, fat, fat + 2 * 968 * 512)
}

/// Overwrites part of `image`, and returns what was there.
fn poke(mut image: &File, offset: u64, bytes: &[u8]) -> Vec<u8> {
    let mut old = vec![0; bytes.len()];
    image
        .seek(SeekFrom::Start(offset))
        .and_then(|_| image.read_exact(&mut old))
        .unwrap();
    image
        .seek(SeekFrom::Start(offset))
        .and_then(|_| image.write_all(bytes))
        .unwrap();
    old
}

#[test]
fn damage_is_named() {
    let (image, fat, root) = sample();
    assert_eq!(poke(&image, root, b"LANDINGPAD"), b"LANDINGPAD");
    for (offset, value, expected) in [
        (508, 0_u32, "no MBR partition table"),
        (START + 13, 3, "no FAT32 partition"),
        (START + 32, 200_000, "larger than its partition"),
        (START + 36, 1, "FAT is too small"),
        (fat + 8, 2, "\"/\" has a broken or cross-linked chain"),
        (fat + 8, 0x00FF_FFFF, "broken"),
        (
            root + 2 * 32 + 28,
            u32::MAX,
            "\"/.dot\" is shorter than its stated size",
        ),
    ] {
        let old = poke(&image, offset, &value.to_le_bytes());
        let error = read_all(&image).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
        poke(&image, offset, &old);
    }
    image.set_len(10 << 20).unwrap();
    assert!(matches!(
        read_all(&image),
        Err(Error::CutOff {
            needed: 0x400_0000,
            ..
        })
    ));
    assert!(matches!(
        read_all(Cursor::new(b"short")),
        Err(Error::NoPartitionTable)
    ));
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

#[test]
fn a_damaged_image_never_panics_or_yields_more_than_it_holds() {
    let (image, fat, root) = sample();
    let offset = prop_oneof![
        446..512_u64,
        START..START + 64,
        fat..fat + 600,
        root..root + 2048
    ];
    proptest!(seeded(1000), |(damage in prop::collection::vec((offset, any::<u8>()), 1..6))| {
        let old: Vec<_> = damage.iter().map(|&(at, byte)| (at, poke(&image, at, &[byte]))).collect();
        let total = read_all(&image).map_or(0, |files| files.values().map(Vec::len).sum());
        for (at, bytes) in old.iter().rev() {
            poke(&image, *at, bytes);
        }
        prop_assert!(total < 64 << 20);
    });
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_files_come_back_as_they_went_in(
        files in prop::collection::btree_map(
            "(d[1-3]/){0,3}[a-cé~. +😀]{0,30}[a-c]",
            (0..3000_usize).prop_map(|size| pattern(size, size)),
            0..40,
        )
    ) {
        let mut image = tempfile::tempfile().unwrap();
        contents(&files).write(&mut image).unwrap();
        prop_assert_eq!(read_all(image).unwrap(), files);
    }
}
