//! Items in row-major order, with an index for each axis.

use super::{Axis, DeviceIterator, Grouped, IndexedDeviceIterator, Iter, KnownLength, dense, repeatable};
use crate::plan::{self, Plan};
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::vec::SealedTable;
use crate::{Device, Error, Item, Result, Table};
use warpline_device::grid::edge::Edge;
use warpline_device::grid::{Axes, GridView, Positions, Window, Windows, grid_view};

/// The cells of a grid with these sides, if a `usize` counts them.
pub(super) fn cells_of(sides: &[usize]) -> Result<usize> {
    if sides.contains(&0) {
        return Ok(0);
    }
    sides.iter().try_fold(1usize, |cells, &side| cells.checked_mul(side)).ok_or(Error::TooLong)
}

fn check_shape(shape: &[usize], len: usize) -> Result<()> {
    if cells_of(shape) == Ok(len) { Ok(()) } else { Err(Error::ShapeMismatch { shape: shape.to_vec(), len }) }
}

/// Items as the cells of a grid of `N` axes, of which the last runs fastest. It comes from
/// [`DeviceIterator::into_grid`], and yields the same items.
///
/// A reference to a grid of a vector's items is a [`Table`], whose view is a [`GridView`].
#[must_use = "iterators are lazy, and do nothing until a step runs them"]
#[derive(Clone)]
pub struct Grid<I, const N: usize> {
    pub(crate) base: I,
    pub(super) shape: [usize; N],
}

debug!([I, const N: usize] Grid<I, N>, |grid| shape: grid.shape);

flow!(Grid<I, N>, [I: KnownLength, const N: usize], Item = I::Item, |self, job| {
    let plan = self.base.plan(job)?;
    check_shape(&self.shape, plan.count().bound())?;
    plan
});
as_long_as!(base: I, Grid<I, N>, [I, const N: usize]);

impl<I: KnownLength, const N: usize> Grid<I, N> {
    /// The length of each axis.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..6).into_grid([2, 3]).transpose().shape(), [3, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    /// Each cell's [`Window`]: the cell with all within `R` of it on each axis. `edge` says what lies beyond the grid.
    ///
    /// A cell is made for several of the windows that hold it, so collect costly ones first. On two or three axes,
    /// [`stencil_by_axis`](Grid::stencil_by_axis) takes a radius for each.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// use warpline::edge::{Clamp, Fill};
    ///
    /// let cells = device.upload(&[1, 2, 3, 4, 5, 6])?;
    /// let grid = cells.iter().into_grid([2, 3]);
    /// let slopes = grid.clone().stencil::<1>(Clamp).map(|u| u[[0, 1]] - u[[0, -1]]);
    /// assert_eq!(slopes.collect()?.to_vec()?, [1, 2, 1, 1, 2, 1]);
    /// assert_eq!(grid.stencil::<1>(Fill(0)).map(|u| u.iter().sum::<i32>()).max()?, Some(21));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn stencil<const R: usize>(
        self,
        edge: impl Edge<I::Item>,
    ) -> impl IndexedDeviceIterator<Item = Window<I::Item, N, R>>
    where
        I: IndexedDeviceIterator,
        [usize; N]: Axes,
    {
        Stencil { base: self, edge }
    }

    /// The grid with its last two axes swapped.
    ///
    /// It goes by tiles where its items, or maps and zips of them, are written. A fold, a filter or another chain's
    /// `zip` looks them up one by one, which is slower.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let turned = device.range(0..6).into_grid([2, 3]).transpose();
    /// assert_eq!(turned.collect()?.to_vec()?, [0, 3, 1, 4, 2, 5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn transpose(self) -> Grid<Transposed<Self>, N> {
        const { assert!(N >= 2, "a transpose needs two axes") };
        let mut shape = self.shape;
        shape.swap(N - 2, N - 1);
        Grid { base: Transposed { base: self }, shape }
    }

    /// The lines of cells along `axis`, to fold or scan. An axis that the grid lacks is an error.
    ///
    /// A scan along the last axis is a scan of [`chunks`](DeviceIterator::chunks). To fold that axis, `chunks` is faster.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let images = device.range(0..12).into_grid([2, 3, 2]);
    /// assert_eq!(images.along(1).sum().collect()?.to_vec()?, [6, 9, 24, 27]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn along(self, axis: usize) -> Grouped<Self, Axis> {
        Axis::lines(&{ self.shape }, axis, self)
    }
}

