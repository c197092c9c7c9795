//! What happens around `main`: statics, relocation, constructors and destructors.

use alloc::vec::Vec;
use core::hint::black_box;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use landingpad::sync::Mutex;
use landingpad::{println, process};

/// The constructors, and then the destructors, that have run.
static RAN: Mutex<Vec<&str>> = Mutex::new(Vec::new());

macro_rules! hook {
    ($section:literal, $body:expr) => {
        const _: () = {
            extern "C" fn run() {
                $body
            }
            #[used]
            #[unsafe(link_section = $section)]
            static HOOK: extern "C" fn() = run;
        };
    };
}

hook!(".init_array", RAN.lock().push("plain"));
hook!(".init_array.00200", RAN.lock().push("200"));
hook!(".init_array.00101", RAN.lock().push("101"));
hook!(".fini_array", RAN.lock().push("first destructor"));
hook!(".fini_array.00101", last_destructor());

/// This runs after the tests' summary, so the exit status carries its verdict.
fn last_destructor() {
    if RAN.lock().last() == Some(&"first destructor") {
        println!("destructors ran in order");
    } else {
        println!("destructors ran out of order");
        process::exit(101);
    }
}

#[landingpad::test]
fn constructors_allocate_and_run_by_priority() {
    assert_eq!(*RAN.lock(), ["101", "200", "plain"]);
}

#[landingpad::test]
fn bss_is_zero_and_data_is_loaded() {
    static ZEROS: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];
    static DATA: AtomicU64 = AtomicU64::new(0x1234_5678_9abc);
    assert!(black_box(&ZEROS).iter().all(|word| word.load(Relaxed) == 0));
    assert_eq!(black_box(&DATA).load(Relaxed), 0x1234_5678_9abc);
}

#[landingpad::test]
fn aligned_and_packed_pointers_are_relocated() {
    #[repr(C, packed)]
    struct Packed(u8, &'static u32);
    static TARGET: u32 = 77;
    static ALIGNED: &u32 = &TARGET;
    static PACKED: Packed = Packed(1, &TARGET);

    assert!(core::ptr::eq(*black_box(&ALIGNED), &TARGET));
    assert!(core::ptr::eq(black_box(&PACKED).1, &TARGET));
}
