//! Random numbers: glibc's sequences from a seed, and the system's entropy.

use core::ffi::{CStr, c_char, c_int, c_uint};
use core::slice;

use super::errno::{EINVAL, EIO, ENOSYS, fail};
use super::text::Text;
use crate::portable::random::{self, Random, Random48};
use crate::shared::{Shared, weak};
use crate::system;

static RANDOM: Shared<Random> = Shared::new(Random::new(1));
static RANDOM48: Shared<Random48> = Shared::new(Random48(0));

/// # Safety
///
/// `to` must have `len` bytes.
unsafe fn fill(to: *mut u8, len: usize, insecure: bool) -> bool {
    // SAFETY: The caller's promise.
    len == 0 || system::entropy(unsafe { slice::from_raw_parts_mut(to, len) }, insecure)
}

#[export]
pub unsafe extern "C-unwind" fn getrandom(to: *mut u8, len: usize, flags: c_uint) -> isize {
    const INSECURE: c_uint = 4;
    if flags >= 2 * INSECURE {
        return fail(EINVAL, -1);
    }
    // SAFETY: The contract is the same.
    match unsafe { fill(to, len, flags & INSECURE != 0) } {
        true => len as isize,
        false => fail(ENOSYS, -1),
    }
}

unsafe extern "C" {
    /// `std::__throw_runtime_error`, in a program that has it.
    #[link_name = "_ZSt21__throw_runtime_errorPKc"]
    #[linkage = "extern_weak"]
    safe static THROW: Option<extern "C-unwind" fn(*const c_char) -> !>;
}

/// It cannot return an error. `std::random_device` is built on it and must throw, so it throws
/// where it can, and otherwise ends the run.
#[export]
unsafe extern "C-unwind" fn arc4random_buf(to: *mut u8, len: usize) {
    const WHY: &CStr = c"arc4random: this machine has no source of entropy";
    // SAFETY: The contract is the same.
    if !unsafe { fill(to, len, false) } {
        match weak(&THROW) {
            Some(throw) => throw(WHY.as_ptr()),
            None => system::abort(format_args!("{}", Text::from(WHY))),
        }
    }
}

#[export]
extern "C-unwind" fn arc4random() -> u32 {
    let mut bytes = [0; 4];
    // SAFETY: The array is this long.
    unsafe { arc4random_buf(bytes.as_mut_ptr(), bytes.len()) };
    u32::from_ne_bytes(bytes)
}

#[export]
extern "C-unwind" fn arc4random_uniform(bound: u32) -> u32 {
    let bound = bound.max(1);
    loop {
        // Without the lowest few, the values are a whole number of times `bound`.
        let value = arc4random();
        if value >= bound.wrapping_neg() % bound {
            return value % bound;
        }
    }
}

forward! {
    fn getentropy(to: *mut u8, len: usize) -> c_int = if len > 256 { fail(EIO, -1) } else { getrandom(to, len, 0).min(0) as c_int };

    fn rand() -> c_int = RANDOM.with(Random::draw);
    fn random() -> i64 = rand().into();
    fn srand | srandom(seed: c_uint) = { let new = Random::new(seed); RANDOM.with(|random| *random = new) };
    fn rand_r(seed: &mut c_uint) -> c_int = random::draw_from(seed);
    fn srand48(seed: i64) = RANDOM48.with(|random| *random = Random48::new(seed as u32));
    fn drand48() -> f64 = RANDOM48.with(Random48::draw) as f64 / (1u64 << 48) as f64;
    fn lrand48() -> i64 = (RANDOM48.with(Random48::draw) >> 17) as i64;
    fn mrand48() -> i64 = ((RANDOM48.with(Random48::draw) >> 16) as i32).into();
}
