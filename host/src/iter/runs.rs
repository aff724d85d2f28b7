//! Groups of items given by runs of equal keys.

use super::operator::{Operator, Reading};
use super::{DeviceIterator, IndexedDeviceIterator, KnownLength, Sortable, Using, dense, repeatable};
use crate::algorithms::operators;
use crate::plan::{Exclusive, First, Inclusive, Plan, ReducedRuns, Scanned, marked};
use crate::runtime::Job;
use crate::{Closure, Device, Error, Item, Result, SortKey, Table};
use std::cmp::Reverse;
use std::iter::Sum;
use warpline_device::segments::NoBounds;

lazy! {
    /// Groups of adjacent items with equal keys, from [`DeviceIterator::runs`]. A fold yields each run's first key.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let keys = device.upload(&['a', 'a', 'b'])?;
    /// let runs: warpline::iter::Runs<_, _> = device.range(1..4).runs(&keys);
    /// assert_eq!(runs.max().collect()?.to_vec()?, [('a', 2), ('b', 3)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Runs<I, J> { base: I, keys: J }
}

impl<T, K, I, J> Runs<I, J>
where
    T: Item + 'static,
    K: Item + PartialEq,
    I: KnownLength<Item = T>,
    J: IndexedDeviceIterator<Item = K>,
{
    /// Each run's items folded by `op`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let keys = device.upload(&['a', 'a', 'b'])?;
    /// assert_eq!(device.range(1..4).runs(&keys).reduce(|first, _| first).collect()?.to_vec()?, [('a', 1), ('b', 3)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn reduce(self, op: impl Fn(T, T) -> T + Closure) -> impl DeviceIterator<Item = (K, T)> {
        Reduce { base: self.base, keys: self.keys, op }.map(|(key, _, fold)| (key, fold))
    }

    /// For each run, `first` and then its items, folded by `op`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let keys = device.upload(&['a', 'a', 'b'])?;
    /// assert_eq!(device.range(1..4).runs(&keys).fold(10, |a, b| a + b).collect()?.to_vec()?, [('a', 13), ('b', 13)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn fold(self, first: T, op: impl Fn(T, T) -> T + Closure) -> impl DeviceIterator<Item = (K, T)> {
        self.reduce(op).map(move |(key, fold)| (key, op(first, fold)))
    }

    /// Each run's sum.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let keys = device.upload(&['a', 'a', 'b'])?;
    /// assert_eq!(device.range(2..5).runs(&keys).sum().collect()?.to_vec()?, [('a', 5), ('b', 4)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sum(self) -> impl DeviceIterator<Item = (K, T)>
    where
        T: Sum,
    {
        self.reduce(operators::add)
    }

    /// Each run's least item.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(1..4).runs(device.repeat('a', 3)).min().collect()?.to_vec()?, [('a', 1)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn min(self) -> impl DeviceIterator<Item = (K, T)>
    where
        T: Sortable,
    {
        self.reduce(operators::first_least(T::sort_key))
    }

    /// Each run's greatest item.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(1..4).runs(device.repeat('a', 3)).max().collect()?.to_vec()?, [('a', 3)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn max(self) -> impl DeviceIterator<Item = (K, T)>
    where
        T: Sortable,
    {
        self.reduce(operators::last_greatest(T::sort_key))
    }

    /// Each run's first least item, after its index within the run.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (keys, x) = (device.upload(&['a', 'b', 'b'])?, device.upload(&[5, 9, 7])?);
    /// assert_eq!(x.iter().runs(&keys).argmin().collect()?.to_vec()?, [('a', (0, 5)), ('b', (1, 7))]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn argmin(self) -> impl DeviceIterator<Item = (K, (usize, T))>
    where
        T: Sortable,
    {
        self.first_least(T::sort_key)
    }

    /// Each run's first greatest item, after its index within the run.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (keys, x) = (device.upload(&['a', 'b', 'b'])?, device.upload(&[5, 9, 7])?);
    /// assert_eq!(x.iter().runs(&keys).argmax().collect()?.to_vec()?, [('a', (0, 5)), ('b', (0, 9))]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn argmax(self) -> impl DeviceIterator<Item = (K, (usize, T))>
    where
        T: Sortable,
    {
        self.first_least(|item| Reverse(item.sort_key()))
    }

    /// An inclusive scan that starts afresh in each run.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let keys = device.upload(&['a', 'a', 'b'])?;
    /// assert_eq!(device.range(1..4).runs(&keys).inclusive_scan(|a, b| a + b).collect()?.to_vec()?, [1, 3, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn inclusive_scan(self, op: impl Fn(T, T) -> T + Closure) -> impl KnownLength<Item = T> {
        Scan { base: self.base, keys: self.keys, op, first: Inclusive }
    }

    /// An exclusive scan that starts from `first` in each run.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let keys = device.upload(&['a', 'a', 'b'])?;
    /// assert_eq!(device.range(1..4).runs(&keys).exclusive_scan(0, |a, b| a + b).collect()?.to_vec()?, [0, 1, 0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn exclusive_scan(self, first: T, op: impl Fn(T, T) -> T + Closure) -> impl KnownLength<Item = T> {
        Scan { base: self.base, keys: self.keys, op, first: Exclusive(first) }
    }

    /// Lends `table` to the operator of the fold or scan that follows.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let groups = device.range(0..4).runs(device.repeat('a', 4)).using(&cost);
    /// let cheapest = groups.reduce(|a, b, cost| if cost[b] < cost[a] { b } else { a });
    /// assert_eq!(cheapest.collect()?.to_vec()?, [('a', 2)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn using<L: Table>(self, table: L) -> Using<Self, L> {
        Using { base: self, table }
    }

    fn first_least<O: SortKey>(self, order: impl Fn(T) -> O + Closure) -> impl DeviceIterator<Item = (K, (usize, T))> {
        let op = operators::first_least(move |(_, item): (usize, T)| order(item));
        let least = Reduce { base: self.base.enumerate(), keys: self.keys, op };
        least.map(|(key, start, (index, item))| (key, (index.wrapping_sub(start), item)))
    }
}

