//! The table of descriptors, which begins with the first call that makes one.

// These are Linux's names.
#![allow(non_upper_case_globals)]

mod select;
mod socket;
mod transfer;

use alloc::rc::Rc;
use core::ffi::c_int;
use core::time::Duration;

use landingpad_files::descriptors::{
    Counter, Description, Descriptor, Interest, MOST, Object, Table, Watcher,
};
use landingpad_files::errno::{EINVAL, ENOSYS, ENOTTY};
use landingpad_files::linux::{self, *};
use landingpad_files::tree::{Handle, Status};
use landingpad_files::{Result, ensure};

pub use transfer::pieces;

use super::pthread::word::Guarded;
use super::route::{self, Arguments, ON_HANDLE, POLL, TABLE, arguments, calls, item, items};
use super::status;
use super::time::Time;
use super::waiting::{self, Readiness, Wait};

/// With whether the console's descriptors have been entered.
struct Descriptors(Table, bool);

// SAFETY: What is counted by an `Rc` is never taken out from under the lock.
unsafe impl Send for Descriptors {}

static DESCRIPTORS: Guarded<Descriptors> = Guarded::new(Descriptors(Table::new(), false));

/// Runs `work`, which may lock the file system. The file system never takes this lock under its own.
fn with_table<R: Send>(work: impl FnOnce(&mut Table) -> R) -> R {
    work(&mut DESCRIPTORS.lock().0)
}

/// Runs `work`, which opens or closes descriptors.
pub fn change(work: &mut dyn FnMut(&mut Table) -> Result<c_int>) -> Result<usize> {
    let Descriptors(table, has_begun) = &mut *DESCRIPTORS.lock();
    if !core::mem::replace(has_begun, true) {
        for number in (0..3).filter(|&number| route::is_console(number)) {
            table.put(number, Descriptor::new(Object::Console(number as u8), 0))?;
        }
        TABLE.set(call);
    }
    let result = work(table);
    for number in 0..3 {
        let is_first =
            |it: &Rc<Description>| matches!(it.object, Object::Console(it) if number == it.into());
        route::set_console(number, table.get(number).is_ok_and(is_first));
    }
    result
        .map(|number| number as usize)
        .inspect(|_| waiting::notify())
}

/// Gives `object` a descriptor.
pub fn add(object: Object, flags: u32) -> Result<usize> {
    let mut object = Some(object);
    change(&mut |table| table.add(0, Descriptor::new(object.take().ok_or(EINVAL)?, flags)))
}

/// Has the table begin, if it has not.
fn begin() {
    if TABLE.get().is_none() {
        let _ = change(&mut |_| Ok(0));
    }
}

fn with<R: Send>(descriptor: c_int, work: impl FnOnce(&Description) -> Result<R>) -> Result<R> {
    with_table(|table| work(table.get(descriptor)?))
}

/// Keeps what a descriptor stands for open until a call has ended, whatever becomes of its number.
struct Held(Option<Rc<Description>>);

impl Held {
    fn new(descriptor: c_int) -> Result<Self> {
        Ok(Self(Some(DESCRIPTORS.lock().0.get(descriptor)?.clone())))
    }

    fn with<R: Send>(&self, work: impl FnOnce(&Description) -> Result<R>) -> Result<R> {
        with_table(|_| work(self.0.as_ref().ok_or(EINVAL)?))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if with_table(|_| self.0.take().and_then(Rc::into_inner).is_some()) {
            waiting::notify();
        }
    }
}

/// The file that a descriptor stands for, or else a description of what it does.
pub fn file_of(descriptor: c_int) -> Result<core::result::Result<Handle, Status>> {
    begin();
    with(descriptor, |it| Ok(file_in(it)))
}

fn file_in(description: &Description) -> core::result::Result<Handle, Status> {
    Err(status::of_kind(match &description.object {
        Object::File(file) => return Ok(file.handle),
        Object::Console(_) => S_IFCHR | 0o600,
        Object::Outlet(_) | Object::Inlet(_) => S_IFIFO | 0o600,
        Object::Socket(_) => S_IFSOCK | 0o777,
        Object::Counter(_) | Object::Watcher(_) => 0o600,
    }))
}

