//! Groups of items given by a size or by offsets.

use super::operator::{Operator, Reading};
use super::{DeviceIterator, IndexedDeviceIterator, KnownLength, Sortable, Using, dense};
use crate::algorithms::operators;
use crate::plan::{Exclusive, First, Inclusive, Plan, ReducedSegments, Scanned, Trust};
use crate::primitives::Dense;
use crate::primitives::UncheckedBounds;
use crate::runtime::Job;
use crate::{Closure, Device, Error, Item, Result, SortKey, Table};
use std::cmp::Reverse;
use std::convert::identity;
use std::iter::Sum;
use warpline_device::segments::Chunks;
use warpline_device::source::{Slice, Source};

/// How [`Segments`] are cut: by a [`ChunkSize`] or by [`Offsets`].
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// use warpline::iter::{Cut, Range, Segments};
///
/// fn greatest_sum(groups: Segments<Range<u32>, impl Cut>) -> warpline::Result<Option<u32>> {
///     groups.sum().max()
/// }
///
/// assert_eq!(greatest_sum(device.range(0..4).chunks(2))?, Some(5));
/// assert_eq!(greatest_sum(device.range(0..4).segments(device.range(0..3)))?, Some(1));
/// # Ok::<(), warpline::Error>(())
/// ```
pub trait Cut: Clone {
    #[doc(hidden)]
    fn bounds(&self, job: &Job, len: usize) -> Result<impl UncheckedBounds>;

    /// The start and the fold of each segment.
    #[doc(hidden)]
    fn reduce<S: Source>(
        &self,
        job: &Job,
        input: Dense<S>,
        op: impl Fn(S::Item, S::Item) -> S::Item + Item,
    ) -> Result<impl Plan<Item = (usize, Option<S::Item>)>> {
        Ok(ReducedSegments { input, bounds: self.bounds(job, input.len)?, op })
    }
}

/// The [`Cut`] of [`DeviceIterator::chunks`].
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// use warpline::iter::{ChunkSize, Segments};
///
/// let pairs: Segments<_, ChunkSize> = device.range(0..4).chunks(2);
/// assert_eq!(pairs.sum().collect()?.to_vec()?, [1, 5]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ChunkSize(pub(crate) usize);

impl Cut for ChunkSize {
    fn bounds(&self, _: &Job, len: usize) -> Result<impl UncheckedBounds> {
        match self.0 {
            0 => Err(Error::invalid("the chunk size must not be 0")),
            size => Ok(Chunks { size, len, chunks: len.div_ceil(size) }),
        }
    }
}

/// The [`Cut`] of [`DeviceIterator::segments`].
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// use warpline::iter::{Offsets, Segments};
///
/// let offsets = device.upload(&[0, 3, 4])?;
/// let groups: Segments<_, Offsets<_>> = device.range(0..4).segments(&offsets);
/// assert_eq!(groups.sum().collect()?.to_vec()?, [3, 3]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Offsets<J>(pub(crate) J);

impl<J: IndexedDeviceIterator<Item = usize>> Cut for Offsets<J> {
    fn bounds(&self, job: &Job, len: usize) -> Result<impl UncheckedBounds> {
        self.0.trust_in_items().bounds(job, store(&self.0, job)?, len)
    }

    fn reduce<S: Source>(
        &self,
        job: &Job,
        input: Dense<S>,
        op: impl Fn(S::Item, S::Item) -> S::Item + Item,
    ) -> Result<impl Plan<Item = (usize, Option<S::Item>)>> {
        self.0.trust_in_items().reduce_segments(job, input, store(&self.0, job)?, op)
    }
}

/// At least one offset, in memory. The job will wait for their check.
pub(crate) fn stored_offsets(
    offsets: &impl IndexedDeviceIterator<Item = usize>,
    job: &Job,
) -> Result<Dense<Slice<usize>>> {
    job.checks_input();
    store(offsets, job)
}

fn store(offsets: &impl IndexedDeviceIterator<Item = usize>, job: &Job) -> Result<Dense<Slice<usize>>> {
    if offsets.is_empty() {
        return Err(Error::invalid("n segments need n + 1 offsets, but there are none"));
    }
    offsets.plan(job)?.stored(job)
}

