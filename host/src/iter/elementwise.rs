//! Steps that keep the number and order of items, and so whatever their base knows of them.

use super::{DeviceIterator, IndexedDeviceIterator, KnownLength, dense};
use crate::plan::Plan;
use crate::runtime::Job;
use crate::{Closure, Device, Error, Item, Result, Table};
use warpline_device::source::Counter;

macro_rules! elementwise {
    ($name:ty, [$($parameters:tt)*], Item = $item:ty, |$self:ident, $job:ident| $plan:expr) => {
        flow!($name, [I: DeviceIterator, $($parameters)*], Item = $item, |$self, $job| $plan);

        impl<I: KnownLength, $($parameters)*> KnownLength for $name {}

        impl<I: IndexedDeviceIterator, $($parameters)*> IndexedDeviceIterator for $name {
            fn len(&self) -> usize {
                self.base.len()
            }
        }
    };
}

lazy! {
    /// From [`DeviceIterator::map`].
    Map<I, F> { base: I, function: F }
}

elementwise!(Map<I, F>, [U: Item, F: Fn(I::Item) -> U + Closure], Item = U, |self, job| {
    self.base.plan(job)?.map(self.function)
});

lazy! {
    /// From [`DeviceIterator::zip`].
    Zip<I, J> { base: I, other: J }
}

elementwise!(Zip<I, J>, [J: IndexedDeviceIterator], Item = (I::Item, J::Item), |self, job| {
    let (base, other) = (self.base.plan(job)?, dense(&self.other, job)?);
    Error::unless_equal(base.count().bound(), other.len)?;
    // SAFETY: the lengths are equal.
    unsafe { base.zip(other.source) }
});

lazy! {
    /// From [`DeviceIterator::enumerate`].
    Enumerate<I> { base: I }
}

elementwise!(Enumerate<I>, [], Item = (usize, I::Item), |self, job| {
    // SAFETY: a counter has every index.
    unsafe { self.base.plan(job)?.zip(Counter) }.map(|(item, index)| (index, item))
});

lazy! {
    /// From [`DeviceIterator::with`].
    With<I, T> { base: I, table: T }
}

elementwise!(With<I, T>, [T: Table], Item = (I::Item, T::View), |self, job| {
    let (base, view) = (self.base.plan(job)?, self.table.view(job)?);
    base.map(move |item| (item, view))
});