/// A further descriptor for what `old` stands for: `new` itself, or else the lowest from `new` on.
pub fn duplicate(old: c_int, new: c_int, closes_on_exec: bool, place: Placing) -> Result<usize> {
    change(&mut |table| {
        let description = table.get(old)?.clone();
        place(
            table,
            new,
            Descriptor {
                description,
                closes_on_exec,
            },
        )
    })
}

type Placing = fn(&mut Table, c_int, Descriptor) -> Result<c_int>;

/// Passes a call on to the file system, for the file that its descriptor stands for.
///
/// # Safety
///
/// As for a [`route::Call`], here and below.
unsafe fn to_file(handle: Handle, number: u32, all: &Arguments) -> Result<usize> {
    let mut all = *all;
    all[0] = handle.0;
    // SAFETY: The contract is the same.
    unsafe { route::to_files(ON_HANDLE | number, &all) }.unwrap_or(Err(ENOSYS))
}

fn set_flags(descriptor: c_int, which: u32, flags: u32) -> Result<usize> {
    with(descriptor, |it| {
        it.flags.update(|old| old & !which | flags & which);
        Ok(0)
    })
}

fn set_closing(descriptor: c_int, closes: bool) -> Result<usize> {
    with_table(|table| table.entry(descriptor).map(|it| it.closes_on_exec = closes)).map(|()| 0)
}

/// # Safety
///
/// See [`to_file`].
unsafe fn control(descriptor: c_int, all: &Arguments) -> Result<usize> {
    let (command, value, file) = (all[1] as u32, all[2], file_of(descriptor)?);
    match command {
        F_DUPFD | F_DUPFD_CLOEXEC => {
            duplicate(descriptor, value as c_int, command != F_DUPFD, Table::add)
        }
        F_GETFD => with_table(|table| Ok(table.entry(descriptor)?.closes_on_exec.into())),
        F_SETFD => set_closing(descriptor, value as u32 & FD_CLOEXEC != 0),
        F_GETFL => with(descriptor, |it| Ok(it.flags.get() as usize)),
        F_SETFL => {
            if let Ok(handle) = file {
                // SAFETY: The contract is the same.
                unsafe { to_file(handle, __NR_fcntl, all) }?;
            }
            set_flags(descriptor, O_APPEND | O_NONBLOCK, value as u32)
        }
        // Only another process could be in the way.
        F_SETLK | F_SETLKW => Ok(0),
        F_GETLK => {
            // SAFETY: It is a `struct flock`, which starts with the lock's type.
            *unsafe { item(value) }? = F_UNLCK as i16;
            Ok(0)
        }
        _ => Err(EINVAL),
    }
}

/// # Safety
///
/// See [`to_file`].
unsafe fn control_device(descriptor: c_int, request: u32, value: usize) -> Result<usize> {
    const FIONREAD: u32 = 0x541b;
    const FIONBIO: u32 = 0x5421;
    const FIONCLEX: u32 = 0x5450;
    const FIOCLEX: u32 = 0x5451;
    // SAFETY: The requests that look at it have an `int` there.
    let number = || unsafe { item::<c_int>(value) };
    match request {
        FIONBIO => set_flags(
            descriptor,
            O_NONBLOCK,
            u32::from(*number()? != 0) * O_NONBLOCK,
        ),
        FIONCLEX | FIOCLEX => set_closing(descriptor, request == FIOCLEX),
        _ => with(descriptor, |it| {
            *number().or(Err(ENOTTY))? = match (request, &it.object) {
                (FIONREAD, Object::Outlet(end) | Object::Inlet(end)) => end.waiting(),
                (FIONREAD, Object::Socket(socket)) => socket.ends(|inward, _| inward.waiting())?,
                _ => return Err(ENOTTY),
            } as c_int;
            Ok(0)
        }),
    }
}

