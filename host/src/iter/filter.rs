//! Steps that drop items.

use super::{DeviceIterator, IndexedDeviceIterator, dense, repeatable};
use crate::plan::{Effects, Filtered};
use crate::primitives::Dense;
use crate::runtime::Access;
use crate::{Closure, DeviceValue, Item};
use warpline_device::source::Counted;

lazy! {
    /// From [`DeviceIterator::filter`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let odd: warpline::iter::Filter<_, _> = device.range(0..6).filter(|i| i % 2 == 1);
    /// assert_eq!(odd.sum()?, 9);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Filter<I, F> { base: I, predicate: F }
}

flow!(Filter<I, F>, [I: DeviceIterator, F: Fn(I::Item) -> bool + Closure], Item = I::Item, |self, job| {
    self.base.effects().filtered(self.base.plan(job)?, job, keeping(self.predicate))?
});

lazy! {
    /// From [`DeviceIterator::filter_map`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let quotients: warpline::iter::FilterMap<_, _> = device.range(0..3).filter_map(|i| 6u32.checked_div(i));
    /// assert_eq!(quotients.collect()?.to_vec()?, [6, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    FilterMap<I, F> { base: I, function: F }
}

flow!(FilterMap<I, F>, [I: DeviceIterator, U: Item, F: Fn(I::Item) -> Option<U> + Closure], Item = U, |self, job| {
    self.base.effects().filtered(self.base.plan(job)?, job, and_then(self.function))?
});

lazy! {
    /// From [`DeviceIterator::dedup`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let tens: warpline::iter::Dedup<_> = device.range(0..25).map(|i| i / 10).dedup();
    /// assert_eq!(tens.collect()?.to_vec()?, [0, 1, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Dedup<I> { base: I }
}

flow!(Dedup<I>, [I: DeviceIterator<Item: PartialEq>], Item = I::Item, |self, job| {
    Filtered::new(repeatable(&self.base, job)?.adjacent().mapped(|(before, item)| (before != Some(item)).then_some(item)))
});

lazy! {
    /// From [`IndexedDeviceIterator::take_counted`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let count = device.value(2)?;
    /// assert_eq!(device.range(5..9).take_counted(&count).sum()?, 11);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    TakeCounted<'a, I> { base: I, count: &'a DeviceValue<usize> }
}

flow!(TakeCounted<'_, I>, [I: IndexedDeviceIterator], Item = I::Item, |self, job| {
    let Dense { source: base, len } = dense(&self.base, job)?;
    let count = self.count.0.raw().bind(job, Access::Read)?;
    Filtered::new(Dense { source: Counted { base, count }, len })
});

// A closure's type names every type parameter of its function. These functions keep the chain's long type out of theirs.

fn keeping<T: Item>(predicate: impl Fn(T) -> bool + Item) -> impl Fn(Option<T>) -> Option<T> + Item {
    move |item| item.filter(|&item| predicate(item))
}

fn and_then<T, U>(function: impl Fn(T) -> Option<U> + Item) -> impl Fn(Option<T>) -> Option<U> + Item {
    move |item| item.and_then(function)
}
