//! `epoll`.

use alloc::rc::{Rc, Weak};
use alloc::vec::Vec;
use core::cell::RefCell;

use super::{Description, Object};
use crate::errno::{EEXIST, EINVAL, ENOENT, EPERM};
use crate::linux::{
    EPOLL_CTL_ADD, EPOLL_CTL_DEL, EPOLL_CTL_MOD, EPOLLERR, EPOLLET, EPOLLHUP, EPOLLIN,
    EPOLLONESHOT, EPOLLOUT, EPOLLRDHUP,
};
use crate::{Result, ensure};

/// What the program wants to hear of, or what has happened: `struct epoll_event`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Interest {
    /// The events.
    pub events: u32,
    /// The program's own word.
    pub data: u64,
}

/// A set of descriptors that are watched.
#[derive(Default)]
pub struct Watcher(RefCell<Vec<Watched>>);

struct Watched {
    number: i32,
    /// It leaves the set when its last descriptor is closed.
    description: Weak<Description>,
    interest: Interest,
    /// How things stood at the last report.
    reported: Option<[u32; 3]>,
}

impl Watched {
    /// The events to report, if any, and how things stand.
    fn news(&self) -> Option<(u32, [u32; 3])> {
        let (object, wanted) = (&self.description.upgrade()?.object, self.interest.events);
        let events = object.readiness() & (wanted | EPOLLERR | EPOLLHUP);
        let [arrivals, departures] = object.activity();
        let state = [
            super::when(wanted & (EPOLLIN | EPOLLRDHUP) != 0, arrivals),
            super::when(wanted & EPOLLOUT != 0, departures),
            events & (EPOLLERR | EPOLLHUP),
        ];
        let is_new = self.reported.is_none_or(|reported| {
            wanted & EPOLLONESHOT == 0 && (wanted & EPOLLET == 0 || reported != state)
        });
        (events != 0 && is_new).then_some((events, state))
    }
}

impl Watcher {
    /// Changes the set, as `epoll_ctl` does. Only pipes, sockets and counters can be in it.
    pub fn control(
        &self,
        operation: u32,
        number: i32,
        description: &Rc<Description>,
        interest: Interest,
    ) -> Result<()> {
        let is_fit = !matches!(
            description.object,
            Object::Console(_) | Object::File(_) | Object::Watcher(_)
        );
        ensure(is_fit, EPERM)?;
        let (all, description) = (&mut *self.0.borrow_mut(), Rc::downgrade(description));
        all.retain(|it| it.description.strong_count() != 0);
        let is_it = |it: &Watched| it.number == number && it.description.ptr_eq(&description);
        match (operation, all.iter().position(is_it)) {
            (EPOLL_CTL_ADD, None) => {}
            (EPOLL_CTL_ADD, Some(_)) => return Err(EEXIST),
            (EPOLL_CTL_MOD | EPOLL_CTL_DEL, place) => _ = all.remove(place.ok_or(ENOENT)?),
            _ => return Err(EINVAL),
        }
        all.extend((operation != EPOLL_CTL_DEL).then_some(Watched {
            number,
            description,
            interest,
            reported: None,
        }));
        Ok(())
    }

    pub(super) fn has_events(&self) -> bool {
        self.0.borrow().iter().any(|it| it.news().is_some())
    }

    /// Reports at most `most` descriptors, and returns how many. The next call begins behind them.
    pub fn collect(&self, most: usize, report: &mut dyn FnMut(Interest)) -> usize {
        let (all, mut count) = (&mut *self.0.borrow_mut(), 0);
        let mut passed = 0;
        while passed < all.len() && count < most {
            let watched = &mut all[passed];
            if let Some((events, state)) = watched.news() {
                watched.reported = Some(state);
                report(Interest {
                    events,
                    ..watched.interest
                });
                count += 1;
            }
            passed += 1;
        }
        all.rotate_left(passed);
        count
    }
}