lazy! {
    /// Groups of adjacent items, from [`DeviceIterator::chunks`] or [`DeviceIterator::segments`].
    ///
    /// Work is shared out by items, so it takes the same time whether the groups are tiny, huge or uneven.
    /// Equal chunks give equal bits, wherever they lie and however many they are. The grouping of a segment between
    /// offsets depends on its place too, but not on whether they were checked before.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let rows: warpline::iter::Segments<_, _> = device.range(0..6).chunks(3);
    /// assert_eq!(rows.max().collect()?.to_vec()?, [Some(2), Some(5)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Segments<I, C> { base: I, cut: C }
}

impl<T: Item + 'static, I: KnownLength<Item = T>, C: Cut> Segments<I, C> {
    /// Each group's items folded by `op`, or `None` if it has none.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let offsets = device.upload(&[0, 2, 2])?;
    /// assert_eq!(device.range(3..5).segments(&offsets).reduce(|a, b| a * b).collect()?.to_vec()?, [Some(12), None]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn reduce(self, op: impl Fn(T, T) -> T + Closure) -> impl KnownLength<Item = Option<T>> {
        self.fold_and(op, identity)
    }

    /// For each group, `first` and then its items, folded by `op`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(1..6).chunks(2).fold(10, |a, b| a + b).collect()?.to_vec()?, [13, 17, 15]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn fold(self, first: T, op: impl Fn(T, T) -> T + Closure) -> impl KnownLength<Item = T> {
        self.fold_and(op, operators::starting_from(first, op))
    }

    /// Each group's sum.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..6).chunks(3).sum().collect()?.to_vec()?, [3, 12]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sum(self) -> impl KnownLength<Item = T>
    where
        T: Sum,
    {
        self.fold_and(operators::add, operators::or_zero)
    }

    /// Each group's least item, if it has any.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[4, 2, 7])?.iter().chunks(2).min().collect()?.to_vec()?, [Some(2), Some(7)]);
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
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[4, 2, 7])?.iter().chunks(2).max().collect()?.to_vec()?, [Some(4), Some(7)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn max(self) -> impl KnownLength<Item = Option<T>>
    where
        T: Sortable,
    {
        self.reduce(operators::last_greatest(T::sort_key))
    }

    /// Each group's first least item, after its index within the group.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[4, 2, 7])?.iter().chunks(2).argmin().collect()?.to_vec()?, [Some((1, 2)), Some((0, 7))]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn argmin(self) -> impl KnownLength<Item = Option<(usize, T)>>
    where
        T: Sortable,
    {
        self.first_least(T::sort_key)
    }

    /// Each group's first greatest item, after its index within the group.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[2, 4, 4])?.iter().chunks(3).argmax().collect()?.to_vec()?, [Some((1, 4))]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn argmax(self) -> impl KnownLength<Item = Option<(usize, T)>>
    where
        T: Sortable,
    {
        self.first_least(|item| Reverse(item.sort_key()))
    }

    /// An inclusive scan that starts afresh in each group. It yields every item: any before the first offset are
    /// scanned as one more group, and so are any after the last.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.repeat(1, 5).chunks(3).inclusive_scan(|a, b| a + b).collect()?.to_vec()?, [1, 2, 3, 1, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn inclusive_scan(self, op: impl Fn(T, T) -> T + Closure) -> impl KnownLength<Item = T> {
        Scan { base: self.base, cut: self.cut, op, first: Inclusive }
    }

    /// An exclusive scan that starts from `first` in each group. It yields every item, as the inclusive one does.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.repeat(1, 5).chunks(3).exclusive_scan(0, |a, b| a + b).collect()?.to_vec()?, [0, 1, 2, 0, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn exclusive_scan(self, first: T, op: impl Fn(T, T) -> T + Closure) -> impl KnownLength<Item = T> {
        Scan { base: self.base, cut: self.cut, op, first: Exclusive(first) }
    }

    /// Lends `table` to the operator of the fold or scan that follows.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let groups = device.range(0..4).chunks(3).using(&cost);
    /// let cheapest = groups.reduce(|a, b, cost| if cost[b] < cost[a] { b } else { a });
    /// assert_eq!(cheapest.collect()?.to_vec()?, [Some(2), Some(3)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn using<L: Table>(self, table: L) -> Using<Self, L> {
        Using { base: self, table }
    }

    fn fold_and<U: Item>(
        self,
        op: impl Fn(T, T) -> T + Closure,
        finish: impl Fn(Option<T>) -> U + Closure,
    ) -> impl KnownLength<Item = U> {
        Reduce { base: self.base, cut: self.cut, op }.map(move |(_, fold)| finish(fold))
    }

    fn first_least<K: SortKey>(self, key: impl Fn(T) -> K + Closure) -> impl KnownLength<Item = Option<(usize, T)>> {
        let op = operators::first_least(move |(_, item): (usize, T)| key(item));
        let least = Reduce { base: self.base.enumerate(), cut: self.cut, op };
        least.map(|(start, least)| least.map(|(index, item)| (index.wrapping_sub(start), item)))
    }
}

