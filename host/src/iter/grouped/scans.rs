//! Scans that start afresh in each group.

use super::{Grouped, Grouping};
use crate::iter::operator::{Operator, Reading};
use crate::iter::{DeviceIterator, KnownLength, Using, dense};
use crate::primitives::{Exclusive, First, Inclusive};
use crate::{Closure, Item, Table};

impl<T: Item, I: DeviceIterator, G: Grouping<I::Item, Value = T>> Grouped<I, G> {
    /// For each item, the fold of its group's values up to and with its own.
    ///
    /// Items before the first offset of `segments` are scanned as one more group, and so are any after the last. After
    /// `groups` or `by_key` it takes a sort.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let sales = device.upload(&[('a', 1), ('b', 10), ('a', 2)])?;
    /// assert_eq!(sales.iter().by_key().inclusive_scan(|a, b| a + b).collect()?.to_vec()?, [1, 10, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn inclusive_scan<F: Fn(T, T) -> T + Closure>(self, op: F) -> GroupScan<I, G, Inclusive, F> {
        self.scan(Inclusive, op)
    }

    /// For each item, the fold of `first` and its group's values before its own. Otherwise as the inclusive scan.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.repeat(1, 5).chunks(3).exclusive_scan(0, |a, b| a + b).collect()?.to_vec()?, [0, 1, 2, 0, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn exclusive_scan<F: Fn(T, T) -> T + Closure>(self, first: T, op: F) -> GroupScan<I, G, Exclusive<T>, F> {
        self.scan(Exclusive(first), op)
    }

    fn scan<E, F>(self, first: E, op: F) -> GroupScan<I, G, E, F> {
        GroupScan { base: self.base, grouping: self.grouping, first, op }
    }
}

impl<T: Item, I: DeviceIterator, G: Grouping<I::Item, Value = T>, L: Table> Using<Grouped<I, G>, L> {
    /// As [`Grouped::inclusive_scan`].
    pub fn inclusive_scan<F: Fn(T, T, L::View) -> T + Closure>(
        self,
        op: F,
    ) -> GroupScan<I, G, Inclusive, Reading<L, F>> {
        self.base.scan(Inclusive, Reading { table: self.table, op })
    }

    /// As [`Grouped::exclusive_scan`].
    pub fn exclusive_scan<F>(self, first: T, op: F) -> GroupScan<I, G, Exclusive<T>, Reading<L, F>>
    where
        F: Fn(T, T, L::View) -> T + Closure,
    {
        self.base.scan(Exclusive(first), Reading { table: self.table, op })
    }
}

lazy! {
    /// From [`Grouped::inclusive_scan`] or [`Grouped::exclusive_scan`].
    GroupScan<I, G, E, F> { base: I, grouping: G, first: E, op: F }
}

flow!(
    GroupScan<I, G, E, F>,
    [I: DeviceIterator, G: Grouping<I::Item>, E: First<G::Value>, F: Operator<G::Value>],
    Item = G::Value,
    |self, job| self.grouping.scan(job, dense(&self.base, job)?, self.first, self.op.bind(job)?)?
);

impl<I: KnownLength, G, E, F> KnownLength for GroupScan<I, G, E, F> where Self: DeviceIterator {}
