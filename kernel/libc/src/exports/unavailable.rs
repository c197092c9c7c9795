//! The calls that need an operating system. Each links, and fails in the way that POSIX gives it.
//!
//! Each reads its error from a symbol of its own, `__landingpad_unavailable_NAME`. The linker keeps
//! only those of the calls that a program can reach, and the `landingpad` command lists them.

use core::ffi::{CStr, c_char, c_int};
use core::ptr;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::errno::{EBADF, ECHILD, ENOSYS, fail};
use super::string::strlcpy;
use super::text::Text;

/// A result of the size of a register does for an `int`, a `long` and a pointer.
macro_rules! unavailable {
    ($($how:ident($error:expr): $($name:ident)*;)*) => {$($(
        #[export]
        extern "C-unwind" fn $name() -> isize {
            #[unsafe(export_name = concat!("__landingpad_unavailable_", stringify!($name)))]
            static ERROR: c_int = $error;
            // SAFETY: It is a constant. The read is volatile to keep the reference to its symbol.
            $how(unsafe { ptr::read_volatile(&ERROR) })
        }
    )*)*};
}

fn minus_one(error: c_int) -> isize {
    fail(error, -1)
}

fn null(error: c_int) -> isize {
    fail(error, 0)
}

fn returned(error: c_int) -> isize {
    error as isize
}

static LOAD_FAILED: AtomicBool = AtomicBool::new(false);

fn not_loaded(error: c_int) -> isize {
    LOAD_FAILED.store(true, Relaxed);
    null(error)
}

const EAI_SYSTEM: c_int = -11;
const REG_ENOSYS: c_int = -1;

fn no_resolver(error: c_int) -> isize {
    fail(error, returned(EAI_SYSTEM))
}

unavailable! {
    minus_one(ENOSYS):
        fork vfork clone execl execle execlp execv execve execvp execvpe daemon pclose setsid
        setpgid setuid setgid seteuid setegid setgroups nice getrlimit getrlimit64 setrlimit
        setrlimit64 getrusage times prctl ptrace sigaltstack sigsuspend setitimer timer_create
        timer_settime timer_delete chroot shm_open shm_unlink
        timerfd_create inotify_init1 getifaddrs gethostname
        __gethostname_chk getdomainname __getdomainname_chk getgroups __getgroups_chk __res_init
        brk sbrk;
    null(ENOSYS):
        popen gethostbyname getpwuid getpwnam getpwent getgrgid getlogin if_nametoindex dladdr confstr
        __confstr_chk getwd __getwd_chk __cmsg_nxthdr;
    minus_one(ECHILD): wait waitpid waitid wait4;
    no_resolver(ENOSYS): getaddrinfo getnameinfo;
    not_loaded(ENOSYS): dlopen dlvsym;
    returned(REG_ENOSYS): regcomp;
    returned(ENOSYS):
        posix_spawn posix_spawnp posix_spawn_file_actions_init posix_spawnattr_init getpwuid_r
        getpwnam_r sigwait getlogin_r __getlogin_r_chk;
}

// These take what only a call above could have made.
forward! {
    fn dlclose | iconv | iconv_close() -> isize = minus_one(EBADF);
    fn regexec() -> c_int = REG_ENOSYS;
    fn posix_spawn_file_actions_addchdir_np | posix_spawn_file_actions_addclose
        | posix_spawn_file_actions_adddup2 | posix_spawn_file_actions_addopen
        | posix_spawn_file_actions_destroy | posix_spawnattr_setflags | posix_spawnattr_setpgroup
        | posix_spawnattr_setsigdefault | posix_spawnattr_setsigmask | posix_spawnattr_destroy() -> c_int = ENOSYS;
    fn setpwent | endpwent | freeaddrinfo | freeifaddrs | regfree() = ();
}

const WHY: &CStr = c"Landing Pad has no operating system to do this";

forward! {
    fn dlerror() -> *const c_char = if LOAD_FAILED.swap(false, Relaxed) { WHY.as_ptr() } else { ptr::null() };
    fn gai_strerror(_error: c_int) -> *const c_char = WHY.as_ptr();
    fn regerror(_error: c_int, _pattern: usize, to: *mut u8, size: usize) -> usize =
        strlcpy(to, Text::from(WHY), size) + 1;
}

/// Without a command, it asks whether there is a shell.
#[export]
extern "C-unwind" fn system(command: Option<Text<'_>>) -> isize {
    #[unsafe(export_name = "__landingpad_unavailable_system")]
    static ERROR: c_int = ENOSYS;
    // SAFETY: As in `unavailable`.
    command.map_or(0, |_| minus_one(unsafe { ptr::read_volatile(&ERROR) }))
}

/// It finds only `getrandom`, which libraries look up in case glibc is too old to have it.
#[export]
extern "C" fn dlsym(_library: usize, name: Text<'_>) -> isize {
    #[unsafe(export_name = "__landingpad_unavailable_dlsym")]
    static ERROR: c_int = ENOSYS;
    match name.all() {
        b"getrandom" => (super::random::getrandom as *const ()).expose_provenance() as isize,
        // SAFETY: As in `unavailable`.
        _ => not_loaded(unsafe { ptr::read_volatile(&ERROR) }),
    }
}
