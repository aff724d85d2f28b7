//! The fold of each key's values.

use super::coding::{Coding, with_coding};
use super::frequent::Frequent;
use super::group::ByHash;
use crate::algorithms::reduce_by_index::reduce_groups_at_once;
use crate::plan::{Count, Filtered, Output, Plan, ReducedRuns};
use crate::primitives::{AtomicFold, Dense, LARGEST_GROUPED};
use crate::runtime::Job;
use crate::{Item, Result};
use std::marker::PhantomData;
use warpline_device::hash::HashKey;
use warpline_device::sink::Sink;
use warpline_device::source::{Slice, Source};
use warpline_device::{DevicePtr, instruction};

/// Each key with its values folded in order.
pub(crate) fn reduce_by_key<K: HashKey, V: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, V)>>,
    op: impl Fn(V, V) -> V + Item,
) -> Result<impl Plan<Item = (K, V)>> {
    with_coding!(K, mixed = false, |C| {
        let few = if const { size_of::<V>() <= LARGEST_GROUPED } {
            with_frequent_folded::<K, V, C>(job, pairs, op)?
        } else {
            None
        };
        let ByHash { hashes, payloads, len } = few.map_or_else(|| ByHash::all::<K, C>(job, pairs), Ok)?;
        Ok(ReducedByKey { hashes, payloads: payloads.cast(), len, op, pairs: PhantomData })
    })
}

/// If the first keys are much of the input, folds their values in one pass. Each fold then stands in for its key's pairs.
fn with_frequent_folded<K: HashKey, V: Item, C: Coding<K>>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, V)>>,
    op: impl Fn(V, V) -> V + Item,
) -> Result<Option<ByHash<C::Rest, V>>> {
    let takes_many = AtomicFold::choose(job, op, 1, pairs.len).is_some();
    let Some(frequent) = Frequent::for_folds(job, pairs.mapped(|(key, _)| key), takes_many)? else { return Ok(None) };
    // The sort gets each cached key's first pair, and all pairs of the other keys.
    let is_sorted = job.zeroed::<bool>(pairs.len)?;
    // SAFETY: the job owns a flag for each pair, which is touched atomically while the pairs are folded. Each cached key
    // has a number below `groups`, and so a fold.
    unsafe {
        let groups = frequent.number(job, is_sorted)?;
        let later_value = move |(index, (key, value))| {
            let flag = is_sorted.as_ptr().add(index).cast::<u8>();
            let Some(group) = frequent.find(key) else {
                instruction::store_relaxed(flag, &1, 1);
                return None;
            };
            (index >= frequent.head || flag.read() == 0).then_some((group, value))
        };
        let Some(later) =
            reduce_groups_at_once(job, Filtered::new(pairs.enumerated().mapped(later_value)), groups, op)?
        else {
            return Ok(None);
        };
        let folded = move |(index, (key, value))| {
            let group = if index < frequent.head { frequent.find(key) } else { None };
            (key, group.and_then(|group| later.read(group)).map_or(value, |later| op(value, later)))
        };
        let is_sorted = Dense { source: Slice(is_sorted), len: pairs.len };
        ByHash::some::<K, C>(job, is_sorted, pairs.enumerated().mapped(folded)).map(Some)
    }
}

/// The runs of a [`ByHash`], whose type of payload follows from `K` only at run time.
#[derive(Clone, Copy)]
struct ReducedByKey<K, V, F> {
    hashes: DevicePtr<u32>,
    payloads: DevicePtr<()>,
    len: usize,
    op: F,
    pairs: PhantomData<(K, V)>,
}

impl<K: HashKey, V: Item, F: Fn(V, V) -> V + Item> ReducedByKey<K, V, F> {
    /// `C` is the coding of `K`.
    fn runs<C: Coding<K>>(self) -> impl Plan<Item = (K, V)> {
        let grouped = ByHash::<C::Rest, V> { hashes: self.hashes, payloads: self.payloads.cast(), len: self.len };
        let runs = ReducedRuns { items: grouped.values(), keys: grouped.keys(), op: self.op };
        runs.map(|((hash, rest), _, fold)| (C::join(hash, rest), fold))
    }
}

impl<K: HashKey, V: Item, F: Fn(V, V) -> V + Item> Plan for ReducedByKey<K, V, F> {
    type Item = (K, V);

    fn count(&self) -> Count {
        Count::AtMost(self.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<(K, V)>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { with_coding!(K, mixed = false, |C| self.runs::<C>().drive(job, sink, count)) }
    }

    fn fill<O: Output<(K, V)>>(self, job: &Job, output: &mut O) -> Result<usize> {
        with_coding!(K, mixed = false, |C| self.runs::<C>().fill(job, output))
    }
}
