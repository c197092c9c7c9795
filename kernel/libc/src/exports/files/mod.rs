//! The file system, which begins with the first call that needs it.

// These are Linux's names.
#![allow(non_upper_case_globals)]

mod opened;
mod paths;
mod shared;
mod source;

use alloc::vec::Vec;

use landingpad_files::Result;
use landingpad_files::linux::*;
use landingpad_files::source::Time;
use landingpad_files::tree::{Handle, Surroundings, Tree};

use super::pthread::word::Guarded;
use super::route::{Arguments, MAP_FILE, ON_HANDLE};
use super::{mapping, table, time};
use crate::system;

/// All that is under the lock.
pub struct Files {
    tree: Tree,
    mappings: Vec<shared::Mapping>,
}

// SAFETY: No source belongs to a thread.
unsafe impl Send for Files {}

static FILES: Guarded<Option<Files>> = Guarded::new(None);

fn now() -> Time {
    let date = time::read(time::REALTIME).duration().unwrap_or_default();
    Time {
        seconds: date.as_secs() as i64,
        nanoseconds: date.subsec_nanos(),
    }
}

#[cold]
fn begin() -> Files {
    let surroundings = Surroundings {
        capacity: system::heap_size() as u64 / 2,
        now,
        entropy: |buffer| system::entropy(buffer, false),
    };
    let tree = Tree::new(source::choose(), surroundings).unwrap_or_else(|error| {
        system::abort(format_args!(
            "cannot reach the working directory: error {error}"
        ))
    });
    Files {
        tree,
        mappings: Vec::new(),
    }
}

/// Runs `work`, which must not use the table of descriptors.
fn with_files<R>(work: impl FnOnce(&mut Files) -> R) -> R {
    work(FILES.lock().get_or_insert_with(begin))
}

/// Takes every call that nothing else has served. See [`route`](super::route).
#[unsafe(no_mangle)]
unsafe fn __wrap_landingpad_files(number: u32, all: &Arguments) -> Result<usize> {
    // SAFETY: The arguments are those of the call that the number names.
    unsafe {
        match number {
            _ if number & ON_HANDLE != 0 => opened::call(number & !ON_HANDLE, Handle(all[0]), all),
            MAP_FILE => shared::map(all),
            __NR_mmap | __NR_munmap | __NR_mremap | __NR_msync | __NR_mprotect | __NR_madvise => {
                mapping::call(number, all)
            }
            __NR_getuid | __NR_geteuid => Ok(with_files(|it| it.tree.owner().0) as usize),
            __NR_getgid | __NR_getegid => Ok(with_files(|it| it.tree.owner().1) as usize),
            _ => paths::call(number, all)
                .transpose()
                .unwrap_or_else(|| table::call(number, all)),
        }
    }
}
