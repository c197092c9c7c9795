//! Reading and writing anything but a file, and waiting for that.

use alloc::borrow::Cow;
use alloc::vec;
use core::ffi::c_int;
use core::time::Duration;
use core::{ptr, slice};

use landingpad_files::Result;
use landingpad_files::descriptors::Object;
use landingpad_files::errno::{EAGAIN, EBADF, EINVAL, EPIPE};
use landingpad_files::linux::{
    __NR_pread64, __NR_pwrite64, __NR_read, __NR_write, O_NONBLOCK, SIGPIPE,
};

use super::Held;
use crate::exports::console::{self, Piece};
use crate::exports::route::{Arguments, items};
use crate::exports::signal::raise;
use crate::exports::text::array;
use crate::exports::waiting::{self, Wait};

// The flags of `send` and `recv`.
const PEEK: u32 = 2;
const DO_NOT_WAIT: u32 = 0x40;
const WAIT_FOR_ALL: u32 = 0x100;
const NO_SIGNAL: u32 = 0x4000;

/// The most pieces that one call takes.
const MOST_PIECES: usize = 1024;

/// The memory of a call that reads or writes.
pub enum Pieces<'a> {
    One(Piece),
    Several(&'a [Piece]),
}

impl Pieces<'_> {
    pub fn get(&self) -> &[Piece] {
        match self {
            Self::One(piece) => slice::from_ref(piece),
            Self::Several(pieces) => pieces,
        }
    }
}

/// The second and third arguments of such a call.
///
/// # Safety
///
/// They must be what the call of that number takes.
pub unsafe fn pieces<'a>(number: u32, &[_, address, len, ..]: &Arguments) -> Result<Pieces<'a>> {
    match number {
        __NR_read | __NR_write | __NR_pread64 | __NR_pwrite64 => Ok(Pieces::One(Piece(
            ptr::with_exposed_provenance_mut(address),
            len,
        ))),
        _ if len as u32 as usize > MOST_PIECES => Err(EINVAL),
        // SAFETY: The caller's promise.
        _ => unsafe { items(address, len as u32 as usize).map(|it| Pieces::Several(it)) },
    }
}

/// How long a read (0) or a write (1) may wait, and which of the console's descriptors it stands for.
pub(super) fn terms(
    held: &Held,
    direction: usize,
    flags: u32,
) -> Result<(Option<Duration>, Option<c_int>)> {
    held.with(|it| {
        let (limit, console) = match &it.object {
            Object::Socket(socket) => (
                Some(socket.patience[direction].get()).filter(|it| !it.is_zero()),
                None,
            ),
            Object::Console(first) => (None, Some((*first).into())),
            _ => (None, None),
        };
        let is_instant = it.flags.get() & O_NONBLOCK != 0 || flags & DO_NOT_WAIT != 0;
        Ok((
            if is_instant {
                Some(Duration::ZERO)
            } else {
                limit
            },
            console,
        ))
    })
}

/// Repeats `step`, which is told how much is done, until all is done if that is wanted, or else anything.
fn advance(
    limit: Option<Duration>,
    all: Option<usize>,
    step: &mut dyn FnMut(usize) -> Result<usize>,
) -> Result<usize> {
    let (wait, mut done) = (Wait::restarting(limit), 0);
    loop {
        match wait.until(&mut || step(done)) {
            Ok(count) => {
                waiting::notify();
                done += count;
                if count == 0 || all.is_none_or(|all| done == all) {
                    return Ok(done);
                }
            }
            Err(error) if done == 0 => return Err(error),
            Err(_) => return Ok(done),
        }
    }
}

/// # Safety
///
/// Each piece must be as long as it is said to be, here and below.
pub(super) unsafe fn receive(held: Held, pieces: &[Piece], flags: u32) -> Result<usize> {
    let (limit, console) = terms(&held, 0, flags)?;
    let read = |into: &mut [u8]| match console {
        Some(0) if limit.is_some() && console::readiness(0) == 0 => Err(EAGAIN),
        Some(0) => Ok(console::read(into)),
        Some(_) => Err(EBADF),
        None => {
            let all = (flags & (WAIT_FOR_ALL | PEEK) == WAIT_FOR_ALL).then_some(into.len());
            advance(limit, all, &mut |done| {
                held.with(|it| it.object.read(&mut into[done..], flags & PEEK != 0))
            })
        }
    };
    // SAFETY: The caller's promise.
    let place = |piece: &Piece| unsafe { items::<u8>(piece.0.expose_provenance(), piece.1) };
    if let [piece] = pieces {
        return read(place(piece)?);
    }
    // No queue holds more than this.
    let mut gathered = vec![0; pieces.iter().map(|it| it.1).sum::<usize>().min(256 << 10)];
    let count = read(&mut gathered)?;
    let mut rest = &gathered[..count];
    for piece in pieces {
        let (part, after) = rest.split_at(rest.len().min(piece.1));
        place(piece)?[..part.len()].copy_from_slice(part);
        rest = after;
    }
    Ok(count)
}

/// # Safety
///
/// See above.
pub(super) unsafe fn send(held: Held, pieces: &[Piece], flags: u32) -> Result<usize> {
    let (limit, console) = terms(&held, 1, flags)?;
    // SAFETY: The caller's promise.
    let bytes: Cow<'_, [u8]> = unsafe {
        match (console, pieces) {
            (Some(0), _) => return Err(EBADF),
            (Some(first), _) => return Ok(console::write(first, pieces)),
            (None, [piece]) => array(piece.0, piece.1).into(),
            (None, _) => pieces
                .iter()
                .flat_map(|it| array(it.0, it.1))
                .copied()
                .collect(),
        }
    };
    let result = advance(limit, Some(bytes.len()), &mut |done| {
        held.with(|it| it.object.write(&bytes[done..]))
    });
    // The handler may never return.
    drop(held);
    if result == Err(EPIPE) && flags & NO_SIGNAL == 0 {
        raise(SIGPIPE as c_int);
    }
    result
}
