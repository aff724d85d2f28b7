//! Bringing equal keys together.

use super::coding::{Beside, Coding};
use super::collisions;
use super::frequent::Frequent;
use crate::algorithms::arrange::{Arranged, Arrangement, Origins, run_starts};
use crate::algorithms::sort_with;
use crate::plan::{Filtered, Plan, collect_counted};
use crate::primitives::{Dense, Kept, StoredOffsets, sift};
use crate::runtime::{Job, Scratch};
use crate::{Item, Result};
use warpline_device::DevicePtr;
use warpline_device::hash::HashKey;
use warpline_device::sink::Store;
use warpline_device::source::{Slice, Source};

/// Larger payloads are picked out in two passes, which read only those that are kept.
const LARGEST_FILTERED: usize = 16;

/// Pairs in order of hash, in memory that lasts as long as the job. Those of one key are adjacent, and in their order.
#[derive(Clone, Copy)]
pub(super) struct ByHash<R, V> {
    pub hashes: DevicePtr<u32>,
    /// The rest of each key, and its value.
    pub payloads: DevicePtr<(R, V)>,
    pub len: usize,
}

impl<R: HashKey, V: Item> ByHash<R, V> {
    /// Groups all of `pairs`.
    pub fn all<K: HashKey, C: Coding<K, Rest = R>>(
        job: &Job,
        pairs: Dense<impl Source<Item = (K, V)>>,
    ) -> Result<Self> {
        Self::sorted(job, pairs.mapped(coded::<K, V, C>).unzipped(job)?)
    }

    /// Groups the `pairs` for which `is_kept`, which is as long, and takes memory for those alone.
    pub fn some<K: HashKey, C: Coding<K, Rest = R>>(
        job: &Job,
        is_kept: Dense<impl Source<Item = bool>>,
        pairs: Dense<impl Source<Item = (K, V)>>,
    ) -> Result<Self> {
        Self::sorted(job, sift(job, is_kept)?.unzipped(job, pairs.mapped(coded::<K, V, C>))?)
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

    fn new((hashes, payloads): (Scratch<u32>, Scratch<(R, V)>)) -> Self {
        Self { hashes: hashes.start(), payloads: payloads.start(), len: hashes.len() }
    }

    fn sorted(job: &Job, columns: (Scratch<u32>, Scratch<(R, V)>)) -> Result<Self> {
        sort_with(job, columns.0, columns.1)?;
        let pairs = Self::new(columns);
        if const { size_of::<R>() > 0 } {
            collisions::part(job, pairs)?;
        }
        Ok(pairs)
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
            return run_starts(job, Dense { source: Slice(self.hashes), len: self.len });
        }
        run_starts(job, self.keys())
    }

    /// Each key's first pair, with gaps for the others.
    pub fn firsts_with_gaps(self) -> Dense<impl Source<Item = Option<(u32, (R, V))>>> {
        self.items().adjacent().mapped(|(before, (hash, (rest, value)))| {
            before.is_none_or(|before| before.0 != hash || before.1.0 != rest).then_some((hash, (rest, value)))
        })
    }

    /// Each key's first pair.
    pub fn firsts(self, job: &Job) -> Result<Self> {
        if const { size_of::<(R, V)>() > LARGEST_FILTERED } {
            return self.starts(job)?.unzipped(job, self.items()).map(Self::new);
        }
        // The sort has just freed as much memory as this takes.
        let hashes = job.temporary(self.len)?;
        let payloads = job.temporary(self.len)?;
        // SAFETY: the job owns room for all pairs.
        let len =
            unsafe { collect_counted(Filtered::new(self.firsts_with_gaps()), job, (Store(hashes), Store(payloads))) }?;
        Ok(Self { hashes, payloads, len })
    }
}

/// The values of each key. It waits for the number of keys.
pub(crate) fn arrange_by_key<K: HashKey, V: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, V)>>,
) -> Result<impl Arrangement<Value = V, Key = K>> {
    let sorted =
        ByHash::all::<K, Beside>(job, pairs.enumerated().mapped(|(origin, (key, value))| (key, (origin, value))))?;
    let offsets = sorted.starts(job)?.offsets(job)?;
    Ok(Arranged {
        values: sorted.values().mapped(|(_, value)| value),
        segments: StoredOffsets::made(offsets),
        // SAFETY: each key's segment starts at a pair.
        keys: offsets.source.map(move |start| unsafe { sorted.payloads.read(start) }.0),
        order: Origins(sorted.values().mapped(|(origin, _)| origin)),
    })
}

#[inline(always)]
fn coded<K, V, C: Coding<K>>((key, value): (K, V)) -> (u32, (C::Rest, V)) {
    let (hash, rest) = C::split(key);
    (hash, (rest, value))
}
