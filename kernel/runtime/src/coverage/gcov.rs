//! What GCC's and Clang's `--coverage` calls, in place of their libraries, which write files.

use core::ptr;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

use landingpad_wire::coverage::{Gcc, Kind};

use super::{Compiler, announce, enlist, place_of, send_counters, word_at};
use crate::base::cell::Hook;
use crate::report::end;

/// The last of GCC's records, each of which leads to the one before.
#[unsafe(link_section = ".bss.landingpad_coverage")]
static LAST: AtomicU64 = AtomicU64::new(0);

/// Each object of GCC's calls this from a constructor, with its record.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gcov_init(record: u64) {
    enlist(Compiler::Gcc, send_gcc);
    let next = ptr::with_exposed_provenance_mut::<u64>((record + Gcc::NEXT) as usize);
    // SAFETY: GCC leaves that word to its library, which this is.
    unsafe { next.write(LAST.swap(record, Relaxed)) };
    announce(Kind::Gcc, &[place_of(record)]);
}

fn send_gcc() {
    // SAFETY: Each address is one that GCC has put in a record, or a record's own.
    let read = |address| Some(unsafe { word_at(address) });
    let mut record = LAST.load(Relaxed);
    while let Some(object) = (record != 0).then(|| Gcc::read(record, read)).flatten() {
        for function in object.functions(read) {
            // SAFETY: The record says that they are there.
            unsafe { send_counters(function.counters, function.count) };
        }
        record = read(record + Gcc::NEXT).unwrap_or(0);
    }
}

/// Each object of Clang's has a function that reports its counters to the three below.
type Report = extern "C" fn();

const MAX_OBJECTS: usize = 16384;

// SAFETY: The type is a function pointer.
static REPORTS: [Hook<Report>; MAX_OBJECTS] = [const { unsafe { Hook::new() } }; MAX_OBJECTS];
/// Whether the reports are for sending the counters. At the start they tell where those are.
#[unsafe(link_section = ".bss.landingpad_coverage")]
static IS_ENDING: AtomicBool = AtomicBool::new(false);
/// That of the function whose counters come next.
#[unsafe(link_section = ".bss.landingpad_coverage")]
static IDENTITY: [AtomicU32; 3] = [const { AtomicU32::new(0) }; 3];

#[unsafe(no_mangle)]
extern "C" fn llvm_gcov_init(report: Report, _reset: usize) {
    #[unsafe(link_section = ".bss.landingpad_coverage")]
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    enlist(Compiler::Clang, || {
        IS_ENDING.store(true, Relaxed);
        REPORTS.iter().map_while(Hook::get).for_each(|it| it());
    });
    match REPORTS.get(COUNT.fetch_add(1, Relaxed)) {
        Some(slot) => slot.set(Some(report)),
        None => end::cannot_boot(format_args!(
            "over {MAX_OBJECTS} objects have Clang's --coverage"
        )),
    }
    report();
}

#[unsafe(no_mangle)]
extern "C" fn llvm_gcda_start_file(name: u64, version: u32, stamp: u32) {
    if !IS_ENDING.load(Relaxed) {
        announce(Kind::Clang, &[place_of(name), version.into(), stamp.into()]);
    }
}

#[unsafe(no_mangle)]
extern "C" fn llvm_gcda_emit_function(number: u32, lines: u32, graph: u32) {
    for (slot, value) in IDENTITY.iter().zip([number, lines, graph]) {
        slot.store(value, Relaxed);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn llvm_gcda_emit_arcs(count: u32, counters: u64) {
    if IS_ENDING.load(Relaxed) {
        // SAFETY: Clang says that they are there.
        return unsafe { send_counters(counters, count.into()) };
    }
    let [number, lines, graph] = IDENTITY.each_ref().map(|it| it.load(Relaxed).into());
    let numbers = [number, lines, graph, place_of(counters), count.into()];
    announce(Kind::Function, &numbers);
}

macro_rules! nothing_to_do {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() {}
    )*};
}

// The counters are sent at the end of every run, and the host writes and merges the files.
nothing_to_do!(
    __gcov_exit __gcov_dump __gcov_merge_add llvm_gcda_summary_info llvm_gcda_end_file
    llvm_writeout_files llvm_reset_counters
);

/// The compilers call these in place of `fork` and its kin, which all fail alike, whatever their
/// arguments.
macro_rules! no_processes {
    ($($name:ident)*) => {$(
        #[cfg(any(feature = "cxx", feature = "std"))]
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> i32 {
            unsafe extern "C" {
                safe fn fork() -> i32;
            }
            fork()
        }
    )*};
}

no_processes!(
    __gcov_fork __gcov_execl __gcov_execle __gcov_execlp __gcov_execv __gcov_execve __gcov_execvp
);
