//! Steps that keep the number and order of items, and so whatever their base knows of them.

use super::{DeviceIterator, IndexedDeviceIterator, KnownLength, dense};
use crate::plan::Plan;
use crate::{Closure, Error, Item, Table};
use std::marker::PhantomData;
use warpline_device::source::Counter;

lazy! {
    /// From [`DeviceIterator::map`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let doubled: warpline::iter::Map<_, _> = device.range(1..4).map(|i| 2 * i);
    /// assert_eq!(doubled.sum()?, 12);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Map<I, F> { base: I, function: F }
}

flow!(Map<I, F>, [I: DeviceIterator, U: Item, F: Fn(I::Item) -> U + Closure], Item = U, |self, job| {
    self.base.plan(job)?.map(self.function)
});
as_long_as!(base: I, Map<I, F>, [I, F]);

lazy! {
    /// From [`DeviceIterator::map_into`].
    MapInto<I, U> { base: I, into: PhantomData<U> }
}

flow!(MapInto<I, U>, [I: DeviceIterator, U: Item + From<I::Item>], Item = U, |self, job| {
    self.base.plan(job)?.map(U::from)
});
as_long_as!(base: I, MapInto<I, U>, [I, U]);

lazy! {
    /// From [`DeviceIterator::zip`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let pairs: warpline::iter::Zip<_, _> = device.range(1..4).zip(device.repeat('a', 3));
    /// assert_eq!(pairs.get(2)?, (3, 'a'));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Zip<I, J> { base: I, other: J }
}

flow!(Zip<I, J>, [I: DeviceIterator, J: IndexedDeviceIterator], Item = (I::Item, J::Item), |self, job| {
    let (base, other) = (self.base.plan(job)?, dense(&self.other, job)?);
    Error::unless_equal(base.count().bound(), other.len)?;
    // SAFETY: the lengths are equal.
    unsafe { base.zip(other.source) }
}, also other);
as_long_as!(base: I, Zip<I, J>, [I, J]);

lazy! {
    /// From [`DeviceIterator::enumerate`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let numbered: warpline::iter::Enumerate<_> = device.repeat('a', 3).enumerate();
    /// assert_eq!(numbered.get(2)?, (2, 'a'));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Enumerate<I> { base: I }
}

flow!(Enumerate<I>, [I: DeviceIterator], Item = (usize, I::Item), |self, job| {
    // SAFETY: a counter has every index.
    unsafe { self.base.plan(job)?.zip(Counter) }.map(|(item, index)| (index, item))
});
as_long_as!(base: I, Enumerate<I>, [I]);

lazy! {
    /// From [`DeviceIterator::with`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let table = device.upload(&['a', 'b'])?;
    /// let indices: warpline::iter::With<_, _> = device.range(0..2usize).with(&table);
    /// assert_eq!(indices.map(|(i, table)| table[i]).get(1)?, 'b');
    /// # Ok::<(), warpline::Error>(())
    /// ```
    With<I, T> { base: I, table: T }
}

flow!(With<I, T>, [I: DeviceIterator, T: Table], Item = (I::Item, T::View), |self, job| {
    let (base, view) = (self.base.plan(job)?, self.table.viewer(job)?);
    base.map(move |item| (item, view()))
}, also table);
as_long_as!(base: I, With<I, T>, [I, T]);
