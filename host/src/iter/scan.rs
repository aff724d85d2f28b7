//! Steps in which an item depends on those before it.

use super::{DeviceIterator, IndexedDeviceIterator, KnownLength, dense};
use crate::plan::{Exclusive, Inclusive, Plan};
use crate::runtime::Job;
use crate::{Closure, Device, Item, Result};

lazy! {
    /// From [`DeviceIterator::inclusive_scan`].
    InclusiveScan<I, F> { base: I, op: F }
}

flow!(InclusiveScan<I, F>, [I: DeviceIterator, F: Fn(I::Item, I::Item) -> I::Item + Closure], Item = I::Item, |self, job| {
    dense(&self.base, job)?.scanned(Inclusive, self.op)
});

impl<I: KnownLength, F: Fn(I::Item, I::Item) -> I::Item + Closure> KnownLength for InclusiveScan<I, F> {}

lazy! {
    /// From [`DeviceIterator::exclusive_scan`].
    ExclusiveScan<I, T, F> { base: I, first: T, op: F }
}

flow!(ExclusiveScan<I, T, F>, [I: DeviceIterator<Item = T>, T: Item, F: Fn(T, T) -> T + Closure], Item = T, |self, job| {
    dense(&self.base, job)?.scanned(Exclusive(self.first), self.op)
});

impl<I: KnownLength<Item = T>, T: Item, F: Fn(T, T) -> T + Closure> KnownLength for ExclusiveScan<I, T, F> {}

lazy! {
    /// From [`DeviceIterator::adjacent_difference`].
    AdjacentDifference<I, F> { base: I, difference: F }
}

flow!(AdjacentDifference<I, F>, [I: DeviceIterator, F: Fn(I::Item, I::Item) -> I::Item + Closure], Item = I::Item, |self, job| {
    let difference = self.difference;
    dense(&self.base, job)?.adjacent().mapped(move |(before, item)| before.map_or(item, |before| difference(item, before)))
});

impl<I: KnownLength, F: Fn(I::Item, I::Item) -> I::Item + Closure> KnownLength for AdjacentDifference<I, F> {}

impl<I: IndexedDeviceIterator, F: Fn(I::Item, I::Item) -> I::Item + Closure> IndexedDeviceIterator
    for AdjacentDifference<I, F>
{
    fn len(&self) -> usize {
        self.base.len()
    }
}
