//! Bringing equal keys together.

use super::coding::Coding;
use super::collisions;
use super::frequent::Frequent;
use crate::algorithms::sort_with;
use crate::plan::{Filtered, Growing, Plan};
use crate::primitives::Dense;
use crate::runtime::{Access, Job};
use crate::{Item, Result};
use warpline_device::DevicePtr;
use warpline_device::hash::HashKey;
use warpline_device::sink::{Discard, Store};
use warpline_device::source::{Slice, Source, Zip};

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

    /// Groups the pairs that are `Some`, and takes memory for those alone.
    pub fn some<K: HashKey, C: Coding<K, Rest = R>>(
        job: &Job,
        pairs: Dense<impl Source<Item = Option<(K, V)>>>,
    ) -> Result<Self> {
        let mut columns = (Growing::new(), Growing::new());
        let len = Filtered(pairs).map(coded::<K, V, C>).fill(job, &mut columns)?;
        // SAFETY: the plan has put them.
        let (hashes, payloads) = unsafe { (columns.0.finish(job, len)?, columns.1.finish(job, len)?) };
        // Binding them for a write makes the job keep them.
        let (hashes, payloads) = (hashes.raw().bind(job, Access::Change)?, payloads.raw().bind(job, Access::Change)?);
        Self { hashes, payloads, len }.sorted(job)
    }

    /// Groups `pairs`, but may leave out any that is not the first of its key.
    pub fn for_firsts<K: HashKey, C: Coding<K, Rest = R>>(
        job: &Job,
        pairs: Dense<impl Source<Item = (K, V)>>,
    ) -> Result<Self> {
        let Some(frequent) = Frequent::for_firsts(job, pairs.mapped(|(key, _)| key))? else {
            return Self::all::<K, C>(job, pairs);
        };
        let unless_repeat = move |(index, (key, value))| {
            frequent.find(key).is_none_or(|(_, first)| first == index).then_some((key, value))
        };
        Self::some::<K, C>(job, pairs.enumerated().mapped(unless_repeat))
    }

    fn sorted(self, job: &Job) -> Result<Self> {
        // SAFETY: the job owns both.
        unsafe { sort_with(job, self.hashes, self.payloads, self.len) }?;
        if const { size_of::<R>() > 0 } {
            collisions::part(job, self)?;
        }
        Ok(self)
    }

    pub fn items(self) -> Dense<Zip<Slice<u32>, Slice<(R, V)>>> {
        Dense { source: Slice(self.hashes).zip(Slice(self.payloads)), len: self.len }
    }

    pub fn keys(self) -> Dense<impl Source<Item = (u32, R)>> {
        self.items().mapped(|(hash, (rest, _))| (hash, rest))
    }

    pub fn values(self) -> Dense<impl Source<Item = V>> {
        Dense { source: Slice(self.payloads), len: self.len }.mapped(|(_, value)| value)
    }

    /// The index, hash and payload of each key's first pair.
    pub fn firsts(self) -> impl Plan<Item = (usize, u32, (R, V))> {
        Filtered(self.items().adjacent().enumerated().mapped(|(index, (before, (hash, payload)))| {
            let is_repeat = before.is_some_and(|(other, (rest, _))| (other == hash) & (rest == payload.0));
            (!is_repeat).then_some((index, hash, payload))
        }))
    }
}

#[inline(always)]
fn coded<K, V, C: Coding<K>>((key, value): (K, V)) -> (u32, (C::Rest, V)) {
    let (hash, rest) = C::split(key);
    (hash, (rest, value))
}
