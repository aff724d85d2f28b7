//! The fold of each key's values.

use super::coding::{Coding, with_coding};
use super::frequent::Frequent;
use super::group::ByHash;
use crate::plan::{Count, Output, Plan, ReducedRuns};
use crate::primitives::{Dense, LARGEST_GROUPED, most_groups, reduce_groups};
use crate::runtime::Job;
use crate::{Item, Result};
use std::marker::PhantomData;
use warpline_device::DevicePtr;
use warpline_device::hash::HashKey;
use warpline_device::sink::{Sink, Store};
use warpline_device::source::Source;

/// Each key with its values folded in order.
pub(crate) fn reduce_by_key<K: HashKey, V: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, V)>>,
    op: impl Fn(V, V) -> V + Item,
) -> Result<impl Plan<Item = (K, V)>> {
    with_coding!(K, mixed = false, |C| {
        let few = if const { size_of::<V>() <= LARGEST_GROUPED } {
            with_few_folded::<K, V, C>(job, pairs, op)?
        } else {
            None
        };
        let ByHash { hashes, payloads, len } = few.map_or_else(|| ByHash::all::<K, C>(job, pairs), Ok)?;
        Ok(ReducedByKey { hashes, payloads: payloads.cast(), len, op, pairs: PhantomData })
    })
}

/// If a few keys are much of the input, folds their values in one pass. Each fold then stands in for its key's pairs.
fn with_few_folded<K: HashKey, V: Item, C: Coding<K>>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, V)>>,
    op: impl Fn(V, V) -> V + Item,
) -> Result<Option<ByHash<C::Rest, V>>> {
    let keys = pairs.mapped(|(key, _)| key);
    let Some(frequent) = Frequent::for_folds(job, keys)? else { return Ok(None) };
    let (groups, numbers) = frequent.numbered(job)?;
    if groups > most_groups::<V>(job) {
        return Ok(None);
    }
    let folds = job.temporary(groups)?;
    // SAFETY: each cached key's slot has a number below `groups`, and the job owns a fold for each.
    unsafe {
        let group = move |key| frequent.find(key).map(|(slot, _)| numbers.read(slot));
        reduce_groups(job, pairs.mapped(move |(key, value)| Some((group(key)?, value))), groups, op, Store(folds))?;
        let folded =
            move |(key, value)| (key, group(key).and_then(|group| folds.read(group as usize)).unwrap_or(value));
        ByHash::some::<K, C>(job, frequent.non_repeats(keys), pairs.mapped(folded)).map(Some)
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
