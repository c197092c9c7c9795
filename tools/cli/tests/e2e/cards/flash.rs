//! `landingpad flash`, on drives that are files, listed by a stand-in for `lsblk`.
//!
//! The stand-in is alone on the `PATH`, so no test can see a real drive. `flash` writes only to a
//! drive in the listing.

#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use landingpad_card::Contents;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::release::released;
use crate::support::{Ran, landingpad, run, script};

const OLD_DATA: &[u8] = b"holiday photos";

/// A folder with an image, a "drive", its "partition", and the stand-in.
struct Computer {
    dir: TempDir,
}

impl Computer {
    fn new() -> Self {
        // Beside the build, because a temporary folder in RAM may not do uncached I/O.
        let mut folder = tempfile::Builder::new();
        let dir = folder
            .prefix("flash é ")
            .tempdir_in(env!("CARGO_TARGET_TMPDIR"))
            .unwrap();
        let computer = Self { dir };
        let mut contents = Contents::default();
        contents.add("kernel8.img", b"new".repeat(500_000)).unwrap();
        contents
            .write(&mut File::create(computer.path("card.img")).unwrap())
            .unwrap();
        for name in ["drive", "partition"] {
            fs::write(computer.path(name), OLD_DATA).unwrap();
        }
        // Each call prints the next line of `listings`.
        let lines = "{ read -r now; read -r next; } < listings\n\
                     printf '%s\\n' \"$now\"\nprintf '%s\\n' \"${next:-$now}\" > listings";
        script(&computer.path("lsblk"), lines);
        computer
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().canonicalize().unwrap().join(name)
    }

    /// A 32 GB card in a USB reader, with `changes` to it and to its partition.
    fn card(&self, changes: Value, partition_changes: Value) -> Value {
        let device = |name, kind, changes: Value| {
            let mut device = json!({
                "name": self.path(name), "type": kind, "size": 31_914_983_424_u64, "rm": true,
                "ro": false, "vendor": "Generic ", "model": "SD Reader", "mountpoint": null,
            });
            device
                .as_object_mut()
                .unwrap()
                .extend(changes.as_object().unwrap().clone());
            device
        };
        let mut card = device("drive", "disk", changes);
        card["children"] = json!([device("partition", "part", partition_changes)]);
        card
    }

    fn plain_card(&self) -> Value {
        self.card(json!({}), json!({}))
    }

    /// Runs `flash`. Each call of `lsblk` gets the next of `listings`.
    fn flash(&self, listings: &[&[Value]], args: &[&str], typed: &str) -> Ran {
        let lines = listings
            .iter()
            .map(|drives| format!("{}\n", json!({"blockdevices": drives})));
        fs::write(self.path("listings"), lines.collect::<String>()).unwrap();
        fs::write(self.path("typed"), typed).unwrap();
        let mut command = landingpad();
        command.current_dir(&self.dir).env("PATH", self.dir.path());
        run(command
            .stdin(File::open(self.path("typed")).unwrap())
            .arg("flash")
            .args(args))
    }

    #[track_caller]
    fn refuses(&self, listings: &[&[Value]], args: &[&str], typed: &str, reason: &str) {
        self.flash(listings, args, typed)
            .exits(125)
            .complains(&[reason]);
        for name in ["drive", "partition"] {
            assert!(
                fs::read(self.path(name)).unwrap() == OLD_DATA,
                "{name} was written"
            );
        }
    }

    #[track_caller]
    fn holds_the_image(&self) {
        assert!(fs::read(self.path("drive")).unwrap() == fs::read(self.path("card.img")).unwrap());
    }
}

#[test]
fn a_card_is_written_after_a_yes() {
    let computer = Computer::new();
    symlink("drive", computer.path("by-id")).unwrap();
    computer
        .flash(
            &[&[computer.plain_card()]],
            &["card.img", "by-id"],
            "yes\r\n",
        )
        .exits(0)
        .complains(&[
            "drive (Generic SD Reader, 31.91 GB) will be erased",
            "Wrote and verified",
        ]);
    computer.holds_the_image();
}

#[test]
fn a_card_from_the_release_is_written() {
    let computer = Computer::new();
    fs::copy(&released("card.img")[0], computer.path("card.img")).unwrap();
    computer
        .flash(&[&[computer.plain_card()]], &["card.img", "drive"], "yes\n")
        .exits(0);
    computer.holds_the_image();
}

