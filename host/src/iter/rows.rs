//! The rows of a grid as items.

use super::grid::cells_of;
use super::into::sealed::IsUsize;
use super::{DeviceIterator, Grid, IndexedDeviceIterator, IntoDeviceIterator, KnownLength, dense, repeatable};
use crate::plan::{Plan, Trust};
use crate::primitives::{Dense, PairedRows};
use crate::runtime::Job;
use crate::{Closure, Error, Item, Result, Target, algorithms};
use warpline_device::grid::{GatheredRows, Positions, RowPairs};

impl<I: KnownLength> Grid<I, 2> {
    /// The rows whose numbers are `indices`, lazily. It is [`gather`](IndexedDeviceIterator::gather) for rows whose width
    /// is known only at run time, with the same errors and waits.
    ///
    /// Rows that are a multiple of 16 bytes come by wide loads.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (embeddings, tokens) = (device.upload(&[0, 1, 10, 11, 20, 21])?, device.upload(&[2, 0, 2])?);
    /// let embedded = embeddings.iter().into_grid([3, 2]).gather_rows(&tokens);
    /// assert_eq!(embedded.clone().collect()?.to_vec()?, [20, 21, 0, 1, 20, 21]);
    /// assert_eq!(embedded.columns().sum().collect()?.to_vec()?, [40, 43]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn gather_rows<J>(self, indices: J) -> Grid<GatherRows<Self, J::Iter>, 2>
    where
        J: IntoDeviceIterator<Item = usize, Element: IsUsize>,
    {
        let indices = indices.into_device_iter();
        let shape = [indices.len(), self.shape[1]];
        Grid { base: GatherRows { base: self, indices }, shape }
    }

    /// Writes each row over the row of `target` that its item of `indices` names. Of rows with one index, the last stays.
    ///
    /// The target is whole rows of the same width. The call waits, and an index past them is `Error::ScatterOutOfRange`,
    /// which leaves the target as it was.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (mut cache, slots) = (device.upload(&[0; 6])?, device.upload(&[2, 0])?);
    /// device.range(1..5).into_grid([2, 2]).scatter_rows(&slots, &mut cache)?;
    /// assert_eq!(cache.to_vec()?, [3, 4, 0, 0, 1, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn scatter_rows(
        self,
        indices: impl IntoDeviceIterator<Item = usize, Element: IsUsize>,
        target: impl Target<I::Item>,
    ) -> Result<()> {
        let [rows, width] = self.shape;
        Job::run(self.device(), |job| {
            let cells = self.plan(job)?;
            let indices = indices.into_device_iter();
            Error::unless_equal(rows, indices.len())?;
            let room = target.room();
            if !room.is_multiple_of(width) {
                return Err(Error::invalid(format!("a target of {room} items is not whole rows of {width}")));
            }
            let indices = indices.plan(job)?.stored(job)?;
            // SAFETY: the sink is the target's, and each row has an index.
            unsafe { algorithms::scatter_rows(job, cells, width, indices, target.sink(job, 0)?, room) }
        })
    }

    /// A fold for each row of this grid with each row of `other`, as a grid with a row for each of the former.
    ///
    /// A fold starts as `first`, and `step` adds the two rows' cells of one column after another. So it need not be
    /// associative, and equal rows give equal bits. Rows of unequal widths are `Error::LengthMismatch`.
    ///
    /// It goes by tiles, as a product of matrices does. A cell is made once for each tile, so collect costly ones first.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (queries, known) = (device.upload(&[0i32, 0, 5, 5])?, device.upload(&[1, 2, 4, 4, 9, 0])?);
    /// let (queries, known) = (queries.iter().into_grid([2, 2]), known.iter().into_grid([3, 2]));
    /// let distances = queries.pair_rows(known, 0, |sum, a, b| sum + a.abs_diff(b));
    /// assert_eq!(distances.clone().collect()?.to_vec()?, [3, 8, 9, 7, 2, 9]);
    /// assert_eq!(distances.chunks(3).argmin().collect()?.to_vec()?, [Some((0, 3)), Some((1, 2))]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn pair_rows<J: KnownLength, A: Item>(
        self,
        other: Grid<J, 2>,
        first: A,
        step: impl Fn(A, I::Item, J::Item) -> A + Closure,
    ) -> Grid<impl KnownLength<Item = A>, 2> {
        let shape = [self.shape[0], other.shape[0]];
        Grid { base: PairRows { base: self, other, first, step }, shape }
    }
}

lazy! {
    /// The cells of [`Grid::gather_rows`].
    GatherRows<G, J> { base: G, indices: J }
}

flow!(GatherRows<Grid<I, 2>, J>, [I: KnownLength, J: IndexedDeviceIterator<Item = usize>], Item = I::Item, |self, job| {
    let cells = dense(&self.base, job)?.source;
    let [height, width] = self.base.shape;
    let rows = self.indices.trust_in_items().gather(job, Dense::indices(height), repeatable(&self.indices, job)?)?;
    let shape = [rows.len, width];
    Dense { source: GatheredRows { cells, rows: rows.source, positions: Positions::new(shape) }, len: cells_of(&shape)? }
}, also indices);

impl<I: KnownLength, J: IndexedDeviceIterator<Item = usize>> KnownLength for GatherRows<Grid<I, 2>, J> {}

impl<I, J> IndexedDeviceIterator for GatherRows<Grid<I, 2>, J>
where
    I: IndexedDeviceIterator,
    J: IndexedDeviceIterator<Item = usize>,
{
    fn len(&self) -> usize {
        self.indices.len().saturating_mul(self.base.shape[1])
    }
}

#[derive(Clone)]
struct PairRows<I, J, A, F> {
    base: Grid<I, 2>,
    other: Grid<J, 2>,
    first: A,
    step: F,
}

flow!(
    PairRows<I, J, A, F>,
    [I: KnownLength, J: KnownLength, A: Item, F: Fn(A, I::Item, J::Item) -> A + Closure],
    Item = A,
    |self, job| {
        let left = repeatable(&self.base, job)?.source;
        let right = repeatable(&self.other, job)?.source;
        let rows = [self.base.shape[0], self.other.shape[0]];
        let width = self.base.shape[1];
        Error::unless_equal(width, self.other.shape[1])?;
        cells_of(&rows)?;
        PairedRows::new(job, RowPairs { left, right, rows, width, first: self.first, step: self.step })
    },
    also other
);

impl<I, J, A, F> KnownLength for PairRows<I, J, A, F> where Self: DeviceIterator {}