impl<T: Item + 'static, I: KnownLength<Item = T>, C: Cut, L: Table> Using<Segments<I, C>, L> {
    /// As [`Segments::reduce`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let groups = device.range(0..4).chunks(2).using(&cost);
    /// let cheapest = groups.reduce(|a, b, cost| if cost[b] < cost[a] { b } else { a });
    /// assert_eq!(cheapest.collect()?.to_vec()?, [Some(0), Some(2)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn reduce(self, op: impl Fn(T, T, L::View) -> T + Closure) -> impl KnownLength<Item = Option<T>> {
        let Self { base: Segments { base, cut }, table } = self;
        Reduce { base, cut, op: Reading { table, op } }.map(|(_, fold)| fold)
    }

    /// As [`Segments::fold`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let groups = device.range(0..4).chunks(2).using(&cost);
    /// let cheapest = groups.fold(3, |a, b, cost| if cost[b] < cost[a] { b } else { a });
    /// assert_eq!(cheapest.collect()?.to_vec()?, [3, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn fold(self, first: T, op: impl Fn(T, T, L::View) -> T + Closure) -> impl KnownLength<Item = T> {
        let table = self.table;
        self.reduce(op).with(table).map(move |(fold, view)| fold.map_or(first, |fold| op(first, fold, view)))
    }

    /// As [`Segments::inclusive_scan`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let groups = device.range(0..4).chunks(2).using(&cost);
    /// let cheapest = groups.inclusive_scan(|a, b, cost| if cost[b] < cost[a] { b } else { a });
    /// assert_eq!(cheapest.collect()?.to_vec()?, [0, 0, 2, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn inclusive_scan(self, op: impl Fn(T, T, L::View) -> T + Closure) -> impl KnownLength<Item = T> {
        let Self { base: Segments { base, cut }, table } = self;
        Scan { base, cut, op: Reading { table, op }, first: Inclusive }
    }

    /// As [`Segments::exclusive_scan`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cost = device.upload(&[5, 7, 2, 3])?;
    /// let groups = device.range(0..4).chunks(2).using(&cost);
    /// let cheapest = groups.exclusive_scan(1, |a, b, cost| if cost[b] < cost[a] { b } else { a });
    /// assert_eq!(cheapest.collect()?.to_vec()?, [1, 0, 1, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn exclusive_scan(self, first: T, op: impl Fn(T, T, L::View) -> T + Closure) -> impl KnownLength<Item = T> {
        let Self { base: Segments { base, cut }, table } = self;
        Scan { base, cut, op: Reading { table, op }, first: Exclusive(first) }
    }
}

#[derive(Clone)]
struct Reduce<I, C, F> {
    base: I,
    cut: C,
    op: F,
}

flow!(Reduce<I, C, F>, [I: DeviceIterator, C: Cut, F: Operator<I::Item>], Item = (usize, Option<I::Item>), |self, job| {
    self.cut.reduce(job, dense(&self.base, job)?, self.op.bind(job)?)?
});

impl<I: KnownLength, C: Cut, F: Operator<I::Item>> KnownLength for Reduce<I, C, F> {}

#[derive(Clone)]
struct Scan<I, C, F, E> {
    base: I,
    cut: C,
    op: F,
    first: E,
}

flow!(Scan<I, C, F, E>, [I: DeviceIterator, C: Cut, F: Operator<I::Item>, E: First<I::Item>], Item = I::Item, |self, job| {
    let input = dense(&self.base, job)?.mapped(|item| (false, item));
    Scanned { input, op: self.op.bind(job)?, first: self.first, restarts: self.cut.bounds(job, input.len)? }
});

impl<I: KnownLength, C: Cut, F: Operator<I::Item>, E: First<I::Item>> KnownLength for Scan<I, C, F, E> {}
