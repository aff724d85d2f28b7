//! Folds and scans along an axis of a grid.

use super::grid::cells_of;
use super::operator::Operator;
use super::{DeviceIterator, KnownLength, ZipFold, dense, repeatable};
use crate::algorithms::{FoldStack, ZipColumnFolds, operators};
use crate::plan::{Plan, ReducedColumns, ScannedColumns};
use crate::runtime::Job;
use crate::{Closure, Device, Error, Item, Result, SortKey};
use std::cmp::Reverse;
use std::convert::identity;
use std::iter::Sum;
use warpline_device::grid::{ColumnSizes, Positions};
use warpline_device::kernels::Then;

lazy! {
    /// The lines of a grid's cells along one axis, from [`Grid::columns`](super::Grid::columns) or
    /// [`Grid::along`](super::Grid::along).
    ///
    /// A fold yields an item for each, in the row-major order of the other axes. A scan yields one for each cell, in the
    /// grid's own order. Operators need only be associative, and equal lines
    /// give equal bits, wherever they lie and however many they are.
    Columns<I> { base: I, sizes: Result<ColumnSizes> }
}

impl<I> Columns<I> {
    /// `base` checks that it has the cells of `shape`.
    pub(super) fn new(shape: &[usize], axis: usize, base: I) -> Self {
        let sizes = || {
            let missing = || Error::invalid(format!("a grid of shape {shape:?} has no axis {axis}"));
            let len = *shape.get(axis).ok_or_else(missing)?;
            let (outer, inner) = (cells_of(&shape[..axis])?, cells_of(&shape[axis + 1..])?);
            cells_of(&[outer, inner]).map(|_| ColumnSizes { outer, len, inner })
        };
        Self { base, sizes: sizes() }
    }
}

