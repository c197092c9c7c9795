//! Where the program's first files come from.

use alloc::boxed::Box;
use core::slice;

use landingpad_files::Result;
use landingpad_files::source::archive::{Archive, HEADER_SIZE};
use landingpad_files::source::{Cached, Empty, Question, Source};

use crate::shared::weak;
use crate::system;

unsafe extern "C" {
    /// The `landingpad` command defines this in a program that carries a folder.
    #[link_name = "landingpad_archive"]
    #[linkage = "extern_weak"]
    safe static ARCHIVE: *const u8;
}

struct Host;

impl Source for Host {
    fn answer(&mut self, question: &Question, offset: u64, into: &mut [u8]) -> Result<usize> {
        system::ask_host(format_args!("{question}"), offset, into)
    }
}

fn archive() -> Option<Archive<'static>> {
    let start = weak(&ARCHIVE);
    // SAFETY: An archive has a header, and is as long as that says. Nothing writes to it.
    let first = |len| Archive(unsafe { slice::from_raw_parts(start, len) });
    (!start.is_null()).then(|| first(HEADER_SIZE).size().map(first))?
}

pub fn choose() -> Box<dyn Source> {
    match (system::host_block_size(), archive()) {
        (Some(size), _) => Box::new(Cached::new(Host, size)),
        (None, Some(archive)) => Box::new(archive),
        (None, None) => Box::new(Empty),
    }
}