#[test]
fn without_a_device_it_lists_the_cards_and_never_picks_one() {
    let computer = Computer::new();
    let drives = [
        computer.card(json!({"model": "Loud\u{1b}[2J"}), json!({})),
        computer.card(json!({"model": "Fixed", "rm": false}), json!({})),
        computer.card(json!({"model": "Empty slot", "size": 0}), json!({})),
        computer.card(
            json!({"model": "Live stick"}),
            json!({"mountpoint": "/run/live/medium"}),
        ),
    ];
    let listed = computer.flash(&[&drives], &["card.img"], "").stdout;
    let drive = computer.path("drive");
    assert_eq!(
        listed,
        format!("{} (Generic Loud?[2J, 31.91 GB)\n", drive.display())
    );
    computer.refuses(
        &[&drives],
        &["card.img", "--yes", "--force"],
        "",
        "name the drive",
    );
    computer.refuses(
        &[&drives[1..]],
        &["card.img"],
        "",
        "found no removable drive",
    );
}

#[test]
fn anything_but_yes_writes_nothing() {
    let computer = Computer::new();
    let (card, args) = ([computer.plain_card()], ["card.img", "drive"]);
    for typed in ["\n", "no\n", "y\n"] {
        computer.refuses(&[&card], &args, typed, "nothing was written");
    }
    computer.refuses(&[&card], &args, "", "pass --yes");
}

#[test]
fn a_drive_that_changes_while_the_question_waits_is_refused() {
    let computer = Computer::new();
    let (card, args) = ([computer.plain_card()], ["card.img", "drive"]);
    let other = [computer.card(json!({"model": "Camera"}), json!({}))];
    computer.refuses(&[&card, &other], &args, "yes\n", "the drive has changed");
    let mounted = [computer.card(json!({}), json!({"mountpoint": "/media/me/CARD"}))];
    computer.refuses(&[&card, &mounted], &args, "yes\n", "it is mounted");
}

#[test]
fn force_does_not_admit_a_drive_that_is_in_use_or_unfit() {
    let computer = Computer::new();
    let encrypted = |mount: Value| {
        let volume = json!({"name": "vault", "type": "crypt", "rm": false, "ro": false, "mountpoint": mount});
        json!({"children": [volume]})
    };
    let umount = format!(
        "unmount it first: umount {}",
        computer.path("partition").display()
    );
    for (drive, partition, reason) in [
        (
            json!({}),
            json!({"mountpoint": "/"}),
            "holds the running system (/)",
        ),
        (
            json!({}),
            json!({"mountpoint": "/boot/efi"}),
            "holds the running system",
        ),
        (
            json!({}),
            json!({"mountpoint": "[SWAP]"}),
            "holds the running system",
        ),
        (
            json!({}),
            encrypted(json!("/home")),
            "holds the running system (/home)",
        ),
        (json!({}), encrypted(Value::Null), "in use by vault"),
        (
            json!({}),
            json!({"fstype": "zfs_member"}),
            "in use by the ZFS pool",
        ),
        (json!({}), json!({"mountpoint": "/media/me/CARD"}), &umount),
        (json!({"mountpoint": "/mnt"}), json!({}), "it is mounted"),
        (json!({"size": 0}), json!({}), "no card in it"),
        (json!({"ro": true}), json!({}), "write-protected"),
        (json!({"size": (64 << 20) - 512}), json!({}), "too small"),
    ] {
        let args = ["card.img", "drive", "--yes", "--force"];
        computer.refuses(&[&[computer.card(drive, partition)]], &args, "", reason);
    }
}

#[test]
fn fixed_and_very_large_drives_need_force() {
    for (changes, reason) in [
        (json!({"rm": false}), "it is a fixed disk"),
        (json!({"size": 250_000_000_000_u64}), "it is very large"),
    ] {
        let computer = Computer::new();
        let drives = [computer.card(changes, json!({}))];
        computer.refuses(&[&drives], &["card.img", "drive", "--yes"], "", reason);
        computer
            .flash(&[&drives], &["card.img", "drive", "--yes", "--force"], "")
            .exits(0);
        computer.holds_the_image();
    }
}

#[test]
fn only_a_whole_image_goes_to_a_whole_drive() {
    let computer = Computer::new();
    let resized = |name, size| {
        fs::copy(computer.path("card.img"), computer.path(name)).unwrap();
        File::options()
            .write(true)
            .open(computer.path(name))
            .unwrap()
            .set_len(size)
            .unwrap();
    };
    resized("cut.img", 8 << 20);
    resized("odd.img", (64 << 20) + 1);
    for (image, device, reason) in [
        ("card.img", "partition", "is a partition"),
        ("card.img", "cut.img", "not one of this computer's drives"),
        ("card.img", "missing", "cannot find missing"),
        ("missing", "drive", "cannot use missing"),
        (".", "drive", "not a regular file"),
        ("lsblk", "drive", "no MBR partition table"),
        ("cut.img", "drive", "cut off"),
        ("odd.img", "drive", "not a whole number of sectors"),
    ] {
        computer.refuses(
            &[&[computer.plain_card()]],
            &[image, device, "--yes", "--force"],
            "",
            reason,
        );
    }
    assert!(!computer.path("missing").exists());
}