fn readiness(descriptor: c_int) -> Readiness {
    let look = |it: &Description| match it.object {
        Object::Console(first) => Ok(Readiness::Console(first.into())),
        _ => Ok(Readiness::Events(it.object.readiness())),
    };
    with(descriptor, look).unwrap_or(Readiness::Closed)
}

/// The wait of a call that takes a `struct timespec` and a mask of signals, either of which may be null.
///
/// # Safety
///
/// See [`to_file`].
unsafe fn wait_of(limit: usize, mask: usize) -> Result<Wait> {
    // A signal could not end such a wait as POSIX has it.
    ensure(mask == 0, ENOSYS)?;
    // SAFETY: The caller's promise.
    let limit = unsafe { item::<Time>(limit) }
        .ok()
        .map(|it| it.duration().ok_or(EINVAL));
    Ok(Wait::new(limit.transpose()?))
}

fn watcher(description: &Description) -> Result<&Watcher> {
    match &description.object {
        Object::Watcher(watcher) => Ok(watcher),
        _ => Err(EINVAL),
    }
}

fn collect(descriptor: c_int, wait: &Wait, events: &mut [Interest]) -> Result<usize> {
    ensure(!events.is_empty(), EINVAL)?;
    let held = Held::new(descriptor)?;
    wait.for_some(&mut || {
        let mut places = events.iter_mut();
        held.with(|it| {
            Ok(watcher(it)?.collect(places.len(), &mut |event| {
                _ = places.next().map(|it| *it = event)
            }))
        })
    })
}

/// The flags that any new descriptor may be given.
const USUAL: u32 = O_CLOEXEC | O_NONBLOCK;

/// Numbers two objects, and stores the numbers at `address`.
///
/// # Safety
///
/// See [`to_file`].
unsafe fn add_pair(objects: [Object; 2], flags: u32, address: usize) -> Result<usize> {
    // SAFETY: The caller's promise.
    let (numbers, mut objects) = (unsafe { item(address) }?, Some(objects));
    ensure(flags & !USUAL == 0, EINVAL)?;
    change(&mut |table| {
        *numbers = table.add_pair(objects.take().ok_or(EINVAL)?, flags)?;
        Ok(0)
    })
}

/// Any call that makes or takes a descriptor, but for opening a file.
///
/// # Safety
///
/// See [`to_file`].
pub unsafe fn call(number: u32, all: &Arguments) -> Result<usize> {
    let [a, b, c, d, e, _] = *all;
    let (descriptor, flags) = (a as c_int, b as u32);
    begin();
    // SAFETY: The arguments are those of the call that the number names.
    unsafe {
        match number {
            __NR_pipe2 => add_pair(Object::pipe(), flags, a),
            __NR_eventfd2 => {
                ensure(flags & !(USUAL | EFD_SEMAPHORE) == 0, EINVAL)?;
                let step = if flags & EFD_SEMAPHORE == 0 {
                    u64::MAX
                } else {
                    1
                };
                add(
                    Object::Counter(Counter::new((a as u32).into(), step)),
                    flags & USUAL,
                )
            }
            __NR_epoll_create1 => {
                ensure(a as u32 & !O_CLOEXEC == 0, EINVAL)?;
                add(Object::Watcher(Watcher::default()), a as u32)
            }
            __NR_epoll_ctl => {
                let interest = if flags == EPOLL_CTL_DEL {
                    Interest::default()
                } else {
                    *item(d)?
                };
                change(&mut |table| {
                    let watched = table.get(c as c_int)?;
                    watcher(table.get(descriptor)?)?
                        .control(flags, c as c_int, watched, interest)
                        .map(|()| 0)
                })
            }
            __NR_epoll_pwait | __NR_epoll_pwait2 => {
                let wait = match number {
                    __NR_epoll_pwait => wait_of(0, e).map(|_| Wait::milliseconds(d as c_int))?,
                    _ => wait_of(d, e)?,
                };
                collect(descriptor, &wait, items(b, (c as c_int).max(0) as usize)?)
            }
            POLL => Wait::milliseconds(c as c_int).poll(items(a, b)?, &readiness),
            __NR_ppoll => wait_of(c, d)?.poll(items(a, b)?, &readiness),
            __NR_pselect6 => select::select(descriptor, [b, c, d], &wait_of(e, all[5])?),

            __NR_close => change(&mut |table| table.close(descriptor).map(|()| 0)),
            __NR_dup => duplicate(descriptor, 0, false, Table::add),
            __NR_dup3 => {
                ensure(
                    descriptor != b as c_int && c as u32 & !O_CLOEXEC == 0,
                    EINVAL,
                )?;
                duplicate(descriptor, b as c_int, c as u32 != 0, Table::put)
            }
            __NR_fcntl => control(descriptor, all),
            __NR_ioctl => control_device(descriptor, flags, c),
            __NR_socket..=__NR_recvmsg | __NR_accept4 => socket::call(number, all),
            _ => {
                let refusal = route::refusal(number).or((number == __NR_fstat).then_some(0));
                let refusal = refusal.ok_or(ENOSYS)?;
                let held = Held::new(descriptor)?;
                match (held.with(|it| Ok(file_in(it)))?, number) {
                    (Ok(handle), _) => to_file(handle, number, all),
                    (Err(status), __NR_fstat) => status::put(b, &status),
                    (_, __NR_read | __NR_readv) => {
                        transfer::receive(held, transfer::pieces(number, all)?.get(), 0)
                    }
                    (_, __NR_write | __NR_writev) => {
                        transfer::send(held, transfer::pieces(number, all)?.get(), 0)
                    }
                    _ => Err(refusal),
                }
            }
        }
    }
}

