//! Steps in which an item depends on those before it.

use super::operator::Operator;
use super::{DeviceIterator, IndexedDeviceIterator, KnownLength, dense, repeatable};
use crate::primitives::{Exclusive, Inclusive};
use crate::{Closure, Item};

lazy! {
    /// From [`DeviceIterator::inclusive_scan`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let factorials: warpline::iter::InclusiveScan<_, _> = device.range(1..5).inclusive_scan(|a, b| a * b);
    /// assert_eq!(factorials.collect()?.to_vec()?, [1, 2, 6, 24]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    InclusiveScan<I, F> { base: I, op: F }
}

flow!(InclusiveScan<I, F>, [I: DeviceIterator, F: Operator<I::Item>], Item = I::Item, |self, job| {
    dense(&self.base, job)?.scanned(Inclusive, self.op.bind(job)?)
});

impl<I: KnownLength, F: Operator<I::Item>> KnownLength for InclusiveScan<I, F> {}

lazy! {
    /// From [`DeviceIterator::exclusive_scan`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let starts: warpline::iter::ExclusiveScan<_, _, _> = device.repeat(5, 3).exclusive_scan(0, |a, b| a + b);
    /// assert_eq!(starts.collect()?.to_vec()?, [0, 5, 10]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    ExclusiveScan<I, T, F> { base: I, first: T, op: F }
}

flow!(ExclusiveScan<I, T, F>, [I: DeviceIterator<Item = T>, T: Item, F: Operator<T>], Item = T, |self, job| {
    dense(&self.base, job)?.scanned(Exclusive(self.first), self.op.bind(job)?)
});

impl<I: KnownLength<Item = T>, T: Item, F: Operator<T>> KnownLength for ExclusiveScan<I, T, F> {}

lazy! {
    /// From [`DeviceIterator::adjacent_difference`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let steps: warpline::iter::AdjacentDifference<_, _> = device.range(5..8).adjacent_difference(|a, b| a - b);
    /// assert_eq!(steps.collect()?.to_vec()?, [5, 1, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    AdjacentDifference<I, F> { base: I, difference: F }
}

flow!(AdjacentDifference<I, F>, [I: DeviceIterator, F: Fn(I::Item, I::Item) -> I::Item + Closure], Item = I::Item, |self, job| {
    let difference = self.difference;
    repeatable(&self.base, job)?.adjacent().mapped(move |(before, item)| before.map_or(item, |before| difference(item, before)))
});
as_long_as!(base: I, AdjacentDifference<I, F>, [I, F]);
