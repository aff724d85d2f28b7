//! Folds and scans whose operator reads a table.

use super::operator::Reading;
use super::{DeviceIterator, ExclusiveScan, InclusiveScan, reduce};
use crate::{Closure, Result, Table, Target};
use std::convert::identity;

lazy! {
    /// An iterator, groups or a vector, with a table for an operator or a comparator to read, from `using`.
    ///
    /// Its methods are those of the same name without it, and each closure gets the table's view as its last argument.
    Using<B, L> { base: B, table: L }
}

impl<I: DeviceIterator, L: Table> Using<I, L> {
    /// As [`DeviceIterator::reduce`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let cheapest = device.range(0..4).using(&cost).reduce(|a, b, cost| if cost[b] < cost[a] { b } else { a })?;
    /// assert_eq!(cheapest, Some(2));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn reduce(self, op: impl Fn(I::Item, I::Item, L::View) -> I::Item + Closure) -> Result<Option<I::Item>>
    where
        I::Item: 'static,
    {
        reduce::to_host(self.base, Reading { table: self.table, op }, identity)
    }

    /// As [`DeviceIterator::fold`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let cheapest = device.range(0..2).using(&cost).fold(3, |a, b, cost| if cost[b] < cost[a] { b } else { a })?;
    /// assert_eq!(cheapest, 3);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn fold(self, first: I::Item, op: impl Fn(I::Item, I::Item, L::View) -> I::Item + Closure) -> Result<I::Item>
    where
        I::Item: 'static,
    {
        reduce::fold(self.base, first, Reading { table: self.table, op })
    }

    /// As [`DeviceIterator::fold_into`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let mut cheapest = device.upload(&[0])?;
    /// device.range(1..4).using(&cost).fold_into(0, |a, b, cost| if cost[b] < cost[a] { b } else { a }, &mut cheapest)?;
    /// assert_eq!(cheapest.get(0)?, 2);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn fold_into(
        self,
        first: I::Item,
        op: impl Fn(I::Item, I::Item, L::View) -> I::Item + Closure,
        target: impl Target<I::Item>,
    ) -> Result<()> {
        reduce::fold_into(self.base, first, Reading { table: self.table, op }, target)
    }

    /// As [`DeviceIterator::inclusive_scan`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let so_far = device.range(0..4).using(&cost).inclusive_scan(|a, b, cost| if cost[b] < cost[a] { b } else { a });
    /// assert_eq!(so_far.collect()?.to_vec()?, [0, 0, 2, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn inclusive_scan<F>(self, op: F) -> InclusiveScan<I, Reading<L, F>>
    where
        F: Fn(I::Item, I::Item, L::View) -> I::Item + Closure,
    {
        InclusiveScan { base: self.base, op: Reading { table: self.table, op } }
    }

    /// As [`DeviceIterator::exclusive_scan`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let before = device.range(0..4).using(&cost).exclusive_scan(1, |a, b, cost| if cost[b] < cost[a] { b } else { a });
    /// assert_eq!(before.collect()?.to_vec()?, [1, 0, 0, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn exclusive_scan<F>(self, first: I::Item, op: F) -> ExclusiveScan<I, I::Item, Reading<L, F>>
    where
        F: Fn(I::Item, I::Item, L::View) -> I::Item + Closure,
    {
        ExclusiveScan { base: self.base, first, op: Reading { table: self.table, op } }
    }
}
