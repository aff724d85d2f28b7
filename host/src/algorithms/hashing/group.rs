//! Bringing equal keys together.

use super::coding::Coding;
use super::collisions;
use super::frequent::Frequent;
use crate::algorithms::sort_with;
use crate::plan::Plan;
use crate::primitives::{Dense, Kept, sift};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::DevicePtr;
use warpline_device::hash::HashKey;
use warpline_device::sink::{Discard, Store};
use warpline_device::source::{Slice, Source};

/// Pairs in order of hash, in memory that lasts as long as the job. Those of one key are adjacent, and in their order.
#[derive(Clone, Copy)]
pub(super) struct Grouped<R, V> {
    pub hashes: DevicePtr<u32>,
    /// The rest of each key, and its value.
    pub payloads: DevicePtr<(R, V)>,
    pub len: usize,
}

impl<R: HashKey, V: Item> Grouped<R, V> {
    /// Groups all of `pairs`.
    pub fn all<K: HashKey, C: Coding<K, Rest = R>>(
        job: &Job,
        pairs: Dense<impl Source<Item = (K, V)>>,
    ) -> Result<Self> {
        let all = Self { hashes: job.temporary(pairs.len)?, payloads: job.temporary(pairs.len)?, len: pairs.len };
        // SAFETY: the job owns room for all pairs.
        unsafe { pairs.mapped(coded::<K, V, C>).drive(job, (Store(all.hashes), Store(all.payloads)), Discard) }?;
        all.sorted(job)
    }

    /// Groups the `pairs` for which `is_kept`, which is as long, and takes memory for those alone.
    pub fn some<K: HashKey, C: Coding<K, Rest = R>>(
        job: &Job,
        is_kept: Dense<impl Source<Item = bool>>,
        pairs: Dense<impl Source<Item = (K, V)>>,
    ) -> Result<Self> {
        assert_eq!(is_kept.len, pairs.len);
        // SAFETY: the pairs are as many as were sifted.
        unsafe { Self::picked(job, sift(job, is_kept)?, pairs.source.map(coded::<K, V, C>)) }?.sorted(job)
    }

    /// # Safety
    /// The items are as many as were sifted.
    unsafe fn picked(job: &Job, kept: Kept, items: impl Source<Item = (u32, (R, V))>) -> Result<Self> {
        let some = Self { hashes: job.temporary(kept.count)?, payloads: job.temporary(kept.count)?, len: kept.count };
        // SAFETY: the job owns room for the kept items.
        unsafe { kept.pick(job, items, (Store(some.hashes), Store(some.payloads))) }.map(|()| some)
    }

    /// Groups `pairs`, but may leave out any that is not the first of its key.
    pub fn for_firsts<K: HashKey, C: Coding<K, Rest = R>>(
        job: &Job,
        pairs: Dense<impl Source<Item = (K, V)>>,
    ) -> Result<Self> {
        let Some(frequent) = Frequent::for_firsts(job, pairs.mapped(|(key, _)| key))? else {
            return Self::all::<K, C>(job, pairs);
        };
        Self::some::<K, C>(job, frequent.non_repeats(pairs.mapped(|(key, _)| key)), pairs)
    }

    fn sorted(self, job: &Job) -> Result<Self> {
        // SAFETY: the job owns both.
        unsafe { sort_with(job, self.hashes, self.payloads, self.len) }?;
        if const { size_of::<R>() > 0 } {
            collisions::part(job, self)?;
        }
        Ok(self)
    }

    pub fn items(self) -> Dense<impl Source<Item = (u32, (R, V))>> {
        Dense { source: Slice(self.hashes).zip(Slice(self.payloads)), len: self.len }
    }

    pub fn keys(self) -> Dense<impl Source<Item = (u32, R)>> {
        self.items().mapped(|(hash, (rest, _))| (hash, rest))
    }

    pub fn values(self) -> Dense<impl Source<Item = V>> {
        Dense { source: Slice(self.payloads), len: self.len }.mapped(|(_, value)| value)
    }

    /// Which pairs are the first of their keys.
    pub fn starts(self, job: &Job) -> Result<Kept> {
        if const { size_of::<R>() == 0 } {
            return changes(job, Dense { source: Slice(self.hashes), len: self.len });
        }
        changes(job, self.keys())
    }

    /// Each key's first pair.
    pub fn firsts(self, job: &Job) -> Result<Self> {
        // SAFETY: these are the items that were sifted.
        unsafe { Self::picked(job, self.starts(job)?, self.items().source) }
    }
}

fn changes(job: &Job, keys: Dense<impl Source<Item: PartialEq>>) -> Result<Kept> {
    sift(job, keys.adjacent().mapped(|(before, key)| before != Some(key)))
}

#[inline(always)]
fn coded<K, V, C: Coding<K>>((key, value): (K, V)) -> (u32, (C::Rest, V)) {
    let (hash, rest) = C::split(key);
    (hash, (rest, value))
}
