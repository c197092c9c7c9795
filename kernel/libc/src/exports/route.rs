//! Where a call on a descriptor or a path goes.
//!
//! Such a call has the number and the arguments of Linux's system call, whether it comes from a C name
//! or from a bare instruction. There are three places for it, so that a program links only what it uses:
//!
//! - The console serves the first three descriptors, until the program closes or replaces them.
//! - The table of descriptors is linked by a call that makes a descriptor, such as `pipe`.
//! - The file system is linked by `--wrap=landingpad_files`, if the program can reach [`to_files`].

use core::ffi::c_int;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};
use core::{ptr, slice};

use landingpad_files::errno::{
    EBADF, EFAULT, EINVAL, EIO, ENOENT, ENOTDIR, ENOTSOCK, ENOTTY, ESPIPE,
};
use landingpad_files::{Result, linux};

use super::errno::fail;
use super::text::Text;
use crate::shared::{Hook, weak};

/// One that is narrower than a register may have any upper bits.
pub type Arguments = [usize; 6];

/// Carries out a call. The arguments must be what the call of that number takes.
pub type Call = unsafe fn(u32, &Arguments) -> Result<usize>;

/// Added to a call's number once its descriptor has been replaced by a handle of the file system.
pub const ON_HANDLE: u32 = 1 << 16;
/// Three calls that Linux lacks. This one takes a path, and a buffer of `PATH_MAX` for the real one.
pub const REAL_PATH: u32 = 1 << 15;
/// `ppoll`, with milliseconds.
pub const POLL: u32 = REAL_PATH + 1;
/// `mmap`, once it is known to be of a file.
pub const MAP_FILE: u32 = REAL_PATH + 2;
/// The working directory, in the place of a descriptor.
pub const HERE: usize = linux::AT_FDCWD as usize;

/// Set once there is a table.
// SAFETY: That is a function pointer.
pub static TABLE: Hook<Call> = unsafe { Hook::new() };

unsafe extern "Rust" {
    /// Nothing defines this. The linker's `--wrap` puts the file system in its place.
    #[link_name = "landingpad_files"]
    #[linkage = "extern_weak"]
    safe static FILES: Option<Call>;
}

/// A bit for each of the console's descriptors that the program has closed or replaced.
static GONE: AtomicU8 = AtomicU8::new(0);

pub fn is_console(descriptor: c_int) -> bool {
    matches!(descriptor, 0..3) && GONE.load(Relaxed) >> descriptor & 1 == 0
}

pub fn is_input(descriptor: c_int) -> bool {
    descriptor == 0 && is_console(descriptor)
}

pub fn is_output(descriptor: c_int) -> bool {
    descriptor != 0 && is_console(descriptor)
}

/// Notes whether one of the first three descriptors stands for what it did at the start.
pub fn set_console(descriptor: c_int, is_console: bool) {
    match is_console {
        true => GONE.fetch_and(!(1 << descriptor), Relaxed),
        false => GONE.fetch_or(1 << descriptor, Relaxed),
    };
}

/// The error of a call on a descriptor of the wrong kind, or `None` if it takes no descriptor.
#[inline]
pub fn refusal(number: u32) -> Option<u32> {
    use linux::*;
    #[allow(non_upper_case_globals, reason = "these are Linux's names")]
    Some(match number {
        __NR_read | __NR_readv | __NR_write | __NR_writev => EBADF,
        __NR_lseek | __NR_pread64 | __NR_pwrite64 | __NR_preadv | __NR_pwritev | __NR_preadv2
        | __NR_pwritev2 | __NR_fallocate | __NR_fadvise64 => ESPIPE,
        __NR_fsync | __NR_fdatasync | __NR_ftruncate | __NR_fchmod | __NR_fchown | __NR_flock
        | __NR_fstatfs | __NR_sendfile | __NR_splice | __NR_copy_file_range => EINVAL,
        __NR_fchdir | __NR_getdents64 => ENOTDIR,
        __NR_ioctl => ENOTTY,
        __NR_bind..=__NR_recvmsg | __NR_accept4 => ENOTSOCK,
        _ => return None,
    })
}

/// A call whose first argument is a descriptor, and that the console does not serve.
///
/// # Safety
///
/// As for a [`Call`], here and in the next two.
#[inline]
pub unsafe fn to_descriptor(number: u32, arguments: &Arguments) -> Result<usize> {
    match TABLE.get() {
        // SAFETY: The contract is the same.
        Some(call) => unsafe { call(number, arguments) },
        None => {
            Err((refusal(number).filter(|_| is_console(arguments[0] as c_int))).unwrap_or(EBADF))
        }
    }
}

