//! The calls on local sockets. No socket leads to a network.

use alloc::vec::Vec;
use core::ffi::c_int;
use core::time::Duration;
use core::{mem, ptr};

use landingpad_files::descriptors::{Descriptor, Framing, Object, Socket};
use landingpad_files::errno::{
    EADDRINUSE, ECONNREFUSED, EEXIST, EINVAL, EISCONN, ENOPROTOOPT, ENOSYS, ENOTSOCK, EOPNOTSUPP,
};
use landingpad_files::linux::*;
use landingpad_files::{Result, ensure};

use super::transfer::{receive, send, terms};
use super::{Held, USUAL, add, add_pair, with, with_table};
use crate::exports::console::Piece;
use crate::exports::route::{Arguments, HERE, arguments, item, items, to_files};
use crate::exports::waiting::{self, Wait};

const LOCAL: u16 = 1;
const STREAM: u32 = 1;
const DATAGRAM: u32 = 2;
const PACKETS: u32 = 5;

/// `struct msghdr`.
#[repr(C)]
struct Message {
    address: usize,
    address_len: u32,
    pieces: usize,
    count: usize,
    control: usize,
    control_len: usize,
    flags: c_int,
}

fn with_socket<R: Send>(descriptor: c_int, work: impl FnOnce(&Socket) -> Result<R>) -> Result<R> {
    with(descriptor, |it| {
        work(socket_in(&it.object).ok_or(ENOTSOCK)?)
    })
}

fn socket_in(object: &Object) -> Option<&Socket> {
    match object {
        Object::Socket(socket) => Some(socket),
        _ => None,
    }
}

/// The name in a `struct sockaddr_un`: a path with its terminator, or a zero and an abstract name.
fn name_in(address: &[u8]) -> Result<Vec<u8>> {
    match address.strip_prefix(&LOCAL.to_ne_bytes()).ok_or(EINVAL)? {
        name @ [0, ..] => Ok(name.into()),
        name @ [_, ..] if name.len() <= 108 => Ok(name
            .iter()
            .copied()
            .take_while(|&it| it != 0)
            .chain([0])
            .collect()),
        _ => Err(EINVAL),
    }
}

/// The inode that a name leads to, unless it is abstract. It is first made, if it `is_new`.
fn inode_of(name: &[u8], is_new: bool) -> Result<Option<u64>> {
    if name[0] == 0 {
        return Ok(None);
    }
    // SAFETY: The name has a terminator, and the status has only numbers.
    unsafe {
        let (path, mut status) = (name.as_ptr().expose_provenance(), mem::zeroed::<stat>());
        let call =
            |number, last| to_files(number, &arguments([HERE, path, last])).unwrap_or(Err(ENOSYS));
        if is_new {
            let made = call(__NR_mknodat, (S_IFSOCK | 0o777) as usize);
            made.map_err(|error| if error == EEXIST { EADDRINUSE } else { error })?;
        }
        call(__NR_newfstatat, (&raw mut status).expose_provenance())?;
        Ok(Some(status.st_ino))
    }
}

/// Whether `socket` has the name that leads to `inode`.
fn is_named(socket: &Socket, name: &[u8], inode: Option<u64>) -> bool {
    (socket.name.get()).is_some_and(|it| it.1 == inode && (inode.is_some() || it.0 == name))
}

fn bind(descriptor: c_int, name: Vec<u8>) -> Result<usize> {
    with_socket(descriptor, |socket| {
        ensure(socket.name.get().is_none(), EINVAL)
    })?;
    let inode = inode_of(&name, true)?;
    with_table(|table| {
        if table
            .objects()
            .filter_map(socket_in)
            .any(|it| is_named(it, &name, inode))
        {
            return Err(EADDRINUSE);
        }
        let socket = socket_in(&table.get(descriptor)?.object).ok_or(ENOTSOCK)?;
        socket.name.set((name, inode)).map(|()| 0).or(Err(EINVAL))
    })
}

fn connect(descriptor: c_int, name: &[u8]) -> Result<usize> {
    let inode = inode_of(name, false)?;
    let (limit, _) = terms(&Held::new(descriptor)?, 1, 0)?;
    Wait::restarting(limit).until(&mut || {
        with_table(|table| {
            let listener = table
                .objects()
                .filter_map(socket_in)
                .find(|it| is_named(it, name, inode));
            let socket = socket_in(&table.get(descriptor)?.object).ok_or(ENOTSOCK)?;
            socket.connect(listener.ok_or(ECONNREFUSED)?).map(|()| 0)
        })
    })
}

/// Stores what fits of `parts` at `address`, unless that is null, and their length at `len`.
///
/// # Safety
///
/// `len` must lead to the room that there is.
unsafe fn give(parts: &[&[u8]], address: usize, len: usize) -> Result<usize> {
    if address != 0 {
        // SAFETY: The caller's promise.
        let (room, len) = unsafe {
            (
                items::<u8>(address, *item::<u32>(len)? as usize)?,
                item::<u32>(len)?,
            )
        };
        let bytes = parts.concat();
        room.iter_mut()
            .zip(&bytes)
            .for_each(|(place, byte)| *place = *byte);
        *len = bytes.len() as u32;
    }
    Ok(0)
}

fn peer_of(socket: &Socket) -> Result<Vec<u8>> {
    socket.ends(|_, _| socket.peer.get().cloned().unwrap_or_default())
}

/// Which of a socket's limits on waiting an option of `SOL_SOCKET` is.
fn direction(option: u32) -> Option<usize> {
    [20, 21].iter().position(|&it| it == option)
}