calls! { call;
    fn pipe(ends) = __NR_pipe2(ends);
    fn pipe2(ends, flags) = __NR_pipe2(ends, flags);
    fn socketpair(family, kind, protocol, ends) = __NR_socketpair(family, kind, protocol, ends);
    fn eventfd(value, flags) = __NR_eventfd2(value, flags);
    fn epoll_create() = __NR_epoll_create1();
    fn epoll_create1(flags) = __NR_epoll_create1(flags);
    fn epoll_ctl(set, operation, descriptor, event) = __NR_epoll_ctl(set, operation, descriptor, event);
    fn epoll_wait(set, events, count, limit) = __NR_epoll_pwait(set, events, count, limit);
    fn epoll_pwait(set, events, count, limit, mask) = __NR_epoll_pwait(set, events, count, limit, mask);
    fn ppoll | __ppoll_chk(polls, count, limit, mask) = __NR_ppoll(polls, count, limit, mask);
    fn pselect(count, read, written, urgent, limit, mask) = __NR_pselect6(count, read, written, urgent, limit, mask);
    fn dup(old) = __NR_dup(old);
    fn dup3(old, new, flags) = __NR_dup3(old, new, flags);
}

forward! {
    fn dup2(old: c_int, new: c_int) -> isize = match old == new {
        true => route::finish(file_of(old).map(|_| new as usize)),
        false => dup3(old as usize, new as usize, 0),
    };
    fn eventfd_read(descriptor: usize, to: usize) -> isize = route::finish(call(linux::__NR_read, &arguments([descriptor, to, 8]))).min(0);
    fn eventfd_write(descriptor: c_int, value: u64) -> isize = route::finish(route::write_all(descriptor, &value.to_ne_bytes()).map(|()| 0));
    fn select(count: c_int, read: usize, written: usize, urgent: usize, limit: Option<&mut [i64; 2]>) -> isize = {
        begin();
        let microseconds = |&[seconds, rest]: &[i64; 2]| u64::try_from(seconds.saturating_mul(1_000_000).saturating_add(rest));
        route::finish(limit.as_deref().map(microseconds).transpose().or(Err(EINVAL)).and_then(|microseconds| {
            let wait = Wait::new(microseconds.map(Duration::from_micros));
            let result = select::select(count, [read, written, urgent], &wait);
            if let Some((limit, left)) = limit.zip(wait.left()) {
                *limit = [left.as_secs() as i64, left.subsec_micros().into()];
            }
            result
        }))
    };
    fn getdtablesize() -> c_int = MOST as c_int;
}
