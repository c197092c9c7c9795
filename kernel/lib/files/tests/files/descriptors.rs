//! Pipes, sockets, counters and watchers, by what POSIX and Linux's manual say of them.

use std::collections::VecDeque;

use fastrand::Rng;
use landingpad_files::descriptors::{
    Counter, Descriptor, Framing, Interest, MOST, Object, Socket, Table, Watcher,
};
use landingpad_files::errno::*;
use landingpad_files::linux::*;

#[test]
fn a_pipe_keeps_order_and_never_splits_a_small_write() {
    let ([outlet, inlet], mut rng) = (Object::pipe(), Rng::with_seed(1));
    let (mut model, mut refusals) = (VecDeque::new(), 0);
    for round in 0..4000 {
        let mut bytes = vec![0; rng.usize(1..9000)];
        // It is by turns nearly full and nearly empty.
        if rng.u8(..4) < [1, 3][round / 200 % 2] {
            rng.fill(&mut bytes);
            match inlet.write(&bytes) {
                Ok(count) if count == bytes.len() || bytes.len() > 4096 => {
                    model.extend(&bytes[..count])
                }
                other => {
                    assert!(other == Err(EAGAIN) && inlet.readiness() == 0);
                    refusals += 1;
                }
            }
        } else if model.is_empty() {
            assert_eq!(
                (outlet.read(&mut bytes, false), outlet.readiness()),
                (Err(EAGAIN), 0)
            );
        } else {
            let expected: Vec<u8> = model.drain(..bytes.len().min(model.len())).collect();
            let count = outlet.read(&mut bytes, false).unwrap();
            assert!(bytes[..count] == expected);
        }
    }
    assert!(refusals > 100);
}

#[test]
fn closing_either_end_is_seen_at_the_other() {
    let [outlet, inlet] = Object::pipe();
    inlet.write(b"a").unwrap();
    drop(inlet);
    assert_eq!(outlet.readiness(), POLLIN | POLLHUP);
    assert_eq!(
        [(); 2].map(|()| outlet.read(&mut [0; 2], false)),
        [Ok(1), Ok(0)]
    );
    let [_, inlet] = Object::pipe();
    assert_eq!(
        (inlet.write(b"a"), inlet.readiness() & POLLERR),
        (Err(EPIPE), POLLERR)
    );
}

#[test]
fn messages_keep_their_bounds() {
    let [a, b] = Socket::pair(2, Framing::Messages).map(Object::Socket);
    for message in [&b"long"[..], b"", b"x"] {
        a.write(message).unwrap();
    }
    let results = [true, false, false, false, false].map(|peek| b.read(&mut [0; 2], peek));
    assert_eq!(results, [Ok(2), Ok(2), Ok(0), Ok(1), Err(EAGAIN)]);
}

#[test]
fn a_stream_connects_only_to_a_listener() {
    let [server, client] = [1; 2].map(Socket::new);
    assert_eq!(
        (server.listen(), client.connect(&server)),
        (Err(EINVAL), Err(ECONNREFUSED))
    );
    server.name.set((b"name".into(), None)).unwrap();
    server.listen().unwrap();
    assert_eq!(server.accept().err(), Some(EAGAIN));
    assert_eq!(
        [(); 2].map(|()| client.connect(&server)),
        [Ok(()), Err(EISCONN)]
    );
    assert_eq!(client.peer.get().unwrap(), b"name");
    Object::Socket(client).write(b"hi").unwrap();
    let accepted = Object::Socket(server.accept().unwrap());
    assert_eq!(accepted.readiness(), POLLIN | POLLOUT | POLLRDHUP | POLLHUP);
    assert_eq!(
        [(); 2].map(|()| accepted.read(&mut [0; 9], false)),
        [Ok(2), Ok(0)]
    );
}

#[test]
fn a_watcher_reports_levels_each_edge_or_once() {
    for (mode, expected) in [
        (0, [0, 1, 1, 1, 0]),
        (EPOLLET, [0, 1, 0, 1, 0]),
        (EPOLLONESHOT, [0, 1, 0, 0, 0]),
    ] {
        let (watcher, mut table) = (Watcher::default(), Table::new());
        let counter = Descriptor::new(Object::Counter(Counter::new(0, u64::MAX)), 0);
        let number = table.add(0, counter).unwrap();
        let interest = Interest {
            events: EPOLLIN | mode,
            data: 7,
        };
        let add = || watcher.control(EPOLL_CTL_ADD, number, table.get(number).unwrap(), interest);
        assert_eq!([add(), add()], [Ok(()), Err(EEXIST)]);
        let counts = [0, 1, 0, 1, 2].map(|step| {
            match step {
                1 => {
                    _ = table
                        .get(number)
                        .unwrap()
                        .object
                        .write(&1_u64.to_ne_bytes())
                        .unwrap()
                }
                2 => table.close(number).unwrap(),
                _ => {}
            }
            watcher.collect(9, &mut |it| assert_eq!((it.events, it.data), (EPOLLIN, 7)))
        });
        assert_eq!(counts, expected, "{mode:x}");
    }
}

#[test]
fn numbers_are_the_lowest_free_and_end_at_the_limit() {
    let (mut table, console) = (Table::new(), Descriptor::new(Object::Console(1), 0));
    assert_eq!(table.put(1, console.clone()), Ok(1));
    assert_eq!(table.add_pair(Object::pipe(), 0), Ok([0, 2]));
    for number in 3..MOST as i32 {
        assert_eq!(table.add(number, console.clone()), Ok(number));
    }
    assert_eq!(table.add(0, console.clone()), Err(EMFILE));
    table.close(9).unwrap();
    assert_eq!(table.add_pair(Object::pipe(), 0), Err(EMFILE));
    assert_eq!(
        (table.add(0, console), table.close(-1)),
        (Ok(9), Err(EBADF))
    );
}