impl<I: KnownLength> Grid<I, 2> {
    /// As [`stencil`](Self::stencil), with the cells within `R0` rows and `R1` columns.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let grid = device.range(0..6).into_grid([2, 3]);
    /// let sums = grid.stencil_by_axis::<0, 1>(warpline::edge::Fill(0)).map(|u| u.iter().sum::<i32>());
    /// assert_eq!(sums.collect()?.to_vec()?, [1, 3, 3, 7, 12, 9]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn stencil_by_axis<const R0: usize, const R1: usize>(
        self,
        edge: impl Edge<I::Item>,
    ) -> impl IndexedDeviceIterator<Item = Window<I::Item, 2, R0, R1>>
    where
        I: IndexedDeviceIterator,
    {
        Stencil { base: self, edge }
    }

    /// The columns, to fold or scan. It is [`along(0)`](Self::along).
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..6).into_grid([2, 3]).columns().sum().collect()?.to_vec()?, [3, 5, 7]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn columns(self) -> Grouped<Self, Axis> {
        self.along(0)
    }
}

impl<I: IndexedDeviceIterator> Grid<I, 3> {
    /// As [`stencil`](Self::stencil), with the cells within `R0` planes, `R1` rows and `R2` columns.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let frames = device.range(0..6).into_grid([3, 1, 2]);
    /// let changes = frames.stencil_by_axis::<1, 0, 0>(warpline::edge::Clamp).map(|u| u[[0, 0, 0]] - u[[-1, 0, 0]]);
    /// assert_eq!(changes.collect()?.to_vec()?, [0, 0, 2, 2, 2, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn stencil_by_axis<const R0: usize, const R1: usize, const R2: usize>(
        self,
        edge: impl Edge<I::Item>,
    ) -> impl IndexedDeviceIterator<Item = Window<I::Item, 3, R0, R1, R2>> {
        Stencil { base: self, edge }
    }
}

impl<T: Item + 'static, const N: usize> SealedTable for &Grid<Iter<'_, T>, N> {}

impl<'a, T: Item + 'static, const N: usize> Table for &Grid<Iter<'a, T>, N> {
    type View = GridView<'a, T, N>;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item> {
        check_shape(&self.shape, self.len())?;
        let (cells, shape) = (self.base.items.viewer(job)?, self.shape);
        // SAFETY: just checked.
        Ok(move || unsafe { grid_view(cells(), shape) })
    }
}

#[derive(Clone)]
struct Stencil<I, E, const N: usize, const R0: usize, const R1: usize, const R2: usize> {
    base: Grid<I, N>,
    edge: E,
}

flow!(
    Stencil<I, E, N, R0, R1, R2>,
    [I: KnownLength, E: Edge<I::Item>, const N: usize, const R0: usize, const R1: usize, const R2: usize]
        where [usize; N]: Axes,
    Item = Window<I::Item, N, R0, R1, R2>,
    |self, job| {
        let cells = repeatable(&self.base, job)?;
        let windows = Windows { base: cells.source, edge: self.edge, positions: Positions::new(self.base.shape) };
        plan::stencil(windows, cells.len, job.is_on_cpu())
    }
);
as_long_as!(base: I, Stencil<I, E, N, R0, R1, R2>, [I, E, const N: usize, const R0: usize, const R1: usize, const R2: usize]);

lazy! {
    /// The cells of [`Grid::transpose`].
    Transposed<G> { base: G }
}

flow!(Transposed<Grid<I, N>>, [I: KnownLength, const N: usize], Item = I::Item, |self, job| {
    let (cells, shape) = (dense(&self.base, job)?, self.base.shape);
    // Only a grid without cells can have more matrices than a `usize` counts.
    plan::transpose(cells, [cells_of(&shape[..N - 2]).unwrap_or(0), shape[N - 2], shape[N - 1]])
});
as_long_as!(base: I, Transposed<Grid<I, N>>, [I, const N: usize]);

#[derive(Clone)]
struct GridIndices<const N: usize> {
    device: Device,
    shape: [usize; N],
}

source!(GridIndices<N>, [const N: usize], Item = [usize; N], |self, job|
    device: &self.device,
    len: cells_of(&self.shape).unwrap_or(usize::MAX),
    plan: Dense { source: Positions::new(self.shape), len: cells_of(&self.shape)? }
);

impl Device {
    /// The position of each cell of a grid with these sides, lazily and in row-major order. It takes no division.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let table = device.grid_indices([2, 3]).map(|[row, column]| 10 * row + column);
    /// assert_eq!(table.collect()?.to_vec()?, [0, 1, 2, 10, 11, 12]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn grid_indices<const N: usize>(
        &self,
        shape: [usize; N],
    ) -> impl IndexedDeviceIterator<Item = [usize; N]> + use<N> {
        GridIndices { device: self.clone(), shape }
    }
}
