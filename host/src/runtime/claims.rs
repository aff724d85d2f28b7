//! What recordings mean to do with a buffer.
//!
//! A recording borrows its vectors, but a `RefCell` or a lock can end that borrow early. Its own thread cannot use them
//! during a replay, so only other threads must be kept out.

use super::Access;
use crate::backend::lock;
use crate::{Error, Result};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, ThreadId};

#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Reads(ThreadId),
    Writes(ThreadId),
    /// A recording that was given up would have filled it.
    Void,
}

#[derive(Default)]
pub(super) struct Claims {
    /// Spares most jobs the lock. Whatever lets a job use a vector that was borrowed also orders it after the claim.
    has_any: AtomicBool,
    claims: Mutex<Vec<Claim>>,
}

impl Claim {
    fn of_this_thread(access: Access) -> Self {
        let thread = thread::current().id();
        if access == Access::Read { Self::Reads(thread) } else { Self::Writes(thread) }
    }
}

impl Claims {
    pub fn add(&self, access: Access) {
        self.change(|claims| claims.push(Claim::of_this_thread(access)));
    }

    pub fn remove(&self, access: Access) {
        let ours = Claim::of_this_thread(access);
        self.change(|claims| _ = claims.iter().position(|&claim| claim == ours).map(|place| claims.swap_remove(place)));
    }

    pub fn void(&self) {
        self.change(|claims| claims.push(Claim::Void));
    }

    fn change(&self, change: impl FnOnce(&mut Vec<Claim>)) {
        let mut claims = lock(&self.claims);
        change(&mut claims);
        self.has_any.store(!claims.is_empty(), Relaxed);
    }

    /// Refuses an access by this thread that could meet a replay.
    #[inline]
    pub fn admit(&self, access: Access) -> Result<()> {
        if self.has_any.load(Relaxed) { self.admit_among_some(access) } else { Ok(()) }
    }

    #[cold]
    fn admit_among_some(&self, access: Access) -> Result<()> {
        let ours = thread::current().id();
        lock(&self.claims).iter().try_for_each(|&claim| match claim {
            Claim::Void => Err(Error::invalid("the vector was made inside a recording, so it has no items")),
            Claim::Reads(_) if access == Access::Read => Ok(()),
            Claim::Reads(thread) | Claim::Writes(thread) if thread == ours => Ok(()),
            Claim::Reads(_) | Claim::Writes(_) => {
                Err(Error::invalid("a recording on another thread uses the vector: drop that recording first"))
            }
        })
    }
}
