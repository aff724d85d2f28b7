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
        Reduce::<I, _, false> { base: self.base, count: self.count, op }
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

    /// As [`fold`](Self::fold), for an `op` that also commutes. It gets the items in another order, the same each time.
    ///
    /// With up to 64 groups, whose results take up to about 900 bytes in all, that is two to four times as fast.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let flags = device.upload(&[(1, 0b001), (0, 0b010), (1, 0b100)])?;
    /// let all = flags.iter().groups(2).fold_commutative(0, |a, b| a | b);
    /// assert_eq!(all.collect()?.to_vec()?, [0b010, 0b101]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn fold_commutative(self, first: T, op: impl Fn(T, T) -> T + Closure) -> impl KnownLength<Item = T> {
        Reduce::<I, _, true> { base: self.base, count: self.count, op }.map(operators::starting_from(first, op))
    }

    /// Each group's sum. It takes addition to commute, as [`fold_commutative`](Self::fold_commutative) does.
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
        Reduce::<I, _, true> { base: self.base, count: self.count, op: operators::add }.map(operators::or_zero)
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
struct Reduce<I, F, const COMMUTES: bool> {
    base: I,
    count: usize,
    op: F,
}

flow!(
    Reduce<I, F, COMMUTES>,
    [T: Item, I: DeviceIterator<Item = (usize, T)>, F: Fn(T, T) -> T + Item, const COMMUTES: bool],
    Item = Option<T>,
    |self, job| algorithms::reduce_groups::<COMMUTES, T>(job, self.base.plan(job)?, self.count, self.op)?
);

impl<T: Item, I: DeviceIterator<Item = (usize, T)>, F: Fn(T, T) -> T + Item, const COMMUTES: bool> KnownLength
    for Reduce<I, F, COMMUTES>
{
}
