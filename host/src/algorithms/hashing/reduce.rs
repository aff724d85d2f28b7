//! The fold of each key's values.

use super::coding::{Coding, with_coding};
use super::group::Grouped;
use crate::plan::{Count, Output, Plan, ReducedRuns};
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{Item, Result};
use std::marker::PhantomData;
use warpline_device::DevicePtr;
use warpline_device::hash::HashKey;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Each key with its values folded in order. The keys come in order of hash.
pub(crate) fn reduce_by_key<K: HashKey, V: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, V)>>,
    op: impl Fn(V, V) -> V + Item,
) -> Result<impl Plan<Item = (K, V)>> {
    with_coding!(K, |C| {
        let Grouped { hashes, payloads, len } = Grouped::all::<K, C>(job, pairs)?;
        Ok(ReducedByKey { hashes, payloads: payloads.cast(), len, op, pairs: PhantomData })
    })
}

/// The runs of a [`Grouped`], whose type of payload follows from `K` only at run time.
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
        let grouped = Grouped::<C::Rest, V> { hashes: self.hashes, payloads: self.payloads.cast(), len: self.len };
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
        unsafe { with_coding!(K, |C| self.runs::<C>().drive(job, sink, count)) }
    }

    fn fill<O: Output<(K, V)>>(self, job: &Job, output: &mut O) -> Result<usize> {
        with_coding!(K, |C| self.runs::<C>().fill(job, output))
    }
}
