//! Steps that go by equal keys, wherever those are.

use super::{DeviceIterator, sparse};
use crate::algorithms::{self, HashTable};
use crate::plan::{Effects, Filtered, Plan};
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{Closure, Device, DeviceMap, DeviceMultiMap, DeviceSet, HashKey, Item, Result, Table};
use warpline_device::source::Source;

/// The items of `iterator` by index. A filter before a step that hashes mostly looks something up itself.
pub(super) fn sifted<I: DeviceIterator>(iterator: &I, job: &Job) -> Result<Dense<impl Source<Item = I::Item>>> {
    iterator.plan(job)?.sifted().dense(job)
}

/// [`sifted`], for a step that may make an item several times.
fn repeatable_sifted<I: DeviceIterator>(iterator: &I, job: &Job) -> Result<Dense<impl Source<Item = I::Item>>> {
    iterator.effects().repeatable(iterator.plan(job)?.sifted(), job)
}

lazy! {
    /// From [`DeviceIterator::distinct`].
    Distinct<I> { base: I }
}

flow!(Distinct<I>, [I: DeviceIterator<Item: HashKey>], Item = I::Item, |self, job| {
    algorithms::distinct(job, repeatable_sifted(&self.base, job)?, |item| item)?
});

#[derive(Clone)]
pub(super) struct DistinctByKey<I, F> {
    pub base: I,
    pub key: F,
}

flow!(DistinctByKey<I, F>, [I: DeviceIterator, K: HashKey, F: Fn(I::Item) -> K + Closure], Item = I::Item, |self, job| {
    algorithms::distinct(job, repeatable_sifted(&self.base, job)?, self.key)?
});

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
        let right = (&self.right.0, self.right.1.raw().items(job)?);
        algorithms::join(job, repeatable_sifted(&self.base, job)?, right, self.least)?
    }
);

#[derive(Clone)]
pub(super) struct FullJoin<'a, I, K, V> {
    pub base: I,
    pub right: &'a DeviceMultiMap<K, V>,
}

flow!(
    FullJoin<'a, I, K, V>,
    ['a, K: HashKey, T: Item, V: Item + 'static, I: DeviceIterator<Item = (K, T)>],
    Item = (K, Option<T>, Option<V>),
    |self, job| {
        let right = (&self.right.0, self.right.1.raw().items(job)?);
        algorithms::full_join(job, repeatable_sifted(&self.base, job)?, right)?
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

/// The pairs whose key is in a set, or else those whose key is not.
#[derive(Clone)]
pub(super) struct SemiJoin<'a, I, K> {
    pub base: I,
    pub right: &'a DeviceSet<K>,
    pub keeps_matches: bool,
}

flow!(SemiJoin<'a, I, K>, ['a, K: HashKey, T: Item, I: DeviceIterator<Item = (K, T)>], Item = (K, T), |self, job| {
    let keys = self.right.viewer(job)?;
    let keeps_matches = self.keeps_matches;
    let kept = move |pair: Option<(K, T)>| pair.filter(|&(key, _)| keys().contains(key) == keeps_matches);
    Filtered::new(sparse(&self.base, job)?.mapped(kept)).sifted()
});

#[derive(Clone)]
struct Entries<'a, K, V>(&'a HashTable<K, V>);

impl<K: HashKey, V: Item> DeviceIterator for Entries<'_, K, V> {
    type Item = (K, V);

    fn device(&self) -> &Device {
        self.0.device()
    }

    fn plan(&self, job: &Job) -> Result<impl Plan<Item = (K, V)>> {
        self.0.entries(job).map(Filtered::new)
    }
}

impl<K: HashKey, V: Item + 'static> DeviceMap<K, V> {
    /// Each key with its value. The order is unspecified, but the same for the same input. If the map has changed since it
    /// was built, that takes a sort and a wait.
    pub fn iter(&self) -> impl DeviceIterator<Item = (K, V)> {
        Entries(&self.0)
    }
}

impl<K: HashKey> DeviceSet<K> {
    /// The keys, in the way of [`DeviceMap::iter`].
    pub fn iter(&self) -> impl DeviceIterator<Item = K> {
        Entries(&self.0).map(|(key, ())| key)
    }
}
