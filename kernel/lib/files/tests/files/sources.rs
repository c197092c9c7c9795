//! What a program can see of the host and of an archive, and the tree's limits.

use std::cell::RefCell;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use fastrand::Rng;
use landingpad_files::Result;
use landingpad_files::errno::*;
use landingpad_files::linux::*;
use landingpad_files::source::archive::Archive;
use landingpad_files::source::{Folders, Question, Source, pack};
use landingpad_files::tree::{Change, LARGEST_FILE, Last, Tree};
use tempfile::TempDir;

use crate::support::{CAPACITY, at, folders, names, populate, read, tree_of, write};

/// Lets a test look at the source that a tree has, and at what that has been asked.
#[derive(Clone)]
struct Spy(Rc<RefCell<(Folders, Vec<Question>)>>);

impl Source for Spy {
    fn answer(&mut self, question: &Question, offset: u64, into: &mut [u8]) -> Result<usize> {
        let (folders, asked) = &mut *self.0.borrow_mut();
        asked.push(question.clone());
        folders.answer(
            &Question::parse(&question.to_string()).unwrap(),
            offset,
            into,
        )
    }
}

/// A folder with `secret` and `project`, and a tree that may read only the latter.
fn project(user: u32) -> (TempDir, PathBuf, Spy, Tree) {
    let scratch = tempfile::tempdir().unwrap();
    let top = scratch.path().canonicalize().unwrap();
    let project = top.join("project");
    populate(&project);
    fs::write(top.join("secret"), "hidden").unwrap();
    let spy = Spy(Rc::new(RefCell::new((
        folders(&project, &project, user),
        Vec::new(),
    ))));
    (scratch, top, spy.clone(), tree_of(spy))
}

#[test]
fn nothing_outside_is_read_by_any_path_and_each_refusal_is_noted() {
    let (_scratch, top, spy, mut tree) = project(0);
    let secret = top.join("secret");
    symlink(&secret, top.join("project/absolute")).unwrap();
    symlink("../../secret", top.join("project/a/relative")).unwrap();
    symlink("..", top.join("project/up")).unwrap();
    tree.create_link(b"../secret", at("own")).unwrap();
    assert_eq!(read(&mut tree, "../absent"), Err(ENOENT));
    assert_eq!(read(&mut tree, "absent"), Err(ENOENT));
    assert!(spy.0.borrow().0.refused().is_empty());
    for path in [
        "../secret",
        "absolute",
        "a/relative",
        "up/secret",
        "own",
        "é c/../../../secret",
        secret.to_str().unwrap(),
    ] {
        assert_eq!(read(&mut tree, path), Err(ENOENT), "{path}");
    }
    assert_eq!(Vec::from_iter(spy.0.borrow().0.refused()), [&secret]);
    assert_eq!(names(&mut tree, "..").unwrap(), ["project"]);
    assert_eq!(Vec::from_iter(spy.0.borrow().0.refused()), [&top, &secret]);
    assert_eq!(read(&mut tree, "up/project/a/b/é c").unwrap(), b"short");
}

#[test]
fn no_question_that_a_program_makes_up_gets_anything_from_outside() {
    let (_scratch, top, spy, _tree) = project(0);
    symlink(&top, top.join("project/out")).unwrap();
    symlink(top.join("secret"), top.join("project/leak")).unwrap();
    let (folders, mut rng) = (&mut spy.0.borrow_mut().0, Rng::with_seed(1));
    let (parts, mut has_read) = (
        [
            "..", ".", "", "out", "leak", "secret", "project", "a", "b", "\0",
        ],
        false,
    );
    for _ in 0..20_000 {
        let path: Vec<_> = (0..rng.usize(1..4))
            .map(|_| parts[rng.usize(..parts.len())])
            .collect();
        let (number, path) = (rng.u64(..20), path.join("/").into_bytes());
        let question = match rng.u8(..4) {
            0 => Question::Probe(number, path),
            1 => Question::Find(number, path),
            2 => Question::List(number),
            _ => Question::Read(number),
        };
        let answer = folders.whole(&question).unwrap_or_default();
        assert_ne!(answer, b"hidden");
        // An entry's name follows its length.
        assert!(
            !answer.windows(8).any(|it| it == b"\x06\0secret"),
            "{question:?}"
        );
        has_read |= answer == b"short";
    }
    assert!(has_read);
}

#[test]
fn a_folder_is_found_by_a_path_that_passes_links() {
    let (_scratch, top, ..) = project(0);
    symlink("project/a", top.join("near")).unwrap();
    symlink(top.join("near/.."), top.join("far")).unwrap();
    let mut tree = tree_of(folders(&top.join("far"), &top.join("far/a"), 0));
    assert_eq!(
        read(&mut tree, top.join("far/a/b/é c").to_str().unwrap()).unwrap(),
        b"short"
    );
    assert_eq!(
        tree.real_path(b".").unwrap(),
        top.join("project/a").to_str().unwrap().as_bytes()
    );
}

#[test]
fn only_what_is_used_is_fetched() {
    let (_scratch, _, spy, mut tree) = project(0);
    spy.0.borrow_mut().1.clear();
    tree.status(at("a/a"), Last::Follow).unwrap();
    tree.status(at("a/a"), Last::Follow).unwrap();
    write(&mut tree, "a/a", b"new").unwrap();
    let asked = spy.0.borrow().1.clone();
    assert!(
        matches!(asked[..], [Question::Find(..), Question::Find(..)]),
        "{asked:?}"
    );
    assert_eq!(read(&mut tree, "b").unwrap(), b"new");
}

