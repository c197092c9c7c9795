//! Tests of a workspace's member that count on their files. `../../outside` is not the workspace's.

use std::io::{Read, Write};
use std::path::Path;
use std::{env, fs, io};

#[test]
fn the_project_is_where_it_is_on_the_host() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert_eq!(env::current_dir().unwrap(), package);
    let fixtures = fs::read_dir("fixtures")
        .unwrap()
        .map(|it| fs::read_to_string(it.unwrap().path()).unwrap());
    assert_eq!(fixtures.collect::<Vec<_>>(), ["one\r\n", "two"]);
    assert!(
        fs::read_to_string(package.join("../Cargo.toml"))
            .unwrap()
            .contains("[workspace]")
    );
    assert_eq!(
        fs::read(concat!(env!("OUT_DIR"), "/made")).unwrap(),
        b"by build.rs"
    );
    assert!(env::current_exe().unwrap().is_file());
}

#[test]
fn nothing_outside_is_there() {
    assert_eq!(
        fs::read("../../outside").unwrap_err().kind(),
        io::ErrorKind::NotFound
    );
}

#[test]
fn what_is_written_can_be_read() {
    for folder in [
        &env::temp_dir(),
        Path::new(env!("CARGO_TARGET_TMPDIR")),
        Path::new("src"),
    ] {
        fs::copy("Cargo.toml", folder.join("copy")).unwrap();
        assert_eq!(
            fs::read(folder.join("copy")).unwrap(),
            include_bytes!("../Cargo.toml")
        );
    }
    fs::remove_dir_all("src").unwrap();
    let ((mut reader, mut writer), mut text) = (io::pipe().unwrap(), String::new());
    std::thread::spawn(move || writer.write_all(b"piped"));
    reader.read_to_string(&mut text).unwrap();
    assert_eq!(text, "piped");
}
