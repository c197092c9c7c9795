//! What a process may ask about itself. There is one. Without files, root runs it in `/`.

use core::ffi::{c_char, c_int, c_uint};
use core::ptr;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use landingpad_files::descriptors;
use landingpad_files::linux::{self, PATH_MAX};

use super::errno::{EINVAL, ENOMEM, ERANGE, fail};
use super::malloc::{free, malloc};
use super::route::{arguments, to_files};
use super::string::put;
use crate::{arch, system};

pub const PROCESS_ID: c_int = 1;

/// The smallest stack that a thread may ask for.
pub const LEAST_STACK: usize = 16 << 10;
/// The least that POSIX allows, of keys and of rounds of destructors.
pub const KEYS: usize = 128;
pub const ROUNDS: usize = 4;

#[export]
pub unsafe extern "C-unwind" fn getcwd(given: *mut u8, size: usize) -> *mut u8 {
    let (size, to) = match (given.is_null(), size) {
        (false, 0) => return fail(EINVAL, ptr::null_mut()),
        (false, _) => (size, given),
        (true, 0) => (PATH_MAX as usize, malloc(PATH_MAX as usize)),
        (true, _) => (size, malloc(size)),
    };
    // SAFETY: The buffer is null, or has `size` bytes.
    unsafe {
        let root = || match size {
            _ if to.is_null() => Err(ENOMEM as u32),
            1 => Err(ERANGE as u32),
            _ => Ok(put(to, b"/", 1).addr()),
        };
        let found = to_files(
            linux::__NR_getcwd,
            &arguments([to.expose_provenance(), size]),
        );
        found.unwrap_or_else(root).map_or_else(
            |error| {
                free(if given.is_null() { to } else { ptr::null_mut() });
                fail(error as c_int, ptr::null_mut())
            },
            |_| to,
        )
    }
}

/// The user or the group that the file system gives, or else root's.
fn identity(number: u32) -> usize {
    // SAFETY: These calls take no argument.
    unsafe { to_files(number, &arguments([])) }
        .and_then(Result::ok)
        .unwrap_or(0)
}

#[export]
extern "C-unwind" fn sysconf(name: c_int) -> isize {
    const CLK_TCK: c_int = 2;
    const OPEN_MAX: c_int = 4;
    const PAGESIZE: c_int = 30;
    const IOV_MAX: c_int = 60;
    const THREAD_STACK_MIN: c_int = 75;
    const NPROCESSORS_CONF: c_int = 83;
    const NPROCESSORS_ONLN: c_int = 84;
    const MINSIGSTKSZ: c_int = 249;
    const SIGSTKSZ: c_int = 250;
    const SEM_NSEMS_MAX: c_int = 32;
    const SEM_VALUE_MAX: c_int = 33;
    const THREAD_DESTRUCTOR_ITERATIONS: c_int = 73;
    const THREAD_KEYS_MAX: c_int = 74;
    const THREAD_THREADS_MAX: c_int = 76;
    /// The options of POSIX that the library has: priorities, semaphores, threads and the six options of
    /// their attributes, barriers, a choice of clocks, both kinds of CPU time, the monotonic clock,
    /// read-write locks, spin locks and timeouts.
    const OPTIONS: [u8; 17] = [
        10, 21, 67, 77, 78, 79, 80, 81, 82, 133, 137, 138, 139, 149, 153, 154, 164,
    ];
    match name {
        _ if OPTIONS.iter().any(|&option| name == option.into()) => 200_809,
        // There is no fixed limit.
        SEM_NSEMS_MAX | THREAD_THREADS_MAX => -1,
        SEM_VALUE_MAX => c_int::MAX as isize,
        THREAD_DESTRUCTOR_ITERATIONS => ROUNDS as isize,
        THREAD_KEYS_MAX => KEYS as isize,
        CLK_TCK => 100,
        OPEN_MAX => descriptors::MOST as isize,
        PAGESIZE => arch::PAGE_SIZE as isize,
        IOV_MAX => 1024,
        // `SIGSTKSZ` is a call of this, and programs allocate that much without a check.
        THREAD_STACK_MIN | MINSIGSTKSZ | SIGSTKSZ => LEAST_STACK as isize,
        NPROCESSORS_CONF | NPROCESSORS_ONLN => system::cores() as isize,
        _ => fail(EINVAL, -1),
    }
}

pub static FILE_MASK: AtomicU32 = AtomicU32::new(0o022);

forward! {
    fn getpid() -> c_int = PROCESS_ID;
    fn gettid() -> u32 = system::thread_id();
    fn getppid() -> c_int = 0;
    fn getuid | geteuid() -> usize = identity(linux::__NR_getuid);
    fn getgid | getegid() -> usize = identity(linux::__NR_getgid);
    fn get_current_dir_name() -> *mut u8 = getcwd(ptr::null_mut(), 0);
    fn umask(mask: c_uint) -> c_uint = FILE_MASK.swap(mask & 0o777, Relaxed);
    fn getpagesize() -> c_int = arch::PAGE_SIZE as c_int;
    fn __sysconf(name: c_int) -> isize = sysconf(name);
    fn get_nprocs | get_nprocs_conf() -> c_int = system::cores() as c_int;
    fn __sched_cpucount(size: usize, set: *const u8) -> u32 =
        super::text::array(set, size).iter().map(|byte| byte.count_ones()).sum();
    fn __sched_cpualloc(count: usize) -> *mut u8 = malloc(count.div_ceil(64) * 8);
    fn __sched_cpufree(set: *mut u8) = free(set);
    // The handlers are for a fork, which never happens.
    fn pthread_atfork | __register_atfork() -> c_int = 0;
    // The release whose behaviour the tests compare this library with.
    fn gnu_get_libc_version() -> *const c_char = c"2.36".as_ptr();
}
