//! The tests of a program, read from its file. Listing them needs no boot.

use std::ffi::CStr;
use std::time::Duration;

use anyhow::{Context, Result};
use landingpad_wire::harness::Listing;
use object::{Object, ObjectSection};

use crate::program::Program;

pub struct Test {
    /// What the harness knows it by.
    pub number: usize,
    pub name: String,
    /// The reason, which may be empty.
    pub ignored: Option<String>,
    pub timeout: Option<Duration>,
}

/// Whether `cargo test` built `program`. Any other program leaves the harness's entry to the
/// linker's garbage collection.
pub fn is_test_binary(program: &Program) -> bool {
    let file = program.elf.as_deref().map(object::File::parse);
    matches!(file, Some(Ok(file)) if file.symbol_by_name("__landingpad_tests_main").is_some())
}

/// Every test, in the order of their numbers.
pub fn read(program: &Program) -> Result<Vec<Test>> {
    let file = object::File::parse(program.elf.as_deref().context("there is no ELF")?)?;
    let section = file.section_by_name(".landingpad_tests");
    let records = section.map(|section| section.data()).transpose()?;
    // A record is two pointers. Before relocation, the first is its listing's offset in the image.
    let listing = |record: &[u8; 16]| {
        let offset = usize::try_from(u64::from_le_bytes(*record.first_chunk()?)).ok()?;
        let text = CStr::from_bytes_until_nul(program.image.get(offset..)?).ok()?;
        Listing::parse(text.to_str().ok()?)
    };
    let listings = records
        .unwrap_or_default()
        .as_chunks()
        .0
        .iter()
        .map(listing);
    let mut listings: Vec<Listing> = listings
        .collect::<Option<_>>()
        .context("it is damaged, or was made by a newer Landing Pad")?;
    listings.sort_by_key(|listing| listing.path);

    let test = |(number, listing): (usize, &Listing)| Test {
        number,
        name: listing.name().into(),
        ignored: listing.ignored.map(Into::into),
        timeout: listing.timeout(),
    };
    Ok(listings.iter().enumerate().map(test).collect())
}
