//! Seeded calls go both to a tree and to Linux, in two equal folders, and must have the same results.

use std::fs;
use std::os::fd::OwnedFd;
use std::path::Path;

use fastrand::Rng;
use landingpad_files::Result;
use landingpad_files::linux::*;
use landingpad_files::source::Cached;
use landingpad_files::tree::{Change, Handle, Last, Status, Tree};
use rustix::fs::{self as host, AtFlags, Mode, OFlags, RenameFlags, SeekFrom, Stat};
use rustix::io::{self, Errno};

use crate::support::{CAPACITY, at, folders, names, populate, read, snapshot, tree_of};

/// The working directory. No path below climbs more than three folders, and none can name these.
const DEPTH: &str = "n/n/n/n";

struct Both {
    rng: Rng,
    tree: Tree,
    folder: OwnedFd,
    open: Vec<(Handle, OwnedFd)>,
    history: Vec<String>,
    successes: usize,
}

fn ours(status: Status) -> (u32, u64, u64) {
    let is_folder = status.mode & S_IFMT == S_IFDIR;
    // The size and the count of links of a folder differ among Linux's file systems.
    let [links, size] = [status.links.into(), status.size].map(|it| if is_folder { 0 } else { it });
    (status.mode, links, size)
}

fn theirs(stat: Stat) -> (u32, u64, u64) {
    ours(Status {
        mode: stat.st_mode,
        links: stat.st_nlink as _,
        size: stat.st_size as u64,
        ..Status::default()
    })
}

impl Both {
    fn path(&mut self, may_climb: bool) -> String {
        let names = ["a", "a", "a", "b", "b", "b", "é c", "é c", ".", ".."];
        let names = &names[..names.len() - usize::from(!may_climb)];
        let count = [1, 1, 1, 2, 2, 3][self.rng.usize(..6)];
        let parts: Vec<_> = (0..count)
            .map(|_| names[self.rng.usize(..names.len())])
            .collect();
        parts.join("/") + if self.rng.u8(..10) == 0 { "/" } else { "" }
    }

    fn compare<T: PartialEq + std::fmt::Debug>(
        &mut self,
        call: String,
        ours: Result<T>,
        theirs: io::Result<T>,
    ) {
        self.history.push(call);
        self.successes += usize::from(ours.is_ok());
        let theirs = theirs.map_err(|error| Errno::raw_os_error(error) as u32);
        assert_eq!(ours, theirs, "{:#?}", self.history);
    }

    fn name_something(&mut self) {
        let (path, other, target) = (self.path(true), self.path(true), self.path(false));
        let (tree, folder, choice) = (&mut self.tree, &self.folder, self.rng.u8(..11));
        // No umask takes these bits.
        let (own, follows) = (Mode::RWXU, self.rng.bool());
        let flags = [0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE][self.rng.usize(..4)];
        let (here, there) = (at(&path), at(&other));
        let last = if follows { Last::Follow } else { Last::Stay };
        let (name, ours, theirs) = match choice {
            0 | 1 => (
                "mkdir",
                tree.create(here, S_IFDIR | 0o700),
                host::mkdirat(folder, &path, own),
            ),
            2 => (
                "rmdir",
                tree.remove_folder(here),
                host::unlinkat(folder, &path, AtFlags::REMOVEDIR),
            ),
            3 | 4 => (
                "unlink",
                tree.unlink(here),
                host::unlinkat(folder, &path, AtFlags::empty()),
            ),
            5 => (
                "symlink",
                tree.create_link(target.as_bytes(), here),
                host::symlinkat(&target, folder, &path),
            ),
            6 => {
                let flags = if follows {
                    AtFlags::SYMLINK_FOLLOW
                } else {
                    AtFlags::empty()
                };
                (
                    "link",
                    tree.link(here, last, there),
                    host::linkat(folder, &path, folder, &other, flags),
                )
            }
            7 => {
                let mode = 0o700 | self.rng.u32(..0o100);
                let theirs =
                    host::chmodat(folder, &path, Mode::from_raw_mode(mode), AtFlags::empty());
                (
                    "chmod",
                    tree.change(here, Last::Follow, Change::Mode(mode)),
                    theirs,
                )
            }
            _ => {
                let theirs = host::renameat_with(
                    folder,
                    &path,
                    folder,
                    &other,
                    RenameFlags::from_bits_retain(flags),
                );
                let ours = tree.rename(here, there, flags);
                // A stray slash may meet a folder that would move into itself. Releases of Linux
                // differ on which of the two they name.
                let has_slash = path.ends_with('/') || other.ends_with('/');
                let is_either = has_slash && ours == Err(landingpad_files::errno::ENOTDIR);
                let theirs = match theirs {
                    Err(Errno::INVAL | Errno::NOTEMPTY) if is_either => Err(Errno::NOTDIR),
                    other => other,
                };
                ("rename", ours, theirs)
            }
        };
        self.compare(
            format!("{name} {path}, {other}, {target}, {flags}, {follows}"),
            ours,
            theirs,
        );
    }

    fn look(&mut self) {
        let path = self.path(true);
        for (last, flags) in [
            (Last::Follow, AtFlags::empty()),
            (Last::Stay, AtFlags::SYMLINK_NOFOLLOW),
        ] {
            let status = self.tree.status(at(&path), last).map(ours);
            self.compare(
                format!("stat {path}, {last:?}"),
                status,
                host::statat(&self.folder, &path, flags).map(theirs),
            );
        }
        let target = host::readlinkat(&self.folder, &path, []).map(|it| it.into_bytes());
        let link = self.tree.read_link(at(&path));
        self.compare(format!("readlink {path}"), link, target);
    }