/// Any call, if the program has files.
///
/// # Safety
///
/// See above.
pub unsafe fn to_files(number: u32, arguments: &Arguments) -> Option<Result<usize>> {
    // SAFETY: The contract is the same.
    weak(&FILES).map(|call| unsafe { call(number, arguments) })
}

/// A call that takes a path.
///
/// # Safety
///
/// See above.
pub unsafe fn to_path(number: u32, arguments: &Arguments) -> Result<usize> {
    /// By this symbol the `landingpad` command knows a program that looks for files.
    #[unsafe(export_name = "__landingpad_wants_files")]
    static ERROR: u32 = ENOENT;
    // SAFETY: The contract is the same. The read is volatile to keep the reference to the symbol.
    unsafe { to_files(number, arguments).unwrap_or_else(|| Err(ptr::read_volatile(&ERROR))) }
}

/// `some`, and zeros.
#[inline]
pub fn arguments<const N: usize>(some: [usize; N]) -> Arguments {
    core::array::from_fn(|index| some.get(index).copied().unwrap_or(0))
}

/// Writes all of `bytes` to a descriptor that is not the console's.
pub fn write_all(descriptor: c_int, mut bytes: &[u8]) -> Result<()> {
    while !bytes.is_empty() {
        let all = arguments([
            descriptor as usize,
            bytes.as_ptr().expose_provenance(),
            bytes.len(),
        ]);
        // SAFETY: The bytes are a slice's.
        let count = unsafe { TABLE.get().ok_or(EBADF)?(linux::__NR_write, &all) }?;
        bytes = bytes.get(count..).ok_or(EIO)?;
    }
    Ok(())
}

/// Takes the bytes that are printed.
pub type Sink<'a> = &'a mut dyn FnMut(&[u8]);

/// Writes all that `print` prints to such a descriptor.
pub fn print(descriptor: c_int, print: &mut dyn FnMut(Sink<'_>)) -> Result<()> {
    let mut result = Ok(());
    print(&mut |bytes| result = result.and_then(|()| write_all(descriptor, bytes)));
    result
}

/// Reads from such a descriptor.
pub fn read(descriptor: c_int, into: &mut [u8]) -> Result<usize> {
    let all = arguments([
        descriptor as usize,
        into.as_mut_ptr().expose_provenance(),
        into.len(),
    ]);
    // SAFETY: The bytes are a slice's.
    unsafe { TABLE.get().ok_or(EBADF)?(linux::__NR_read, &all) }
}

/// A result as C has it: an error is -1, and in `errno`.
pub fn finish(result: Result<usize>) -> isize {
    result.map_or_else(|error| fail(error as c_int, -1), usize::cast_signed)
}

/// The `len` items at an argument's address.
///
/// # Safety
///
/// Unless the address is null, they must be there, and be the call's to use, here and in the next two.
pub unsafe fn items<'a, T>(address: usize, len: usize) -> Result<&'a mut [T]> {
    let start = ptr::with_exposed_provenance_mut(address);
    match (address, len) {
        (_, 0) => Ok(&mut []),
        (0, _) => Err(EFAULT),
        // SAFETY: The caller's promise.
        _ => Ok(unsafe { slice::from_raw_parts_mut(start, len) }),
    }
}

/// The one item there.
///
/// # Safety
///
/// See above.
pub unsafe fn item<'a, T>(address: usize) -> Result<&'a mut T> {
    // SAFETY: The caller's promise.
    unsafe { ptr::with_exposed_provenance_mut::<T>(address).as_mut() }.ok_or(EFAULT)
}

/// The string there.
///
/// # Safety
///
/// See above.
pub unsafe fn text<'a>(address: usize) -> Result<&'a [u8]> {
    // SAFETY: The caller's promise.
    unsafe { item::<u8>(address).map(|_| Text::new(ptr::with_exposed_provenance(address)).all()) }
}

/// Exports C names that each make one call by way of `$route`. Every parameter is taken as a register.
macro_rules! calls {
    ($route:path; $(fn $($name:ident)|+ ($($parameter:ident),*) = $number:ident($($argument:expr),*);)*) => {
        forward! {$(
            fn $($name)|+ ($($parameter: usize),*) -> isize = $crate::exports::route::finish($route(
                landingpad_files::linux::$number,
                &$crate::exports::route::arguments([$($argument),*]),
            ));
        )*}
    };
}
pub(super) use calls;