fn option_of(socket: &Socket, option: u32) -> Result<Vec<u8>> {
    const TYPE: u32 = 3;
    const ERROR: u32 = 4;
    const IS_LISTENING: u32 = 30;
    let number = match (option, direction(option)) {
        (_, Some(direction)) => {
            let limit = socket.patience[direction].get();
            return Ok([limit.as_secs(), limit.subsec_micros().into()]
                .map(u64::to_ne_bytes)
                .concat());
        }
        (TYPE, _) => socket.kind,
        (ERROR, _) => 0,
        (IS_LISTENING, _) => socket.is_listening().into(),
        _ => return Err(ENOPROTOOPT),
    };
    Ok(number.to_ne_bytes().into())
}

/// # Safety
///
/// As for a [`Call`](crate::exports::route::Call).
pub unsafe fn call(number: u32, all: &Arguments) -> Result<usize> {
    const SOCKET_LEVEL: u32 = 1;
    let [a, b, c, d, e, f] = *all;
    let (descriptor, family) = (a as c_int, &LOCAL.to_ne_bytes());
    let (kind, flags) = (b as u32 & !USUAL, b as u32 & USUAL);
    if !matches!(number, __NR_socket | __NR_socketpair) {
        with_socket(descriptor, |_| Ok(()))?;
    }
    // SAFETY: The arguments are those of the call that the number names.
    let result = unsafe {
        let (piece, name) = ([Piece(ptr::with_exposed_provenance_mut(b), c)], || {
            name_in(items(b, c as u32 as usize)?)
        });
        match number {
            __NR_socket | __NR_socketpair if a as u32 != LOCAL.into() => Err(ENOSYS),
            __NR_socket if kind == STREAM => add(Object::Socket(Socket::new(kind)), flags),
            __NR_socketpair if matches!(kind, STREAM | DATAGRAM | PACKETS) => {
                let framing = if kind == STREAM {
                    Framing::Bytes
                } else {
                    Framing::Messages
                };
                add_pair(Socket::pair(kind, framing).map(Object::Socket), flags, d)
            }
            __NR_bind => bind(descriptor, name()?),
            __NR_connect => connect(descriptor, &name()?),
            __NR_listen => with_socket(descriptor, Socket::listen).map(|()| 0),
            __NR_accept | __NR_accept4 => {
                let flags = if number == __NR_accept {
                    0
                } else {
                    d as u32 & USUAL
                };
                let held = Held::new(descriptor)?;
                let accepted = Wait::restarting(terms(&held, 0, 0)?.0).until(&mut || {
                    super::change(&mut |table| {
                        let listener = held.0.as_ref().and_then(|it| socket_in(&it.object));
                        let socket = listener.ok_or(ENOTSOCK)?.accept()?;
                        table.add(0, Descriptor::new(Object::Socket(socket), flags))
                    })
                })?;
                give(&[family, &with_socket(accepted as c_int, peer_of)?], b, c).map(|_| accepted)
            }
            __NR_getsockname => give(
                &[
                    family,
                    &with_socket(descriptor, |it| Ok(it.address().to_vec()))?,
                ],
                b,
                c,
            ),
            __NR_getpeername => give(&[family, &with_socket(descriptor, peer_of)?], b, c),
            __NR_shutdown => with_socket(descriptor, |socket| {
                ensure(b as u32 <= 2, EINVAL)?;
                socket.ends(|inward, outward| {
                    [[inward; 2], [outward; 2], [inward, outward]][b as u32 as usize]
                        .iter()
                        .for_each(|end| end.close());
                    0
                })
            }),
            __NR_getsockopt | __NR_setsockopt if b as u32 != SOCKET_LEVEL => Err(EOPNOTSUPP),
            __NR_getsockopt => give(
                &[&with_socket(descriptor, |it| option_of(it, c as u32))?],
                d,
                e,
            ),
            __NR_setsockopt => match direction(c as u32) {
                Some(direction) => {
                    let [seconds, microseconds] = *item::<[u64; 2]>(d)?;
                    let limit = Duration::from_secs(seconds)
                        .saturating_add(Duration::from_micros(microseconds));
                    with_socket(descriptor, |it| Ok(it.patience[direction].replace(limit)))
                        .map(|_| 0)
                }
                // `SO_REUSEADDR`, the sizes of the buffers and `SO_KEEPALIVE` are hints at most.
                None if matches!(c as u32, 2 | 7..=9) => Ok(0),
                None => Err(ENOPROTOOPT),
            },
            __NR_sendto if e != 0 => Err(EISCONN),
            __NR_sendto => return send(Held::new(descriptor)?, &piece, d as u32),
            __NR_recvfrom => {
                return give(&[], e, f)
                    .and_then(|_| receive(Held::new(descriptor)?, &piece, d as u32));
            }
            __NR_sendmsg => match item::<Message>(b)? {
                Message {
                    control_len: 1.., ..
                } => Err(EOPNOTSUPP),
                message => {
                    return send(
                        Held::new(descriptor)?,
                        items(message.pieces, message.count)?,
                        c as u32,
                    );
                }
            },
            __NR_recvmsg => {
                let message = item::<Message>(b)?;
                (message.address_len, message.control_len, message.flags) = (0, 0, 0);
                return receive(
                    Held::new(descriptor)?,
                    items(message.pieces, message.count)?,
                    c as u32,
                );
            }
            _ => Err(ENOSYS),
        }
    };
    result.inspect(|_| waiting::notify())
}
