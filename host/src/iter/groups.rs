//! Groups that items name by their index.

use super::{DeviceIterator, KnownLength};
use crate::algorithms::{self, operators};
use crate::plan::Plan;
use crate::runtime::Job;
use crate::{Closure, Device, Item, Result, Sortable};
use std::iter::Sum;

lazy! {
    /// Items in numbered groups, from [`DeviceIterator::groups`]. Each method gives one result for each group.
    ///
    /// An operator sees each group's items in their order, so it need not commute, and floats repeat.
    Groups<I> { base: I, count: usize }
}

impl<T: Item + 'static, I: DeviceIterator<Item = (usize, T)>> Groups<I> {
    /// Each group's items folded by `op`, or `None` if it has none.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let visits = device.upload(&[(2, 'a'), (0, 'b'), (2, 'c')])?;
    /// let latest = visits.iter().groups(3).reduce(|_, later| later);
    /// assert_eq!(latest.collect()?.to_vec()?, [Some('b'), None, Some('c')]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn reduce(self, op: impl Fn(T, T) -> T + Closure) -> impl KnownLength<Item = Option<T>> {
        Reduce { base: self.base, count: self.count, op }
    }

    /// For each group, `first` and then its items, folded by `op`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let counted = device.range(0..10usize).map(|n| (n % 2, (n, 1)));
    /// let totals = counted.groups(2).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
    /// assert_eq!(totals.map(|(sum, count)| sum / count).collect()?.to_vec()?, [4, 5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn fold(self, first: T, op: impl Fn(T, T) -> T + Closure) -> impl KnownLength<Item = T> {
        self.reduce(op).map(operators::starting_from(first, op))
    }

    /// Each group's sum.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let sales = device.upload(&[(1, 2.5), (0, 1.0), (1, 4.0)])?;
    /// assert_eq!(sales.iter().groups(3).sum().collect()?.to_vec()?, [1.0, 6.5, 0.0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sum(self) -> impl KnownLength<Item = T>
    where
        T: Sum,
    {
        self.reduce(operators::add).map(operators::or_zero)
    }

    /// Each group's least item, if it has any.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let bids = device.upload(&[(0, 7), (0, 5)])?;
    /// assert_eq!(bids.iter().groups(2).min().collect()?.to_vec()?, [Some(5), None]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn min(self) -> impl KnownLength<Item = Option<T>>
    where
        T: Sortable,
    {
        self.reduce(operators::first_least(T::sort_key))
    }

    /// Each group's greatest item, if it has any.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let bids = device.upload(&[(0, 7), (0, 5)])?;
    /// assert_eq!(bids.iter().groups(2).max().collect()?.to_vec()?, [Some(7), None]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn max(self) -> impl KnownLength<Item = Option<T>>
    where
        T: Sortable,
    {
        self.reduce(operators::last_greatest(T::sort_key))
    }
}

#[derive(Clone)]
struct Reduce<I, F> {
    base: I,
    count: usize,
    op: F,
}

flow!(Reduce<I, F>, [T: Item, I: DeviceIterator<Item = (usize, T)>, F: Fn(T, T) -> T + Item], Item = Option<T>, |self, job| {
    algorithms::reduce_groups(job, self.base.plan(job)?, self.count, self.op)?
});

impl<T: Item, I: DeviceIterator<Item = (usize, T)>, F: Fn(T, T) -> T + Item> KnownLength for Reduce<I, F> {}
