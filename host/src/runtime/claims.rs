//! What recordings forbid other work to do with a buffer.
//!
//! The borrow checker guards a recording's state. Claims cover what it cannot see: a captured vector behind a lock, and a
//! call that is made on another thread while the recording is being made.

use super::{Access, Buffer};
use crate::backend::lock;
use crate::{Error, Result};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// A range of addresses in a buffer. That of a whole vector is [`WHOLE`], which also covers its spare room.
pub(crate) type Addresses = Range<usize>;

pub(super) const WHOLE: Addresses = 0..usize::MAX;

/// Tells one tape from all others.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct TapeId(u64);

impl TapeId {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Claim {
    /// A recording's closure has captured the items, so nothing may write them.
    Captured,
    /// They are the state of a tape that is being recorded, so only its calls may use them.
    State(TapeId),
    /// A tape's calls made them, so they exist only while it runs.
    Made(TapeId),
}

#[derive(Default)]
pub(super) struct Claims {
    /// Spares most jobs the lock. Whatever lets a job use a vector that was borrowed also orders it after the claim.
    has_any: AtomicBool,
    claims: Mutex<Vec<(Claim, Addresses)>>,
}

impl Claims {
    pub fn add(&self, claim: Claim, addresses: Addresses) {
        lock(&self.claims).push((claim, addresses));
        self.has_any.store(true, Relaxed);
    }

    fn remove(&self, claim: Claim, addresses: &Addresses) {
        let mut claims = lock(&self.claims);
        if let Some(place) = claims.iter().position(|(known, range)| (*known, range) == (claim, addresses)) {
            claims.swap_remove(place);
        }
        self.has_any.store(!claims.is_empty(), Relaxed);
    }

    /// Refuses an `access` that a claim forbids. `tape` is the one that it goes on, if any.
    #[inline]
    pub fn admit(&self, addresses: &Addresses, access: Access, tape: Option<TapeId>) -> Result<()> {
        if self.has_any.load(Relaxed) { self.admit_among_some(addresses, access, tape) } else { Ok(()) }
    }

    #[cold]
    fn admit_among_some(&self, addresses: &Addresses, access: Access, tape: Option<TapeId>) -> Result<()> {
        let claims = lock(&self.claims);
        let mut overlapping =
            claims.iter().filter(|(_, range)| range.start < addresses.end && addresses.start < range.end);
        overlapping.try_for_each(|&(claim, _)| match claim {
            Claim::Captured if access == Access::Read => Ok(()),
            Claim::State(owner) | Claim::Made(owner) if Some(owner) == tape => Ok(()),
            Claim::Captured => Err(Error::invalid(
                "a recording has captured the vector, so it cannot change: make it a part of that recording's state",
            )),
            Claim::State(_) => Err(Error::invalid(
                "the vector is being recorded, and calls on other threads are not: make them on the thread of `record`",
            )),
            Claim::Made(_) => Err(Error::invalid("the vector was made inside a recording, so it has no items")),
        })
    }
}

/// A claim that ends when this is dropped.
pub(super) struct Hold {
    pub buffer: Arc<Buffer>,
    pub addresses: Addresses,
    claim: Claim,
}

impl Hold {
    pub fn new(buffer: &Arc<Buffer>, addresses: &Addresses, claim: Claim) -> Self {
        buffer.claims.add(claim, addresses.clone());
        Self { buffer: buffer.clone(), addresses: addresses.clone(), claim }
    }

    /// Whether it holds all of these `addresses` of `buffer`.
    pub fn covers(&self, buffer: &Arc<Buffer>, addresses: &Addresses) -> bool {
        Arc::ptr_eq(&self.buffer, buffer)
            && self.addresses.start <= addresses.start
            && addresses.end <= self.addresses.end
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.buffer.claims.remove(self.claim, &self.addresses);
    }
}