impl<T, K, I, J, L> Using<Runs<I, J>, L>
where
    T: Item + 'static,
    K: Item + PartialEq,
    I: KnownLength<Item = T>,
    J: IndexedDeviceIterator<Item = K>,
    L: Table,
{
    /// As [`Runs::reduce`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let groups = device.range(0..4).runs(device.range(0..4).map(|i| i / 2)).using(&cost);
    /// let cheapest = groups.reduce(|a, b, cost| if cost[b] < cost[a] { b } else { a });
    /// assert_eq!(cheapest.collect()?.to_vec()?, [(0, 0), (1, 2)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn reduce(self, op: impl Fn(T, T, L::View) -> T + Closure) -> impl DeviceIterator<Item = (K, T)> {
        let Self { base: Runs { base, keys }, table } = self;
        Reduce { base, keys, op: Reading { table, op } }.map(|(key, _, fold)| (key, fold))
    }

    /// As [`Runs::fold`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let groups = device.range(0..4).runs(device.range(0..4).map(|i| i / 2)).using(&cost);
    /// let cheapest = groups.fold(3, |a, b, cost| if cost[b] < cost[a] { b } else { a });
    /// assert_eq!(cheapest.collect()?.to_vec()?, [(0, 3), (1, 2)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn fold(self, first: T, op: impl Fn(T, T, L::View) -> T + Closure) -> impl DeviceIterator<Item = (K, T)> {
        let table = self.table;
        self.reduce(op).with(table).map(move |((key, fold), view)| (key, op(first, fold, view)))
    }

    /// As [`Runs::inclusive_scan`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let groups = device.range(0..4).runs(device.range(0..4).map(|i| i / 2)).using(&cost);
    /// let cheapest = groups.inclusive_scan(|a, b, cost| if cost[b] < cost[a] { b } else { a });
    /// assert_eq!(cheapest.collect()?.to_vec()?, [0, 0, 2, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn inclusive_scan(self, op: impl Fn(T, T, L::View) -> T + Closure) -> impl KnownLength<Item = T> {
        let Self { base: Runs { base, keys }, table } = self;
        Scan { base, keys, op: Reading { table, op }, first: Inclusive }
    }

    /// As [`Runs::exclusive_scan`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let groups = device.range(0..4).runs(device.range(0..4).map(|i| i / 2)).using(&cost);
    /// let cheapest = groups.exclusive_scan(1, |a, b, cost| if cost[b] < cost[a] { b } else { a });
    /// assert_eq!(cheapest.collect()?.to_vec()?, [1, 0, 1, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn exclusive_scan(self, first: T, op: impl Fn(T, T, L::View) -> T + Closure) -> impl KnownLength<Item = T> {
        let Self { base: Runs { base, keys }, table } = self;
        Scan { base, keys, op: Reading { table, op }, first: Exclusive(first) }
    }
}

/// Each run's key, first index and fold.
#[derive(Clone)]
struct Reduce<I, J, F> {
    base: I,
    keys: J,
    op: F,
}

flow!(
    Reduce<I, J, F>,
    [I: DeviceIterator, J: DeviceIterator<Item: PartialEq>, F: Operator<I::Item>],
    Item = (J::Item, usize, I::Item),
    |self, job| {
        let (keys, items) = (repeatable(&self.keys, job)?, dense(&self.base, job)?);
        Error::unless_equal(items.len, keys.len)?;
        ReducedRuns { items, keys, op: self.op.bind(job)? }
    }
);

#[derive(Clone)]
struct Scan<I, J, F, E> {
    base: I,
    keys: J,
    op: F,
    first: E,
}

flow!(Scan<I, J, F, E>, [I: DeviceIterator, J: DeviceIterator<Item: PartialEq>, F: Operator<I::Item>, E: First<I::Item>], Item = I::Item, |self, job| {
    let input = marked(dense(&self.base, job)?, repeatable(&self.keys, job)?)?;
    Scanned { input, op: self.op.bind(job)?, first: self.first, restarts: NoBounds }
});

impl<I: KnownLength, J: DeviceIterator<Item: PartialEq>, F: Operator<I::Item>, E: First<I::Item>> KnownLength
    for Scan<I, J, F, E>
{
}
