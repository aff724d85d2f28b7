//! The lines of a grid along one axis.

use super::{Grouped, Grouping, Numbered};
use crate::algorithms::{self, Arrangement, FoldStack, ZipFolds, operators};
use crate::iter::grid::cells_of;
use crate::iter::{DeviceIterator, dense};
use crate::plan::Plan;
use crate::primitives::{Dense, FinalStates, First, ReducedColumns, ScannedLines, WalkOutputs, Walks};
use crate::runtime::Job;
use crate::{Error, Item, Result, SortKey};
use warpline_device::grid::{ColumnSizes, Positions};
use warpline_device::sink::Sink;
use warpline_device::source::Source;
use warpline_device::walk::{ColumnTracks, Walker};

/// The [`Grouping`] of [`Grid::along`](crate::iter::Grid::along) and [`Grid::columns`](crate::iter::Grid::columns).
#[derive(Clone, Debug)]
pub struct Axis {
    sizes: Result<ColumnSizes>,
    is_last: bool,
}

impl Axis {
    /// The lines of `cells`, whose plan checks that it has as many as `shape`.
    pub(in crate::iter) fn lines<I>(shape: &[usize], axis: usize, cells: I) -> Grouped<I, Self> {
        let sizes = || {
            let missing = || Error::invalid(format!("a grid of shape {shape:?} has no axis {axis}"));
            let len = *shape.get(axis).ok_or_else(missing)?;
            let (outer, inner) = (cells_of(&shape[..axis])?, cells_of(&shape[axis + 1..])?);
            cells_of(&[outer, inner]).map(|_| ColumnSizes { outer, len, inner })
        };
        Grouped { base: cells, grouping: Self { sizes: sizes(), is_last: axis.checked_add(1) == Some(shape.len()) } }
    }
}

impl<T: Item> Grouping<T> for Axis {
    type Value = T;
    type Labels = Numbered;

    fn reduce<const COMMUTES: bool, U: Item>(
        &self,
        job: &Job,
        cells: &impl DeviceIterator<Item = T>,
        term: impl Fn(T) -> U + Item,
        op: impl Fn(U, U) -> U + Item,
    ) -> Result<impl Plan<Item = Option<U>>> {
        Ok(ReducedColumns { cells: dense(cells, job)?.source.map(term), sizes: self.sizes.clone()?, op })
    }

    fn arrange(
        &self,
        job: &Job,
        cells: Dense<impl Source<Item = T>>,
    ) -> Result<impl Arrangement<Value = T, Key = usize>> {
        algorithms::arrange_columns(job, cells, self.sizes.clone()?)
    }

    fn first_least<K: SortKey>(
        &self,
        job: &Job,
        cells: &impl DeviceIterator<Item = T>,
        key: impl Fn(T) -> K + Item,
    ) -> Result<impl Plan<Item = Option<(usize, T)>>> {
        let cells = dense(cells, job)?.enumerated().source;
        let sizes = self.sizes.clone()?;
        let positions = Positions::new([sizes.outer, sizes.len, sizes.inner]);
        let least = ReducedColumns { cells, sizes, op: operators::first_least_indexed(key) };
        Ok(least.map(move |least| least.map(|(number, cell)| (positions.of(number)[1], cell))))
    }

    fn scan(
        &self,
        _: &Job,
        cells: Dense<impl Source<Item = T>>,
        first: impl First<T>,
        op: impl Fn(T, T) -> T + Item,
    ) -> Result<impl Plan<Item = T>> {
        Ok(ScannedLines { cells: cells.source, sizes: self.sizes.clone()?, are_rows: self.is_last, op, first })
    }

    fn zip_fold<F: FoldStack<T>>(
        &self,
        job: &Job,
        cells: Dense<impl Source<Item = T>>,
        folds: F,
    ) -> Result<impl Plan<Item = F::Zipped>> {
        ZipFolds::new(job, cells, self.sizes.clone()?, folds)
    }

    fn walk<S, W: Walker<T, State = S>, E: Sink<Option<S>>>(
        &self,
        _: &Job,
        cells: Dense<impl Source<Item = T>>,
        walker: W,
        states: impl FnOnce(usize) -> Result<E>,
    ) -> Result<impl Plan<Item = W::Output>> {
        let sizes = self.sizes.clone()?;
        Ok(WalkOutputs(Walks { items: cells, tracks: ColumnTracks::new(sizes), walker }, states(sizes.columns())?))
    }

    fn final_states<W: Walker<T>>(
        &self,
        _: &Job,
        cells: Dense<impl Source<Item = T>>,
        walker: W,
    ) -> Result<impl Plan<Item = Option<W::State>>> {
        Ok(FinalStates(Walks { items: cells, tracks: ColumnTracks::new(self.sizes.clone()?), walker }))
    }
}