#[test]
fn a_user_who_is_not_root_is_held_to_the_permissions() {
    for (user, refusal) in [(1000, Err(EACCES)), (0, Ok(()))] {
        let (_scratch, _, _, mut tree) = project(user);
        tree.change(at("b"), Last::Follow, Change::Mode(0o444))
            .unwrap();
        assert_eq!(tree.open(at("b"), O_WRONLY, 0).map(drop), refusal);
        assert!(read(&mut tree, "b").is_ok());
        tree.change(at("a"), Last::Follow, Change::Mode(0o555))
            .unwrap();
        assert_eq!(write(&mut tree, "a/new", b"").map(drop), refusal);
        assert_eq!(tree.unlink(at("a/a")), refusal);
        tree.change(at("a"), Last::Follow, Change::Mode(0o666))
            .unwrap();
        assert_eq!(read(&mut tree, "a/b/é c").map(drop), refusal);
    }
}

#[test]
fn each_limit_is_refused_with_its_error() {
    let (_scratch, _, _, mut tree) = project(0);
    assert_eq!(write(&mut tree, &"n".repeat(255), b""), Ok(0));
    assert_eq!(write(&mut tree, &"n".repeat(256), b""), Err(ENAMETOOLONG));
    assert!(read(&mut tree, &format!("{}b", "./".repeat(2047))).is_ok());
    assert_eq!(
        read(&mut tree, &format!("{}/b", "./".repeat(2047))),
        Err(ENAMETOOLONG)
    );

    let file = tree.open(at("/tmp"), O_RDWR | O_TMPFILE, 0o600).unwrap();
    assert_eq!(tree.write(file, Some(LARGEST_FILE - 1), b"ab"), Ok(1));
    assert_eq!(tree.write(file, Some(LARGEST_FILE), b"ab"), Err(EFBIG));
    let count = tree.write(file, None, &vec![1; CAPACITY as usize]).unwrap();
    assert!(count as u64 > CAPACITY - (32 << 10));
    assert_eq!(tree.write(file, None, b"a"), Err(ENOSPC));
    tree.close(file);
    assert_eq!(write(&mut tree, "/tmp/a", b"again"), Ok(5));
}

#[test]
fn devices_and_locks_behave_as_on_linux() {
    let (_scratch, _, _, mut tree) = project(0);
    assert_eq!(
        (
            write(&mut tree, "/dev/null", b"abc"),
            read(&mut tree, "/dev/null")
        ),
        (Ok(3), Ok(vec![]))
    );
    assert_eq!(read(&mut tree, "/dev/zero").unwrap(), [0; 1 << 16]);
    assert_eq!(write(&mut tree, "/dev/full", b"abc"), Err(ENOSPC));
    // Without entropy there are no bytes that could pass for random ones.
    assert_eq!(read(&mut tree, "/dev/urandom"), Err(ENOSYS));

    let [first, second] = ["b", "a/a"].map(|name| tree.open(at(name), O_RDONLY, 0).unwrap());
    assert_eq!(
        (tree.lock(first, LOCK_SH), tree.lock(second, LOCK_SH)),
        (Ok(()), Ok(()))
    );
    assert_eq!(tree.lock(second, LOCK_EX), Err(EAGAIN));
    tree.close(first);
    assert_eq!(tree.lock(second, LOCK_EX), Ok(()));
}

#[test]
fn an_archive_has_the_folder_and_no_dates() {
    let (_scratch, top, ..) = project(0);
    let folder = top.join("project");
    let bytes = pack(&folder).unwrap().leak();
    assert!(bytes.starts_with(b"LPFILES1") && Archive(&bytes[..16]).size() == Some(bytes.len()));
    fs::write(folder.join("a/b/é c"), "short").unwrap();
    assert_eq!(pack(&folder).unwrap(), bytes);

    let mut tree = tree_of(Archive(bytes));
    assert_eq!(tree.real_path("é c".as_bytes()).unwrap(), b"/files/a/b");
    assert_eq!(read(&mut tree, "/files/é c/é c").unwrap(), b"short");
    assert_eq!(
        read(&mut tree, "b").unwrap(),
        fs::read(folder.join("b")).unwrap()
    );
    assert_eq!(read(&mut tree, "c"), Err(ENOENT));
    assert_eq!(names(&mut tree, ".").unwrap(), ["a", "b", "é c"]);
}

#[test]
fn what_an_image_cannot_carry_is_refused_by_name() {
    let refusal = |make: fn(&Path)| {
        let scratch = tempfile::tempdir().unwrap();
        make(&scratch.path().join("culprit"));
        let error = pack(scratch.path()).unwrap_err().to_string();
        assert!(error.contains("culprit"), "{error}");
        error
    };
    assert!(refusal(|path| symlink("../x", path).unwrap()).contains("out of the folder"));
    assert!(refusal(|path| symlink("/x", path).unwrap()).contains("absolute"));
    let large = |path: &Path| {
        fs::File::create(path)
            .unwrap()
            .set_len((256 << 20) + 1)
            .unwrap()
    };
    assert!(refusal(large).contains("at most 256 MiB"));
}

#[test]
fn version_1_of_the_questions_is_read_and_no_words_panic() {
    assert_eq!(
        Question::parse("find 1f /612f62"),
        Some(Question::Find(31, b"a/b".into()))
    );
    assert_eq!(Question::Read(2).to_string(), "read 2 /");
    let (mut rng, parts) = (
        Rng::with_seed(1),
        ["find", "list", " ", " /", "1", "6", "é", "-"],
    );
    for _ in 0..20_000 {
        let words: String = (0..rng.usize(..8))
            .map(|_| parts[rng.usize(..parts.len())])
            .collect();
        if let Some(question) = Question::parse(&words) {
            assert_eq!(Question::parse(&question.to_string()), Some(question));
        }
    }
}
