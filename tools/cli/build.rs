//! Embeds the sources that `sdk/` links to, so that an installed command needs no checkout.
//!
//! `cargo package` follows the links, but leaves out any folder that holds a `Cargo.toml`. So each
//! crate is linked part by part, and its manifest under the name `Cargo.toml.in`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{env, fs};

use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let sdk = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("sdk");
    println!("cargo::rerun-if-changed=sdk");
    let (mut list, mut hasher) = (String::new(), DefaultHasher::new());
    for entry in WalkDir::new(&sdk).follow_links(true).sort_by_file_name() {
        let path = entry?.into_path();
        if path.is_file() {
            let name = path.strip_prefix(&sdk)?.to_string_lossy();
            let name = name.trim_end_matches(".in");
            (name, fs::read(&path)?).hash(&mut hasher);
            list += &format!("({name:?}, include_bytes!({path:?})),\n");
        }
    }
    println!("cargo::rustc-env=SDK_ID={:016x}", hasher.finish());
    let out = Path::new(&env::var("OUT_DIR")?).join("sdk.rs");
    Ok(fs::write(out, format!("&[{list}]"))?)
}