    fn open(&mut self) {
        let path = self.path(true);
        let mut flags = [O_RDONLY, O_WRONLY, O_RDWR, O_RDWR][self.rng.usize(..4)];
        let kind = [O_CREAT, O_CREAT, 0, 0, O_DIRECTORY][self.rng.usize(..5)];
        for flag in [O_EXCL, O_TRUNC, O_APPEND, O_NOFOLLOW] {
            flags |= if self.rng.u8(..5) == 0 { flag } else { kind };
        }
        let ours = self.tree.open(at(&path), flags, 0o700);
        let theirs = host::openat(
            &self.folder,
            &path,
            OFlags::from_bits_retain(flags),
            Mode::RWXU,
        );
        self.compare(
            format!("open {path}, {flags:o}"),
            ours.map(drop),
            theirs.as_ref().map(drop).map_err(|it| *it),
        );
        self.open.extend(ours.ok().zip(theirs.ok()));
    }

    fn use_something(&mut self) {
        let index = self.rng.usize(..self.open.len());
        let (handle, file) = self.open.swap_remove(index);
        let (offset, len) = (self.rng.u64(..13_000), self.rng.usize(1..9_000));
        let (place, choice) = (self.rng.bool().then_some(offset), self.rng.u8(..8));
        let call = format!("call {choice} on {handle:?}: {len} bytes at {offset}, {place:?}");
        let status = self.tree.status(handle.into(), Last::Follow).map(ours);
        self.compare(
            format!("fstat {handle:?}"),
            status,
            host::fstat(&file).map(theirs),
        );
        match choice {
            0 | 1 => {
                let (mut a, mut b) = (vec![1; len], vec![1; len]);
                let theirs = match place {
                    Some(offset) => io::pread(&file, &mut b[..], offset),
                    None => io::read(&file, &mut b[..]),
                };
                let ours = self.tree.read(handle, place, &mut a);
                self.compare(
                    call,
                    ours.map(|count| (count, a == b)),
                    theirs.map(|count| (count, true)),
                );
            }
            2 | 3 => {
                let bytes = vec![self.rng.u8(1..); len];
                let theirs = place.map_or_else(
                    || io::write(&file, &bytes),
                    |at| io::pwrite(&file, &bytes, at),
                );
                let ours = self.tree.write(handle, place, &bytes);
                self.compare(call, ours, theirs);
            }
            4 => {
                let ours = self
                    .tree
                    .change(handle.into(), Last::Follow, Change::Size(offset));
                self.compare(call, ours, host::ftruncate(&file, offset));
            }
            5 | 6 if status.unwrap().0 & S_IFMT == S_IFREG => {
                let step = offset as i64 - 6_000;
                let (whence, from) = [
                    (SEEK_CUR, SeekFrom::Current(step)),
                    (SEEK_END, SeekFrom::End(step)),
                ][len % 2];
                let ours = self.tree.seek(handle, step, whence);
                self.compare(call, ours, host::seek(&file, from));
            }
            _ => return self.tree.close(handle),
        }
        self.open.push((handle, file));
    }

    /// Compares all that is in a folder, and then removes it from the tree.
    fn compare_and_clear(&mut self, ours: &str, theirs: &Path) {
        let listed = fs::read_dir(theirs).unwrap();
        let mut expected: Vec<_> = listed
            .map(|it| it.unwrap().file_name().into_string().unwrap())
            .collect();
        expected.sort();
        assert_eq!(
            names(&mut self.tree, ours).unwrap(),
            expected,
            "{:#?}",
            self.history
        );
        for name in expected {
            let (ours, theirs) = (format!("{ours}/{name}"), theirs.join(name));
            let metadata = theirs.symlink_metadata().unwrap();
            if metadata.is_dir() {
                self.compare_and_clear(&ours, &theirs);
                self.tree.remove_folder(at(&ours)).unwrap();
                continue;
            } else if metadata.is_file() {
                let is_equal = read(&mut self.tree, &ours).unwrap() == fs::read(theirs).unwrap();
                assert!(is_equal, "{ours}: {:#?}", self.history);
            }
            self.tree.unlink(at(&ours)).unwrap();
        }
    }
}

#[test]
fn any_calls_give_linuxs_results_change_nothing_on_the_host_and_leak_nothing() {
    let (mut calls, mut successes) = (0, 0);
    for seed in 0..120 {
        let [served, real] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [served, real] = [served.path(), real.path()];
        populate(&served.join(DEPTH));
        populate(&real.join(DEPTH));
        let before = snapshot(served);
        let user = rustix::process::geteuid().as_raw();
        let mut both = Both {
            rng: Rng::with_seed(seed),
            tree: tree_of(Cached::new(
                folders(served, &served.join(DEPTH), user),
                1000,
            )),
            folder: fs::File::open(real.join(DEPTH)).unwrap().into(),
            open: Vec::new(),
            history: Vec::new(),
            successes: 0,
        };
        let (_, room) = both.tree.space();
        for _ in 0..150 {
            match both.rng.u8(..8) {
                0..3 => both.name_something(),
                3 => both.look(),
                5.. if !both.open.is_empty() => both.use_something(),
                _ => both.open(),
            }
        }
        std::mem::take(&mut both.open)
            .into_iter()
            .for_each(|it| both.tree.close(it.0));
        both.compare_and_clear(served.to_str().unwrap(), real);
        assert!(both.tree.space() == (CAPACITY, room), "seed {seed}");
        assert!(snapshot(served) == before, "seed {seed}");
        (calls, successes) = (calls + both.history.len(), successes + both.successes);
    }
    assert!(
        (calls / 4..calls * 3 / 4).contains(&successes),
        "{successes} of {calls}"
    );
}