impl<T: Item + 'static, I: KnownLength<Item = T>> Columns<I> {
    /// Each column's cells folded by `op`, or `None` if it has none.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cells = device.upload(&[3, 1, 2, 5, 0, 2])?;
    /// let columns = cells.iter().into_grid([3, 2]).columns();
    /// assert_eq!(columns.reduce(|a, b| a | b).collect()?.to_vec()?, [Some(3), Some(7)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn reduce(self, op: impl Fn(T, T) -> T + Closure) -> impl KnownLength<Item = Option<T>> {
        Reduce { base: self.base, sizes: self.sizes, op }
    }

    /// For each column, `first` and then its cells, folded by `op`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cells = device.upload(&[3, 1, 2, 5, 0, 2])?;
    /// let columns = cells.iter().into_grid([3, 2]).columns();
    /// assert_eq!(columns.fold(10, |a, b| a * b).collect()?.to_vec()?, [0, 100]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn fold(self, first: T, op: impl Fn(T, T) -> T + Closure) -> impl KnownLength<Item = T> {
        self.reduce(op).map(operators::starting_from(first, op))
    }

    /// Each column's sum.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cells = device.upload(&[3, 1, 2, 5, 0, 2])?;
    /// let columns = cells.iter().into_grid([3, 2]).columns();
    /// assert_eq!(columns.sum().collect()?.to_vec()?, [5, 8]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sum(self) -> impl KnownLength<Item = T>
    where
        T: Sum,
    {
        self.reduce(operators::add).map(operators::or_zero)
    }

    /// Each column's least cell, if it has any.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cells = device.upload(&[3, 1, 2, 5, 0, 2])?;
    /// let columns = cells.iter().into_grid([3, 2]).columns();
    /// assert_eq!(columns.min().collect()?.to_vec()?, [Some(0), Some(1)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn min(self) -> impl KnownLength<Item = Option<T>>
    where
        T: SortKey,
    {
        self.reduce(operators::first_least(identity))
    }

    /// Each column's greatest cell, if it has any.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cells = device.upload(&[3, 1, 2, 5, 0, 2])?;
    /// let columns = cells.iter().into_grid([3, 2]).columns();
    /// assert_eq!(columns.max().collect()?.to_vec()?, [Some(3), Some(5)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn max(self) -> impl KnownLength<Item = Option<T>>
    where
        T: SortKey,
    {
        self.reduce(operators::last_greatest(identity))
    }

    /// Each column's first least cell, after its index on the axis.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cells = device.upload(&[3, 1, 2, 5, 0, 2])?;
    /// let columns = cells.iter().into_grid([3, 2]).columns();
    /// assert_eq!(columns.argmin().collect()?.to_vec()?, [Some((2, 0)), Some((0, 1))]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn argmin(self) -> impl KnownLength<Item = Option<(usize, T)>>
    where
        T: SortKey,
    {
        self.first_least(identity)
    }

    /// Each column's first greatest cell, after its index on the axis.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cells = device.upload(&[3, 1, 2, 5, 0, 2])?;
    /// let columns = cells.iter().into_grid([3, 2]).columns();
    /// assert_eq!(columns.argmax().collect()?.to_vec()?, [Some((0, 3)), Some((1, 5))]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn argmax(self) -> impl KnownLength<Item = Option<(usize, T)>>
    where
        T: SortKey,
    {
        self.first_least(Reverse)
    }

    /// For each cell, the fold of its column down to it. The CPU makes the cells of long columns twice.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cells = device.upload(&[3, 1, 2, 5, 0, 2])?;
    /// let columns = cells.iter().into_grid([3, 2]).columns();
    /// assert_eq!(columns.inclusive_scan(|a, b| a + b).collect()?.to_vec()?, [3, 1, 5, 6, 5, 8]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn inclusive_scan(self, op: impl Fn(T, T) -> T + Closure) -> impl KnownLength<Item = T> {
        Scan { base: self.base, sizes: self.sizes, op }.map(|(_, through)| through)
    }

    /// For each cell, the fold of `first` and the cells above it. Otherwise as the inclusive one.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let cells = device.upload(&[3, 1, 2, 5, 0, 2])?;
    /// let columns = cells.iter().into_grid([3, 2]).columns();
    /// assert_eq!(columns.exclusive_scan(0, |a, b| a + b).collect()?.to_vec()?, [0, 0, 3, 1, 5, 6]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn exclusive_scan(self, first: T, op: impl Fn(T, T) -> T + Closure) -> impl KnownLength<Item = T> {
        let finish = operators::starting_from(first, op);
        Scan { base: self.base, sizes: self.sizes, op }.map(move |(above, _)| finish(above))
    }

    /// Each cell with its column's `term`s, folded by `op`, as [`Segments::zip_fold`](super::Segments::zip_fold) gives for
    /// rows. Cells are made again for each fold, but come from memory only once unless columns are very long.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let weights = device.upload(&[1.0, 2.0, 3.0, 2.0])?;
    /// let totalled = weights.iter().into_grid([2, 2]).columns().zip_fold(|x| x, |a, b| a + b);
    /// assert_eq!(totalled.map(|(x, total)| x / total).collect()?.to_vec()?, [0.25, 0.5, 0.75, 0.5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn zip_fold<A: Item, L, F>(self, term: L, op: F) -> ZipFold<I, Axis, Then<(), L, F>>
    where
        L: Fn(T) -> A + Closure,
        F: Fn(A, A) -> A + Closure,
    {
        ZipFold { base: self.base, cut: Axis(self.sizes), folds: Then { before: (), term, op, finish: () } }
    }

    fn first_least<K: SortKey>(self, key: impl Fn(T) -> K + Closure) -> impl KnownLength<Item = Option<(usize, T)>> {
        let shape = self.sizes.as_ref().map_or([0; 3], |sizes| [sizes.outer, sizes.len, sizes.inner]);
        let (positions, op) = (Positions::new(shape), operators::first_least(move |(_, cell): (usize, T)| key(cell)));
        let least = Reduce { base: self.base.enumerate(), sizes: self.sizes, op };
        least.map(move |least| least.map(|(number, cell)| (positions.of(number)[1], cell)))
    }
}

#[derive(Clone)]
struct Reduce<I, F> {
    base: I,
    sizes: Result<ColumnSizes>,
    op: F,
}

flow!(Reduce<I, F>, [I: DeviceIterator, F: Operator<I::Item>], Item = Option<I::Item>, |self, job| {
    ReducedColumns { cells: dense(&self.base, job)?.source, sizes: self.sizes.clone()?, op: self.op.bind(job)? }
});

impl<I: KnownLength, F: Operator<I::Item>> KnownLength for Reduce<I, F> {}

#[derive(Clone)]
struct Scan<I, F> {
    base: I,
    sizes: Result<ColumnSizes>,
    op: F,
}

flow!(Scan<I, F>, [I: DeviceIterator, F: Operator<I::Item>], Item = (Option<I::Item>, I::Item), |self, job| {
    ScannedColumns { cells: dense(&self.base, job)?.source, sizes: self.sizes.clone()?, op: self.op.bind(job)? }
});

impl<I: KnownLength, F: Operator<I::Item>> KnownLength for Scan<I, F> {}

/// What cuts a grid into columns.
#[derive(Clone, Debug)]
pub struct Axis(Result<ColumnSizes>);

flow!(ZipFold<I, Axis, G>, [I: KnownLength, G: FoldStack<I::Item>], Item = G::Zipped, |self, job| {
    ZipColumnFolds { cells: repeatable(&self.base, job)?, sizes: self.cut.0.clone()?, folds: self.folds }
});

impl<I: KnownLength, G: FoldStack<I::Item>> KnownLength for ZipFold<I, Axis, G> {}
