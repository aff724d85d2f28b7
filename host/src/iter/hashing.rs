//! Steps that go by equal keys, wherever those are.

use super::{DeviceIterator, sparse};
use crate::algorithms::{self, HashTable, operators};
use crate::plan::{Effects, Plan, Sifted};
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{Closure, Device, DeviceMap, DeviceMultiMap, DeviceSet, HashKey, Item, Result, SortKey, Table};
use std::convert::identity;
use std::iter::Sum;
use warpline_device::source::Source;

/// The items of `iterator` by index. A filter before a step that hashes mostly looks something up itself.
pub(super) fn sifted<I: DeviceIterator>(iterator: &I, job: &Job) -> Result<Dense<impl Source<Item = I::Item>>> {
    iterator.plan(job)?.sifted().dense(job)
}

lazy! {
    /// From [`DeviceIterator::distinct`].
    Distinct<I> { base: I }
}

flow!(Distinct<I>, [I: DeviceIterator<Item: HashKey>], Item = I::Item, |self, job| {
    algorithms::distinct(job, sifted(&self.base, job)?)?
});

lazy! {
    /// The values of each key, from [`DeviceIterator::by_key`].
    ///
    /// A fold yields each key once. The order of the keys is unspecified, but the same for the same input. The step
    /// that runs it waits.
    ByKey<I> { base: I }
}

impl<K: HashKey, V: Item + 'static, I: DeviceIterator<Item = (K, V)>> ByKey<I> {
    /// Each key's values folded by `op`, first to last.
    pub fn reduce(self, op: impl Fn(V, V) -> V + Closure) -> impl DeviceIterator<Item = (K, V)> {
        Reduce { base: self.base, op }
    }

    /// For each key, `first` and then its values, folded by `op`.
    pub fn fold(self, first: V, op: impl Fn(V, V) -> V + Closure) -> impl DeviceIterator<Item = (K, V)> {
        self.reduce(op).map(move |(key, fold)| (key, op(first, fold)))
    }

    /// Each key's sum.
    pub fn sum(self) -> impl DeviceIterator<Item = (K, V)>
    where
        V: Sum,
    {
        self.reduce(operators::add)
    }

    /// Each key's least value.
    pub fn min(self) -> impl DeviceIterator<Item = (K, V)>
    where
        V: SortKey,
    {
        self.reduce(operators::first_least(identity))
    }

    /// Each key's greatest value.
    pub fn max(self) -> impl DeviceIterator<Item = (K, V)>
    where
        V: SortKey,
    {
        self.reduce(operators::last_greatest(identity))
    }
}

#[derive(Clone)]
struct Reduce<I, F> {
    base: I,
    op: F,
}

flow!(
    Reduce<I, F>,
    [K: HashKey, V: Item, I: DeviceIterator<Item = (K, V)>, F: Fn(V, V) -> V + Item],
    Item = (K, V),
    |self, job| algorithms::reduce_by_key(job, sifted(&self.base, job)?, self.op)?
);

/// Each pair with each of its key's values, and at least `least` times.
#[derive(Clone)]
pub(super) struct LeftJoin<'a, I, K, V> {
    pub base: I,
    pub right: &'a DeviceMultiMap<K, V>,
    pub least: usize,
}

flow!(
    LeftJoin<'a, I, K, V>,
    ['a, K: HashKey, T: Item, V: Item + 'static, I: DeviceIterator<Item = (K, T)>],
    Item = (K, T, Option<V>),
    |self, job| {
        let (ranges, values) = (self.right.0.viewer(job)?, self.right.1.viewer(job)?);
        let pairs = self.base.effects().repeatable(self.base.plan(job)?.sifted(), job)?;
        algorithms::join(job, pairs, move || (ranges(), values()), self.least)?
    }
);

/// A left join that makes no row without a match.
#[derive(Clone)]
pub(super) struct InnerJoin<I> {
    pub base: I,
}

flow!(
    InnerJoin<I>,
    [K: Item, T: Item, V: Item, I: DeviceIterator<Item = (K, T, Option<V>)>],
    Item = (K, T, V),
    |self, job| self.base.plan(job)?.map(|(key, item, value): I::Item| (key, item, value.expect("a row has a match")))
);

#[derive(Clone)]
pub(super) struct SemiJoin<'a, I, K> {
    pub base: I,
    pub right: &'a DeviceSet<K>,
}

flow!(SemiJoin<'a, I, K>, ['a, K: HashKey, T: Item, I: DeviceIterator<Item = (K, T)>], Item = (K, T), |self, job| {
    let keys = self.right.viewer(job)?;
    Sifted(sparse(&self.base, job)?.mapped(move |pair| pair.filter(|&(key, _)| keys().contains(key))))
});

#[derive(Clone)]
struct Entries<'a, K, V>(&'a HashTable<K, V>);

impl<K: HashKey, V: Item> DeviceIterator for Entries<'_, K, V> {
    type Item = (K, V);

    fn device(&self) -> &Device {
        &self.0.slots.raw().buffer.home
    }

    fn plan(&self, job: &Job) -> Result<impl Plan<Item = (K, V)>> {
        self.0.entries(job)
    }
}

impl<K: HashKey, V: Item + 'static> DeviceMap<K, V> {
    /// Each key with its value. The order is unspecified, but the same for the same input.
    pub fn iter(&self) -> impl DeviceIterator<Item = (K, V)> {
        Entries(&self.0)
    }
}

impl<K: HashKey> DeviceSet<K> {
    /// The keys. The order is unspecified, but the same for the same input.
    pub fn iter(&self) -> impl DeviceIterator<Item = K> {
        Entries(&self.0).map(|(key, ())| key)
    }
}
